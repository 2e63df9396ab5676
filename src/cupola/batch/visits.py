"""One row for each person and visit, and the cohort's percentiles."""

from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

import numpy as np

from cupola.batch.columns import DECIMALS
from cupola.batch.records import Summary
from cupola.batch.store import Store

Outcome = Literal["refer", "retake", "no referral"]

LARGE_ASYMMETRY = 0.2
"""The difference in vCDR that UK Biobank's graders took as suspicious."""
ISGEO_PERCENTILES = {97.5: 40, 99.5: 200}
"""Each with the fewest values that leave one above it."""


@dataclass(frozen=True, kw_only=True)
class Visit:
    patient: str | None
    """None for a photograph of nobody known, which is then a visit of its own."""
    date: str | None
    photographs: tuple[Summary, ...]
    right: Summary | None
    left: Summary | None
    """The best photograph of each eye, which may still be ungradable."""
    unsided: Summary | None
    """The best of those whose eye is unknown."""
    asymmetry: float | None
    outcome: Outcome
    reasons: tuple[str, ...]
    """In words: why the outcome is what it is, and what it leaves out."""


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


def visits(store: Store, *, patient: str | None = None) -> Iterator[Visit]:
    """Stream the visits, of everyone or of one patient, by patient and then date. Reviews are taken into account."""
    summaries = store.summaries(order="visit") if patient is None else store.summaries(order="visit", patient=patient)
    for _, group in groupby(summaries, lambda row: (row.patient, row.date) if row.patient else row.id):
        yield visit_of(tuple(group))


def visit_of(photographs: tuple[Summary, ...]) -> Visit:
    right, left, unsided = (
        max((row for row in photographs if row.eye == eye), key=_merit, default=None) for eye in ("right", "left", None)
    )
    best = {"right eye": right, "left eye": left}
    asymmetry = None
    if right and left and right.vcdr is not None and left.vcdr is not None:
        asymmetry = round(abs(right.vcdr - left.vcdr), DECIMALS)
    # A photograph whose side is unknown or disputed may show either eye, so no better one can stand in for it.
    strays = [row for row in photographs if (row.eye is None or row.eye_conflict) and row not in (right, left)]

    refer = [f"{name} referred" for name, row in best.items() if row and row.refer]
    if any(row.refer for row in strays):
        refer.append("an eye of uncertain side referred")
    if asymmetry is not None and asymmetry >= LARGE_ASYMMETRY:
        refer.append(f"the eyes' vCDRs differ by {asymmetry:.2f}")
    retake = [f"{name} not graded: {row.reason}" for name, row in best.items() if row and row.status != "ok"]
    if asymmetry is None:
        retake += [f"an eye of uncertain side not graded: {row.reason}" for row in strays if row.status != "ok"][:1]
    notes = [f"no photograph of the {name}" for name, row in best.items() if not row and not unsided]
    if any(row.eye_conflict for row in photographs):
        notes.append("a photograph looks like the other eye than stated")
    if not refer and any(row.refer for row in photographs):
        notes.append("a poorer photograph of this visit was referred")
    return Visit(
        patient=photographs[0].patient,
        date=photographs[0].date,
        photographs=photographs,
        right=right,
        left=left,
        unsided=unsided,
        asymmetry=asymmetry,
        outcome="refer" if refer else "retake" if retake else "no referral",
        reasons=(*refer, *retake, *notes),
    )


def _merit(row: Summary) -> tuple[float, ...]:
    """A person's word counts before the method's opinion of the picture."""
    reviewed = row.verdict == "accept" or row.corrected
    doubt = (row.vcdr_high or 0) - (row.vcdr_low or 0)
    return row.verdict == "refer", row.status == "ok", reviewed, not row.eye_conflict, row.quality or 0, -doubt


def spreads(cohort: Iterable[Visit]) -> dict[str, Spread]:
    """The spread of "vcdr" over eyes and of "asymmetry" over people, from each person's first visit with a result."""
    values = {"vcdr": array("d"), "asymmetry": array("d")}
    counted = None
    for visit in cohort:
        eyes = (visit.right, visit.left) if visit.right or visit.left else (visit.unsided,)
        ratios = [row.vcdr for row in eyes if row and row.vcdr is not None]
        if ratios and (visit.patient is None or visit.patient != counted):
            counted = visit.patient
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
