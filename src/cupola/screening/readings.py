"""What people have said of a photograph. Nothing that was said is ever changed; a later reading is added."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple
from unicodedata import normalize

from cupola.analysis import Status
from cupola.screening.analyses import Disc

Verdict = Literal["accept", "refer", "no_referral", "cannot_grade"]
Stance = Literal["refer", "no_referral", "cannot_grade"]
"""What a verdict means for the eye. An `accept` means whichever of these was shown."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Seen:
    """The result that a person had before them."""

    analysis: int
    disc: Disc | None
    status: Status
    reason: str | None = None
    refer: bool = False
    grounds: Mapping[str, float] = field(default_factory=dict)
    """The visit's own grounds for referral, such as "asymmetry", each with its signed size."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Reading:
    """All that one person says of one photograph. Their next reading takes its place, and nobody else's does."""

    serial: int
    """Orders all the readings of a folder."""
    revision: int
    """From 1 for each photograph."""
    time: str
    """ISO 8601, in UTC."""
    reviewer: str
    verdict: Verdict | None = None
    cause: str | None = None
    """Why the eye is not referred, or cannot be graded."""
    note: str | None = None
    seen: Seen
    decided: int
    """The serial of the reading that gave the verdict, which a later note carries on."""
    settles: bool = False
    """The verdict takes the place of all that were given before it."""
    masked: bool = False
    """The verdict was given without sight of the result in `seen`, or of anyone else's."""
    disc: Disc | None = None
    """The person's own outlines."""
    drawn: int = 0
    """The serial of the reading that made them."""
    pins: Any = None
    """How they were made: any JSON value, kept for the editor."""
    lapsed: bool = False
    """Kept as history alone. Format 1 had one review in force, and the others are these."""

    @property
    def stance(self) -> Stance | None:
        if self.verdict != "accept":
            return self.verdict
        return "refer" if self.seen.refer else "no_referral" if self.seen.status == "ok" else "cannot_grade"

    @property
    def signs(self) -> bool:
        """Whether the verdict is on one result, where `refer` and `cannot_grade` are on the photograph."""
        return self.verdict in ("accept", "no_referral")


class Ruling(NamedTuple):
    """A person's word on one of a visit's own grounds for referral."""

    decided: int
    reviewer: str
    ground: str
    size: float
    upheld: bool
    settles: bool


def standing(readings: Sequence[Reading]) -> list[Reading]:
    """Each person's latest reading, oldest first."""
    latest = {same_person(reading.reviewer): reading for reading in readings if not reading.lapsed}
    return sorted(latest.values(), key=lambda reading: reading.serial)


def reading_by(reviewer: str, readings: Sequence[Reading]) -> Reading | None:
    return next((one for one in standing(readings) if same_person(one.reviewer) == same_person(reviewer)), None)


def same_person(reviewer: str) -> str:
    """A grader who types their name in other capitals is not a second opinion."""
    return " ".join(normalize("NFC", reviewer).casefold().split())
