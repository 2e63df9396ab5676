"""How far one result lies from its reference."""

import numpy as np

from cupola.arrays import Array
from cupola.geometry.masks import fill_box, trace
from cupola.geometry.outlines import Outlines, centroid, no_outline, radii
from cupola.measures.rim import rim_profile

BLE_RAYS = 24


def dice(polygon: Array, reference: Array) -> float:
    """Eq. 10, between an outline and a boolean mask. Two empty regions agree."""
    box, inside = fill_box(polygon, (reference.shape[1], reference.shape[0]))
    total = np.count_nonzero(inside) + np.count_nonzero(reference)
    return float(2 * np.count_nonzero(inside & reference[box]) / total) if total else 1.0


def boundary_error(polygon: Array, reference: Array) -> float:
    """Eq. 11, the BLE: mean radial distance in pixels between two outlines, from the reference's centroid."""
    centre = centroid(reference)
    return float(abs(radii(polygon, centre, BLE_RAYS) - radii(reference, centre, BLE_RAYS)).mean())


def thickness_ratio_errors(outlines: Outlines, reference: Outlines) -> Array:
    """The absolute RTR error every 4 degrees."""
    return abs(rim_profile(outlines).thickness_ratio - rim_profile(reference).thickness_ratio)


def compare(outlines: Outlines, disc_mask: Array, cup_mask: Array | None) -> dict[str, float]:
    """Every figure that the given masks allow, for one photograph."""
    reference = Outlines(trace(disc_mask), no_outline() if cup_mask is None else trace(cup_mask))
    scores = {}
    for part, mask in (("disc", disc_mask), ("cup", cup_mask)):
        if mask is not None:
            scores[f"{part}_dice"] = overlap = dice(getattr(outlines, part), mask)
            scores[f"{part}_jaccard"] = overlap / (2 - overlap)  # Eq. 12
            if len(getattr(reference, part)):
                scores[f"{part}_ble"] = boundary_error(getattr(outlines, part), getattr(reference, part))
    if cup_mask is not None:
        scores["vcdr_reference"] = reference.vertical_ratio
        scores["vcdr_bias"] = outlines.vertical_ratio - scores["vcdr_reference"]
        scores["vcdr_error"] = abs(scores["vcdr_bias"])
        scores["rtr_error"] = float(thickness_ratio_errors(outlines, reference).mean())
    return scores
