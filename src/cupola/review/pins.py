"""Solve the boundary CRF again with points that a person has pinned.

A method's unary costs are confident, so a bare pin would only pull a spike out of the outline. A boundary that is
wrong on one ray is wrong in the same way on the rays beside it, so each pin also slides its neighbours' costs along
their rays, by a share of its own distance from the outline that fades with the angle.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from cupola.arrays import Array
from cupola.crf.energy import Energy
from cupola.errors import CupolaError
from cupola.geometry.outlines import Outlines
from cupola.methods.base import Evidence
from cupola.pipeline import boundaries

Boundary = Literal["disc", "cup"]

REACH = {"disc": 0.5, "cup": 0.7}
"""How far round the outline a small drag is felt, in radians."""
GROWTH = 2.0
"""A drag as long as the outline's radius is felt this many times further again, so a pin alone makes a round cup."""
SAME_PLACE = np.radians(12)
"""A pin replaces any earlier one within this angle of it."""
FARTHEST = 2
"""A pin may lie this many times further from the pole than the method looked."""
STIFFNESS = 1000.0
"""A pinned ray's cost for each squared label that it strays."""


@dataclass(frozen=True)
class Pin:
    """A point that a boundary must pass through, in pixels of the upright original."""

    boundary: Boundary
    x: float
    y: float


def solve_pinned(evidence: Evidence, pins: Sequence[Pin]) -> Outlines:
    """The outlines through `pins`, taken in order. A cup pinned beyond the disc stops at the disc's edge."""
    grid = evidence.grid
    free = dict(zip(("disc", "cup"), boundaries(evidence), strict=True))
    aims, held = {}, {}
    for boundary, labels in free.items():
        offsets = [complex(pin.x - grid.pole[0], pin.y - grid.pole[1]) for pin in pins if pin.boundary == boundary]
        aims[boundary], held[boundary] = _aim(labels, np.array(offsets) / grid.step, REACH[boundary])
    if aims["disc"].max() > FARTHEST * grid.labels:
        raise CupolaError("that point is too far from the disc that was found; draw the disc anew")
    if aims["disc"].min() < 1:
        raise CupolaError("the disc's edge cannot cross the middle of the cup; draw the disc anew")
    aims["cup"] = np.minimum(aims["cup"], aims["disc"])

    count = max(grid.labels, int(aims["disc"].max()) + 3)
    unary = {}
    for boundary, aim in aims.items():
        costs = _slid(getattr(evidence.energy, f"{boundary}_unary"), aim - free[boundary], count)
        rays = held[boundary]
        costs[rays] = STIFFNESS * (np.arange(count) - aim[rays, None]) ** 2
        unary[boundary] = costs

    def lengthened(term: Array) -> Array:
        return np.pad(term, ((0, 0), (0, count - grid.labels)), mode="edge")

    energy = Energy(
        unary["disc"],
        unary["cup"],
        lengthened(evidence.energy.disc_smoothness),
        lengthened(evidence.energy.cup_smoothness),
        lengthened(evidence.energy.depth),
        evidence.energy.drop_cost,
    )
    return grid.outlines(*boundaries(replace(evidence, energy=energy)))


def _aim(labels: Array, pins: Array, reach: float) -> tuple[Array, list[int]]:
    """Bend a ring of labels through pins, given as complex offsets in labels; also gives the rays beside each pin.

    Each pin adds the Gaussian-process curve that meets it and is zero at the pins before it.
    """
    pitch = 2 * np.pi / len(labels)
    rays, aim = np.arange(len(labels)) * pitch, labels.astype(float)
    placed = np.empty(0)
    for angle, radius in zip(np.angle(pins), abs(pins), strict=True):
        placed = np.append(placed[_chord(placed - angle) > SAME_PLACE], angle)
        drag = radius - np.interp(angle, rays, aim, period=2 * np.pi)
        length = reach * (1 + GROWTH * abs(drag) / max(aim.mean(), 0.5))
        weights = np.linalg.inv(_likeness(placed[:, None] - placed, length))[:, -1]
        aim = np.maximum(aim + drag * _likeness(rays[:, None] - placed, length) @ weights, 0)
    return aim, [int(angle // pitch + side) % len(labels) for angle in placed for side in (0, 1)]


def _chord(angles: Array) -> Array:
    return 2 * abs(np.sin(angles / 2))


def _likeness(angles: Array, length: float) -> Array:
    """Matern 3/2 round a circle: smooth, yet without the ringing of a Gaussian between close pins."""
    distance = np.sqrt(3) * _chord(angles) / length
    return (1 + distance) * np.exp(-distance)


def _slid(costs: Array, shifts: Array, count: int) -> Array:
    """(rays, count) costs, each ray's moved outwards by its shift. They rise at their steepest beyond either end."""
    labels = np.arange(costs.shape[1])
    wanted = np.arange(count) - shifts[:, None]
    within = np.array([np.interp(at, labels, row) for at, row in zip(wanted, costs, strict=True)])
    return within + abs(np.diff(costs)).max() * abs(wanted - np.clip(wanted, 0, labels[-1]))
