"""Every reading that was ever saved, as a table for an audit. docs/columns.md explains each column."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cupola.batch.store import Store
from cupola.errors import CupolaError
from cupola.io.writing import write_csv
from cupola.results.records import Entry
from cupola.screening.analyses import Disc
from cupola.screening.readings import standing
from cupola.screening.summary import Summary, rounded

OF_PHOTOGRAPH = ("path", "patient", "issuer", "date", "eye", "automatic_refer", "outcome", "disputed")
OF_READING = ("reviewer", "time", "verdict", "cause", "note", "settles", "masked", "revision", "serial")
COLUMNS = (
    *("reviewer", "time", "verdict", "decision", "cause", "note", "settles", "masked", "current", "drawn_vcdr"),
    *("seen_status", "seen_refer", "seen_vcdr", "seen_grounds", "seen_model_version"),
    *OF_PHOTOGRAPH,
    *("sha256", "photograph", "revision", "serial"),
)


def export_reviews(store: Store, file: Path) -> int:
    """Returns the number of rows. A table of another kind, such as a grader's own sheet, is never replaced."""
    if file.is_file():
        with file.open("rb") as earlier:
            start = earlier.read(100).removeprefix(b"\xef\xbb\xbf")
        if start and not start.startswith(",".join(COLUMNS[:4]).encode()):
            raise CupolaError(f"{file} is not from an earlier export of reviews and would be lost; name a new file")
    count = 0

    def rows() -> Iterator[dict[str, Any]]:
        nonlocal count
        for entry, summary, _ in store.entries():
            count += len(entry.readings)
            yield from _rows(entry, summary)

    write_csv(file, COLUMNS, rows())
    return count


def _rows(entry: Entry, summary: Summary) -> Iterator[dict[str, Any]]:
    current, makers = standing(entry.readings), {one.id: one.maker for one in entry.analyses}
    for reading in entry.readings:
        seen, maker = reading.seen, makers.get(reading.seen.analysis)
        yield {
            **{name: getattr(reading, name) for name in OF_READING},
            "decision": reading.stance,
            "current": reading in current,
            "drawn_vcdr": _vcdr(reading.disc),
            "seen_status": seen.status,
            "seen_refer": seen.refer,
            "seen_vcdr": _vcdr(seen.disc) if seen.status == "ok" else None,
            "seen_grounds": "; ".join(seen.grounds),
            "seen_model_version": maker and maker.model_version,
            **{name: getattr(summary, name) for name in OF_PHOTOGRAPH},
            "sha256": entry.content_hash,
            "photograph": entry.id,
        }


def _vcdr(disc: Disc | None) -> Any:
    return rounded(disc and disc.measurements.vcdr)
