"""Depth from chrominance (4.2.2)."""

from dataclasses import dataclass

import numpy as np

from cupola.arrays import Array
from cupola.methods.paper.mixtures import log_density

LEVELS = 256
COMPONENTS = 6


def chromaticity(clean: Array, mean: Array, spread: Array) -> Array:
    """(pixels, 3) shares of red, green and blue, once each channel has the given mean and standard deviation."""
    colours = clean.reshape(-1, 3)
    colours = np.maximum((colours - colours.mean(axis=0)) / (colours.std(axis=0) + 1e-3) * spread + mean, 1)
    return colours / colours.sum(axis=1, keepdims=True)


@dataclass(frozen=True, eq=False)
class ColourModel:
    mean: Array
    spread: Array
    mixtures: Array
    """P(colour | depth), for each level."""
    log_prior: Array

    def depth(self, clean: Array) -> Array:
        """Each pixel's most probable depth, from 0 to 1."""
        posterior = log_density(self.mixtures, chromaticity(clean, self.mean, self.spread)) + self.log_prior[:, None]
        return posterior.argmax(axis=0).reshape(clean.shape[:2]) / (LEVELS - 1)
