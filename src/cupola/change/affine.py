"""Affine maps of the plane, as 3 by 3 matrices that act on (x, y, 1) columns and so compose with `@`."""

import cv2
import numpy as np

from cupola.arrays import Array, Point
from cupola.geometry.frames import Frame
from cupola.geometry.outlines import Outlines


def affine(linear: Array, source: Point | Array = (0.0, 0.0), target: Point | Array = (0.0, 0.0)) -> Array:
    """The map with this 2 by 2 linear part that takes `source` to `target`."""
    matrix = np.eye(3)
    matrix[:2, :2], matrix[:2, 2] = linear, target - linear @ source
    return matrix


def of_frame(frame: Frame) -> Array:
    """From an array's pixels to the original's."""
    return affine(np.eye(2) * frame.step, target=frame.origin)


def moved(points: Array | Point, matrix: Array) -> Array:
    return np.asarray(points) @ matrix[:2, :2].T + matrix[:2, 2]


def moved_outlines(outlines: Outlines, matrix: Array) -> Outlines:
    return Outlines(moved(outlines.disc, matrix), moved(outlines.cup, matrix))


def pulled(values: Array, matrix: Array, size: int | None = None) -> Array:
    """A square picture whose pixel p shows `values` at `matrix @ p`, and zero where that is beyond their edge."""
    side = size or len(values)
    return cv2.warpAffine(values, matrix[:2], (side, side), flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
