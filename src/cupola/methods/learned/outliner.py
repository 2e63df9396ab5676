"""Show the outliner a close-up of the disc, and again in a mirror."""

import math
from dataclasses import dataclass

import numpy as np

from cupola.arrays import Array, Point
from cupola.geometry.frames import Frame, Raster
from cupola.methods.learned.locator import Sighting
from cupola.methods.learned.runtime import Network
from cupola.methods.learned.views import CLOSE_UP_DIAMETERS, CLOSE_UP_SIZE, Layer, Score, completed

WELL_PLACED = 0.15
"""The outliner is trained on close-ups that miss the disc's centre or radius by up to this share of the radius."""
PLACINGS = 3


@dataclass(frozen=True, eq=False)
class DiscMaps:
    close_up: Raster
    maps: Raster
    """Channels as in `Layer`."""
    scores: Array
    """As in `Score`."""
    centre: Point
    radius: float
    disagreement: float
    """Between the two views' cups: the difference in area over the square of the disc's radius."""

    def layers(self, *layers: Layer) -> Raster:
        return Raster(np.ascontiguousarray(self.maps.values[..., list(layers)]), self.maps.frame)


def probability(log_odds: Array) -> Array:
    return 0.5 + 0.5 * np.tanh(0.5 * log_odds)


def read_disc(network: Network, raster: Raster, sighting: Sighting, *, upside_down: bool = False) -> DiscMaps:
    """The result is framed by the outliner's own idea of the disc, so the locator's small errors do not reach it."""

    def look(close_up: Raster, *, mirrored: bool = False) -> tuple[Array, Array]:
        rows, columns = (slice(None, None, -1 if flipped else 1) for flipped in (upside_down, mirrored))
        maps, scores = network(close_up.values[rows, columns])
        return maps[:, rows, columns], scores

    def framed(centre: Point, radius: float) -> tuple[Raster, Array, Array, Frame]:
        side = 2 * radius * CLOSE_UP_DIAMETERS
        close_up = raster.square(centre, side, CLOSE_UP_SIZE)
        maps, scores = look(close_up)
        return close_up, maps, scores, Frame.square(centre, side, maps.shape[1])

    centre, radius = sighting.centre, sighting.radius
    for _ in range(PLACINGS):
        _, maps, _, cells = framed(centre, radius)
        before = centre, radius
        centre, radius = _disc(maps, cells)
        if max(math.dist(centre, before[0]), abs(radius - before[1])) < WELL_PLACED * radius:
            break
    close_up, maps, scores, cells = framed(centre, radius)
    other_maps, other_scores = look(close_up, mirrored=True)
    other_scores[Score.RIGHT_EYE] *= -1
    apart = abs(probability(maps[Layer.CUP]) - probability(other_maps[Layer.CUP])).sum()
    maps = (maps + other_maps) / 2
    centre, radius = _disc(maps, cells)
    merged = Raster(np.ascontiguousarray(completed(maps, len(Layer)).transpose(1, 2, 0)), cells)
    return DiscMaps(close_up, merged, (scores + other_scores) / 2, centre, radius, apart * (cells.step / radius) ** 2)


def weighted_centre(weights: Array, frame: Frame) -> Point:
    across, down = weights.sum(axis=0), weights.sum(axis=1)
    x, y = frame.to_original(np.array([across @ np.arange(len(across)), down @ np.arange(len(down))]) / down.sum())
    return float(x), float(y)


def _disc(maps: Array, cells: Frame) -> tuple[Point, float]:
    inside = probability(2 * maps[Layer.DISC]) + 1e-4
    return weighted_centre(inside, cells), max(math.sqrt(inside.sum() / math.pi), len(inside) / 14) * cells.step
