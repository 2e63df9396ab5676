"""The tables in a results folder, written from its store."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cupola import __version__
from cupola.batch.store import Store
from cupola.batch.updates import catch_up_outputs
from cupola.export.columns import COLUMNS, INPUT_PREFIX, row_cells
from cupola.io.writing import write_csv
from cupola.results.database import locked
from cupola.results.folder import PERCENTILES, RESULTS, TABLES_LOCK, VISITS
from cupola.results.places import stamp
from cupola.screening.percentiles import ISGEO_PERCENTILES, Spread, spreads

EYE_COLUMNS = ("path", "status", "vcdr", "glaucoma_probability", "refer", "verdict")
VISIT_COLUMNS = (
    *("patient", "date", "outcome", "reasons", "asymmetry"),
    *(f"{eye}_{name}" for eye in ("right", "left") for name in EYE_COLUMNS),
    *("photographs", "isgeo_vcdr", "isgeo_asymmetry", "disputed", "issuer"),
)
PERCENTILE_COLUMNS = ("measure", "count", *(f"p{level:g}" for level in (50, *ISGEO_PERCENTILES)))


def refresh(store: Store) -> None:
    """Bring the folder up to date: the output files that are behind their results, and then all the tables.

    Safe from any thread or process, and readings can be saved meanwhile.
    """
    catch_up_outputs(store)
    write_tables(store)


def result_rows(store: Store) -> Iterator[dict[str, Any]]:
    return (row_cells(*found) for found in store.entries())


def result_columns(store: Store) -> dict[str, type]:
    return COLUMNS | {INPUT_PREFIX + name: str for name in store.database.recall("input_columns", [])}


def write_tables(store: Store) -> None:
    """Write results.csv, visits.csv and percentiles.csv, each whole or not at all, unless they are up to date."""
    folder, database = store.folder, store.database
    with locked(folder / TABLES_LOCK, f"another process is writing the tables in {folder}", wait=True):
        made_from = [database.changes, __version__, len(COLUMNS)]
        if database.recall("tables") == [made_from, _stamps(folder)]:
            return
        write_csv(folder / RESULTS, result_columns(store), result_rows(store))
        cohort = spreads(store.visits())
        write_csv(folder / VISITS, VISIT_COLUMNS, _visit_rows(store, cohort))
        rows = (
            dict(zip(PERCENTILE_COLUMNS, (name, spread.count, *spread.percentiles.values()), strict=False))
            for name, spread in cohort.items()
        )
        write_csv(folder / PERCENTILES, PERCENTILE_COLUMNS, rows)
        database.remember("tables", [made_from, _stamps(folder)])


def _stamps(folder: Path) -> list[str | None]:
    return [stamp(os.fsencode(folder / name)) for name in (RESULTS, VISITS, PERCENTILES)]


def _visit_rows(store: Store, cohort: dict[str, Spread]) -> Iterator[dict[str, Any]]:
    for visit in store.visits():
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
            "disputed": visit.disputed,
            "issuer": next((row.issuer for row in visit.photographs if row.issuer), None),
            "photographs": len(visit.photographs),
            "isgeo_vcdr": cohort["vcdr"].reached(largest),
            "isgeo_asymmetry": cohort["asymmetry"].reached(visit.asymmetry),
        }
