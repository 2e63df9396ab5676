"""What the store holds for each photograph."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

from cupola.analysis import Analysis, Status
from cupola.geometry.outlines import Outlines
from cupola.measures.rim import Eye

Verdict = Literal["accept", "refer", "cannot_grade"]


@dataclass(frozen=True, eq=False, kw_only=True)
class Review:
    """All that a person says of a photograph. Each saved review replaces the one before, which stays in the history."""

    reviewer: str
    verdict: Verdict | None = None
    """`accept` signs off the result as it stands, referred or not; `refer` refers whatever the result says."""
    cause: str | None = None
    """Why the photograph cannot be graded."""
    note: str | None = None
    outlines: Outlines | None = None
    """Corrected outlines; None keeps the automatic ones."""
    pins: Any = None
    """Any JSON value, kept for the editor."""
    revision: int = 0
    """From 1 for each photograph. Set by the store."""
    time: str = ""
    """ISO 8601, in UTC. Set by the store."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Record:
    id: int
    """Lasts for the life of the store."""
    path: Path
    """The source file, absolute. It may have changed or gone since it was read."""
    content_hash: str | None
    """SHA-256 of the file, in hex; None if it could not be opened."""
    columns: Mapping[str, str]
    """The cells of its manifest row, without the `input_` prefix."""
    automatic: Analysis
    """Its depth is a copy of 48 by 48 values, enough to draw a surface from."""
    review: Review | None
    """The latest review, unless that was made of other content than the file has now."""
    revision: int
    """The latest review's revision, or 0: what `Store.save_review` expects."""
    analysis: Analysis
    """The result in force: `automatic` after `review`."""
    outputs: Mapping[str, Any]
    """The table's cells for the files written so far, such as {"mask": "masks/a-0123456789.png"}."""


class Summary(NamedTuple):
    """One photograph's result in force, in brief. The fields are columns of the results table."""

    id: int
    path: str
    status: Status
    reason: str | None
    patient: str | None
    date: str | None
    eye: Eye | None
    eye_conflict: bool
    quality: float | None
    vcdr: float | None
    vcdr_low: float | None
    vcdr_high: float | None
    glaucoma_probability: float | None
    refer: bool | None
    """None where there is no result, unless a reviewer referred the eye all the same."""
    verdict: Verdict | None
    corrected: bool


def with_verdict(analysis: Analysis, review: Review) -> Analysis:
    """What a verdict makes of a result."""
    if review.verdict == "cannot_grade" and analysis.status != "error":
        reason = "the reviewer cannot grade it" + (f": {review.cause}" if review.cause else "")
        return replace(
            analysis, status="ungradable", reason=reason, outlines=None, measurements=None, doubt=None, screening=None
        )
    if review.verdict == "refer" and (screening := analysis.screening):
        findings = ("referred by the reviewer", *screening.findings)
        return replace(analysis, screening=replace(screening, refer=True, findings=findings))
    return analysis
