"""A camera's field is round, so an oval one shows that the picture was squashed."""

import math

import cv2
import numpy as np

from cupola.arrays import Array, Pixels

BLACKS = (12, 30)
"""The brightest that a surround is. The second serves where the field's light spills into it."""
LEAST_STRETCH = 1.05
"""Up to this, a field counts as round."""
MOST_STRETCH = 2.2
ON_EDGE = 0.012
"""A point lies on the oval if it misses it by less than this share of the radius."""
LEAST_ARC = 0.36
"""The share of all directions in which the field's edge must follow the oval."""
DIRECTIONS = 36


def field_stretch(scene: Pixels) -> float:
    """The height over the width of the field's oval; 1 where it is round, or where too little of its edge shows."""
    fits = (_oval_stretch(_curved_edge(scene, black), len(scene)) for black in BLACKS)
    stretch = next(filter(None, fits), 1.0)
    return round(stretch, 3) if max(stretch, 1 / stretch) > LEAST_STRETCH else 1.0


def _oval_stretch(edge: Array, size: int) -> float | None:
    if len(edge) < 60:
        return None
    x, y = (edge / size - 0.5).T
    # x^2 + a y^2 + b x + c y + d = 0 is an oval with upright axes.
    terms, wanted, weights = np.stack([y**2, x, y, np.ones_like(x)], axis=1), -(x**2), np.ones_like(x)
    for tolerance in (4, 2, 1, 1):
        weighted = terms.T * weights
        a, b, c, d = np.linalg.lstsq(weighted @ terms, weighted @ wanted)[0]
        if not MOST_STRETCH**-2 < a < MOST_STRETCH**2 or (squared := b**2 / 4 + c**2 / (4 * a) - d) <= 0:
            return None
        around = (x + b / 2 + 1j * math.sqrt(a) * (y + c / (2 * a))) / math.sqrt(squared)
        misses = abs(abs(around) - 1)
        weights = 1 / (1 + (misses / (tolerance * ON_EDGE)) ** 4)
    on_edge = misses < ON_EDGE
    quarters = np.unique(np.angle(around[on_edge]) // (np.pi / 2))
    arc = len(np.unique(np.angle(around[on_edge]) // (2 * np.pi / DIRECTIONS))) / DIRECTIONS
    return float(a**-0.5) if on_edge.mean() >= 0.8 and len(quarters) == 4 and arc >= LEAST_ARC else None


def _curved_edge(scene: Pixels, black: int) -> Array:
    """Points on the lit part's edge, without the straight stretches where the sensor or a crop ends it."""
    lit = cv2.bitwise_not(cv2.inRange(scene, (0, 0, 0), (black,) * 3))
    contours, _ = cv2.findContours(lit, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    if not contours:
        return np.empty((0, 2))
    edge = max(contours, key=len)[:, 0]
    return edge[((edge > edge.min(axis=0) + 1) & (edge < edge.max(axis=0) - 1)).all(axis=1)]
