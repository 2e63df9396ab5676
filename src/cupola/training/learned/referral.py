"""Fit the likelihood ratio and its two thresholds, on eyes whose scores no network learnt by heart."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import minimize

from cupola.arrays import Array
from cupola.measures.measurements import measure
from cupola.methods.learned.calibration import Calibration
from cupola.methods.learned.method import risk_terms
from cupola.pipeline import boundaries
from cupola.settings import Settings
from cupola.training import Log
from cupola.training.learned.calibrate import rounded
from cupola.training.learned.cases import Case
from cupola.training.learned.diagnoses import MOST_OF_A_CLASS

REFER_SENSITIVITY = 0.9
MOST_REFER_SPECIFICITY = 0.8
"""A few eyes with plain glaucoma must not lift the threshold above this share of the normal ones."""
HIGH_SPECIFICITY = 0.95
FEWEST_OF_A_CLASS = 10


@dataclass(frozen=True)
class Screened:
    """One eye's `risk_terms`, and the truth if it is known."""

    source: str
    glaucoma: bool | None
    terms: Array


def screened(cases: Iterable[Case], calibration: Calibration) -> list[Screened]:
    """Those that are good enough to be graded."""
    eyes = []
    for case in cases:
        evidence = case.evidence(calibration)
        if not case.softened and (evidence.quality or 0) >= Settings.min_quality:
            measurements = measure(evidence.grid.outlines(*boundaries(evidence)), pose=evidence.pose)
            eyes.append(Screened(case.row.source, case.row.glaucoma, risk_terms(measurements, evidence.cues)))
    return eyes


def calibrate_referral(eyes: Sequence[Screened], start: Calibration, log: Log) -> Calibration:
    cells = Counter((eye.source, eye.glaucoma) for eye in eyes)
    rarer = {source: min(cells[source, True], cells[source, False]) for source, _ in cells}
    if sum(rarer.values()) < FEWEST_OF_A_CLASS:
        log(f"the referral is NOT recalibrated: that needs {FEWEST_OF_A_CLASS} held-out photographs of each diagnosis")
        return start
    eyes = [eye for eye in eyes if eye.glaucoma is not None and rarer[eye.source]]
    # Each source's two classes weigh the same, so the log odds are a likelihood ratio that owes nothing to cameras.
    weights = np.array([min(rarer[eye.source], MOST_OF_A_CLASS) / cells[eye.source, eye.glaucoma] for eye in eyes])
    ill = np.array([eye.glaucoma for eye in eyes])
    log(f"the referral is fitted on {ill.sum()} eyes with glaucoma and {(~ill).sum()} without")
    return _fit_risk(np.array([eye.terms for eye in eyes]), ill, weights, start)


def keep_referrals(before: Sequence[Screened], after: Sequence[Screened], calibration: Calibration) -> Calibration:
    """Graders who draw larger cups do not make eyes sicker: hold the mean risk where it was before adapting."""
    if not before or not after:
        return calibration
    old, new = (np.mean([eye.terms for eye in eyes], axis=0) for eyes in (before, after))

    def recentred(weights: tuple[float, ...]) -> tuple[float, ...]:
        return rounded(np.array([weights[0] + (old - new)[: len(weights)] @ weights, *weights[1:]]))

    return replace(
        calibration, risk=recentred(calibration.risk), risk_from_shape=recentred(calibration.risk_from_shape)
    )


def _fit_risk(terms: Array, ill: Array, weights: Array, start: Calibration) -> Calibration:
    risk, from_shape = _logistic(terms, ill, weights), _logistic(terms[:, :-1], ill, weights)

    def quantile(eyes: Array, share: float) -> float:
        return float(np.quantile(terms[eyes] @ risk, share, weights=weights[eyes], method="inverted_cdf"))

    sensitive = min(quantile(ill, 1 - REFER_SENSITIVITY), quantile(~ill, MOST_REFER_SPECIFICITY))
    threshold, high = rounded(np.array([sensitive, quantile(~ill, HIGH_SPECIFICITY)]))
    return replace(start, risk=risk, risk_from_shape=from_shape, threshold=threshold, high_threshold=high)


def _logistic(terms: Array, ill: Array, weights: Array) -> tuple[float, ...]:
    """Ridge logistic regression in which no sign of damage may count in the eye's favour."""
    spread, signs = terms.std(axis=0), np.where(ill, 1, -1)

    def loss(coefficients: Array) -> float:
        return float(
            weights @ np.logaddexp(0, -signs * (terms @ coefficients)) + ((coefficients * spread) ** 2).sum() / 2
        )

    bounds = [(None, None)] + [(0, None)] * (terms.shape[1] - 1)
    return rounded(minimize(loss, np.zeros(terms.shape[1]), bounds=bounds).x)
