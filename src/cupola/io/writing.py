"""Write files whole or not at all, and tables that are safe to open in a spreadsheet."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

FORMULA = re.compile(r"[\t\r]|\s*[=+\-@]")
SIGNED_NUMBER = re.compile(r"[+-]\d*[.,]?\d+([eE][+-]?\d+)?")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a path to write to, which takes the place of `path` if all goes well. For one writer at a time."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    try:
        yield partial
        partial.replace(path)
    except BaseException:
        partial.unlink(missing_ok=True)
        raise


def write_csv(path: Path, columns: Iterable[str], rows: Iterable[Mapping[str, Any]]) -> None:
    """UTF-8 with commas. A missing cell is empty, a truth value is 1 or 0, and text never runs as a formula."""
    names = list(columns)
    with replacing(path) as partial, partial.open("w", newline="", encoding="utf-8", errors="backslashreplace") as file:
        writer = csv.writer(file)
        writer.writerow(names)
        for row in rows:
            cells = map(row.get, names)
            writer.writerow([as_text(c) if type(c) is str else int(c) if type(c) is bool else c for c in cells])


def as_text(cell: str) -> str:
    """An apostrophe goes before text that a spreadsheet would take for a formula."""
    return f"'{cell}" if FORMULA.match(cell) and not SIGNED_NUMBER.fullmatch(cell) else cell
