"""How much each grader has read, how often they refer, and how far they agree with the machine and with each other."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import permutations

from cupola.screening.readings import Reading, Stance, reading_by, same_person, standing

REFERS: dict[Stance | None, bool] = {"refer": True, "no_referral": False}
"""Agreement is on referral, so it leaves out a photograph that either side could not grade."""


@dataclass
class Agreement:
    pairs: Counter[tuple[bool, bool]] = field(default_factory=Counter)
    """How often each pair of decisions was made: the grader's, and the other side's."""

    @property
    def count(self) -> int:
        return self.pairs.total()

    @property
    def agreed(self) -> int:
        return self.pairs[True, True] + self.pairs[False, False]

    @property
    def kappa(self) -> float | None:
        """Cohen's. It is undefined where both sides always made one and the same decision."""
        own, other = (sum(count for pair, count in self.pairs.items() if pair[side]) for side in (0, 1))
        by_chance = own * other + (self.count - own) * (self.count - other)
        possible = self.count**2 - by_chance
        return (self.count * self.agreed - by_chance) / possible if possible else None


@dataclass
class Grader:
    name: str
    decisions: Counter[Stance | None] = field(default_factory=Counter)
    machine: Agreement = field(default_factory=Agreement)
    others: Agreement = field(default_factory=Agreement)


class Audit:
    """Takes one photograph at a time, and keeps only counts."""

    def __init__(self) -> None:
        self._graders: dict[str, Grader] = {}

    @property
    def graders(self) -> list[Grader]:
        """The busiest first."""
        return sorted(self._graders.values(), key=lambda grader: (-grader.decisions.total(), grader.name))

    def add(self, readings: Sequence[Reading], automatic_refer: bool | None) -> None:
        independent = []
        for reading in filter(_grades, standing(readings)):
            grader = self._graders.setdefault(same_person(reading.reviewer), Grader(reading.reviewer))
            grader.decisions[reading.stance] += 1
            if reading.stance in REFERS and automatic_refer is not None:
                grader.machine.pairs[REFERS[reading.stance], automatic_refer] += 1
            if (own := _before_settling(reading, readings)) and _grades(own) and own.stance in REFERS:
                independent.append((grader, REFERS[own.stance]))
        for (grader, refers), (_, other_refers) in permutations(independent, 2):
            grader.others.pairs[refers, other_refers] += 1


def _grades(reading: Reading) -> bool:
    """Closing a file that could not be read is no grading."""
    return reading.verdict is not None and reading.seen.status != "error"


def _before_settling(reading: Reading, readings: Sequence[Reading]) -> Reading | None:
    """A verdict that settles a dispute is no second opinion, and must not hide the disagreement that it ends."""
    return reading_by(reading.reviewer, [one for one in readings if not one.settles])
