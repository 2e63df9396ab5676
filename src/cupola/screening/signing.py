"""From what a person says now to the reading that is kept, with the result that they saw."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, get_args

from cupola.errors import CupolaError
from cupola.screening.analyses import Disc, Geometry, StoredAnalysis
from cupola.screening.policy import Policy
from cupola.screening.readings import Reading, Seen, Verdict, reading_by, same_person, standing
from cupola.screening.resolve import REFERRED, Result, resolve


@dataclass(frozen=True, eq=False)
class Drawing:
    """A person's new outlines, measured and weighed before they reach the store."""

    disc: Disc
    geometry: Geometry
    pins: Any = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Opinion:
    """All that a person now says of a photograph."""

    reviewer: str
    verdict: Verdict | None = None
    cause: str | None = None
    keeps_verdict: bool = False
    """In place of a verdict: the person's earlier one stays, unless it was on outlines that they now change."""
    note: str | None = None
    drawing: Drawing | None = None
    """New outlines. Without them, the person's earlier ones stay."""
    drops_outlines: bool = False
    """Withdraws the person's earlier outlines."""
    settles: bool = False
    masked: bool = False
    """The person has been shown the picture alone."""
    visit_masked: bool = False
    """They have not been shown the visit's own grounds for referral, so they do not rule on them."""
    restores: int | None = None
    """Undo: the revision of one of the person's own readings, to stand again as it was. 0 is for none of them."""


def sign(
    opinion: Opinion,
    analyses: Sequence[StoredAnalysis],
    readings: Sequence[Reading],
    policy: Policy,
    *,
    grounds: Mapping[str, float],
    serial: int,
) -> Reading:
    """`grounds` are the visit's own, as they were shown. Raises CupolaError for an opinion that makes no sense."""
    shown, own = resolve(analyses, readings, policy), reading_by(opinion.reviewer, readings)
    _check(opinion, shown)
    grounds = {} if opinion.visit_masked else grounds
    now: dict[str, Any] = {"serial": serial, "revision": len(readings) + 1, "reviewer": opinion.reviewer}
    now["time"] = datetime.now(UTC).isoformat("T", "seconds")
    blank = Reading(**now, seen=_seen(shown, grounds), decided=serial)
    if opinion.restores is not None:
        return replace(_earlier(opinion, readings), **now) if opinion.restores else blank

    reading = replace(blank, note=opinion.note)
    if drawing := opinion.drawing:
        reading = replace(reading, disc=drawing.disc, pins=drawing.pins, drawn=serial)
    elif own and not opinion.drops_outlines:
        reading = replace(reading, disc=own.disc, pins=own.pins, drawn=own.drawn)
    redrawn = reading.disc is not (own and own.disc)
    if own and not redrawn and (opinion.keeps_verdict or _only_the_note_differs(opinion, own)):
        return replace(own, **now, note=opinion.note)
    if own and opinion.keeps_verdict:
        verdict = _after_redrawing(own, shown, drawn=opinion.drawing is not None)
        opinion = replace(opinion, verdict=verdict, cause=own.cause if verdict == own.verdict else None)

    accepts = opinion.verdict == "accept"
    if own and accepts and not redrawn and not opinion.settles and _restates(own, shown, grounds):
        return replace(own, **now, note=opinion.note)
    if redrawn or not accepts:
        # The verdict is on the result as the person's new outlines leave it, without their own earlier verdict.
        referring = accepts and own is not None and own.verdict == "refer"
        shown = resolve(analyses, [*readings, replace(reading, verdict="refer" if referring else None)], policy)
    if own and own.verdict == opinion.verdict == "no_referral":
        # What the person has overruled is no longer shown, and stays overruled.
        grounds = {**own.seen.grounds, **grounds}
    reading = replace(reading, verdict=opinion.verdict, cause=opinion.cause, seen=_seen(shown, grounds))
    reading = replace(reading, masked=opinion.masked and opinion.verdict is not None)
    if own and own.settles and opinion.verdict and not opinion.settles and not _answered(own, readings):
        # A settler's second thoughts do not bring back the verdicts that they settled.
        return replace(reading, settles=True)
    return replace(reading, settles=opinion.settles)


def _after_redrawing(own: Reading, shown: Result, *, drawn: bool) -> Verdict | None:
    """A sign-off was of the old outlines. A referral that did not come from them stands."""
    by_a_person = shown.screening is None or REFERRED in shown.screening.findings
    if own.stance == "refer" and by_a_person:
        return "refer"
    return "cannot_grade" if own.verdict == "cannot_grade" and not drawn else None


def _restates(own: Reading, shown: Result, grounds: Mapping[str, float]) -> bool:
    """Accepting one's own overruling says it again, with its cause."""
    return own.verdict in ("no_referral", "cannot_grade") and shown.decision is own and not grounds


def _answered(own: Reading, readings: Sequence[Reading]) -> bool:
    return any(other.verdict and other.decided > own.decided for other in standing(readings))


def _check(opinion: Opinion, shown: Result) -> None:
    if opinion.verdict not in (*get_args(Verdict), None):
        raise CupolaError(f"the verdict must be one of {', '.join(get_args(Verdict))}, not {opinion.verdict!r}")
    if opinion.verdict == "no_referral" and not (opinion.cause or "").strip():
        raise CupolaError("no_referral needs a cause")
    if opinion.settles and not opinion.verdict:
        raise CupolaError("only a verdict can settle a dispute")
    if opinion.drawing and shown.status == "error":
        raise CupolaError("a file that could not be read cannot be outlined")


def _only_the_note_differs(opinion: Opinion, own: Reading) -> bool:
    """A note is no new verdict, so it must not sign whatever has been shown since."""
    same = (opinion.verdict, opinion.cause) == (own.verdict, own.cause)
    return same and opinion.note != own.note and not opinion.settles


def _earlier(opinion: Opinion, readings: Sequence[Reading]) -> Reading:
    for reading in readings:
        own = same_person(reading.reviewer) == same_person(opinion.reviewer)
        if own and reading.revision == opinion.restores and not reading.lapsed:
            return reading
    raise CupolaError(f"revision {opinion.restores} is not a reading that {opinion.reviewer} can go back to")


def _seen(result: Result, grounds: Mapping[str, float]) -> Seen:
    return Seen(
        analysis=result.analysis.id,
        disc=result.disc,
        status=result.status,
        reason=result.reason,
        refer=bool(result.refer),
        grounds=grounds,
    )
