"""Change in one eye between visits: registration, the same-eye test, retest noise and trends. No files, no pages."""
