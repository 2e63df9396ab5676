"""Gabor responses, and the texture words that they are sorted into (4.2.3)."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from cupola.arrays import Array

WORDS = 60
SIGMAS = 0.04 * 1.6 ** np.arange(1, 7)
"""In disc radii."""
ORIENTATIONS = np.radians(np.arange(0, 180, 30))
ASPECT = 0.5
SIGMAS_PER_WAVE = 0.56
RESPONSES = 5 * len(SIGMAS) * len(ORIENTATIONS)


@cache
def _bank(size: int) -> Array:
    """The 36 filters' spectra, for a region of `size` pixels padded to twice that."""
    offsets = np.fft.fftfreq(2 * size) * 6
    x, y, angle = offsets, offsets[:, None], ORIENTATIONS[:, None, None]
    along, across = x * np.cos(angle) + y * np.sin(angle), y * np.cos(angle) - x * np.sin(angle)
    sigma = SIGMAS[:, None, None, None]
    envelope = np.exp(-(along**2 + (ASPECT * across) ** 2) / (2 * sigma**2))
    filters = envelope * np.cos(2 * np.pi * SIGMAS_PER_WAVE * along / sigma) / envelope.sum(axis=(2, 3), keepdims=True)
    return np.fft.rfft2(filters.reshape(-1, 2 * size, 2 * size)).real.astype(np.float32)


def gabor_responses(green: Array) -> Array:
    """(pixels, 180): each filter's response, and its first and second derivatives along x and y."""
    size = len(green)
    even = ((green - green.mean()) / (green.std() + 1e-6)).astype(np.float32)
    inner = slice(size // 2, size // 2 + size)
    responses = np.fft.irfft2(np.fft.rfft2(np.pad(even, size // 2, mode="edge")) * _bank(size))[:, inner, inner]
    down, across = np.gradient(responses, axis=(1, 2))
    stack = np.concatenate([responses, across, down, np.gradient(across, axis=2), np.gradient(down, axis=1)])
    return stack.reshape(RESPONSES, -1).T


@dataclass(frozen=True, eq=False)
class Textons:
    spread: Array
    """Each response's standard deviation, without which the coarsest filters would choose every word."""
    centres: Array

    def words(self, responses: Array) -> Array:
        """The index of the word nearest to each pixel."""
        return ((self.centres**2).sum(axis=1) - 2 * responses @ (self.centres / self.spread).T).argmin(axis=1)
