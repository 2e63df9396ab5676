"""The parts of a photograph and its result that a page shows."""

import numpy as np

from cupola.analysis import Analysis
from cupola.arrays import Pixels
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.outlines import centroid, extent
from cupola.photograph import Photograph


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
