"""The disc and its surroundings, upright and at one size, with the vessels brought out."""

import math
from dataclasses import dataclass
from functools import cache

import cv2
import numpy as np

from cupola.arrays import Array, Pixels
from cupola.change.affine import affine, moved, of_frame, pulled
from cupola.change.outlined import Outlined
from cupola.change.rays import equivalent_radius
from cupola.geometry.frames import Raster
from cupola.geometry.outlines import centroid
from cupola.photograph import Photograph

SIZE = 256
RADIUS = 48
"""The disc's radius in a close-up, which therefore reaches 2.7 radii from its centre."""
MIDDLE = ((SIZE - 1) / 2, (SIZE - 1) / 2)
UNLIT = 0.07
"""A pixel with less than this share of the disc's brightness is outside the camera's field."""
FAINTEST = 0.004
"""A contrast below this share of the brightness is not amplified."""
BLACK = 4
"""Added before a logarithm, so that noise in the darkest pixels does not pass for detail."""


@dataclass(frozen=True, eq=False)
class CloseUp:
    """All that a comparison needs of one photograph."""

    outlined: Outlined
    pixels: Pixels
    to_file: Array
    """From the close-up's pixels to the photograph's."""
    lit: Array
    """(SIZE, SIZE): 1 where there is fundus, else 0."""
    vessels: Array
    """At half the size: how much darker each pixel is than those round it, over the local contrast; 0 where unlit."""

    @property
    def clarity(self) -> float:
        """How far the detail on and near the disc runs in lines: about 0.2 for noise, and 0.7 for clear vessels."""
        across, down = cv2.Sobel(self.vessels, -1, 1, 0), cv2.Sobel(self.vessels, -1, 0, 1)
        near = (self.vessels != 0) & (distances(SIZE // 2) < 1.6)
        # The coherence of the structure tensor, weighted by its trace.
        tensor = (across**2 - down**2, 2 * across * down, across**2 + down**2)
        straight, slanted, total = (blurred(part, 3)[near] for part in tensor)
        return float(np.hypot(straight, slanted).sum() / (total.sum() + 1e-6))


def close_up(photograph: Photograph, outlined: Outlined) -> CloseUp:
    to_file = upright_view(outlined, SIZE, SIZE / RADIUS)
    pixels = cut_out(photograph.raster, to_file, SIZE)
    lit = lit_part(pixels)
    # Green shows vessels best, and in its logarithm exposure is only an offset.
    log_green = cv2.log(pixels[..., 1].astype(np.float32) + BLACK)
    return CloseUp(outlined, pixels, to_file, lit, _vessels(halved(log_green), np.floor(halved(lit))))


def upright_view(outlined: Outlined, size: int, radii: float) -> Array:
    """The map to the photograph's pixels from a square of `size`, which is upright and `radii` disc radii wide."""
    disc, analysis = outlined.anchor.disc, outlined.analysis
    step = equivalent_radius(disc) * radii / size * (-1 if analysis.upside_down else 1)
    return affine(analysis.pose.matrix * step, ((size - 1) / 2, (size - 1) / 2), centroid(disc))


def lit_part(pixels: Pixels) -> Array:
    """1 where a picture centred on the disc shows fundus, and 0 at and beyond the edge of the camera's field."""
    brightness = cv2.max(pixels[..., 0], pixels[..., 1])
    level = cv2.mean(brightness, (distances(len(pixels)) < 1).view(np.uint8))[0]
    return cv2.erode((brightness > UNLIT * level).view(np.uint8), np.ones((7, 7), np.uint8)).astype(np.float32)


def cut_out(raster: Raster, to_file: Array, size: int) -> Pixels:
    """The square picture whose pixels `to_file` takes to the photograph's, without aliasing."""
    corners = moved(np.array([(0, 0), (0, 1), (1, 0), (1, 1)]) * size - 0.5, to_file)
    side, step = np.ptp(corners, axis=0).max(), math.sqrt(abs(np.linalg.det(to_file)))
    square = raster.square(tuple(corners.mean(axis=0)), side, round(side / step))
    rest = np.linalg.solve(of_frame(square.frame), to_file)
    return square.values if np.allclose(rest, np.eye(3), atol=1e-6) else pulled(square.values, rest, size)


@cache
def distances(size: int) -> Array:
    """Each pixel's distance from the middle of a close-up of this size, in disc radii."""
    steps = (np.arange(size, dtype=np.float32) - (size - 1) / 2) * (SIZE / size / RADIUS)
    return np.hypot(steps, steps[:, None])


def halved(values: Array) -> Array:
    return cv2.resize(values, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def blurred(values: Array, sigma: float, lit: Array | None = None) -> Array:
    """A Gaussian mean of the lit pixels alone, so that the field's edge leaves no mark."""
    if lit is not None:
        return blurred(values * lit, sigma) / (blurred(lit, sigma) + 1e-6)
    width = 2 * math.ceil(2.5 * sigma) + 1
    return cv2.GaussianBlur(values, (width, width), sigma)


def relief(values: Array, fine: float, spread: float, lit: Array) -> Array:
    """The detail finer than `fine` pixels, over its strength within `spread`: the same for any exposure or haze."""
    detail = values - blurred(values, fine, lit)
    return lit * detail / np.sqrt(blurred(detail**2, spread, lit) + FAINTEST**2)


def _vessels(log_green: Array, lit: Array) -> Array:
    """A closing fills in thin dark lines and leaves steps alone, so the disc's edge, which every eye has, drops out."""
    smooth = blurred(log_green, 0.7, lit)
    dark = cv2.morphologyEx(smooth, cv2.MORPH_BLACKHAT, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (7, 7)))
    return relief(dark, 3, 6, lit)
