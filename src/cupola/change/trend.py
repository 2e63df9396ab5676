"""The yearly rate of a change, from three or more visits."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

Z_95 = 1.96


@dataclass(frozen=True)
class Rate:
    per_year: float
    low: float
    high: float
    """With `low`, the 95% interval."""
    at_baseline: float
    """The fitted line's value at the baseline, for drawing it."""


def yearly_rate(years: ArrayLike, changes: ArrayLike, noise: ArrayLike) -> Rate:
    """The weighted least-squares line through the baseline and two or more later visits.

    `years` count from the baseline, and `noise` is each change's 95% limit. Every change carries the same error of the
    baseline, so the baseline is a point like the others and the line need not pass through it. The interval is the
    retest noise's, widened if the points scatter more than that explains.
    """
    variances = (np.asarray(noise, float) / Z_95) ** 2
    own = variances.min() / 2
    times, values, weights = np.append(0.0, years), np.append(0.0, changes), 1 / np.append(own, variances - own)
    if len(times) < 3 or not np.ptp(times):
        raise ValueError("years must hold two or more later visits, and some time must have passed")
    (slope, start), covariance = np.polyfit(times, values, 1, w=np.sqrt(weights), cov="unscaled")
    scatter = weights @ (values - slope * times - start) ** 2 / (len(times) - 2)
    half = Z_95 * np.sqrt(covariance[0, 0] * max(scatter, 1))
    return Rate(float(slope), float(slope - half), float(slope + half), float(start))
