"""Photographs with a known loss of rim, or a known fault. They stand in for disease and for a poor retake."""

from collections.abc import Callable
from dataclasses import replace

import cv2
import numpy as np

from cupola.arrays import Array
from cupola.change.rays import equivalent_radius
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.outlines import Outlines, centroid, extent
from cupola.measures.rim import DEGREES, rim_profile
from cupola.photograph import Photograph

DEEPEST = 0.9
"""The cup takes no more than this share of the rim that there is."""

Fault = Callable[[Array], Array]
"""Spoils a square of 520 pixels, as floats, in which the disc is 160 across."""
FAULTS: dict[str, Fault] = {
    "blurred": lambda x: cv2.GaussianBlur(x, (0, 0), 4),
    "dark and noisy": lambda x: 0.35 * x + np.random.default_rng(0).normal(0, 3, x.shape) * (x > 0),
    "overexposed": lambda x: 1.4 * x,
    "hazy": lambda x: 0.5 * cv2.GaussianBlur(x, (0, 0), 1.5) + (x.max(axis=2, keepdims=True) > 8) * (80, 60, 45),
    "disc of 50 pixels": lambda x: cv2.resize(x, (162, 162), interpolation=cv2.INTER_AREA),
}


def spoiled(photograph: Photograph, outlines: Outlines, fault: Fault) -> Photograph:
    """A crop round the disc, with this fault, at the scale of the original."""
    crop = photograph.raster.square(centroid(outlines.disc), 6.5 * equivalent_radius(outlines.disc), 520)
    pixels = np.ascontiguousarray(np.clip(fault(crop.values.astype(np.float32)), 0, 255), np.uint8)
    height, width = (round(side * crop.frame.step) for side in pixels.shape[:2])
    return Photograph(Raster(pixels, Frame.reduced(crop.frame.step)), (width, height))


def with_rim_lost(
    photograph: Photograph,
    outlines: Outlines,
    degrees: float,
    *,
    depth: float = 0.08,
    width: float = 90.0,
    vessels_move: bool = True,
) -> Photograph:
    """Warp the cup's edge outwards by up to `depth` of the disc's height. The disc's centre and edge stay put.

    The loss is deepest at `degrees`, clockwise from 3 o'clock, and falls as a raised cosine to nothing over a sector
    of `width` degrees. Unless `vessels_move`, only the pallor spreads, and the vessels stay where they were.
    """
    frame, pixels = photograph.raster.frame, photograph.raster.values.copy()
    inside = frame.from_original(outlines.disc)
    left, top = np.maximum(inside.min(axis=0).astype(int) - 2, 0)
    right, bottom = inside.max(axis=0).astype(int) + 3
    part = pixels[top:bottom, left:right]
    at = np.stack(np.meshgrid(np.arange(part.shape[1]), np.arange(part.shape[0])), axis=2).astype(float)
    offsets = frame.to_original(at + np.array([left, top])) - centroid(outlines.disc)
    radius, angle = np.linalg.norm(offsets, axis=2), np.degrees(np.arctan2(offsets[..., 1], offsets[..., 0]))

    profile = rim_profile(outlines)
    disc, cup = (np.interp(angle, DEGREES, radii, period=360) for radii in (profile.disc_radius, profile.cup_radius))
    share = np.cos(np.pi * np.minimum(abs((angle - degrees + 180) % 360 - 180) / width, 0.5)) ** 2
    loss = np.minimum(depth * extent(outlines.disc)[1] * share, DEEPEST * (disc - cup))
    edge = np.maximum(cup + loss, 1e-6)
    shift = loss * np.clip(np.minimum(radius / edge, (disc - radius) / np.maximum(disc - edge, 1e-6)), 0, 1)
    source = (at - offsets * (shift / np.maximum(radius, 1e-6) / frame.step)[..., None]).astype(np.float32)

    def warped(values: Array) -> Array:
        return cv2.remap(values, source, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE)

    if vessels_move:
        part[:] = warped(part)
    else:
        side = len(part) // 16 * 2 + 1
        closed = cv2.morphologyEx(part, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (side, side)))
        tissue = cv2.GaussianBlur(closed.astype(np.float32), (0, 0), side / 6) + 1
        part[:] = np.clip(np.rint(part * warped(tissue) / tissue), 0, 255)
    return replace(photograph, raster=Raster(pixels, frame))
