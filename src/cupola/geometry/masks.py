"""From outlines to masks and back. A pixel is inside when its centre is."""

import cv2
import numpy as np

from cupola.arrays import Array
from cupola.geometry.outlines import no_outline


def fill_box(polygon: Array, size: tuple[int, int]) -> tuple[tuple[slice, slice], Array]:
    """The polygon's box within a picture of (width, height), as slices, and the boolean mask of that box."""
    if not len(polygon):
        return (slice(0, 0), slice(0, 0)), np.zeros((0, 0), bool)
    left, top = np.clip(np.ceil(polygon.min(axis=0)).astype(int), 0, size)
    right, bottom = np.clip(np.floor(polygon.max(axis=0)).astype(int) + 1, (left, top), size)
    # OpenCV's fill adds every pixel that the outline touches, which inflates small cups; so count crossings.
    x, y = np.concatenate([polygon, polygon[:1]]).T
    above = y <= np.arange(top, bottom)[:, None]
    row, edge = np.nonzero(above[:, :-1] != above[:, 1:])
    crossing = x[edge] + (row + top - y[edge]) / (y[edge + 1] - y[edge]) * (x[edge + 1] - x[edge])
    flips = np.zeros((bottom - top, right - left + 1), np.uint8)
    np.bitwise_xor.at(flips, (row, np.clip(np.ceil(crossing).astype(int) - left, 0, right - left)), 1)
    return (slice(top, bottom), slice(left, right)), np.bitwise_xor.accumulate(flips[:, :-1], axis=1).view(bool)


def fill(polygon: Array, size: tuple[int, int]) -> Array:
    """The boolean mask of a polygon in a picture of (width, height)."""
    mask = np.zeros(size[::-1], bool)
    box, inside = fill_box(polygon, size)
    mask[box] = inside
    return mask


def trace(mask: Array) -> Array:
    """The outline of a mask's largest region, holes filled, half a pixel outside its outermost pixel centres."""
    solid = np.ascontiguousarray(mask, dtype=bool).view(np.uint8)
    left, top, width, height = cv2.boundingRect(solid)
    if not width:
        return no_outline()
    # On a grid of half pixels, the centres of the grown region's border lie on the pixels' own edges.
    fine = np.zeros((2 * height + 3, 2 * width + 3), np.uint8)
    fine[2:-1:2, 2:-1:2] = solid[top : top + height, left : left + width]
    grown = cv2.dilate(fine, np.ones((3, 3), np.uint8))
    contours, _ = cv2.findContours(grown, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    border = max(contours, key=cv2.contourArea)[:, 0]
    edge_middles = border[border.sum(axis=1) % 2 == 1]
    return (edge_middles - 2) / 2 + (left, top)
