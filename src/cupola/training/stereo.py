"""Reference depth for training: measured from a stereo pair, or read from a depth map."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cupola.arrays import Array, Pixels, Point
from cupola.errors import CupolaError
from cupola.geometry.frames import Frame, Raster
from cupola.io.labelled import Labelled, read_row_photograph

DISC_PIXELS = 100
"""The disc's radius in the pictures that are matched. The lengths below are in their pixels."""
MATCHED = 400
SEARCH = 200
"""How far the right view's disc may lie from the left's."""
ROUND_TRIP = 1.0
"""A match that misses its start by this much on the way back loses most of its weight."""
RETINA = 1.15
"""The plane is fitted beyond this many disc radii."""


def reference_depth(row: Labelled, centre: Point, radius: float, size: int) -> tuple[Raster, Raster] | None:
    """Relative depth (larger is deeper) and a confidence from 0 to 1, over the square of side 3 * radius.

    From the row's `stereo_image`, the right view to its `image`'s left, or else its `depth`; None if it has neither.
    """
    if row.stereo_image is not None:
        left, right = (read_row_photograph(path, full_size=True).raster for path in (row.image, row.stereo_image))
        depth, confidence = stereo_depth(left, right, centre, radius)
    elif row.depth is not None:
        depth, confidence = _read_depth(row.depth, read_row_photograph(row.image).size)
    else:
        return None
    side = 3 * radius
    return depth.square(centre, side, size, border=cv2.BORDER_REPLICATE), confidence.square(centre, side, size)


def stereo_depth(left: Raster, right: Raster, centre: Point, radius: float) -> tuple[Raster, Raster]:
    """Disparity against the retina's plane, in disc radii, and its confidence, round a disc in the left view."""
    step = radius / DISC_PIXELS
    wide = MATCHED + 2 * SEARCH
    fixed = left.square(centre, step * MATCHED, MATCHED, border=cv2.BORDER_REPLICATE)
    seen = Raster(np.ones(left.values.shape[:2], np.float32), left.frame).resampled(fixed.frame, (MATCHED, MATCHED))
    template = _texture(fixed.values)
    moving = _aligned(template, _texture(right.square(centre, step * wide, wide, border=cv2.BORDER_REPLICATE).values))
    flow, weight = _match(template, moving)
    weight *= seen.values
    rough = _smoothed(flow[..., 0], weight)
    weight /= 1 + ((flow[..., 0] - rough) / ROUND_TRIP) ** 2
    disparity = _smoothed(flow[..., 0], weight)
    confidence = np.clip(2 * cv2.GaussianBlur(weight, (0, 0), 5), 0, 1)
    outside = np.hypot(*_grid() - (MATCHED - 1) / 2) > RETINA * DISC_PIXELS
    depth = (disparity - _plane(disparity, confidence * outside)) / DISC_PIXELS
    return Raster(depth.astype(np.float32), fixed.frame), Raster(confidence, fixed.frame)


def _read_depth(path: Path, size: tuple[int, int]) -> tuple[Raster, Raster]:
    """A one-channel picture or a .npy array that covers the whole photograph; NaN marks unmeasured pixels."""
    try:
        if path.suffix == ".npy":
            values = np.load(path).astype(np.float32)
        else:
            with Image.open(path) as image:
                values = np.asarray(image.convert("F"))
    except (OSError, ValueError) as error:
        raise CupolaError(f"cannot read the depth map {path}: {error}") from error
    if values.ndim != 2 or abs(values.shape[0] - size[1] * values.shape[1] / size[0]) > 1:
        raise CupolaError(f"the depth map {path} must cover its photograph of {size[0]} x {size[1]}, at any scale")
    known = np.isfinite(values)
    if not known.any():
        raise CupolaError(f"the depth map {path} holds no finite value")
    frame = Frame.reduced(size[0] / values.shape[1])
    return Raster(np.where(known, values, np.median(values[known])), frame), Raster(known.astype(np.float32), frame)


def _grid() -> Array:
    """(2, rows, columns): each matched pixel's x and y."""
    return np.indices((MATCHED, MATCHED), dtype=np.float32)[::-1]


def _texture(pixels: Pixels) -> Array:
    """Fine detail at unit contrast, since the two views are lit and exposed differently."""
    # Red adds signal where a dark view leaves green only a few grey levels.
    light = np.log(cv2.GaussianBlur(pixels @ np.array([0.25, 0.75, 0], np.float32), (0, 0), 0.8) + 2)
    detail = light - cv2.GaussianBlur(light, (0, 0), 5)
    return detail / np.sqrt(cv2.GaussianBlur(detail**2, (0, 0), 10) + 1e-5)


def _aligned(template: Array, wide: Array) -> Array:
    """The part of the right view that lies over the template."""
    x, y = cv2.minMaxLoc(cv2.matchTemplate(wide, template, cv2.TM_CCORR))[3]
    return wide[y : y + MATCHED, x : x + MATCHED]


def _match(left: Array, right: Array) -> tuple[Array, Array]:
    """Dense flow from left to right, and how far each pixel's match can be trusted."""
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    matcher.setFinestScale(0)
    matcher.setPatchSize(16)
    matcher.setPatchStride(4)
    one, other = (np.clip(128 + 45 * view, 0, 255).astype(np.uint8) for view in (left, right))
    forward, backward = matcher.calc(one, other, None), matcher.calc(other, one, None)  # type: ignore[call-overload]
    landing = np.moveaxis(_grid(), 0, -1) + forward
    back, warped = (Raster(values, Frame()).sample(landing) for values in (backward, right))

    def local(values: Array) -> Array:
        return cv2.GaussianBlur(values, (0, 0), 4)

    # Only detail that varies along x fixes a horizontal disparity.
    slope, other_slope = np.gradient(left, axis=1), np.gradient(warped, axis=1)
    likeness = local(slope * other_slope) / np.sqrt(local(slope**2) * local(other_slope**2) + 1e-4)
    weight = np.maximum(likeness, 0) ** 2 * np.exp(-((forward + back) ** 2).sum(axis=2) / ROUND_TRIP**2)
    # Depth moves nothing vertically, so a match that strays from the views' overall tilt is wrong.
    stray = forward[..., 1] - _plane(forward[..., 1], weight)
    return forward, (weight / (1 + (stray / (2 * ROUND_TRIP)) ** 2)).astype(np.float32)


def _smoothed(values: Array, weight: Array) -> Array:
    """A weighted local mean that reaches further where the matches near by are poor."""
    total, mass = np.zeros_like(values), np.full_like(values, 1e-12)
    for sigma, share in ((4, 1.0), (10, 0.3), (30, 0.03)):
        total += share * cv2.GaussianBlur(values * weight, (0, 0), sigma)
        mass += share * cv2.GaussianBlur(weight, (0, 0), sigma)
    return total / mass


def _plane(values: Array, weight: Array) -> Array:
    """The weighted least-squares plane."""
    basis = np.stack([*(_grid() / MATCHED - 0.5), np.ones_like(values)]).reshape(3, -1).astype(float)
    weighted = basis * weight.ravel()
    return (np.linalg.lstsq(weighted @ basis.T, weighted @ values.ravel())[0] @ basis).reshape(values.shape)
