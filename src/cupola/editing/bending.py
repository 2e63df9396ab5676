"""Where a person means an outline to go, from the few points of it that they have dragged."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from cupola.arrays import Array, Point
from cupola.geometry.outlines import area, centroid, radii, ray_directions

RAYS = 144
ANGLES = np.arange(RAYS) * (2 * np.pi / RAYS)
REACH = 0.4
"""How far round the outline a small drag is felt, in radians. With `GROWTH`, chosen by simulation on `train` rows."""
GROWTH = 4.0
"""A drag as long as the outline's radius is felt this many times further again, so a pin alone makes a round cup."""
SAME_PLACE = np.radians(12)
"""A pin replaces any earlier one within this angle of it."""
FRONT_SHARE = 0.4
"""A side that is pushed in keeps at least this share of the outline's width between itself and the centre."""
NARROWEST = 0.15
"""One drag leaves at least this share of the width; after that it pushes the whole outline along."""
LEAST_RADIUS_PX = 0.25


@dataclass(frozen=True)
class Pin:
    """A point that a boundary must pass through, in pixels of the upright original.

    `side_degrees` says which side of the outline was dragged there, clockwise from 3 o'clock. It matters when a side
    is dragged near or past the outline's middle; without it, the nearest side is meant.
    """

    boundary: Literal["disc", "cup"]
    x: float
    y: float
    side_degrees: float | None = None


def bend(outline: Array, seed: Point, pins: Sequence[Pin]) -> tuple[Array, list[Pin]]:
    """The outline through the pins, and the pins that no later one replaced. An outline of zero grows from `seed`.

    The pins are taken in order. Each multiplies the radii by the Gaussian-process curve that meets it and those before.
    """
    bent = outline
    for count, pin in enumerate(pins, 1):
        centre, sizes = _centred(bent, seed, pin)
        offsets = np.array([complex(placed.x, placed.y) for placed in pins[:count]]) - complex(*centre)
        angles, wanted = np.angle(offsets), np.maximum(abs(offsets), LEAST_RADIUS_PX)
        apart = _chord(angles[:, None] - angles)
        if (replaced := np.triu(apart < SAME_PLACE, 1).any(axis=1)).any():
            return bend(outline, seed, [kept for n, kept in enumerate(pins) if n >= count or not replaced[n]])
        largest = sizes.max()
        present = np.interp(angles, ANGLES, sizes, period=2 * np.pi)
        length = REACH * (1 + GROWTH * abs(wanted[-1] - present[-1]) / sizes.mean())
        weights = np.linalg.solve(_likeness(apart / length), np.log(wanted / present))
        sizes = sizes * np.exp(_likeness(_chord(ANGLES[:, None] - angles) / length) @ weights)
        # Between pins that contradict each other the curve can swing without bound.
        sizes = np.minimum(sizes, 2 * max(wanted.max(), largest))
        bent = ray_directions(RAYS) * sizes[:, None] + centre
    return bent, list(pins)


def _centred(outline: Array, seed: Point, pin: Pin) -> tuple[Point, Array]:
    """A centre that has the pin well on its own side, and the outline's radii about it."""
    if not area(outline):
        return seed, np.full(RAYS, LEAST_RADIUS_PX)
    x, y = centroid(outline)
    angle = np.arctan2(pin.y - y, pin.x - x) if pin.side_degrees is None else np.radians(pin.side_degrees)
    facing = np.array([np.cos(angle), np.sin(angle)])
    front, back = np.interp([angle, angle + np.pi], ANGLES, radii(outline, (x, y), RAYS), period=2 * np.pi)
    ahead = facing @ (pin.x - x, pin.y - y)
    width = max(ahead + back, NARROWEST * (front + back))
    x, y = (x, y) + min(ahead - FRONT_SHARE * width, 0) * facing
    pushed = outline + (ahead + back - width) * facing
    return (x, y), np.maximum(radii(pushed, (x, y), RAYS), LEAST_RADIUS_PX)


def _chord(angles: Array) -> Array:
    return 2 * abs(np.sin(angles / 2))


def _likeness(distance: Array) -> Array:
    """Matern 3/2: smooth, yet without the ringing of a Gaussian between close pins."""
    return (1 + np.sqrt(3) * distance) * np.exp(-np.sqrt(3) * distance)
