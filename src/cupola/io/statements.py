"""What is stated about a photograph, from each place that can state it."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from cupola.errors import CupolaError
from cupola.photograph import Stated

UK_BIOBANK = re.compile(r"(\d+)_2101([56])_(\d+)_\d+\.\w+")
"""<person>_<field>_<visit>_<n>, where field 21015 is the left eye and 21016 the right."""
POSSIBLE_UM_PER_PIXEL = (0.1, 200.0)
"""Outside this, a disc would be under 20 px or over 7,000 px across."""


@dataclass(frozen=True)
class Source:
    """A file to analyse."""

    path: Path
    stated: Stated = field(default_factory=Stated)
    columns: Mapping[str, str] = field(default_factory=dict)
    """The cells of its manifest row, if it has one."""
    origin: str | None = None
    """That row's file and line."""


def merged(first: Stated, second: Stated) -> Stated:
    """All that `first` states, and the rest from `second`."""
    return Stated(**{name: value or getattr(second, name) for name, value in vars(first).items()})


def from_name(name: str) -> Stated:
    if match := UK_BIOBANK.fullmatch(name):
        return Stated(patient=match[1], date=f"visit {match[3]}", eye="left" if match[2] == "5" else "right")
    return Stated()


def from_option(um_per_pixel: float | None) -> Stated:
    if um_per_pixel is None:
        return Stated()
    if not POSSIBLE_UM_PER_PIXEL[0] <= um_per_pixel <= POSSIBLE_UM_PER_PIXEL[1]:
        raise CupolaError(
            f"no fundus photograph has a scale of {um_per_pixel:g} um per pixel. "
            "The unit is micrometres: 0.006 mm per pixel is 6"
        )
    return Stated(um_per_pixel=um_per_pixel, scale_source="option")
