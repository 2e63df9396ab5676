"""What the two networks are shown and what they answer. Training and analysis both take it from here."""

from enum import IntEnum

import cv2
import numpy as np

from cupola.geometry.frames import Raster

SCENE_SIZE = 192
SCENE_STRIDE = 8
CLOSE_UP_SIZE = 224
CLOSE_UP_STRIDE = 4
CLOSE_UP_DIAMETERS = 1.8
"""The close-up's side, in diameters of a circle with the disc's area."""


class Kind(IntEnum):
    """The locator's classes of picture. Then come the log odds of a right eye's layout, and of being upside down."""

    COLOUR = 0
    MISCOLOURED = 1
    RED_FREE = 2
    OTHER = 3


class Spot(IntEnum):
    """The locator's maps. Each log odds is followed by the (x, y) offset to its landmark, in cells."""

    DISC = 0
    FOVEA = 3
    LOG_RADIUS = 6


class Layer(IntEnum):
    """The outliner's maps: two log odds and the relative depth."""

    DISC = 0
    CUP = 1
    DEPTH = 2


class Score(IntEnum):
    """The outliner's log odds for the close-up as a whole."""

    GLAUCOMA = 0
    RIGHT_EYE = 1
    BLURRED = 2
    IS_DISC = 3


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
