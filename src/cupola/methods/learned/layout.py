"""Which eye it is, where its fovea lies, and which way up the camera stored it."""

import math
from dataclasses import dataclass

from cupola.arrays import Point
from cupola.measures.rim import Eye
from cupola.methods.learned.locator import Location
from cupola.methods.learned.outliner import Reading
from cupola.methods.learned.views import Score

FOVEA_DIAMETERS = (1.5, 5.0)
"""How far from the disc a fovea can lie."""
CLEAR_EYE = 2.0
"""The log odds from which the eye is named without a fovea."""
CLEARLY_UPSIDE_DOWN = 2.0
LOG_ODDS_PER_DEGREE = 0.2
"""The fovea lies some 6 degrees below the disc, so one above it speaks for an inverted picture."""


@dataclass(frozen=True)
class Layout:
    eye: Eye | None
    fovea: Point | None
    upside_down: bool


def read_layout(location: Location, reading: Reading) -> Layout:
    right = (location.right_eye_log_odds + float(reading.scores[Score.RIGHT_EYE])) / 2
    fovea: Point | None = location.fovea.centre
    across, down = (a - b for a, b in zip(location.fovea.centre, reading.centre, strict=True))
    diameters = math.hypot(across, down) / (2 * reading.radius)
    upside_down = False
    if (
        location.fovea.log_odds > -1.5
        and FOVEA_DIAMETERS[0] < diameters < FOVEA_DIAMETERS[1]
        and abs(down) < abs(across)
    ):
        right -= math.copysign(2 * CLEAR_EYE, across)
        above = min(max(-math.degrees(math.atan2(down, abs(across))), -10), 10)
        upside_down = location.upside_down_log_odds + LOG_ODDS_PER_DEGREE * above > CLEARLY_UPSIDE_DOWN
    else:
        fovea = None
    eye: Eye | None = None if abs(right) < CLEAR_EYE else "right" if (right > 0) != upside_down else "left"
    return Layout(eye, fovea, upside_down)
