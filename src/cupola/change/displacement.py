"""How far the vessels and the tissue at the cup's edge have moved between two aligned close-ups."""

from dataclasses import dataclass

import cv2
import numpy as np

from cupola.arrays import Array
from cupola.change.affine import moved_outlines, pulled
from cupola.change.close_up import BLACK, RADIUS, SIZE, CloseUp, blurred, distances, relief
from cupola.change.rays import RAYS, pole, smoothed
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.outlines import radii, ray_directions

MARGIN = 48
"""This much of each side of a close-up is left out, which leaves 1.7 disc radii."""
WINDOW = (slice(MARGIN, SIZE - MARGIN),) * 2
GREY = np.array([[0, 0.7, 0.3]])
"""Red is mostly clipped on the disc. Blue still shows the cup's floor where green is clipped too."""
ACROSS_CUP_EDGE = np.array([-0.24, -0.16, -0.08, 0]) * RADIUS
"""Just inside it, because beyond a thin rim lies the disc's edge, which stays put."""
BLURS = (0.7, 1.2, 1.8, 2.6)
SMALLEST_CUP = 0.25 * RADIUS
"""Where the cup is smaller or absent, the tissue this far from the pole is followed."""
BEYOND_DISC_EDGE = np.array([0.1, 0.2, 0.3]) * RADIUS


@dataclass(frozen=True, eq=False)
class Displacement:
    """Lengths are shares of the disc's diameter, and the rays are those of the baseline's close-up."""

    shift: Array
    """(RAYS,): outwards, at the cup's edge, less the parallax."""
    mismatch: Array
    """(RAYS,): 1 less the correlation of the two pictures there, once the displacement is undone."""
    parallax: float
    """How far the cup has moved as a whole. It lies deep, so it does this whenever the angle of view changes."""
    residual: float
    """The median displacement just outside the disc, where a true alignment leaves none."""
    focus_difference: float


def displacement(baseline: CloseUp, later: CloseUp, matrix: Array) -> Displacement:
    """`matrix` takes the baseline's close-up to the later one's."""
    lit = (baseline.lit * np.floor(pulled(later.lit, matrix) + 1e-3))[WINDOW]
    (first, second), focus_difference = _comparable(baseline.pixels[WINDOW], pulled(later.pixels, matrix)[WINDOW], lit)
    flow = _flow(first, second)
    grid = np.indices(lit.shape)[::-1].transpose(1, 2, 0)
    second = Raster(second, Frame()).sample(grid + flow)
    likeness = blurred(first * second, 5) / np.sqrt(blurred(first**2, 5) * blurred(second**2, 5) + 1e-6)
    field = Raster(np.dstack([flow / (2 * RADIUS), likeness * lit]), Frame((MARGIN, MARGIN)))

    outlines = moved_outlines(baseline.outlined.anchor, np.linalg.inv(baseline.to_file))
    centre, directions = pole(outlines), ray_directions(RAYS)

    def across(edge: Array, offsets: Array) -> Array:
        return field.sample(directions[:, None] * (edge[:, None] + offsets)[..., None] + centre).mean(axis=1)

    cup = across(np.maximum(radii(outlines.cup, centre, RAYS), SMALLEST_CUP), ACROSS_CUP_EDGE)
    outside = across(radii(outlines.disc, centre, RAYS), BEYOND_DISC_EDGE)
    # A median, so that the loss of one sector is not taken for a movement of the whole.
    parallax = np.median(cup[:, :2], axis=0)
    left_over = np.linalg.norm(outside[outside[:, 2] >= np.median(outside[:, 2]), :2], axis=1)
    return Displacement(
        shift=((cup[:, :2] - parallax) * directions).sum(axis=1),
        mismatch=1 - smoothed(cup[:, 2]),
        parallax=float(np.linalg.norm(parallax)),
        residual=float(np.median(left_over)),
        focus_difference=focus_difference,
    )


def _comparable(first: Array, second: Array, lit: Array) -> tuple[list[Array], float]:
    """Both pictures' detail, once they are alike in focus and in tone, and how unlike their focus was."""
    disc = distances(SIZE)[WINDOW] < 1.1
    greys = [blurred(cv2.transform(pixels, GREY).astype(np.float32), 0.8, lit) for pixels in (first, second)]
    # Blur merges vessels that run close, and so seems to move them.
    focus = [_sharpness(grey, disc) for grey in greys]
    sharper = int(np.argmax(focus))
    softened = [greys[sharper], *(blurred(greys[sharper], sigma, lit) for sigma in BLURS)]
    greys[sharper] = min(softened, key=lambda grey: abs(_sharpness(grey, disc) - min(focus)))
    # So does overexposure, so the darker is given the brighter's tones, and both are clipped alike.
    tones = [_quantiles(grey[disc]) for grey in greys]
    brighter = max(tones, key=lambda tone: tone[-3])
    logs = (cv2.log(_toned(grey, tone, brighter) + BLACK) for grey, tone in zip(greys, tones, strict=True))
    return [relief(values, 7, 4, lit) for values in logs], abs(focus[0] - focus[1])


def _sharpness(grey: Array, disc: Array) -> float:
    """The logarithm of the fine detail's strength over the coarse detail's."""
    once = blurred(grey, 1.5)
    fine, coarse = (detail[disc].std() + 1e-6 for detail in (grey - once, once - blurred(once, 3)))
    return float(np.log(fine / coarse))


def _quantiles(values: Array) -> Array:
    return np.sort(values)[(np.linspace(0.01, 0.99, 25) * len(values)).astype(int)].astype(float)


def _toned(values: Array, own: Array, wanted: Array) -> Array:
    """Values from 0 to 255 through the rising curve that takes their `own` quantiles to the `wanted` ones."""
    brightest = min(255, wanted[-1] * 256 / max(own[-1], 1))
    return np.interp(values, [0, *own, 256], [0, *wanted, brightest]).astype(np.float32)


def _flow(first: Array, second: Array) -> Array:
    """Dense inverse search (Kroeger et al. 2016)."""
    matcher = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    matcher.setFinestScale(0)
    matcher.setPatchStride(4)
    levels = [np.clip(128 + 45 * view, 0, 255).astype(np.uint8) for view in (first, second)]
    return matcher.calc(*levels, None)  # type: ignore[call-overload]
