"""How far the outlines and the vCDR may be wrong, from how softly the network draws each boundary."""

import numpy as np

from cupola.analysis import Doubt
from cupola.arrays import Array
from cupola.geometry.outlines import ray_directions
from cupola.methods.base import Evidence
from cupola.methods.learned.calibration import Calibration
from cupola.methods.learned.outliner import probability
from cupola.methods.learned.terms import LABELS_PER_RADIUS, RAYS, log_odds_from


def softness(evidence: Evidence) -> Array:
    """(2, rays): over how many labels the disc's and the cup's log odds change by one, at the boundary."""
    inside = probability(
        np.stack([log_odds_from(unary) for unary in (evidence.energy.disc_unary, evidence.energy.cup_unary)])
    )
    return (inside * (1 - inside)).sum(axis=2)


def hardness(evidence: Evidence, soft: Array, vcdr: float) -> Array:
    """What makes a vCDR doubtful: a constant, a soft cup, two views that differ, a small cup and poor quality."""
    upright = evidence.pose.from_file(ray_directions(RAYS))[:, 1] ** 4  # Each ray's share in a vertical extent.
    return np.array(
        [
            1,
            np.average(soft[1], weights=upright) / LABELS_PER_RADIUS,
            evidence.cues["disagreement"],
            max(0.6 - vcdr, 0),
            (1 - (evidence.quality or 0)) ** 2,
        ]
    )


def estimate_doubt(evidence: Evidence, disc: Array, cup: Array, calibration: Calibration) -> Doubt:
    grid, soft = evidence.grid, softness(evidence)
    vcdr = evidence.pose.upright(grid.outlines(disc, cup)).vertical_ratio
    half = float(hardness(evidence, soft, vcdr) @ calibration.interval)
    labels, reach = np.stack([disc, cup]), soft * np.array(calibration.band)[:, None]
    return Doubt(
        max(vcdr - half, 0.0),
        min(vcdr + half, 1.0),
        grid.outlines(*np.maximum(labels - reach, 0)),
        grid.outlines(*(labels + reach)),
    )
