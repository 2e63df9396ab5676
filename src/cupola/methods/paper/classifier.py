"""Screening (5.3): 14 features of the outlines, and an SVM with a radial kernel."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from cupola.arrays import Array
from cupola.geometry.outlines import Outlines, area, extent
from cupola.measures.rim import Eye, rim_profile, sector_degrees

FEATURES = 14
SCALE_FREE = FEATURES - 1
"""The disc's height comes last. The classifier leaves it out, or resizing a photograph would change its result."""


def screening_features(outlines: Outlines, eye: Eye) -> Array:
    """vCDR, rim over disc area, hCDR over vCDR, six contrasts between sectors, four spreads, and the disc's height."""
    (disc_width, disc_height), (cup_width, cup_height) = extent(outlines.disc), extent(outlines.cup)
    vcdr, hcdr = cup_height / disc_height, cup_width / disc_width
    profile, degrees = rim_profile(outlines), sector_degrees(eye)
    sectors = [profile.sector(degrees[name]) / disc_height for name in ("inferior", "superior", "nasal", "temporal")]
    # The small constants keep a perfectly even rim, and a cup of zero, from dividing by zero.
    contrasts = [(i.mean() - j.mean()) / (i.std() + j.std() + 0.01) for i, j in combinations(sectors, 2)]
    quadrants = np.array([45, 135, -45, -135]) * (1 if eye == "right" else -1) + degrees["nasal"]
    spreads = [profile.sector(middle).std() / disc_height for middle in quadrants]
    rim_share = 1 - area(outlines.cup) / area(outlines.disc)
    return np.array([vcdr, rim_share, (hcdr + 0.01) / (vcdr + 0.01), *contrasts, *spreads, disc_height])


@dataclass(frozen=True, eq=False)
class Classifier:
    limits: Array
    """Each feature's least and greatest value. Far from its examples the kernel would forget even a total cup."""
    scale: Array
    """What each feature is multiplied by, the kernel's width included."""
    vectors: Array
    """The support vectors, so scaled."""
    weights: Array
    bias: Array

    def log_likelihood_ratio(self, features: Array) -> float:
        """The SVM's margin. Its calibration is folded into the weights and the bias."""
        kernel = np.exp(-((features[:SCALE_FREE].clip(*self.limits) * self.scale - self.vectors) ** 2).sum(axis=1))
        return float(kernel @ self.weights + self.bias)
