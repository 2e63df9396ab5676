"""The learned method's stages, joined."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from cupola.analysis import Doubt
from cupola.arrays import Array, Point
from cupola.geometry.frames import Raster
from cupola.geometry.outlines import Outlines
from cupola.measures.measurements import Measurements
from cupola.measures.rim import Eye
from cupola.measures.screening import Risk
from cupola.methods.base import Evidence, Refusal
from cupola.methods.learned.calibration import Calibration
from cupola.methods.learned.doubt import estimate_doubt
from cupola.methods.learned.locator import Location, locate
from cupola.methods.learned.outliner import Reading, read_disc
from cupola.methods.learned.quality import judge
from cupola.methods.learned.runtime import Network
from cupola.methods.learned.terms import energy, polar_grid
from cupola.methods.learned.views import Kind, Layer, Score
from cupola.photograph import Photograph

LOCATOR_FILE, OUTLINER_FILE = "locator.onnx", "outliner.onnx"
DEPTH_SIZE = 64
FOVEA_DIAMETERS = (1.5, 5.0)
"""How far from the disc a fovea can lie."""
CLEAR_EYE = 2.0
"""The log odds from which the eye is named without a fovea."""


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
        first, second = location.discs
        reading = read_disc(self.outliner, photograph.raster, first)
        belief = reading.scores[Score.IS_DISC]
        if location.kind is Kind.OTHER:
            return Refusal("not a fundus photograph")
        if belief + 2 * first.log_odds < 0 or belief < -2:
            return Refusal("no optic disc in view; centre the picture on the disc or midway to the macula")
        across, down = np.abs(np.subtract(first.centre, second.centre))
        if second.log_odds > -1.5 and abs(across / photograph.size[0] - 0.5) < 0.2 and down < 2 * first.radius:
            if read_disc(self.outliner, photograph.raster, second).scores[Score.IS_DISC] > 1:
                return Refusal("two discs in view, as in a side-by-side stereo frame; save each half on its own")
        return location, reading

    def weigh(self, location: Location, reading: Reading) -> Evidence:
        grid = polar_grid(reading)
        quality, weakness = judge(reading, location.kind)
        fovea = _fovea(location, reading)
        depth = Raster(np.ascontiguousarray(reading.maps.values[..., Layer.DEPTH]), reading.maps.frame)
        return Evidence(
            grid=grid,
            energy=energy(reading.maps.sample(grid.points()), self.calibration),
            depth=depth.square(reading.centre, 3 * reading.radius, DEPTH_SIZE, border=cv2.BORDER_REPLICATE),
            subpixel=True,
            quality=quality,
            weakness=weakness,
            eye=_eye(location, reading, fovea),
            fovea=fovea,
            cues={"glaucoma": float(reading.scores[Score.GLAUCOMA]), "disagreement": float(reading.disagreement)},
        )

    def doubt(self, evidence: Evidence, disc: Array, cup: Array) -> Doubt:
        return estimate_doubt(evidence, disc, cup, self.calibration)

    def risk(self, outlines: Outlines, measurements: Measurements, cues: Mapping[str, float]) -> Risk:
        weights = self.calibration.risk if cues else self.calibration.risk_from_shape
        return Risk(float(risk_terms(measurements, cues) @ weights), self.calibration.threshold)


def load(folder: Path) -> Learned:
    calibration = Calibration.load(folder)
    return Learned(Network(folder / LOCATOR_FILE), Network(folder / OUTLINER_FILE), calibration)


def risk_terms(measurements: Measurements, cues: Mapping[str, float]) -> Array:
    """A constant, the vCDR, the thinness of the thinner polar rim, and the network's view if there is one."""
    m = measurements
    thinness = -min(m.rim_inferior_px, m.rim_superior_px) / m.disc_height_px
    return np.array([1, m.vcdr, thinness, *([cues["glaucoma"]] if cues else [])])


def _fovea(location: Location, reading: Reading) -> Point | None:
    fovea = location.fovea
    across, down = np.abs(np.subtract(fovea.centre, reading.centre))
    possible = FOVEA_DIAMETERS[0] < math.hypot(across, down) / (2 * reading.radius) < FOVEA_DIAMETERS[1]
    return fovea.centre if fovea.log_odds > -1.5 and possible and down < across else None


def _eye(location: Location, reading: Reading, fovea: Point | None) -> Eye | None:
    log_odds = (location.right_eye_log_odds + float(reading.scores[Score.RIGHT_EYE])) / 2
    if fovea is not None:
        log_odds += math.copysign(2 * CLEAR_EYE, reading.centre[0] - fovea[0])
    return None if abs(log_odds) < CLEAR_EYE else "right" if log_odds > 0 else "left"
