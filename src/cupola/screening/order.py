"""The order in time of a person's visits, where their dates or names say it."""

import re
from collections.abc import Collection
from contextlib import suppress
from datetime import date

from cupola.io.dates import MONTHS

DAYS = {
    **dict.fromkeys(("d", "day"), 1.0),
    **dict.fromkeys(("w", "wk", "week"), 7.0),
    **dict.fromkeys(("m", "mo", "mth", "month"), 365.25 / 12),
    **dict.fromkeys(("y", "yr", "year"), 365.25),
}
BASELINE = frozenset({"baseline", "bl"})
COUNTED = frozenset({"", "v", "visit", "t", "round", "wave", "exam", "session", "fu", "followup", "timepoint"})
"""Words that, with a number, count a study's visits."""


def visit_times(names: Collection[str]) -> dict[str, float] | None:
    """A number for each date or name that rises with time; None unless they can all be placed on one scale."""
    placed = {name: _placed(name) for name in names}
    times = {name: place[1] for name, place in placed.items() if place}
    scales = {place[0] for place in placed.values() if place} - {"baseline"}
    has_baseline = any(place and place[0] == "baseline" for place in placed.values())
    if len(set(times.values())) < len(placed) or len(scales) > 1 or (has_baseline and scales == {"calendar"}):
        return None
    return times


def _placed(name: str) -> tuple[str, float] | None:
    """A scale, and the place on it."""
    text = name.lower()
    if text in BASELINE:
        return "baseline", 0.0
    if day := _calendar_day(text):
        return "calendar", day.toordinal()
    numbers = re.findall(r"(?:(?<![a-z])-)?\d+(?:[.,]\d+)?", text)
    if len(numbers) != 1:
        return None
    number, words = float(numbers[0].replace(",", ".")), re.findall(r"[^\W\d_]+", text)
    units = [DAYS[word.removesuffix("s")] for word in words if word.removesuffix("s") in DAYS]
    rest = "".join(word for word in words if word.removesuffix("s") not in DAYS)
    if rest not in COUNTED or len(units) > 1:
        return None
    return ("days", number * units[0]) if units else (f"count of {rest}", number)


def _calendar_day(text: str) -> date | None:
    """Of a date, or the first of a year or a month."""
    with suppress(ValueError):
        if parts := re.fullmatch(r"((?:19|20)\d\d)(?:-(\d\d)(?:-(\d\d))?)?", text):
            return date(*(int(part or 1) for part in parts.groups()))
        if parts := re.fullmatch(r"([a-z]{3})[a-z]*[ -]((?:19|20)\d\d)", text):
            return date(int(parts[2]), MONTHS.index(parts[1]) + 1, 1)
    return None
