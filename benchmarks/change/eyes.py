"""The photographs of the benchmark, analysed once."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from itertools import pairwise

from cupola.change.close_up import CloseUp, close_up
from cupola.change.comparison import Comparison, compare_photographs
from cupola.change.limits import load_limits
from cupola.change.outlined import Outlined
from cupola.io.labelled import Labelled
from cupola.photograph import Photograph
from cupola.pipeline import analyze_photograph
from cupola.settings import Settings
from cupola.training.change import progressed


@dataclass(frozen=True, eq=False)
class Shot:
    row: Labelled
    photograph: Photograph
    settings: Settings

    @cached_property
    def outlined(self) -> Outlined:
        return Outlined(analyze_photograph(self.photograph, self.settings))

    @cached_property
    def view(self) -> CloseUp:
        return close_up(self.photograph, self.outlined)

    @property
    def years(self) -> float | None:
        day = self.row.cells.get("date")
        return date.fromisoformat(day).toordinal() / 365.25 if day else None

    @property
    def progressed(self) -> bool:
        return progressed([self.row])

    def showing(self, photograph: Photograph) -> "Shot":
        return replace(self, photograph=photograph)


@dataclass(frozen=True, eq=False)
class Case:
    baseline: Shot
    later: Shot

    @cached_property
    def result(self) -> Comparison:
        shown = ((shot.photograph, shot.outlined) for shot in (self.baseline, self.later))
        return compare_photographs(*shown, load_limits(self.baseline.settings.method))

    @property
    def name(self) -> str:
        return f"{self.baseline.row.image.stem} {self.later.row.image.stem}"

    @property
    def graded(self) -> bool:
        return self.baseline.outlined.usable and self.later.outlined.usable


def consecutive(eyes: Iterable[list[Shot]]) -> list[Case]:
    return [Case(*shots) for eye in eyes for shots in pairwise(eye)]


def tally(cases: list[Case], verdict: str) -> str:
    verdicts = [case.result.change for case in cases]
    return f"{share(each == verdict for each in verdicts)} {dict(Counter(verdicts))}"


def share(flags: Iterable[bool]) -> str:
    flags = list(flags)
    return f"{sum(flags) / len(flags):.1%} ({sum(flags)} of {len(flags)})" if flags else "no cases"
