"""Fit the CRF's weights, the intervals and the screening model on photographs that the networks never saw."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import minimize, nnls

from cupola.arrays import Array
from cupola.geometry.frames import Raster
from cupola.geometry.outlines import Outlines, radii
from cupola.io.labelled import Labelled, read_row_photograph, reference_outlines
from cupola.measures.measurements import measure
from cupola.methods.base import Evidence, Refusal
from cupola.methods.learned.calibration import Calibration
from cupola.methods.learned.doubt import hardness, softness
from cupola.methods.learned.locator import Location
from cupola.methods.learned.method import Learned, risk_terms
from cupola.methods.learned.outliner import Reading
from cupola.methods.learned.terms import RAYS
from cupola.pipeline import boundaries
from cupola.training import Log

COVERAGE = 0.9
SPECIFICITY = 0.8
"""The operating point passes this share of the held-out normal eyes. Those with glaucoma are too few to set it by."""
LARGE_SOURCE = 30
"""The interval must keep its promise on each source with this many held-out outlines, not only on their mix."""
SMOOTHNESS_GRID = (0.01, 0.03, 0.1, 0.3)
DEPTH_GRID = (0.1, 0.3, 1.0, 3.0, 10.0)
HARMLESS_DICE = 0.001
FEWEST_OUTLINED = 8
FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Case:
    """A held-out photograph as a model read it."""

    row: Labelled
    method: Learned
    location: Location
    reading: Reading
    reference: Outlines | None
    softened: bool
    """A blurred copy, which shows how the error grows on hard photographs."""

    def evidence(self, calibration: Calibration) -> Evidence:
        return replace(self.method, calibration=calibration).weigh(self.location, self.reading)

    def reference_labels(self, evidence: Evidence) -> Array:
        assert self.reference is not None
        grid = evidence.grid
        return (
            np.stack([radii(part, grid.pole, RAYS) for part in (self.reference.disc, self.reference.cup)]) / grid.step
        )


def read_cases(method: Learned, rows: Sequence[Labelled]) -> Iterator[Case]:
    rng = np.random.default_rng(0)
    for row in rows:
        photograph = read_row_photograph(row.image)
        seen = method.read(photograph)
        if isinstance(seen, Refusal):
            continue
        reference = reference_outlines(row, photograph.size) if row.disc_mask and row.cup_mask else None
        yield Case(row, method, *seen, reference, softened=False)
        if reference:
            raster = photograph.raster
            sigma = rng.uniform(0.01, 0.035) * 2 * seen[1].radius / raster.frame.step
            blurred = Raster(cv2.GaussianBlur(raster.values, (0, 0), sigma), raster.frame)
            seen = method.read(replace(photograph, raster=blurred))
            if not isinstance(seen, Refusal):
                yield Case(row, method, *seen, reference, softened=True)


def calibrate(cases: Sequence[Case], start: Calibration, *, refit: bool, log: Log) -> Calibration:
    """With `refit`, fit everything; else keep the start's CRF and only rescale its doubt, as a few cases allow."""
    outlined = [case for case in cases if case.reference]
    calibration = start
    if sum(not case.softened for case in outlined) >= FEWEST_OUTLINED:
        if refit:
            sharp = [case for case in outlined if not case.softened]
            calibration = _remove_bias(sharp, _fit_crf(sharp, calibration))
        calibration = _fit_doubt(outlined, calibration, refit=refit)
    else:
        log(f"the intervals are NOT recalibrated: that needs {FEWEST_OUTLINED} held-out outlined photographs")
    diagnosed = [case for case in cases if case.row.glaucoma is not None and not case.softened]
    classes = Counter(case.row.glaucoma for case in diagnosed)
    if min(classes[True], classes[False]) >= FEWEST_OF_A_CLASS:
        return _fit_risk(diagnosed, calibration)
    log(f"the referral is NOT recalibrated: that needs {FEWEST_OF_A_CLASS} held-out photographs of each diagnosis")
    return calibration


def keep_referrals(before: Sequence[Case], after: Sequence[Case], calibration: Calibration) -> Calibration:
    """Graders who draw larger cups do not make eyes sicker: hold the mean risk where it was before adapting."""
    if not before or not after:
        return calibration
    old, new = (_risk_table(cases, calibration).mean(axis=0) for cases in (before, after))

    def recentred(weights: tuple[float, ...]) -> tuple[float, ...]:
        return _rounded(np.array([weights[0] + (old - new)[: len(weights)] @ weights, *weights[1:]]))

    return replace(
        calibration, risk=recentred(calibration.risk), risk_from_shape=recentred(calibration.risk_from_shape)
    )


def _risk_table(cases: Sequence[Case], calibration: Calibration) -> Array:
    """Each case's `risk_terms`."""
    evidences = (case.evidence(calibration) for case in cases)
    return np.array([risk_terms(measure(e.grid.outlines(*boundaries(e))), e.cues) for e in evidences])


def _source_weights(cases: Sequence[Case]) -> Array:
    """Small sources count for more than their size, though not as much as large ones."""
    sizes = Counter(case.row.source for case in cases)
    return np.array([sizes[case.row.source] ** -0.5 for case in cases])


