"""The disc's rough centre and radius (4.1).

The paper knows its camera. Here the disc may be anything from a fifteenth of the picture to all of it, so the recipe
runs at each of several scales and the circles that it finds compete.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from cupola.arrays import Array, Point
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.outlines import ray_directions
from cupola.methods.paper.vessels import DARKER, inpaint, vessel_contrast

RADIUS = 16
"""Each scale looks for discs of about this radius, in its own pixels."""
RADII = RADIUS * 2 ** (np.array([-1, 0, 1]) / 6)
SIDES = 400 * 2 ** (-np.arange(8) / 2)
"""The lit field's shorter side at each scale."""
LARGEST_IN_APERTURE = 0.25
"""Where the aperture cuts off all four corners the picture is no crop, and a radius is at most this share of it."""
CIRCLES_PER_SCALE = 8
WHITE = 250
RED_LEVEL = 0.95
RED_BONUS = 1.0
"""The lead given to a circle that holds one of the paper's candidate regions."""
SPOKES = ray_directions(48)[:, None] * (np.arange(1, 15) / 10)[:, None]
"""Where a circle is examined: every tenth of its radius, out to 1.4."""


@dataclass(frozen=True)
class Circle:
    """In pixels of the upright original."""

    centre: Point
    radius: float
    score: float = 0.0
    """How much it looks like a disc; about 6 for a plain one, and below 0 for most other things."""
    reddest: bool = True
    """Whether it holds red above the paper's threshold."""


