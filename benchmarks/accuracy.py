"""The default method's experiments that `cupola evaluate` does not cover. Prints Markdown tables.

    python benchmarks/accuracy.py MANIFEST...

The ablation, stability and recolouring use the outlined `test` rows. Depth uses the stereo pairs that training
held out, so give the same manifests that the model was trained on.
"""

import io
import math
import sys
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cupola.analysis import Analysis
from cupola.arrays import Array, Pixels
from cupola.evaluation.metrics import compare
from cupola.evaluation.paper.tables import section
from cupola.evaluation.scoring import score_rows
from cupola.geometry.masks import trace
from cupola.geometry.outlines import Outlines, centroid, radii
from cupola.io.label_masks import read_mask
from cupola.io.labelled import Labelled, read_labelled
from cupola.io.photographs import read_photograph
from cupola.methods import model_folder
from cupola.methods.base import Refusal
from cupola.methods.learned.method import load
from cupola.methods.learned.views import Layer
from cupola.photograph import Photograph
from cupola.pipeline import analyze_photograph, boundaries
from cupola.settings import Settings
from cupola.training.learned.splits import held_out
from cupola.training.stereo import reference_depth

METHOD = load(model_folder("learned"))
Sets = dict[str, list[Labelled]]


def analysed(pixels: Pixels) -> Analysis:
    return analyze_photograph(Photograph.from_pixels(np.ascontiguousarray(pixels)), Settings(min_quality=0))


def vcdr(pixels: Pixels) -> float:
    measurements = analysed(pixels).measurements
    return measurements.vcdr if measurements else math.nan


def variants(photograph: Photograph) -> Iterator[Outlines]:
    """The network's maps cut at calibrated even odds; the CRF without depth; and the CRF as shipped."""
    seen = METHOD.read(photograph)
    if isinstance(seen, Refusal):
        return
    reading = seen.reading
    fine = reading.layers(Layer.DISC, Layer.CUP).square(
        reading.centre, 3.4 * reading.radius, 512, border=cv2.BORDER_REPLICATE
    )
    levels = {Layer.DISC: -METHOD.calibration.rim_log_odds, Layer.CUP: METHOD.calibration.rim_log_odds}
    yield Outlines(*(fine.frame.to_original(trace(fine.values[..., layer] > cut)) for layer, cut in levels.items()))
    for calibration in (replace(METHOD.calibration, depth_weight=0.0), METHOD.calibration):
        evidence = replace(METHOD, calibration=calibration).weigh(seen)
        yield evidence.grid.outlines(*boundaries(evidence))


def ablation(sets: Sets) -> str:
    lines = []
    for name, rows in sets.items():
        scores = defaultdict(list)
        for row in rows:
            assert row.disc_mask and row.cup_mask
            masks = read_mask(row.disc_mask), read_mask(row.cup_mask)
            for index, outlines in enumerate(variants(read_photograph(row.image))):
                figures = compare(outlines, *masks)
                scores[index].append([figures[key] for key in ("disc_dice", "cup_dice", "vcdr_error")])
        lines.append([name, *(", ".join(f"{x:.4f}" for x in np.mean(part, axis=0)) for part in scores.values())])
    header = ["Set", "Network alone", "With the CRF", "With depth"]
    return section("Ablation", "Disc Dice, cup Dice, vCDR error.", header, lines)


def bands_and_sizes(sets: Sets) -> str:
    lines = []
    for name, rows in sets.items():
        figures = []
        for row in rows:
            assert row.disc_mask and row.cup_mask
            analysis = analyze_photograph(read_photograph(row.image), Settings(min_quality=0))
            if analysis.doubt and analysis.outlines:
                found = analysis.doubt.inner, analysis.outlines, analysis.doubt.outer
                figures.append([])
                for part, path in (("disc", row.disc_mask), ("cup", row.cup_mask)):
                    pole = centroid(analysis.outlines.cup if len(analysis.outlines.cup) else analysis.outlines.disc)
                    inner, middle, outer = (radii(getattr(outlines, part), pole, 72) for outlines in found)
                    wanted = radii(trace(read_mask(path)), pole, 72)
                    figures[-1] += [((inner <= wanted) & (wanted <= outer)).mean(), middle.sum(), wanted.sum()]
        disc_inside, disc, wanted_disc, cup_inside, cup, wanted_cup = np.mean(figures, axis=0)
        lines.append([name, *(f"{x:.2f}" for x in (disc_inside, cup_inside, disc / wanted_disc, cup / wanted_cup))])
    header = ["Set", "Disc in its band", "Cup in its band", "Disc radius over reference", "Cup radius over reference"]
    return section("Bands and sizes", "Over 72 rays of each photograph.", header, lines)


def resaved(pixels: Pixels) -> Pixels:
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=75)
    return np.asarray(Image.open(file))


