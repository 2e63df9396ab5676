"""The one reader of users' tables, as spreadsheets save them."""

import csv
import math
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from io import StringIO
from itertools import islice
from pathlib import Path
from unicodedata import normalize

from cupola.arrays import Point
from cupola.errors import CupolaError
from cupola.io.statements import plain_name, spreadsheet_damage
from cupola.measures.rim import Eye

SUFFIXES = (".csv", ".tsv", ".txt")
WORKBOOKS = (".xlsx", ".xls", ".ods", ".numbers")
TITLE_ROWS = 50
"""The header must be among this many rows."""
UNKNOWN = frozenset({"", "na", "n/a", "#n/a", "nan", "null", "none", "unknown", "-", "?"})
EYES: dict[str, Eye] = {
    **dict.fromkeys(("left", "l", "os", "le", "lefteye"), "left"),
    **dict.fromkeys(("right", "r", "od", "re", "righteye"), "right"),
}
TRUTHS = {
    **dict.fromkeys(("1", "1.0", "1,0", "1.00", "1,00", "true", "yes", "y"), True),
    **dict.fromkeys(("0", "0.0", "0,0", "0.00", "0,00", "false", "no", "n"), False),
}
LARGEST_COORDINATE = 20_000
GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")


class Table:
    """A CSV file whose header has one of the `required` columns. It can be gone through more than once.

    The separator may be a comma, a semicolon, a tab or a bar. Names are put in lower case with underscores. Rows
    above the header, empty rows and repeats of the header are passed over.
    """

    def __init__(self, path: Path, *required: str) -> None:
        self.path = path
        self.folder = path.parent
        self._text = _read_text(path)
        headers = [
            (line, -len(cells), separator, cells)
            for separator in ",;\t|"
            for line, cells in islice(self._rows(separator, strict=False), TITLE_ROWS)
            if set(required) & set(map(_name, cells))
        ]
        if not headers:
            raise CupolaError(f"{path} has no column named {' or '.join(map(repr, required))}")
        self._header_line, _, self.separator, self._header = min(headers)
        self.names = [_name(cell) for cell in self._header]
        if twice := next((name for name in self.names if name and self.names.count(name) > 1), None):
            raise CupolaError(f"{path}, line {self._header_line}: two columns are named {twice!r}; rename one")

    def __iter__(self) -> Iterator["Row"]:
        for line, cells in self._rows(self.separator, strict=True):
            if line <= self._header_line or cells == self._header:
                continue
            if any(cells[len(self.names) :]):
                raise CupolaError(
                    f"{self.path}, line {line}: {len(cells)} cells under a header of {len(self.names)}; "
                    f"put quotes round any cell that holds {self.separator!r}"
                )
            cells += [""] * (len(self.names) - len(cells))
            pairs = enumerate(zip(self.names, cells, strict=False), start=1)
            yield Row(self, line, {name or f"column_{n}": cell for n, (name, cell) in pairs if name or cell})

    def _rows(self, separator: str, *, strict: bool) -> Iterator[tuple[int, list[str]]]:
        """Each row that holds anything, with its line. Unless strict, an open quote swallows the rows after it."""
        reader = csv.reader(StringIO(self._text, newline=""), delimiter=separator, skipinitialspace=True, strict=strict)
        line = 1
        try:
            for cells in reader:
                if any(cells := [cell.strip() for cell in cells]):
                    yield line, cells
                line = reader.line_num + 1
        except csv.Error as error:
            if strict:
                raise CupolaError(f"{self.path}, line {line}: a quote is not closed at the end of its cell") from error


@dataclass(frozen=True)
class Row:
    """Each reader gives None for a cell that is missing, empty or marked as unknown."""

    table: Table
    line: int
    cells: dict[str, str]

    def error(self, name: str, problem: str) -> CupolaError:
        return CupolaError(f"{self.table.path}, line {self.line}: {name} {self.cells.get(name, '')!r} {problem}")

    def text(self, name: str) -> str | None:
        cell = self.cells.get(name, "")
        return None if cell.lower() in UNKNOWN else cell

    def identifier(self, name: str) -> str | None:
        """A cell that says which rows belong together."""
        text = plain_name(self.text(name))
        if text and (damage := spreadsheet_damage(text)):
            raise self.error(name, damage)
        return text

    def word(self, name: str) -> str | None:
        """A keyword: in plain lower-case letters, without a closing full stop."""
        return (cell := self.text(name)) and normalize("NFKC", cell).lower().rstrip(".")

    def path(self, name: str) -> Path | None:
        """From the table's folder. Windows' backslashes work everywhere."""
        if (cell := self.text(name)) is None:
            return None
        if "\0" in cell:
            raise self.error(name, "is not a path")
        path = self.table.folder / cell
        return self.table.folder / cell.replace("\\", "/") if "\\" in cell and not os.path.lexists(path) else path

    def eye(self) -> Eye | None:
        if (cell := self.word("eye")) is None:
            return None
        if eye := EYES.get(re.sub(r"[\s._]", "", cell)):
            return eye
        raise self.error("eye", "is not clear; write left or right, L or R, or OS or OD")

    def truth(self, name: str) -> bool | None:
        if (cell := self.word(name)) is None:
            return None
        if cell not in TRUTHS:
            raise self.error(name, "is not clear; write 1 or 0")
        return TRUTHS[cell]

    def number(self, name: str, *, largest: float) -> float | None:
        """With a decimal point or comma. `largest` is the most that makes sense, which settles what 1,234 means."""
        if (cell := self.word(name)) is None:
            return None
        cell = re.sub(r"[\s']", "", cell)
        usual = "," if self.table.separator == ";" else "."
        if (grouped := GROUPED.fullmatch(cell)) and grouped[1] != usual:
            whole = cell.replace(grouped[1], "")
            if int(whole) <= largest:
                raise self.error(name, f"may be {whole} or {cell.replace(',', '.')}; write it without a thousands mark")
        if "," in cell and "." in cell:
            cell = cell.replace(min(",.", key=cell.rindex), "")
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise self.error(name, "is not a number")
        return value

    def point(self, name: str) -> Point | None:
        """From the columns `name`_x and `name`_y."""
        x, y = (self.number(f"{name}_{axis}", largest=LARGEST_COORDINATE) for axis in "xy")
        if x is None and y is None:
            return None
        if x is None or y is None:
            raise self.error(f"{name}_{'x' if x is None else 'y'}", "is missing, though the other coordinate is given")
        return x, y


def _name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip("\ufeff#").strip().lower())


def _read_text(path: Path) -> str:
    if path.suffix.lower() in WORKBOOKS:
        raise CupolaError(f'{path} is a workbook; save it as "CSV UTF-8"')
    try:
        return path.read_bytes().decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise CupolaError(f'{path}, line {line}: this is not UTF-8 text; save it as "CSV UTF-8"') from None
    except OSError as error:
        raise CupolaError(f"{path} cannot be opened: {error.strerror}") from None
