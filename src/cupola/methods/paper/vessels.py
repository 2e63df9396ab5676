"""Finding vessels by a top-hat, and painting them out by diffusion (4.1)."""

import cv2
import numpy as np

from cupola.arrays import Array

WIDEST = 0.36
"""The top-hat's width in disc radii: enough for an artery and a vein side by side."""
DARKER = 0.04
"""A pixel is vessel where it is this much darker than its surroundings."""
NEIGHBOURS = np.array([[1, 2, 1], [2, 0, 2], [1, 2, 1]], np.float32) / 12


def vessel_contrast(pixels: Array, radius: float) -> Array:
    """The dark top-hat of the green channel, as a share of the local brightness, for a disc of `radius` pixels."""
    green = cv2.GaussianBlur(pixels[..., 1], (0, 0), max(radius / 60, 0.4))
    width = 2 * round(WIDEST * radius / 2) + 1
    closed = cv2.morphologyEx(green, cv2.MORPH_CLOSE, cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (width, width)))
    return (closed - green) / (closed + 4)


def inpaint(values: Array, known: Array) -> Array:
    """Fill a float32 picture where `known` is false, by letting its known pixels diffuse inwards."""
    height, width = known.shape
    mask = known.view(np.uint8)
    filled = np.empty_like(values)
    if min(height, width) <= 4:
        filled[:] = values[known].mean(axis=0) if known.any() else 0
    else:
        # Diffusion is slow to cross a wide gap, so it starts from the answer at half the size.
        half = ((width + 1) // 2, (height + 1) // 2)
        share = cv2.resize(known.astype(np.float32), half, interpolation=cv2.INTER_AREA)
        total = cv2.resize(cv2.copyTo(values, mask, np.zeros_like(values)), half, interpolation=cv2.INTER_AREA)
        coarse = total / np.maximum(share, 1e-6).reshape(*share.shape, *(1,) * (values.ndim - 2))
        filled = cv2.resize(inpaint(coarse, share > 0), (width, height))
    for _ in range(4):
        filled = cv2.filter2D(cv2.copyTo(values, mask, filled), -1, NEIGHBOURS, borderType=cv2.BORDER_REPLICATE)
    return cv2.copyTo(values, mask, filled)
