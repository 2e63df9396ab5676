"""Fitting both methods from manifests."""

from collections.abc import Callable

Log = Callable[[str], None]
