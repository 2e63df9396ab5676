"""Fitting both methods from manifests."""
