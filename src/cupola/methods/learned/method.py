"""The learned method's stages, joined."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cupola.analysis import Doubt
from cupola.arrays import Array
from cupola.geometry.frames import Raster
from cupola.geometry.outlines import Outlines
from cupola.measures.measurements import Measurements
from cupola.measures.screening import Risk
from cupola.methods.base import Evidence, Refusal
from cupola.methods.learned.calibration import Calibration
from cupola.methods.learned.doubt import estimate_doubt
from cupola.methods.learned.layout import infer_eye, is_upside_down, may_be_stereo, seen_fovea
from cupola.methods.learned.locator import Location, locate
from cupola.methods.learned.outliner import Reading, read_disc
from cupola.methods.learned.quality import NO_DISC, disc_belief, judge
from cupola.methods.learned.runtime import Network
from cupola.methods.learned.terms import energy, polar_grid
from cupola.methods.learned.views import Kind, Layer, Score
from cupola.photograph import Photograph

LOCATOR_FILE, OUTLINER_FILE = "locator.onnx", "outliner.onnx"
DEPTH_SIZE = 64
SURELY_NO_DISC = -6.0
"""Between these log odds and 0 a disc is doubtful, and measured only if the minimum quality is lowered."""


@dataclass(frozen=True)
class Learned:
    locator: Network
    outliner: Network
    calibration: Calibration

    def observe(self, photograph: Photograph) -> Evidence | Refusal:
        seen = self.read(photograph)
        return seen if isinstance(seen, Refusal) else self.weigh(*seen)

    def read(self, photograph: Photograph) -> tuple[Location, Reading] | Refusal:
        """Run the networks. A disc is one that the two of them, taken together, believe in."""
        location = locate(self.locator, photograph.raster)
        if location.kind is Kind.OTHER:
            return Refusal("not a fundus photograph")
        first, second = location.discs
        reading = read_disc(self.outliner, photograph.raster, first, upside_down=is_upside_down(location))
        if disc_belief(location, reading) < SURELY_NO_DISC:
            return Refusal(NO_DISC)
        if may_be_stereo(location, photograph.size):
            other = read_disc(self.outliner, photograph.raster, second)
            if other.scores[Score.IS_DISC] > 1:
                return Refusal("two discs in view, as in a side-by-side stereo frame; save each half on its own")
        return location, reading

    def weigh(self, location: Location, reading: Reading) -> Evidence:
        grid = polar_grid(reading)
        quality, weakness = judge(location, reading)
        depth = Raster(np.ascontiguousarray(reading.maps.values[..., Layer.DEPTH]), reading.maps.frame)
        return Evidence(
            grid=grid,
            energy=energy(reading.maps.sample(grid.points()), self.calibration),
            depth=depth.square(reading.centre, 3 * reading.radius, DEPTH_SIZE, border=cv2.BORDER_REPLICATE),
            subpixel=True,
            quality=quality,
            weakness=weakness,
            eye=infer_eye(location, reading),
            upside_down=is_upside_down(location),
            fovea=seen_fovea(location),
            cues={"glaucoma": float(reading.scores[Score.GLAUCOMA]), "disagreement": float(reading.disagreement)},
        )

    def doubt(self, evidence: Evidence, disc: Array, cup: Array) -> Doubt:
        return estimate_doubt(evidence, disc, cup, self.calibration)

    def risk(self, outlines: Outlines, measurements: Measurements, cues: Mapping[str, float]) -> Risk:
        weights = self.calibration.risk if cues else self.calibration.risk_from_shape
        ratio = float(risk_terms(measurements, cues) @ weights)
        return Risk(ratio, self.calibration.threshold, self.calibration.high_threshold)


def load(folder: Path) -> Learned:
    calibration = Calibration.load(folder)
    return Learned(Network(folder / LOCATOR_FILE), Network(folder / OUTLINER_FILE), calibration)


def risk_terms(measurements: Measurements, cues: Mapping[str, float]) -> Array:
    """A constant, the vCDR, the thinness of the thinner polar rim, and the network's view if there is one."""
    m = measurements
    thinness = -min(m.rim_inferior_px, m.rim_superior_px) / m.disc_height_px
    return np.array([1, m.vcdr, thinness, *([cues["glaucoma"]] if cues else [])])
