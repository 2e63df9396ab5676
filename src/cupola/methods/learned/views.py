"""What the networks are shown and what they answer. Training and analysis both take it from here."""

from enum import IntEnum

import cv2
import numpy as np

from cupola.arrays import Array
from cupola.geometry.frames import Raster

SCENE_SIZE = 192
SCENE_STRIDE = 8
CLOSE_UP_SIZE = 224
CLOSE_UP_DIAMETERS = 1.8
"""The close-up's side, in diameters of a circle with the disc's area."""
WIDE_SIZE = 288
WIDE_DIAMETERS = 2.6
"""The screener's view takes in the nerve-fibre layer round the disc."""


class Kind(IntEnum):
    """The locator's classes of picture, which are its first scores."""

    COLOUR = 0
    MISCOLOURED = 1
    RED_FREE = 2
    OTHER = 3


class Sign(IntEnum):
    """The locator's other scores: log odds, then the cosine and sine of twice the picture's turn."""

    RIGHT_EYE = 4
    UPSIDE_DOWN = 5
    SEVERAL = 6
    SCREEN = 7
    TURN_COSINE = 8
    TURN_SINE = 9


class Spot(IntEnum):
    """The locator's maps. A landmark's log odds are followed by the (x, y) offset to it, in cells."""

    DISC = 0
    FOVEA = 3
    LOG_RADIUS = 6
    FIELD = 7
    """The log odds that a cell shows fundus."""


class Layer(IntEnum):
    """The outliner's maps: the relative depth, and otherwise log odds."""

    DISC = 0
    CUP = 1
    DEPTH = 2
    OUTSIDE = 3
    """Beyond the picture's edge, in a surround of any colour."""
    GLARE = 4
    DRAWN = 5


class Score(IntEnum):
    """The outliner's log odds for the close-up as a whole."""

    GLAUCOMA = 0
    RIGHT_EYE = 1
    BLURRED = 2
    IS_DISC = 3


def completed(outputs: Array, count: int) -> Array:
    """A model of format 1 lacks the last maps and scores. Zero stands in, and no rule acts on a zero."""
    missing = count - len(outputs)
    return np.concatenate([outputs, np.zeros((missing, *outputs.shape[1:]), outputs.dtype)]) if missing else outputs


def scene(raster: Raster, size: int = SCENE_SIZE) -> Raster:
    """The whole picture as a square, without the black or white surround that would waste its pixels."""
    stride = max(1, max(raster.values.shape) // 96)
    sparse = np.ascontiguousarray(raster.values[::stride, ::stride])
    black, white = cv2.inRange(sparse, (0, 0, 0), (10, 10, 10)), cv2.inRange(sparse, (245, 245, 245), (255, 255, 255))
    surround = cv2.bitwise_or(black, white)
    left, top, width, height = cv2.boundingRect(cv2.bitwise_not(surround))
    if min(width, height) < 8:
        left, top, (height, width) = 0, 0, surround.shape
    x, y = raster.frame.to_original(((left + (width - 1) / 2) * stride, (top + (height - 1) / 2) * stride))
    return raster.square((x, y), (max(width, height) + 1) * stride * raster.frame.step, size)
