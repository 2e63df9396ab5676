"""Fitting the paper's method."""
