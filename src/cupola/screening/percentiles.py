"""How the vCDR and its asymmetry are spread over a cohort."""

from array import array
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from cupola.measures.figures import DECIMALS
from cupola.screening.visits import Visit

ISGEO_PERCENTILES = {97.5: 40, 99.5: 200}
"""Each with the fewest values that leave one above it."""


@dataclass(frozen=True)
class Spread:
    """How one measure is spread over the cohort."""

    count: int
    percentiles: dict[float, float]
    """The 50th, 97.5th and 99.5th; empty without values."""

    def reached(self, value: float | None) -> float | None:
        """The highest ISGEO percentile that a value reaches, among those that the cohort is large enough for."""
        usable = [level for level, fewest in ISGEO_PERCENTILES.items() if self.count >= fewest]
        return max((level for level in usable if value is not None and value >= self.percentiles[level]), default=None)


def spreads(cohort: Iterable[Visit]) -> dict[str, Spread]:
    """The spread of "vcdr" over eyes and of "asymmetry" over people, from each person's first visit with a result."""
    values = {"vcdr": array("d"), "asymmetry": array("d")}
    counted = None
    for visit in cohort:
        eyes = (visit.right, visit.left) if visit.right or visit.left else (visit.unsided,)
        ratios = [row.vcdr for row in eyes if row and row.vcdr is not None]
        if ratios and visit.person != counted:
            counted = visit.person
            values["vcdr"].extend(ratios)
            if visit.asymmetry is not None:
                values["asymmetry"].append(visit.asymmetry)
    levels = (50.0, *ISGEO_PERCENTILES)
    return {
        name: Spread(
            len(found), {level: round(float(np.percentile(found, level)), DECIMALS) for level in levels if found}
        )
        for name, found in values.items()
    }
