"""The paper's stages, joined."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cupola.arrays import Array
from cupola.geometry.outlines import Outlines
from cupola.measures.measurements import Measurements
from cupola.measures.rim import Eye
from cupola.measures.screening import HIGH_RATIO, Risk
from cupola.methods.base import Evidence, Refusal
from cupola.methods.paper.classifier import screening_features
from cupola.methods.paper.depth import DepthModel
from cupola.methods.paper.model import Model
from cupola.methods.paper.region import Region, find_region
from cupola.methods.paper.terms import Lambdas, Terms, depth_profiles, in_photograph, radial_gradients, weighted
from cupola.photograph import Photograph

THRESHOLD = 0.0
"""Refer where the outlines are likelier with glaucoma than without: the greatest sensitivity plus specificity."""


@dataclass(frozen=True)
class Paper:
    model: Model

    def observe(self, photograph: Photograph) -> Evidence | Refusal:
        region = find_region(photograph.raster)
        if isinstance(region, Refusal):
            return region
        return weigh(region, self.model.depth, self.model.terms, self.model.lambdas)

    def doubt(self, evidence: Evidence, disc: Array, cup: Array) -> None:
        """The paper gives no interval."""

    def risk(self, outlines: Outlines, measurements: Measurements, cues: Mapping[str, float]) -> Risk:
        ratios = [self.model.classifier.log_likelihood_ratio(screening_features(outlines, eye)) for eye in sides(cues)]
        return Risk(float(np.mean(ratios)), THRESHOLD, HIGH_RATIO)


def load(folder: Path) -> Paper:
    return Paper(Model.load(folder))


def weigh(region: Region, depth_model: DepthModel, terms: Terms, lambdas: Lambdas) -> Evidence:
    depth = depth_model.depth(region)
    energy = weighted(terms.energy(radial_gradients(region), depth_profiles(depth)), lambdas)
    # The vessels tell the side well enough to choose mixtures by, but not to name the eye in a record.
    cues = {"mirrored": float(region.mirrored)}
    return Evidence(grid=region.grid, energy=in_photograph(energy, region), depth=region.placed(depth), cues=cues)


def sides(cues: Mapping[str, float]) -> tuple[Eye, ...]:
    """The eye that the vessels suggested; both, for a disc that only a person found."""
    if "mirrored" not in cues:
        return "left", "right"
    return ("left",) if cues["mirrored"] else ("right",)
