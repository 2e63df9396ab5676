"""What the landmarks say: which eye it is, which way up the camera stored it, and whether it is there twice."""

import math

import numpy as np

from cupola.arrays import Point
from cupola.measures.rim import Eye
from cupola.methods.learned.locator import Location
from cupola.methods.learned.outliner import Reading
from cupola.methods.learned.views import Score

FAINTEST = -1.5
"""The least log odds at which a landmark counts as seen."""
STEREO_ASPECT = 1.2
"""A frame of two views is at least this much wider than high."""
FOVEA_DIAMETERS = (1.5, 5.0)
"""How far from the disc a fovea can lie."""
CLEAR_EYE = 2.0
"""The log odds from which the eye is named without a fovea."""
CLEARLY_UPSIDE_DOWN = 2.0
LOG_ODDS_PER_DEGREE = 0.2
"""The fovea lies some 6 degrees below the disc, so one above it speaks for an inverted picture."""


def seen_fovea(location: Location) -> Point | None:
    disc, fovea = location.discs[0], location.fovea
    across, down = np.abs(np.subtract(fovea.centre, disc.centre))
    possible = FOVEA_DIAMETERS[0] < math.hypot(across, down) / (2 * disc.radius) < FOVEA_DIAMETERS[1] and down < across
    return fovea.centre if possible and fovea.log_odds > FAINTEST else None


def is_upside_down(location: Location) -> bool:
    """Only a whole photograph can tell."""
    if (fovea := seen_fovea(location)) is None:
        return False
    across, down = np.subtract(fovea, location.discs[0].centre)
    above = min(max(-math.degrees(math.atan2(down, abs(across))), -10), 10)
    return location.upside_down_log_odds + LOG_ODDS_PER_DEGREE * above > CLEARLY_UPSIDE_DOWN


def infer_eye(location: Location, reading: Reading) -> Eye | None:
    right = (location.right_eye_log_odds + float(reading.scores[Score.RIGHT_EYE])) / 2
    if fovea := seen_fovea(location):
        right += math.copysign(2 * CLEAR_EYE, reading.centre[0] - fovea[0])
    return None if abs(right) < CLEAR_EYE else "right" if (right > 0) != is_upside_down(location) else "left"


def may_be_stereo(location: Location, size: tuple[int, int]) -> bool:
    first, second = location.discs
    across, down = np.abs(np.subtract(first.centre, second.centre))
    side_by_side = abs(across / size[0] - 0.5) < 0.2 and down < 2 * first.radius
    return bool(size[0] >= STEREO_ASPECT * size[1] and second.log_odds > FAINTEST and side_by_side)
