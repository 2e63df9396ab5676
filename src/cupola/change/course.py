"""Follow one eye through its visits. Nothing here reads a pixel: the pairs are asked for, and may be stored ones."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import pairwise
from typing import Generic, TypeVar

import numpy as np

from cupola.change.edges import Registered, Shared, visit_edges
from cupola.change.limits import Limits
from cupola.change.outlined import Outlined
from cupola.change.pair import Pair
from cupola.change.trend import Rate, yearly_rate
from cupola.change.verdict import Change, judge

Key = TypeVar("Key", bound=Hashable)

SAME_PLACE_DEGREES = 30
UNGRADABLE = "no photograph of this visit could be graded"
NO_BASELINE = "no earlier photograph is good enough to compare with"


@dataclass(frozen=True, eq=False)
class EyeVisit(Generic[Key]):
    photographs: Mapping[Key, Outlined]
    """By any key that the caller knows them by. An ungradable one is passed over, unless a person outlined it."""
    years: float | None = None
    """Since any fixed day. None where only the visits' order is known."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Course(Generic[Key]):
    changes: tuple[Change, ...]
    """One for each visit after the first."""
    baseline: int | None = None
    """Which visit the others are compared with: the first, unless it is too poor."""
    reference: Key | None = None
    """The photograph of that visit in whose frame all is measured."""
    other_eyes: tuple[Key, ...] = ()
    """The photographs, of any visit, whose vessels are not the reference's. They count for nothing."""
    vcdr_rate: Rate | None = None
    rim_area_rate_percent: Rate | None = None
    """Of the disc's area. Both rates need three visits that could be compared and whose times are known."""


def follow(visits: Sequence[EyeVisit[Key]], pair: Callable[[Key, Key], Pair], limits: Limits) -> Course[Key]:
    """Compare each visit, given in time order, with the baseline.

    `pair(baseline, later)` gives two photographs' pair. It is asked for the reference against each other photograph,
    so a new visit needs one new pair for each of its photographs, and a correction needs none.
    """
    pair = cache(pair)
    usable = [{key: each for key, each in visit.photographs.items() if each.usable} for visit in visits]
    chosen = _reference(usable, pair)
    if chosen is None:
        return Course(changes=tuple(Change(change="cannot compare", reason=UNGRADABLE) for _ in visits[1:]))
    baseline, reference = chosen
    compared = [
        {key: Registered(each, pair(reference, key)) for key, each in photographs.items() if key != reference}
        for photographs in usable[baseline:]
    ]
    retakes, *registered = ([each for each in visit.values() if each.pair.to_baseline] for visit in compared)
    shared = Shared.of(usable[baseline][reference], [each for visit in (retakes, *registered) for each in visit])
    changes = [
        judge(shared, visit_edges(shared, retakes, good, limits), limits) if good else _failure(list(visit.values()))
        for visit, good in zip(compared[1:], registered, strict=True)
    ]
    earlier = [Change(change="cannot compare", reason=NO_BASELINE if each else UNGRADABLE) for each in usable[1:]]
    vcdr_rate, rim_area_rate = _rates(visits[baseline:], changes)
    return Course(
        changes=(*earlier[:baseline], *_confirmed(changes)),
        baseline=baseline,
        reference=reference,
        other_eyes=tuple(
            key for visit in compared for key, each in visit.items() if each.pair.registration == "different eye"
        ),
        vcdr_rate=vcdr_rate,
        rim_area_rate_percent=rim_area_rate,
    )


def _reference(visits: Sequence[Mapping[Key, Outlined]], pair: Callable[[Key, Key], Pair]) -> tuple[int, Key] | None:
    """The first visit's best photograph that any later one registers with.

    A visit is passed over only if it shows too little. One that is clear and matches nothing stays the baseline, so
    that a photograph filed under the wrong person goes on being flagged.
    """
    fallback = None
    for index, photographs in enumerate(visits):
        candidates = sorted(photographs, key=lambda key: -photographs[key].quality)
        later = [key for visit in visits[index + 1 :] for key in visit]
        for candidate in candidates:
            if any(pair(candidate, key).registration == "registered" for key in later):
                return index, candidate
        for candidate in candidates:
            fallback = fallback or (index, candidate)
            if later and not any(pair(candidate, key).baseline_unclear for key in later):
                return index, candidate
    return fallback


def _failure(photographs: Sequence[Registered]) -> Change:
    pairs = [each.pair for each in photographs]
    if other := next((pair for pair in pairs if pair.registration == "different eye"), None):
        return Change(change="different eye", reason=other.reason)
    return Change(change="cannot compare", reason=pairs[0].reason if pairs else UNGRADABLE)


def _confirmed(changes: Sequence[Change]) -> list[Change]:
    confirmed = list(changes)
    for this, following in pairwise(n for n, change in enumerate(changes) if change.outlines):
        if changes[this].change == "worse":
            apart = abs(
                (np.subtract.outer(changes[this].lost_degrees, changes[following].lost_degrees) + 180) % 360 - 180
            )
            confirmed[this] = replace(changes[this], confirmed=bool((apart <= SAME_PLACE_DEGREES).any()))
    return confirmed


def _rates(visits: Sequence[EyeVisit[Key]], changes: Sequence[Change]) -> tuple[Rate | None, Rate | None]:
    """`visits` begin with the baseline."""
    start = visits[0].years
    timed = [
        (visit.years - start, c.vcdr_change, c.vcdr_noise, c.rim_area_change_percent, c.rim_area_noise_percent)
        for visit, c in zip(visits[1:], changes, strict=True)
        if start is not None and visit.years is not None and c.outlines
    ]
    if len({0, *(row[0] for row in timed)}) < 3:
        return None, None
    years, vcdr, vcdr_noise, rim, rim_noise = np.array(timed).T
    return yearly_rate(years, vcdr, vcdr_noise), yearly_rate(years, rim, rim_noise)
