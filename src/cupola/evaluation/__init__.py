"""Scoring against reference outlines and labels."""
