"""Gradient inversion: the surface whose gradients best match a given field."""

import cv2
import numpy as np

from cupola.arrays import Array


def gradients(values: Array) -> tuple[Array, Array]:
    """Forward differences along x and y; zero in the last column and row."""
    return np.diff(values, axis=1, append=values[:, -1:]), np.diff(values, axis=0, append=values[-1:])


def integrate(across: Array, down: Array) -> Array:
    """Undo `gradients` by least squares, for a square of even side. The result has mean zero."""
    divergence = np.diff(across[:, :-1], axis=1, prepend=0, append=0) + np.diff(down[:-1], axis=0, prepend=0, append=0)
    # The cosine transform makes the Laplacian with free edges diagonal.
    line = 2 * np.cos(np.pi * np.arange(len(across)) / len(across)) - 2
    eigenvalues = line[:, None] + line
    eigenvalues[0, 0] = np.inf
    return cv2.idct(cv2.dct(divergence.astype(float)) / eigenvalues)
