"""A table's dates as ISO dates, however they are spelled, or a message where they could be two."""

import re
from datetime import date

from cupola.errors import CupolaError
from cupola.io.tables import Row, Table

MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
TIME = re.compile(r"[T\s,]+\d{1,2}:\d\d.*")
WEEKDAY_OR_ORDINAL = re.compile(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b")
NUMERIC = re.compile(r"(\d{1,2})([./-]) ?(\d{1,2})\2 ?(\d\d|\d{4})")
SPREADSHEET_DAY = re.compile(r"[2-5]\d{4}([.,]\d+)?")
ADVICE = "write dates as year-month-day"


def read_dates(table: Table, name: str) -> dict[str, str]:
    """What each cell of a column means. One that is no date, such as "baseline", is a visit's name and stays.

    Whether the day or the month comes first is settled by the column as a whole.
    """
    first_rows: dict[str, Row] = {}
    for row in table if name in table.names else ():
        if row.identifier(name):
            first_rows.setdefault(row.cells[name], row)
    readings = {cell: _readings(row, name) for cell, row in first_rows.items()}
    orders = {"day first", "month first"}
    for cell, found in readings.items():
        if not found:
            raise first_rows[cell].error(name, f"is not a date; {ADVICE}")
        if not (orders := orders & found.keys()):
            raise first_rows[cell].error(name, f"has day and month in another order than the rows above; {ADVICE}")
    for cell, found in readings.items():
        if len(meanings := sorted({found[order] for order in orders})) > 1:
            raise first_rows[cell].error(name, f"may be {' or '.join(meanings)}; {ADVICE}")
    return {cell: found[min(orders)] for cell, found in readings.items()}


def read_date(text: str) -> str:
    """The same for one date that a person has typed, with no column to settle the order of day and month."""
    meanings = sorted(set(_meanings(text, text).values()))
    if len(meanings) != 1:
        problem = f"may be {' or '.join(meanings)}" if meanings else "is not a date"
        raise CupolaError(f"{text!r} {problem}; {ADVICE}")
    return meanings[0]


def _readings(row: Row, name: str) -> dict[str, str]:
    if SPREADSHEET_DAY.fullmatch(TIME.sub("", row.cells[name])):
        raise row.error(name, f"looks like a spreadsheet's day number; format the column as dates, and {ADVICE}")
    return _meanings(row.cells[name], row.identifier(name))


def _meanings(cell: str, as_a_name: str | None) -> dict[str, str]:
    """The date under each order of day and month that gives one."""
    text = WEEKDAY_OR_ORDINAL.sub("", TIME.sub("", cell).lower())
    parts = re.findall(r"\d+|[a-z]+", text)
    months = [part for part in parts if part[:3] in MONTHS]
    if numeric := NUMERIC.fullmatch(text):
        first, mark, second, year = numeric.groups()
        # Nobody puts the month first between dots.
        both = {"day first": _iso(year, second, first), "month first": mark != "." and _iso(year, first, second)}
        return {order: found for order, found in both.items() if found}
    if re.fullmatch(r"(19|20)\d{6}", text):
        meaning = _iso(text[:4], text[4:6], text[6:])
    elif len(parts) == 3 and all(map(str.isdecimal, parts)) and len(parts[0]) == 4:
        meaning = _iso(*parts)
    elif len(parts) == 3 and len(months) == 1 and sum(map(str.isdecimal, parts)) == 2:
        numbers = [part for part in parts if part not in months]
        day, year = numbers[::-1] if len(numbers[0]) == 4 else numbers
        meaning = _iso(year, str(MONTHS.index(months[0][:3]) + 1), day)
    else:
        meaning = as_a_name
    return dict.fromkeys(("day first", "month first"), meaning) if meaning else {}


def _iso(year: str, month: str, day: str) -> str | None:
    century = 0 if len(year) > 2 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), int(month), int(day)).isoformat()
    except (ValueError, OverflowError):
        return None
