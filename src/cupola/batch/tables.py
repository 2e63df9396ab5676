"""The tables in an output folder, written from its store."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cupola.batch.columns import COLUMNS, INPUT_PREFIX
from cupola.batch.database import locked
from cupola.batch.layout import PERCENTILES, RESULTS, SKIPPED, TABLES_LOCK, VISITS
from cupola.batch.store import Store
from cupola.batch.visits import ISGEO_PERCENTILES, Spread, spreads, visits
from cupola.errors import CupolaError
from cupola.io.writing import write_csv

EYE_COLUMNS = ("path", "status", "vcdr", "glaucoma_probability", "refer", "verdict")
VISIT_COLUMNS = (
    *("patient", "date", "outcome", "reasons", "asymmetry"),
    *(f"{eye}_{name}" for eye in ("right", "left") for name in EYE_COLUMNS),
    *("photographs", "isgeo_vcdr", "isgeo_asymmetry"),
)
PERCENTILE_COLUMNS = ("measure", "count", *(f"p{level:g}" for level in (50, *ISGEO_PERCENTILES)))
SKIPPED_COLUMNS = ("path", "reason")


def claim_folder(folder: Path) -> None:
    """Make an output folder, unless that would put a table in the place of a file of the user's own."""
    headers = {RESULTS: COLUMNS, VISITS: VISIT_COLUMNS, PERCENTILES: PERCENTILE_COLUMNS, SKIPPED: SKIPPED_COLUMNS}
    try:
        folder.mkdir(parents=True, exist_ok=True)
        if not os.access(folder, os.W_OK):
            raise CupolaError(f"{folder} cannot be written to; choose another --out")
        for name, columns in headers.items():
            if (folder / name).exists():
                with (folder / name).open("rb") as file:
                    if not file.readline().startswith(",".join(list(columns)[:4]).encode()):
                        raise CupolaError(f"{folder / name} is not Cupola's, and would be lost; choose another --out")
    except OSError as error:
        raise CupolaError(f"{folder} cannot be the output folder: {error.strerror}") from None


def result_columns(store: Store) -> dict[str, type]:
    return COLUMNS | {INPUT_PREFIX + name: str for name in store.recall("input_columns", [])}


def write_tables(store: Store) -> None:
    """Write results.csv, visits.csv and percentiles.csv. Each is replaced whole or not at all."""
    with locked(store.folder / TABLES_LOCK, f"another process is writing the tables in {store.folder}", wait=True):
        write_csv(store.folder / RESULTS, result_columns(store), store.rows())
        cohort = spreads(visits(store))
        write_csv(store.folder / VISITS, VISIT_COLUMNS, _visit_rows(store, cohort))
        rows = (
            dict(zip(PERCENTILE_COLUMNS, (name, spread.count, *spread.percentiles.values()), strict=False))
            for name, spread in cohort.items()
        )
        write_csv(store.folder / PERCENTILES, PERCENTILE_COLUMNS, rows)


def _visit_rows(store: Store, cohort: dict[str, Spread]) -> Iterator[dict[str, Any]]:
    for visit in visits(store):
        if visit.patient is None:
            continue
        eyes = {eye: row for eye, row in (("right", visit.right), ("left", visit.left)) if row}
        largest = max((row.vcdr for row in eyes.values() if row.vcdr is not None), default=None)
        yield {
            "patient": visit.patient,
            "date": visit.date,
            "outcome": visit.outcome,
            "reasons": "; ".join(visit.reasons),
            "asymmetry": visit.asymmetry,
            **{f"{eye}_{name}": getattr(row, name) for eye, row in eyes.items() for name in EYE_COLUMNS},
            "photographs": len(visit.photographs),
            "isgeo_vcdr": cohort["vcdr"].reached(largest),
            "isgeo_asymmetry": cohort["asymmetry"].reached(visit.asymmetry),
        }