def _fit_crf(cases: Sequence[Case], start: Calibration) -> Calibration:
    references, drops = [], []
    for case in cases:
        evidence = case.evidence(start)
        references.append(case.reference_labels(evidence))
        labels = np.minimum(references[-1].round().astype(int), evidence.grid.labels - 1)
        at_disc, at_cup = evidence.energy.depth[np.arange(RAYS), labels]
        drops.append(at_cup - at_disc)
    # The eye is not always known, so each ray is pooled with its mirror image.
    pooled = np.concatenate([drops, np.array(drops)[:, (RAYS // 2 - np.arange(RAYS)) % RAYS]])
    means, spreads = (gaussian_filter1d(values, 2, mode="wrap") for values in (pooled.mean(0), pooled.std(0) + 0.02))
    start = replace(start, drop_means=_rounded(means), drop_spreads=_rounded(spreads))

    def overlap(calibration: Calibration) -> float:
        found, wanted = (
            np.array([boundaries(case.evidence(calibration)) for case in cases]) ** 2,
            np.array(references) ** 2,
        )
        dice = (2 * np.minimum(found, wanted).sum(2) + 1) / ((found + wanted).sum(2) + 1)
        return float(np.average(dice.sum(1), weights=_source_weights(cases)))

    start = max((replace(start, disc_smoothness=value) for value in SMOOTHNESS_GRID), key=overlap)
    start = max((replace(start, cup_smoothness=value) for value in SMOOTHNESS_GRID), key=overlap)
    # Depth adds nothing on a known source but helps on one left out, so it gets as much weight as is harmless.
    overlaps = {weight: overlap(replace(start, depth_weight=weight)) for weight in DEPTH_GRID}
    harmless = [weight for weight, value in overlaps.items() if value > max(overlaps.values()) - HARMLESS_DICE]
    return replace(start, depth_weight=max(harmless))


def _remove_bias(cases: Sequence[Case], start: Calibration) -> Calibration:
    def bias(rim_log_odds: float) -> float:
        evidences = (case.evidence(replace(start, rim_log_odds=rim_log_odds)) for case in cases)
        found = [evidence.grid.outlines(*boundaries(evidence)).vertical_ratio for evidence in evidences]
        wanted = [case.reference.vertical_ratio for case in cases if case.reference]
        return float(np.subtract(found, wanted) @ _source_weights(cases))

    # The bias falls, almost in a line, as the rim is favoured.
    return replace(start, rim_log_odds=round(float(np.interp(0, [bias(1), bias(0), bias(-1)], [1, 0, -1])), 4))


def _fit_doubt(cases: Sequence[Case], start: Calibration, *, refit: bool) -> Calibration:
    terms, errors, misses = [], [], []
    for case in cases:
        assert case.reference is not None
        evidence = case.evidence(start)
        labels, soft = boundaries(evidence), softness(evidence)
        vcdr = evidence.grid.outlines(*labels).vertical_ratio
        terms.append(hardness(evidence, soft, vcdr))
        errors.append(abs(vcdr - case.reference.vertical_ratio))
        misses.append(abs(labels - case.reference_labels(evidence)) / (soft + 1e-3))
    weights, hard = _source_weights(cases), np.array(terms)
    shape = np.array(start.interval)
    if refit:
        shape = nnls(hard * weights[:, None] ** 0.5, np.array(errors) * weights**0.5)[0] + np.eye(len(shape))[0] * 0.002
    sharp = np.array([not case.softened for case in cases])
    sources, ratios = np.array([case.row.source for case in cases])[sharp], (errors / (hard @ shape))[sharp]
    groups = [ratios[sources == name] for name, size in Counter(sources).items() if size >= LARGE_SOURCE]
    # Split conformal prediction: the fewer the cases, the higher the quantile that the promise needs.
    pooled = np.quantile(ratios, min(COVERAGE * (1 + 1 / len(ratios)), 1), method="inverted_cdf")
    scale = max([pooled, *(np.quantile(group, COVERAGE, method="lower") for group in groups)])
    if not refit and scale < 1:
        # A few easy photographs are weak grounds for a narrower interval.
        scale **= len(ratios) / (len(ratios) + LARGE_SOURCE)
    band = np.quantile(np.array(misses)[sharp], COVERAGE, axis=(0, 2))
    return replace(start, interval=_rounded(shape * scale), band=_rounded(band))


def _fit_risk(cases: Sequence[Case], start: Calibration) -> Calibration:
    """Each source's two classes weigh the same, so the log odds are a likelihood ratio that owes nothing to cameras."""
    cells = Counter((case.row.source, case.row.glaucoma) for case in cases)
    worth = {source: min(cells[source, True], cells[source, False]) for source, _ in cells}
    weights = np.array([worth[case.row.source] / cells[case.row.source, case.row.glaucoma] for case in cases])
    if not weights.any():
        return start
    terms, ill = _risk_table(cases, start), np.array([case.row.glaucoma for case in cases])
    risk = _logistic(terms, ill, weights)
    threshold = np.quantile(terms[~ill] @ risk, SPECIFICITY, weights=weights[~ill], method="inverted_cdf")
    from_shape = _logistic(terms[:, :-1], ill, weights)
    return replace(start, risk=risk, risk_from_shape=from_shape, threshold=round(float(threshold), 4))


def _logistic(terms: Array, ill: Array, weights: Array) -> tuple[float, ...]:
    """Ridge logistic regression in which no sign of damage may count in the eye's favour."""
    spread, signs = terms.std(axis=0), np.where(ill, 1, -1)

    def loss(coefficients: Array) -> float:
        return float(
            weights @ np.logaddexp(0, -signs * (terms @ coefficients)) + ((coefficients * spread) ** 2).sum() / 2
        )

    bounds = [(None, None)] + [(0, None)] * (terms.shape[1] - 1)
    return _rounded(minimize(loss, np.zeros(terms.shape[1]), bounds=bounds).x)


def _rounded(values: Array) -> tuple[float, ...]:
    return tuple(round(float(value), 4) for value in values)
