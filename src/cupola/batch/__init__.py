"""The `Store` of one results folder, and the runs that fill it."""
