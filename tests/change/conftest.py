"""Visits of one eye, all made from the demo photograph."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import pytest

from cupola.change.affine import affine, moved_outlines
from cupola.change.close_up import close_up
from cupola.change.comparison import compare_photographs
from cupola.change.limits import load_limits
from cupola.change.outlined import Outlined
from cupola.change.rays import equivalent_radius
from cupola.change.stand_ins import with_rim_lost
from cupola.cli.demo import SAMPLE
from cupola.geometry.outlines import centroid
from cupola.geometry.pose import Pose
from cupola.io.photographs import read_photograph
from cupola.photograph import Photograph, Stated
from cupola.pipeline import analyze_photograph
from cupola.settings import Settings


@dataclass(frozen=True, eq=False)
class Shot:
    """A photograph whose outlines are carried along with its pixels, so that no test leans on the model's figures."""

    photograph: Photograph
    outlined: Outlined
    matrix: np.ndarray
    """From the demo photograph's pixels to this one's."""

    @cached_property
    def view(self):
        return close_up(self.photograph, self.outlined)

    @property
    def outlines(self):
        return self.outlined.anchor

    def analysed_as(self, **fields):
        return replace(self, outlined=Outlined(replace(self.outlined.analysis, **fields)))

    def corrected(self, outlines):
        return replace(self, outlined=replace(self.outlined, corrected=outlines))

    def painted(self, change):
        pixels = np.clip(change(self.photograph.raster.values.astype(np.float32)), 0, 255).astype(np.uint8)
        return replace(self, photograph=Photograph.from_pixels(pixels))

    def mapped(self, linear, radii=7.0):
        """Through a linear map about the disc, and cropped to a square of so many disc radii."""
        disc = self.outlines.disc
        side = round(radii * equivalent_radius(disc) * abs(np.linalg.det(linear)) ** 0.5)
        matrix = affine(np.array(linear), centroid(disc), (side / 2, side / 2))
        pixels = cv2.warpAffine(self.photograph.raster.values, matrix[:2], (side, side), flags=cv2.INTER_CUBIC)
        shot = Shot(Photograph.from_pixels(pixels), self.outlined, matrix @ self.matrix)
        return shot.analysed_as(outlines=moved_outlines(self.outlines, matrix), fovea=None)

    def retaken(self, seed, *, noise=2.0):
        random = np.random.default_rng(seed)
        shot = self.mapped(Pose(random.uniform(-5, 5)).matrix * random.uniform(0.99, 1.01))
        return shot.painted(lambda x: x * random.uniform(0.85, 1) + random.normal(0, noise, x.shape) * (x > 8))

    def losing(self, degrees, **options):
        """Only the pixels change: the outlines miss the loss."""
        return replace(self, photograph=with_rim_lost(self.photograph, self.outlines, degrees, **options))

    def against(self, later):
        shown = ((shot.photograph, shot.outlined) for shot in (self, later))
        return compare_photographs(*shown, load_limits("learned"))


@pytest.fixture(scope="session")
def demo():
    photograph = replace(read_photograph(SAMPLE, full_size=True), stated=Stated(eye="left"))
    analysis = replace(analyze_photograph(photograph, Settings()), quality=0.95)
    return Shot(photograph, Outlined(analysis), np.eye(3))


@pytest.fixture(scope="session")
def stranger(demo):
    """No turn lays a mirrored eye's vessels on its own."""
    return demo.mapped(np.diag([1.0, -1.0]))
