"""From a method's evidence for glaucoma to a probability, a decision and the findings in words."""

import math
from dataclasses import dataclass
from typing import Literal

from cupola.measures.measurements import Measurements

VERY_LARGE_VCDR = 0.8
LARGE_VCDR = 0.7
THIN_RIM = 0.1
HIGH_RATIO = math.log(5)
"""Where no high threshold was fitted. Of normal eyes, at most a fifth can be five times likelier with glaucoma."""

RiskBand = Literal["low", "borderline", "high"]


@dataclass(frozen=True)
class Risk:
    """What a method makes of a disc."""

    log_likelihood_ratio: float
    """Glaucoma against normal, so free of any prevalence."""
    threshold: float
    """The method's operating point, on the same scale."""
    high_threshold: float
    """From here the risk is high: only 5% of normal eyes reach it."""


@dataclass(frozen=True)
class Screening:
    glaucoma_probability: float
    """Among people with glaucoma at the run's prevalence."""
    refer: bool
    """At the method's operating point, which the prevalence does not move."""
    findings: tuple[str, ...]
    risk: RiskBand | None = None
    """`borderline` and `high` are referred."""


def screen(measurements: Measurements, risk: Risk, *, prevalence: float) -> Screening:
    m = measurements
    always = m.vcdr >= VERY_LARGE_VCDR or m.rim_absent_degrees > 0
    suspicious = risk.log_likelihood_ratio >= risk.threshold
    findings = []
    if m.vcdr >= LARGE_VCDR:
        findings.append(f"{'very large' if m.vcdr >= VERY_LARGE_VCDR else 'large'} cup (vCDR {m.vcdr:.2f})")
    if m.rim_absent_degrees:
        findings.append(f"no rim over {m.rim_absent_degrees:.0f} degrees, at {m.min_rim_clock_hour} o'clock")
    elif m.min_rim_to_disc < THIN_RIM:
        findings.append(f"thin rim at {m.min_rim_clock_hour} o'clock ({m.min_rim_to_disc:.2f} of the disc's diameter)")
    if suspicious:
        findings.append(f"cup, rim and appearance together pass the threshold for referral (vCDR {m.vcdr:.2f})")
    if (always or suspicious) and not m.is_rule:
        findings.append("inferior rim narrower than the superior")
    if m.tilted:
        findings.append("tilted disc, whose cup is harder to judge")
    log_odds = risk.log_likelihood_ratio + math.log(prevalence / (1 - prevalence))
    refer, high = always or suspicious, risk.log_likelihood_ratio >= risk.high_threshold
    band: RiskBand = "low" if not refer else "high" if high else "borderline"
    return Screening((1 + math.tanh(log_odds / 2)) / 2, refer, tuple(findings), band)
