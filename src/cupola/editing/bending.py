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
LOCAL_REACH = 0.35
"""The same for a local drag, however long it is. A notch is then about two clock hours wide at half its depth."""
NOTCH = (0.85, 0.95)
"""A cup that is dragged this near to the disc's edge, as shares of its radius, marks a notch: the drag turns local."""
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
    is dragged near or past the outline's middle; without it, the nearest side is meant. A `local` pin bends only the
    arc beside it, however far it was dragged.
    """

    boundary: Literal["disc", "cup"]
    x: float
    y: float
    side_degrees: float | None = None
    local: bool = False


def bend(outline: Array, seed: Point, pins: Sequence[Pin], disc: Array | None = None) -> tuple[Array, list[Pin]]:
    """The outline through the pins, and the pins that no later one replaced. An outline of zero grows from `seed`.

    The pins are taken in order. Each multiplies the radii by the Gaussian-process curve that meets it and those before.
    `disc` is given with a cup.
    """
    bent = outline
    for count, pin in enumerate(pins, 1):
        centre, sizes = _centred(bent, seed, pin)
        offsets = np.array([complex(placed.x, placed.y) for placed in pins[:count]]) - complex(*centre)
        angles, wanted = np.angle(offsets), np.maximum(abs(offsets), LEAST_RADIUS_PX)
        apart = _chord(angles[:, None] - angles)
        if (replaced := np.triu(apart < SAME_PLACE, 1).any(axis=1)).any():
            return bend(outline, seed, [kept for n, kept in enumerate(pins) if n >= count or not replaced[n]], disc)
        largest = sizes.max()
        present = np.interp(angles, ANGLES, sizes, period=2 * np.pi)
        length = REACH * (1 + GROWTH * abs(wanted[-1] - present[-1]) / sizes.mean())
        if area(bent):
            length += (LOCAL_REACH - length) * _locality(pin, disc)
        weights = np.linalg.solve(_likeness(apart / length), np.log(wanted / present))
        sizes = sizes * np.exp(_likeness(_chord(ANGLES[:, None] - angles) / length) @ weights)
        # Between pins that contradict each other the curve can swing without bound.
        sizes = np.minimum(sizes, 2 * max(wanted.max(), largest))
        bent = ray_directions(RAYS) * sizes[:, None] + centre
    return bent, list(pins)


def _locality(pin: Pin, disc: Array | None) -> float:
    """From 0 to 1."""
    if pin.local or disc is None:
        return float(pin.local)
    centre = centroid(disc)
    offset = complex(pin.x, pin.y) - complex(*centre)
    edge = np.interp(np.angle(offset), ANGLES, radii(disc, centre, RAYS), period=2 * np.pi)
    return float(np.interp(abs(offset) / max(edge, LEAST_RADIUS_PX), NOTCH, (0, 1)))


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
