"""The CRF's terms (4.3), on the region's side: ray 0 points nasally."""

from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np

from cupola.arrays import Array
from cupola.crf.energy import Energy, normalised_depth
from cupola.geometry.frames import Frame, Raster
from cupola.methods.paper.mixtures import log_density
from cupola.methods.paper.region import GRID, LABELS, RADIUS, RAYS, SIZE, Region

GRADIENTS = 5
NEIGHBOURHOOD = 31 / 190 * RADIUS
"""The paper's 31 pixels, on a disc of radius 190."""
COMPONENTS = 5
DROPS = np.linspace(-1, 1, 101)


class Lambdas(NamedTuple):
    """Eq. 5's weights, beside the disc unary's 1. The defaults are the paper's."""

    disc_smoothness: float = 1.0
    cup_unary: float = 0.1
    cup_smoothness: float = 1.0
    interaction: float = 0.1


def radial_gradients(region: Region) -> Array:
    """(rays, labels, 5): how fast R, V, Y, Cr and Cb fall outwards, each scaled to [0, 1] along its ray."""
    smooth = cv2.GaussianBlur(region.clean, (0, 0), NEIGHBOURHOOD / 4)
    rgb = Raster(smooth, Frame()).sample(GRID.points())
    falls = -np.gradient(np.dstack([rgb[..., 0], rgb.max(axis=2), cv2.cvtColor(rgb, cv2.COLOR_RGB2YCrCb)]), axis=1)
    falls -= falls.min(axis=1, keepdims=True)
    return falls / (falls.max(axis=1, keepdims=True) + 1e-3)


def depth_profiles(depth: Array) -> Array:
    """(rays, labels) from a depth map of the region, each ray scaled to [0, 1]."""
    fine = cv2.resize(depth, (SIZE, SIZE), interpolation=cv2.INTER_CUBIC)
    profiles = Raster(fine, Frame()).sample(GRID.points())
    # Only the climb out of the cup counts. A full rim stands above the disc's edge, and would otherwise leave that
    # edge as the only place with a likely drop: a healthy disc would be all cup.
    return normalised_depth(np.minimum(np.diff(profiles, axis=1, prepend=profiles[:, :1]), 0).cumsum(axis=1))


def _cost(bank: Array, values: Array) -> Array:
    """1 - P for each of some values, where P is a density over its peak."""
    density = log_density(bank, values[:, None])
    return 1 - np.exp(density - density.max(axis=1, keepdims=True))


@dataclass(frozen=True, eq=False)
class Boundary:
    """What was learnt of one outline: mixtures for each ray, or for each edge from a ray to the next."""

    on: Array
    """The gradients on the outline."""
    off: Array
    """One mixture, for the gradients anywhere."""
    radii: Array
    """One broad mixture, for the outline's distance from the pole."""
    steps: Array

    def unary(self, gradients: Array) -> Array:
        """Eq. 6, where P is the probability of the boundary given the gradients and, loosely, the radius."""
        anywhere = log_density(self.off, gradients.reshape(-1, GRADIENTS)).reshape(RAYS, LABELS)
        prior = log_density(self.radii, np.arange(LABELS)[:, None])
        return (1 - np.tanh((log_density(self.on, gradients) - anywhere + prior - prior.max()) / 2)) / 2

    def smoothness(self) -> Array:
        """Eq. 7."""
        return _cost(self.steps, np.arange(LABELS))


@dataclass(frozen=True, eq=False)
class Terms:
    disc: Boundary
    cup: Boundary
    drops: Array
    """For each ray, a mixture for the drop in depth from the disc's edge to the cup's."""

    def energy(self, gradients: Array, profiles: Array) -> Energy:
        """Eq. 5 with every lambda at 1."""
        disc, cup = self.disc, self.cup
        unaries = disc.unary(gradients), cup.unary(gradients)
        return Energy(*unaries, disc.smoothness(), cup.smoothness(), profiles, _cost(self.drops, DROPS))


def weighted(energy: Energy, lambdas: Lambdas) -> Energy:
    return Energy(
        energy.disc_unary,
        lambdas.cup_unary * energy.cup_unary,
        lambdas.disc_smoothness * energy.disc_smoothness,
        lambdas.cup_smoothness * energy.cup_smoothness,
        energy.depth,
        lambdas.interaction * energy.drop_cost,
    )


def in_photograph(energy: Energy, region: Region) -> Energy:
    """The same energy with its rays in the photograph's order."""
    turned = region.turned_rays
    return Energy(
        turned(energy.disc_unary),
        turned(energy.cup_unary),
        turned(energy.disc_smoothness, edges=True),
        turned(energy.cup_smoothness, edges=True),
        turned(energy.depth),
        turned(energy.drop_cost),
    )
