"""Which photographs a worklist holds, and in what order."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

from cupola.batch.store import Store
from cupola.results import summaries
from cupola.review.masking import MaskedError
from cupola.screening.sample import Sample, lot

Sort = Literal["risk", "doubt", "vcdr", "status", "name"]
OutcomeFilter = Literal["any", "refer", "no_referral", "ungradable", "error"]
StateFilter = Literal["any", "waiting", "reviewed", "corrected", "disputed", "sample", "second"]

ORDERS: dict[str, dict[str, Any]] = {
    "risk": {"order": "glaucoma_probability", "descending": True},
    "doubt": {"order": "doubt", "descending": True},
    "vcdr": {"order": "vcdr", "descending": True},
    "status": {"order": "ungradable"},
    "name": {"order": "visit"},
}
FILTERS: dict[str, dict[str, Any]] = {
    "any": {},
    "refer": {"outcome": "refer"},
    "no_referral": {"outcome": "no referral"},
    "ungradable": {"status": "ungradable"},
    "error": {"status": "error"},
    "waiting": {"verdict": None},
    "reviewed": {"reviewed": True},
    "corrected": {"corrected": True},
}
"""Those that the store's index answers alone."""
UNREVEALING = ("any", "waiting", "reviewed", "second")
ENOUGH_GRADERS = 2


@dataclass(frozen=True, kw_only=True)
class Selection:
    sort: Sort = "risk"
    outcome: OutcomeFilter = "any"
    state: StateFilter = "any"
    search: str = ""
    find: str = ""
    reviewer: str = ""


class Lists:
    def __init__(self, store: Store, *, masked_for: str | None) -> None:
        self.store, self.database, self.masked_for = store, store.database, masked_for

    def page(self, wanted: Selection, offset: int, limit: int) -> tuple[int, Sequence[int]]:
        """How many photographs are selected, and the ids of some of them."""
        if self.masked_for or wanted.state not in FILTERS:
            ids = self.ids(wanted)
            return len(ids), ids[offset : offset + limit]
        only = _only(wanted)
        ids = summaries.ids(self.database, **ORDERS[wanted.sort], offset=offset, limit=limit, **only)
        return self.store.count(**only), ids

    def ids(self, wanted: Selection) -> Sequence[int]:
        """A person whose whole ID is looked for comes before those whose IDs only contain it."""
        if self.masked_for:
            ids = self._masked(wanted, self.masked_for)
        else:
            ids = summaries.ids(self.database, **ORDERS[wanted.sort], **_only(wanted))
            if wanted.state not in FILTERS:
                chosen = {"disputed": self._disputed, "sample": self._sample}.get(wanted.state)
                kept = chosen() if chosen else self._second(wanted.reviewer)
                ids = [id for id in ids if id in kept]
        exact = set(summaries.ids(self.database, called=wanted.find)) if wanted.find else None
        return sorted(ids, key=lambda id: id not in exact) if exact else ids

    def _masked(self, wanted: Selection, reviewer: str) -> Sequence[int]:
        """In a random order that is the grader's own, since any other could give the answers away."""
        if wanted.outcome != "any" or wanted.state not in UNREVEALING:
            raise MaskedError("that list")
        ids = set(summaries.ids(self.database, search=wanted.search, find=wanted.find))
        if wanted.state == "second":
            ids &= self._second(reviewer)
        elif wanted.state != "any":
            own = set(summaries.ids(self.database, graded_by=reviewer))
            ids = ids & own if wanted.state == "reviewed" else ids - own
        return sorted(ids, key=lambda id: lot(f"{reviewer} {id}"))

    def _sample(self) -> set[int]:
        """An eye that the method let pass stays in when a grader refers it, as those are what the sample counts."""
        sample = sample_of(self.store)
        return {id for id, content_hash in summaries.unreferred(self.database) if sample.draws(content_hash)}

    def _second(self, reviewer: str) -> set[int]:
        """Referrals and the sample are mixed, so that being listed says nothing of a photograph."""
        due = self._sample().union(summaries.ids(self.database, outcome="refer"))
        done = ({"graded_by": reviewer}, {"least_graders": ENOUGH_GRADERS})
        return due.difference(*(summaries.ids(self.database, **only) for only in done))

    def _disputed(self) -> set[int]:
        """Graders who differ on a visit's own grounds may each have read another of its photographs."""
        ids = set(summaries.ids(self.database, disputed=True))
        for row in self.store.summaries(ruled=True):
            history, position = self.store.history_of(row)
            if history[position].disputed and not any(other.disputed for other in history[position].photographs):
                ids.add(row.id)
        return ids


def _only(wanted: Selection) -> dict[str, Any]:
    return FILTERS[wanted.outcome] | FILTERS.get(wanted.state, {}) | {"search": wanted.search, "find": wanted.find}


def sample_of(store: Store) -> Sample:
    return Sample(**store.database.recall("sample", {}))


def keep_sample(store: Store, sample: Sample) -> None:
    """In the folder, so that every grader's server draws the same one."""
    with store.database.transaction():
        store.database.remember("sample", asdict(sample))
