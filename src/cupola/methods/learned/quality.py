"""Judge a photograph at its disc. Each fault scores from 0 to 1, with 0.5 at its limit; the worst is the quality."""

import cv2
import numpy as np

from cupola.arrays import Array
from cupola.geometry.frames import Raster
from cupola.geometry.outlines import ray_directions
from cupola.methods.learned.locator import Location
from cupola.methods.learned.outliner import Reading, probability
from cupola.methods.learned.views import Kind, Layer, Score

SMALLEST_DISC_PX = 32
DARKEST_LEVEL = 30
"""The disc's mean of its two brighter channels, out of 255."""
MOST_SATURATED = 0.7
"""The share of the disc where both red and green are clipped."""
MOST_CUT_OFF = 0.16
"""The share of the disc's edge that lies at or beyond the picture's."""
LEAST_COLOUR = 0.03

NO_DISC = "no optic disc in view; centre the picture on the disc or midway to the macula"
TOO_SMALL = f"disc too small: under {SMALLEST_DISC_PX} pixels across; use the camera's original file"
RED_FREE = "red-free or monochrome photograph; a colour photograph is needed"
MISCOLOURED = (
    "colours that no fundus has; red and blue were swapped, or the colours wrongly converted, when it was saved"
)


def disc_belief(location: Location, reading: Reading) -> Array:
    """Both networks' log odds that what was outlined is a disc. The locator's are the more timid."""
    return reading.scores[Score.IS_DISC] + 2 * location.discs[0].log_odds


def judge(location: Location, reading: Reading) -> tuple[float, str]:
    """The quality, and the reason to give if it is too low."""
    kind, belief = location.kind, disc_belief(location, reading)
    size = len(reading.maps.values)
    pixels = cv2.resize(reading.close_up.values, (size, size), interpolation=cv2.INTER_NEAREST)
    disc_log_odds = reading.maps.values[..., Layer.DISC]
    disc = pixels[(disc_log_odds >= min(disc_log_odds.max(), 0))].astype(np.float32)
    red, green, blue = colour = disc.mean(axis=0)
    level, saturated = float(np.sort(colour)[1:].mean()), float((disc[:, :2].min(axis=1) >= 250).mean())
    if level >= DARKEST_LEVEL and saturated < MOST_SATURATED:  # Otherwise the colours say little.
        if kind is Kind.MISCOLOURED or blue > max(1.3 * red, 1.1 * green):
            return 0.0, MISCOLOURED
        if kind is Kind.RED_FREE or np.ptp(disc, axis=1).mean() < LEAST_COLOUR * level or red < 0.4 * green:
            return 0.0, RED_FREE
    faults = {
        "too dark at the disc; raise the flash or widen the pupil": _margin(level, DARKEST_LEVEL),
        "overexposed at the disc; lower the flash": _margin(MOST_SATURATED, saturated),
        "disc cut off by the picture's edge; centre it and retake": _margin(MOST_CUT_OFF, _cut_off(reading, level)),
        TOO_SMALL: _margin(2 * reading.radius, SMALLEST_DISC_PX),
        "too blurred at the disc; refocus and retake": float(probability(-reading.scores[Score.BLURRED] / 2)),
        NO_DISC: float(probability(belief / 2)),
    }
    # A fault of exposure or size also blurs, so the first that fails is the one to mend.
    reason = next((reason for reason, score in faults.items() if score < 0.5), min(faults, key=faults.__getitem__))
    return min(faults.values()), reason


def _margin(larger: float, smaller: float) -> float:
    """0.5 where the two are equal, nearing 1 as the first outgrows the second."""
    return float(larger**4 / (larger**4 + smaller**4))


def _cut_off(reading: Reading, level: float) -> float:
    """The share of directions in which the picture ends, or turns black, by the time that the disc does."""
    steps = np.linspace(0, 1.7, 52) * reading.radius
    rays = ray_directions(48)[:, None] * steps[:, None]
    inside = Raster(reading.maps.values[..., Layer.DISC], reading.maps.frame).sample(rays + reading.centre) > 0
    edge = rays[np.arange(len(rays)), np.minimum(inside.sum(axis=1) + 1, len(steps) - 1)] + reading.centre
    return float((reading.close_up.sample(edge[None])[0].max(axis=1) <= 0.06 * level).mean())
