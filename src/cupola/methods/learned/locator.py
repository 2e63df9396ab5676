"""Find the disc and the fovea in a whole photograph or a crop, and tell what kind of picture it is."""

import math
from dataclasses import dataclass

import numpy as np

from cupola.arrays import Array, Point
from cupola.geometry.frames import Frame, Raster
from cupola.methods.learned.runtime import Network
from cupola.methods.learned.views import SCENE_STRIDE, Kind, Spot, scene


@dataclass(frozen=True)
class Sighting:
    centre: Point
    radius: float
    """Of the disc, in pixels of the original."""
    log_odds: float


@dataclass(frozen=True)
class Location:
    kind: Kind
    discs: tuple[Sighting, Sighting]
    """The likeliest place, then the likeliest one apart from it."""
    fovea: Sighting
    right_eye_log_odds: float
    """If the picture is upright."""
    upside_down_log_odds: float


def locate(network: Network, raster: Raster) -> Location:
    view = scene(raster)
    maps, scores = network(view.values)
    x, y = view.frame.to_original(((SCENE_STRIDE - 1) / 2,) * 2)
    cells = Frame((x, y), view.frame.step * SCENE_STRIDE)
    first = _peak(maps, Spot.DISC, cells)
    x, y = cells.from_original(first.centre)
    rows, columns = np.indices(maps.shape[1:])
    maps[Spot.DISC][np.hypot(columns - x, rows - y) < max(2.2 * first.radius / cells.step, 2.5)] = -30
    return Location(
        Kind(int(scores[: len(Kind)].argmax())),
        (first, _peak(maps, Spot.DISC, cells)),
        _peak(maps, Spot.FOVEA, cells),
        *scores[len(Kind) :].tolist(),
    )


def _peak(maps: Array, spot: Spot, cells: Frame) -> Sighting:
    """The best cell and its neighbours vote, so that the answer does not jump from cell to cell."""
    row, column = divmod(int(maps[spot].argmax()), maps.shape[2])
    top, left = max(row - 1, 0), max(column - 1, 0)
    near = maps[:, top : row + 2, left : column + 2]
    weights = np.exp(near[spot] - near[spot].max())
    weights /= weights.sum()
    votes = (near * weights).sum(axis=(1, 2))
    x = left + weights.sum(axis=0) @ np.arange(near.shape[2]) + votes[spot + 1]
    y = top + weights.sum(axis=1) @ np.arange(near.shape[1]) + votes[spot + 2]
    x, y = cells.to_original((x, y))
    return Sighting((float(x), float(y)), math.exp(votes[Spot.LOG_RADIUS]) * cells.step, float(near[spot].max()))