def lit_field(picture: Raster) -> Raster | None:
    """255 inside the camera's aperture and 0 in the black or white round it; None if next to nothing is lit."""
    height, width = picture.values.shape[:2]
    small = _scaled(picture, (0, 0, width, height), SIDES[0])
    light = cv2.medianBlur(cv2.max(small.values[..., 0], small.values[..., 1]), 5)
    # Pages and slides have a white surround. The hull wins back a cup that is burnt out to white.
    light[cv2.inRange(small.values, (WHITE,) * 3, (255,) * 3) > 0] = 0
    bright = (light > np.clip(0.15 * np.percentile(light[::4, ::4], 90), 3, 25)).astype(np.uint8)
    contours, _ = cv2.findContours(bright, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    if not contours:
        return None
    field = cv2.fillConvexPoly(np.zeros_like(bright), cv2.convexHull(max(contours, key=cv2.contourArea)), 255)
    field = cv2.erode(field, np.ones((9, 9), np.uint8))
    return Raster(field, small.frame) if _is_roomy(*cv2.boundingRect(field)[2:]) else None


def _is_roomy(width: int, height: int) -> bool:
    return min(width, height) >= max(RADIUS, width / 4, height / 4)


def locate(picture: Raster, field: Raster) -> Circle | None:
    """The circle that looks most like a disc; None if the picture has no edges."""
    left, top, width, height = cv2.boundingRect(field.values)
    zoom = field.frame.step / picture.frame.step
    x, y = picture.frame.from_original(field.frame.to_original((left - 0.5, top - 0.5))) + 0.5
    finest = _scaled(picture, (x, y, width * zoom, height * zoom), SIDES[0])
    finest = Raster(finest.values.astype(np.float32), finest.frame)
    circles: list[Circle] = []
    red = None
    whole = not field.values[np.ix_((top + 2, top + height - 3), (left + 2, left + width - 3))].any()
    for side in SIDES[SIDES >= RADIUS / LARGEST_IN_APERTURE] if whole else SIDES:
        level = _scaled(finest, (0, 0, finest.values.shape[1], finest.values.shape[0]), side)
        lit = field.resampled(level.frame, level.values.shape[1::-1], border=cv2.BORDER_REPLICATE).values > 250
        if not lit.any():
            continue
        vessels = vessel_contrast(level.values, RADIUS) * lit
        clean = inpaint(level.values, lit & (vessels < DARKER))
        red = red or Raster(_normalised(clean[..., 0], lit), level.frame)
        for centre, radius, votes in _peaks(_hough(clean, lit)):
            x, y = level.frame.to_original(centre)
            circles.append(_judged((x, y), radius * level.frame.step, votes, red, Raster(vessels, level.frame)))
    return max(circles, key=lambda circle: circle.score, default=None)


def _scaled(picture: Raster, box: tuple[float, float, float, float], side: float) -> Raster:
    """The part within (left, top, width, height), scaled so that its shorter side is `side`."""
    zoom = min(box[2:]) / side
    x, y = picture.frame.to_original(np.add(box[:2], (zoom - 1) / 2))
    size = (round(box[2] / zoom), round(box[3] / zoom))
    return picture.resampled(Frame((x, y), picture.frame.step * zoom), size, border=cv2.BORDER_REPLICATE)


def _normalised(red: Array, lit: Array) -> Array:
    smooth = cv2.GaussianBlur(red, (0, 0), 3)
    low, high = np.percentile(smooth[lit][::7], 1), smooth[lit].max()
    return (smooth - low) / (high - low + 1e-3)


def _hough(clean: Array, lit: Array) -> Array:
    """(radii, rows, columns): how much of each circle lies on Canny edges that are brighter on its inside."""
    light = cv2.GaussianBlur(np.log(clean[..., 0] + 0.5 * clean[..., 1] + 8), (0, 0), RADIUS / 16)
    # Slopes are in thousandths of log brightness for each disc radius.
    dx, dy = (cv2.Sobel(light, -1, *order, scale=125 * RADIUS).clip(-3e4, 3e4) for order in ((1, 0), (0, 1)))
    y, x = np.nonzero(cv2.Canny(dx.astype(np.int16), dy.astype(np.int16), 50, 100, L2gradient=True) & lit)
    slope = np.hypot(dx[y, x], dy[y, x])
    weight = slope / (slope + 1000)
    height, width = lit.shape
    votes = np.empty((len(RADII), height, width), np.float32)
    for plane, radius in zip(votes, RADII, strict=True):
        across, down = (np.rint(at + radius * part[y, x] / slope).astype(int) for at, part in ((x, dx), (y, dy)))
        within = (across >= 0) & (across < width) & (down >= 0) & (down < height)
        plane[:] = np.bincount((down * width + across)[within], weight[within], lit.size).reshape(lit.shape)
        plane[:] = cv2.GaussianBlur(plane, (0, 0), 0.15 * radius, borderType=cv2.BORDER_CONSTANT) * 0.15**2 * radius
    return votes


def _peaks(votes: Array) -> Iterator[tuple[Point, float, float]]:
    """The centre, radius and votes of the strongest circles."""
    best = votes.max(axis=0)
    y, x = np.nonzero((best == cv2.dilate(best, np.ones((9, 9), np.uint8))) & (best > 0))
    for i in np.argsort(-best[y, x])[:CIRCLES_PER_SCALE]:
        yield (x[i], y[i]), RADII[votes[:, y[i], x[i]].argmax()], best[y[i], x[i]]


def _judged(centre: Point, radius: float, votes: float, red: Raster, vessels: Raster) -> Circle:
    """A disc is round and red, and strong vessels leave it like spokes. Exudates and glare lack the vessels."""
    points = SPOKES * radius + centre
    inside = red.sample(points[:, :9])
    vessel = np.minimum(vessels.sample(points[:, 6:]), 0.3)
    around, along = abs(vessel - np.roll(vessel, 1, axis=0)).mean(), abs(np.diff(vessel, axis=1)).mean()
    crossing = np.sort(vessel[:, 1:6].mean(axis=1))[-8:].mean()
    reddest = bool(inside.max() >= RED_LEVEL)
    score = (
        7
        + 5.5 * np.log(votes + 1e-3)
        + 8 * inside.mean()
        + 4 * np.log((around + 1e-3) / (along + 1e-3))
        + 2.5 * np.log(crossing + 3e-3)
        + RED_BONUS * reddest
    )
    return Circle(centre, radius, float(score), reddest)
