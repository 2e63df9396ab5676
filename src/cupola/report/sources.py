"""A record's own pixels. Nothing is ever drawn on a file that is not the one analysed."""

from dataclasses import dataclass, field

import numpy as np

from cupola.analysis import Analysis
from cupola.arrays import Pixels
from cupola.batch.records import Record
from cupola.batch.updates import source_bytes
from cupola.errors import CupolaError
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.outlines import centroid, extent
from cupola.io.photographs import decode_photograph
from cupola.photograph import Photograph


class SourceError(CupolaError):
    """A source file is gone, or is no longer what was analysed."""


@dataclass
class Exported:
    """What an export made of a run's source files."""

    count: int = 0
    left_out: list[tuple[str, str]] = field(default_factory=list)
    """Each photograph that should have been exported and was not: its path, and why."""


def unchanged_source(record: Record) -> bytes:
    data = source_bytes(record)
    if data is not None:
        return data
    if record.path.exists():
        raise SourceError("the file has changed since it was analysed; run `cupola analyze` again")
    raise SourceError("the file is no longer where it was analysed")


def source_photograph(record: Record, *, full_size: bool = False) -> Photograph:
    return decode_photograph(unchanged_source(record), full_size=full_size)[0]


def whole_picture(photograph: Photograph, longest: int) -> Pixels:
    """The whole photograph, made smaller if a side is over `longest`."""
    step = max(max(photograph.size) / longest, 1)
    width, height = (max(round(side / step), 1) for side in photograph.size)
    return photograph.raster.resampled(Frame.reduced(step), (width, height)).values


def depth_under(analysis: Analysis) -> Raster | None:
    """The depth map, unless a person has put the disc somewhere else than where it was estimated."""
    depth, outlines = analysis.depth, analysis.outlines
    if depth is None or outlines is None:
        return None
    half = (len(depth.values) - 1) / 2
    offset = abs(depth.frame.from_original(centroid(outlines.disc)) - half)
    return depth if (offset + np.divide(extent(outlines.disc), 2 * depth.frame.step) <= half).all() else None
