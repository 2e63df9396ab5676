"""The columns of the results table, and one result as its cells. docs/columns.md explains each."""

from dataclasses import fields
from typing import Any, get_args

import numpy as np

from cupola.analysis import Analysis
from cupola.batch.records import Review
from cupola.measures.measurements import Measurements

INPUT_PREFIX = "input_"
DECIMALS = 4

COLUMNS: dict[str, Any] = {
    **dict.fromkeys(("path", "status", "reason", "patient", "date", "eye"), str),
    **dict.fromkeys(("vcdr", "vcdr_low", "vcdr_high", "quality", "glaucoma_probability"), float),
    "refer": bool,
    **dict.fromkeys(("findings", "warnings", "stated_eye", "inferred_eye"), str),
    **dict.fromkeys(("eye_conflict", "upside_down"), bool),
    **dict.fromkeys(("width_px", "height_px"), int),
    **dict.fromkeys(("fovea_x", "fovea_y"), float),
    **{field.name: (*get_args(field.type), field.type)[0] for field in fields(Measurements)},
    "um_per_pixel": float,
    **dict.fromkeys(("scale_source", "verdict"), str),
    "corrected": bool,
    **dict.fromkeys(("reviewer", "review_time", "review_note"), str),
    "automatic_vcdr": float,
    **dict.fromkeys(("mask", "overlay", "crop"), str),
    **dict.fromkeys(("crop_left", "crop_top"), int),
    **dict.fromkeys(("depth", "depth_picture", "sha256", "method", "model_version", "cupola_version"), str),
}
"""Each column's type, in the table's order. A manifest's columns follow."""


def result_cells(analysis: Analysis) -> dict[str, Any]:
    """The cells that an analysis fills. Empty ones are left out."""
    stated, measured = analysis.stated, analysis.measurements
    warnings = analysis.warnings
    if analysis.eye_conflict:
        warnings += (f"stated to be the {stated.eye} eye, but it looks like the {analysis.inferred_eye}",)
    cells: dict[str, Any] = {
        "status": analysis.status,
        "reason": analysis.reason,
        "patient": stated.patient,
        "date": stated.date,
        "eye": analysis.eye,
        "quality": analysis.quality,
        "warnings": "; ".join(warnings) or None,
        "stated_eye": stated.eye,
        "inferred_eye": analysis.inferred_eye,
        "eye_conflict": analysis.eye_conflict,
        "upside_down": analysis.upside_down,
        "corrected": False,
    }
    if analysis.size:
        cells["width_px"], cells["height_px"] = analysis.size
    if measured:
        cells |= vars(measured)
        cells["fovea_x"], cells["fovea_y"] = analysis.fovea or (None, None)
        if measured.disc_height_mm is not None:
            cells |= {"um_per_pixel": stated.um_per_pixel, "scale_source": stated.scale_source}
    if analysis.doubt:
        cells |= {"vcdr_low": analysis.doubt.vcdr_low, "vcdr_high": analysis.doubt.vcdr_high}
    if screening := analysis.screening:
        cells |= {"refer": screening.refer, "findings": "; ".join(screening.findings) or None}
    cells = {name: _rounded(value) for name, value in cells.items() if value is not None}
    if screening:
        # Significant digits, so that the many small probabilities keep their order.
        cells["glaucoma_probability"] = float(f"{screening.glaucoma_probability:.6g}")
    return cells


def review_cells(review: Review, automatic: Analysis) -> dict[str, Any]:
    """The cells that a review adds to those of the result in force."""
    cells = {
        "refer": review.verdict == "refer" or None,
        "verdict": review.verdict,
        "corrected": review.outlines is not None,
        "reviewer": review.reviewer,
        "review_time": review.time,
        "review_note": review.note,
        "automatic_vcdr": automatic.measurements and automatic.measurements.vcdr,
    }
    return {name: _rounded(value) for name, value in cells.items() if value is not None}


def _rounded(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    return round(value, DECIMALS) + 0.0 if isinstance(value, float) else value
