"""The names in an output folder."""

from typing import Literal

Kind = Literal["mask", "overlay", "crop", "depth"]

STORE = "results.sqlite"
RESULTS = "results.csv"
VISITS = "visits.csv"
PERCENTILES = "percentiles.csv"
SKIPPED = "skipped.csv"
RUN_LOCK = ".run.lock"
TABLES_LOCK = ".tables.lock"
FOLDERS: dict[Kind, str] = {"mask": "masks", "overlay": "overlays", "crop": "crops", "depth": "depth"}
UPLOADS = "uploads"
"""For the photographs dropped on the review page."""
OWN_NAMES = frozenset(
    {STORE, f"{STORE}-journal", RESULTS, VISITS, PERCENTILES, SKIPPED, RUN_LOCK, TABLES_LOCK}
    | {*FOLDERS.values(), UPLOADS, "report"}
)
