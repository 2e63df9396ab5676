"""Static HTML for people to read: a cohort page, and a printable sheet for each person."""
