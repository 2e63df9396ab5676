"""Find the disc and the fovea in a whole photograph or a crop, and tell what kind of picture it is."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from cupola.arrays import Array, Point
from cupola.geometry.frames import Frame, Raster
from cupola.methods.learned.runtime import Network
from cupola.methods.learned.views import SCENE_SIZE, SCENE_STRIDE, Kind, Sign, Spot, completed

SMALL_FIELD = 0.65
ROUND_FILL = 0.88
"""A circle fills 0.79 of its box, and a crop all of it."""


@dataclass(frozen=True)
class Field:
    """The square round the part of the picture that shows fundus."""

    centre: Point
    side: float
    round: bool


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
    signs: Array
    """As in `Sign`."""
    field: Field | None
    """None where no fundus shows, and for a model of format 1."""

    @property
    def crowded(self) -> bool:
        return bool(max(self.signs[Sign.SEVERAL], self.signs[Sign.SCREEN]) > 0)

    @property
    def turn(self) -> tuple[int, float]:
        """Clockwise degrees from -90 to 90, and a sureness that shrinks from 1 as the locator doubts."""
        twice = complex(*self.signs[Sign.TURN_COSINE :])
        return round(float(np.angle(twice, deg=True)) / 2), abs(twice)


def locate(network: Network, raster: Raster, view: Raster) -> Location:
    """Look at the raster's scene. A fundus that is small in it, as on a page or from a phone, gets a closer look."""
    whole = _look(network, view)
    if (field := whole.field) is None or whole.crowded or field.side > SMALL_FIELD * SCENE_SIZE * view.frame.step:
        return whole
    closer = _look(network, raster.square(field.centre, 1.15 * field.side, SCENE_SIZE))
    return max(whole, closer, key=lambda location: location.discs[0].log_odds)


def _look(network: Network, view: Raster) -> Location:
    maps, scores = network(view.values)
    maps = completed(maps, Spot.FIELD + 1)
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
        completed(scores, max(Sign) + 1),
        _field(maps[Spot.FIELD] > 0, cells),
    )


def _field(fundus: Array, cells: Frame) -> Field | None:
    left, top, width, height = cv2.boundingRect(fundus.view(np.uint8))
    if not width:
        return None
    x, y = cells.to_original((left + (width - 1) / 2, top + (height - 1) / 2))
    return Field(
        (float(x), float(y)), max(width, height) * cells.step, bool(fundus.sum() < ROUND_FILL * width * height)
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
