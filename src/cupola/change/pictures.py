"""Two photographs of an eye, aligned and matched in colour, to be flickered or shown side by side."""

from dataclasses import dataclass

import cv2
import numpy as np

from cupola.arrays import Array, Pixels
from cupola.change.affine import moved_outlines
from cupola.change.close_up import cut_out, lit_part, upright_view
from cupola.change.outlined import Outlined
from cupola.change.pair import Pair
from cupola.geometry.outlines import Outlines
from cupola.photograph import Photograph

LARGEST_GAIN = 3.0


@dataclass(frozen=True, eq=False)
class AlignedPictures:
    """Two square pictures of the same part of the eye, upright. Nothing is drawn on them."""

    baseline: Pixels
    later: Pixels
    baseline_outlines: Outlines
    later_outlines: Outlines
    """Each photograph's own outlines in force, in these pictures' pixels."""
    from_baseline: Array
    """The affine map from the baseline photograph's pixels to these pictures'."""

    def placed(self, outlines: Outlines) -> Outlines:
        """Outlines of the baseline photograph's frame, such as a change's, in these pictures' pixels."""
        return moved_outlines(outlines, self.from_baseline)


def aligned_pictures(
    baseline: tuple[Photograph, Outlined],
    later: tuple[Photograph, Outlined],
    pair: Pair,
    *,
    size: int = 512,
    diameters: float = 2.0,
) -> AlignedPictures:
    """Pictures of `size` pixels and `diameters` disc diameters a side. The later one takes the baseline's colours."""
    if pair.registration != "registered":
        raise ValueError(f"pair is not registered: {pair.reason}")
    to_baseline = upright_view(baseline[1], size, 2 * diameters)
    to_later = np.linalg.solve(pair.matrix, to_baseline)
    first, second = cut_out(baseline[0].raster, to_baseline, size), cut_out(later[0].raster, to_later, size)
    from_baseline = np.linalg.inv(to_baseline)
    return AlignedPictures(
        first,
        _recoloured(second, first),
        moved_outlines(baseline[1].in_force, from_baseline),
        moved_outlines(later[1].in_force, np.linalg.inv(to_later)),
        from_baseline,
    )


def _recoloured(pixels: Pixels, model: Pixels) -> Pixels:
    """One gain and one offset for each channel, the same all over the picture, so that no local change is hidden."""
    lit = lit_part(pixels)
    shared = (lit * lit_part(model) > 0).view(np.uint8)
    (mean, spread), (wanted_mean, wanted_spread) = (
        np.squeeze(cv2.meanStdDev(each, mask=shared)) for each in (pixels, model)
    )
    gain = np.clip(wanted_spread / np.maximum(spread, 1), 1 / LARGEST_GAIN, LARGEST_GAIN)
    matched = np.clip(np.rint((pixels - mean) * gain + wanted_mean), 0, 255).astype(np.uint8)
    return np.where(cv2.dilate(lit, np.ones((7, 7), np.uint8))[..., None] > 0, matched, pixels)