def stability(sets: Sets) -> str:
    changes = {
        "Mirrored": lambda pixels: pixels[:, ::-1],
        "Halved": lambda pixels: cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA),
        "JPEG at quality 75": resaved,
    }
    moves = {}
    for name, rows in sets.items():
        pictures = (read_photograph(row.image, full_size=True).raster.values for row in rows)
        values = np.array(
            [[vcdr(pixels), *(vcdr(change(pixels)) for change in changes.values())] for pixels in pictures]
        )
        moves[name] = abs(values[:, 1:] - values[:, :1])
    moves["all"] = np.concatenate(list(moves.values()))
    lines = [[name, *(f"{share:.3f}" for share in (moved < 0.02).mean(axis=0))] for name, moved in moves.items()]
    return section("Stability", "Share whose vCDR moves by under 0.02.", ["Set", *changes], lines)


def disc_tones(row: Labelled) -> tuple[Pixels, Array, float]:
    """A photograph, the quantiles of each channel round its disc, and its vCDR."""
    photograph = Photograph.from_pixels(read_photograph(row.image).raster.values)
    m = analysed(photograph.raster.values).measurements
    assert m is not None, row.image
    near = photograph.raster.square((m.disc_x, m.disc_y), 1.25 * m.disc_height_px, 96).values.reshape(-1, 3)
    return photograph.raster.values, np.quantile(near, np.linspace(0.01, 0.99, 9), axis=0), m.vcdr


def recolouring(sets: Sets) -> str:
    """Give each photograph, channel by channel, the histogram that another source typically has round the disc."""
    toned = {name: [disc_tones(row) for row in rows[:: math.ceil(len(rows) / 40)]] for name, rows in sets.items()}
    typical = {name: np.median([tones for _, tones, _ in members], axis=0) for name, members in toned.items()}
    lines = []
    for name, members in toned.items():
        cells = [name]
        for target in typical.values():
            moves = []
            for pixels, tones, before in members:
                curves = [np.interp(range(256), [0, *tones[:, c], 256], [0, *target[:, c], 255]) for c in range(3)]
                moves.append(vcdr(cv2.LUT(pixels, np.dstack(curves).round().astype(np.uint8))) - before)
            cells.append(f"{np.nanmean(moves):+.3f} ({np.nanmean(np.abs(moves)):.3f})")
        lines.append(cells)
    return section("Recolouring", "Mean move of the vCDR (mean size of the move).", ["From \\ like", *typical], lines)


def depth(rows: Sequence[Labelled]) -> str:
    pairs: dict[bool, list[tuple[Array, Array]]] = {True: [], False: []}
    for row, held in zip(rows, held_out(rows), strict=True):
        analysis = analyze_photograph(read_photograph(row.image), Settings(min_quality=0)) if row.stereo_image else None
        if analysis and analysis.depth and (m := analysis.measurements):
            size = len(analysis.depth.values)
            measured = reference_depth(row, (m.disc_x, m.disc_y), math.sqrt(m.disc_area_px2 / math.pi), size)
            assert measured is not None
            wanted = measured[0].values
            found = analysis.depth.resampled(measured[0].frame, (size, size), border=cv2.BORDER_REPLICATE).values
            side = -1 if analysis.eye == "left" else 1
            pairs[held].append((found[:, ::side].ravel(), ((wanted - wanted.mean()) / wanted.std())[:, ::side].ravel()))
    mean_map = np.mean([wanted for _, wanted in pairs[False]], axis=0)
    rho = np.array([np.corrcoef([wanted, found, mean_map])[0, 1:] for found, wanted in pairs[True]])
    line = [
        str(len(rho)),
        *(f"{mean:.3f} / {spread:.3f}" for mean, spread in zip(rho.mean(0), rho.std(0), strict=True)),
    ]
    return section(
        "Depth", "Pearson's correlation over the 3R square, mean / SD.", ["Pairs", "Network", "Mean map"], [line]
    )


def probabilities(rows: Sequence[Labelled]) -> str:
    """Is the probability right on average, once it is told the set's own prevalence?"""
    lines = []
    for name in dict.fromkeys(row.source for row in rows):
        members = [row for row in rows if row.source == name]
        share = float(np.mean([row.glaucoma for row in members]))
        scored = [s for s in score_rows(members, Settings(prevalence=share)) if s["graded"]]
        ill, told = (np.array([scores[key] for scores in scored]) for key in ("glaucoma", "probability"))
        lines.append([name, *(f"{x:.3f}" for x in (ill.mean(), told.mean(), ((told - ill) ** 2).mean(), ill.var()))])
    header = ["Set", "Share with glaucoma", "Mean probability", "Brier score", "Brier score of the share alone"]
    return section("Probabilities", "At each set's own prevalence.", header, lines)


def main() -> None:
    rows = read_labelled(map(Path, sys.argv[1:]))
    sets: Sets = defaultdict(list)
    # RIM-ONE DL's release r3 was cut from the stereo pairs, which the networks train on.
    tests = [row for row in rows if row.split == "test" and row.cells.get("release") != "r3"]
    print(probabilities([row for row in tests if row.glaucoma is not None]), flush=True)
    for row in tests:
        if row.disc_mask and row.cup_mask:
            sets[row.source].append(row)
    for experiment in (ablation, bands_and_sizes, stability, recolouring):
        print(experiment(sets), flush=True)
    if any(row.stereo_image for row in rows):
        print(depth([row for row in rows if row.split == "train"]))


if __name__ == "__main__":
    main()
