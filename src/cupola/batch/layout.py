"""The names in an output folder."""

import os
from pathlib import Path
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


def is_output(path: Path, folder: Path | None = None) -> bool:
    """Whether this is a run's `folder`, or what Cupola writes in any results folder, which may hold photographs too."""
    return path == folder or (path.name in OWN_NAMES and (path.parent == folder or (path.parent / STORE).exists()))


def key_in(folder: Path, path: Path) -> bytes:
    """A file's name in a folder's store. One inside the folder is named from it, so that the two can move together."""
    return os.fsencode(path).removeprefix(os.fsencode(folder) + os.sep.encode())
