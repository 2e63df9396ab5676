"""What the lists and a sheet's banner say of a photograph, beyond its summary."""

from typing import NamedTuple

from cupola.measures.findings import headline
from cupola.screening.resolve import REFERRED, Result


class Remark(NamedTuple):
    threshold: float | None = None
    """The probability from which this eye is referred."""
    headlines: tuple[str, ...] = ()
    """Of a referred eye's findings."""
    referred_by: tuple[str, ...] = ()
    """Those whose own referral this is. Accepting the machine's does not make it theirs."""
    overruled_by: str | None = None
    """Who kept the eye from a referral, with their cause."""
    notes: tuple[tuple[str, str], ...] = ()
    """Each writer and their note."""


def remark_on(result: Result) -> Remark:
    screening = result.screening
    findings = screening.findings if screening and result.refer else ()
    return Remark(
        threshold=screening.threshold_probability if screening else None,
        headlines=tuple(headline(finding) for finding in findings if finding != REFERRED),
        referred_by=_referred_by(result),
        overruled_by=_overruled_by(result),
        notes=tuple((reading.reviewer, reading.note) for reading in result.readings if reading.note),
    )


def _overruled_by(result: Result) -> str | None:
    """A result that was accepted as not referred stays so under a lower threshold, which overrules the machine too."""
    screening, decision = result.screening, result.decision
    if not screening or not decision or result.refer or (screening.risk == "low" and decision.verdict == "accept"):
        return None
    return f"{decision.reviewer} ({decision.cause})" if decision.cause else decision.reviewer


def _referred_by(result: Result) -> tuple[str, ...]:
    if not result.confirmed:
        return ()
    settled = max((one.decided for one in result.readings if one.settles), default=0)
    referring = [one for one in result.readings if one.stance == "refer" and one.decided >= settled]
    if explicit := [one for one in referring if one.verdict == "refer"]:
        return tuple(one.reviewer for one in explicit)
    # A referral that was accepted can outlast the figures that caused it, and then rests on those people alone.
    if not result.screening or REFERRED in result.screening.findings:
        return tuple(one.reviewer for one in referring)
    return (result.outlined_by,) if result.outlined_by else ()
