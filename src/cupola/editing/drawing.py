"""Outlines from a few points that a person has clicked, where the method's own are missing or past mending."""

from collections.abc import Sequence

import numpy as np
from scipy.interpolate import CubicSpline

from cupola.arrays import Array, Point
from cupola.errors import CupolaError
from cupola.geometry.masks import fill_box
from cupola.geometry.outlines import area, centroid, no_outline, radii, ray_directions

CORNERS = 120
FEWEST_POINTS = 3
SMALLEST_AREA_PX2 = 4.0


def curve_through(points: Sequence[Point]) -> Array:
    """The smooth closed outline through points given in any order. Three points give their circle."""
    at = np.unique(np.array([complex(*point) for point in points]))
    if len(at) < FEWEST_POINTS:
        raise CupolaError(f"an outline needs at least {FEWEST_POINTS} points")
    middle = at.mean()
    near = at - middle
    (x, y, _), _, rank, _ = np.linalg.lstsq(np.c_[2 * near.real, 2 * near.imag, np.ones(len(at))], abs(near) ** 2)
    centre = complex(x, y)
    if rank < 3 or abs(centre) > 2 * abs(near).max():
        raise CupolaError("the points lie nearly in a line; spread them round the outline")
    angles, first = np.unique(np.angle(near - centre).round(3), return_index=True)
    # Through the logarithm, the radius stays positive however the spline swings.
    sizes = np.log(np.maximum(abs(near - centre)[first], 1e-3))
    spline = CubicSpline(np.append(angles, angles[0] + 2 * np.pi), np.append(sizes, sizes[0]), bc_type="periodic")
    around = np.clip(spline(np.arange(CORNERS) * (2 * np.pi / CORNERS)), sizes.min() - 0.25, sizes.max() + 0.25)
    outline = ray_directions(CORNERS) * np.exp(around)[:, None] + ((middle + centre).real, (middle + centre).imag)
    if area(outline) < SMALLEST_AREA_PX2:
        raise CupolaError("the points are too close together to make an outline")
    return outline


def within(cup: Array, disc: Array) -> Array:
    """The cup, cut back to the disc's edge wherever it crosses it."""
    if not area(cup):
        return no_outline()
    pole = centroid(cup)
    if not fill_box(disc - pole, (1, 1))[1].any():
        raise CupolaError("the cup must lie inside the disc")
    reach = np.minimum(radii(cup, pole, CORNERS), radii(disc, pole, CORNERS))
    return ray_directions(CORNERS) * reach[:, None] + pole
