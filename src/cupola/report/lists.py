"""Who is on which list, and in what order. The visits' outcomes are taken as they are."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from cupola.measures.rim import Eye
from cupola.report.remarks import Remark
from cupola.screening.summary import Summary
from cupola.screening.visits import Visit

TITLES = {"refer": "Referrals", "retake": "Retakes", "clear": "No referral", "all": "Everyone"}
SIDES: frozenset[Eye] = frozenset({"right", "left"})


@dataclass(frozen=True, slots=True)
class Line:
    """A visit on a list."""

    visit: Visit
    later: Visit | None
    """The person's latest visit, if that is known to come after this one."""
    riskiest: Summary | None
    """The photograph whose probability is shown."""
    referred_by: tuple[str, ...]


def lists_of(people: Iterable[Sequence[Visit]], remarks: Mapping[int, Remark]) -> dict[str, list[Line]]:
    """A referral never leaves its list. `clear` has one visit of each person who is on neither of the other two."""
    lists: dict[str, list[Line]] = {kind: [] for kind in TITLES}
    for history in people:
        lines = [_line(visit, history, remarks) for visit in history]
        referred = [line for line in lines if line.visit.outcome == "refer"]
        waiting = [line for line in lines if line.visit.outcome == "retake" and not _retaken(line.visit, history)]
        lists["all"] += lines
        lists["refer"] += referred
        lists["retake"] += waiting
        if not referred and not waiting:
            clear = [line for line in lines if line.visit.outcome == "no referral"]
            lists["clear"] += [line for line in clear if not line.later][:1] or clear[-1:]
    lists["refer"].sort(key=lambda line: _urgency(line, remarks), reverse=True)
    return lists


def _line(visit: Visit, history: Sequence[Visit], remarks: Mapping[int, Remark]) -> Line:
    graders = dict.fromkeys(name for row in visit.photographs for name in remarks[row.id].referred_by)
    return Line(visit, latest_after(visit, history), _riskiest(visit), tuple(graders))


def latest_after(visit: Visit, history: Sequence[Visit]) -> Visit | None:
    return next((other for other in reversed(history) if _follows(other, visit)), None)


def _follows(later: Visit, visit: Visit) -> bool:
    return later.time is not None and visit.time is not None and later.time > visit.time


def _retaken(visit: Visit, history: Sequence[Visit]) -> bool:
    """Whether each eye that was not graded has been photographed since. A second failure is listed by itself."""
    since = [other for other in history if _follows(other, visit)]
    if not _sides(visit) and any(other.unsided for other in since):
        return True
    wanted = {row.eye for row in visit.deciding if row.eye and not row.eye_conflict}
    if any(row.eye is None or row.eye_conflict for row in visit.deciding):
        # Such a photograph may have been of either eye that has no result.
        wanted |= SIDES - {row.eye for row in (visit.right, visit.left) if row and row.status == "ok"}
    return all(any(side in _sides(other) for other in since) for side in wanted)


def _sides(visit: Visit) -> set[str | None]:
    return {row.eye for row in (visit.right, visit.left) if row}


def _riskiest(visit: Visit) -> Summary | None:
    """Of the referred photographs if there are any, so that the figure beside a referral is that of its cause."""
    best = [row for row in (visit.right, visit.left, visit.unsided) if row]
    rows = [row for row in visit.deciding if row.refer] or best
    scored = [row for row in rows if row.glaucoma_probability is not None]
    return max(scored, key=lambda row: row.glaucoma_probability or 0, default=None)


def _urgency(line: Line, remarks: Mapping[int, Remark]) -> tuple[bool, bool, float]:
    """No probability ranks what only a grader saw, so that comes first. Then come the graders' other referrals."""
    theirs = (row for row in line.visit.photographs if remarks[row.id].referred_by)
    probability = line.riskiest.glaucoma_probability if line.riskiest else None
    return any(not row.automatic_refer for row in theirs), bool(line.referred_by), probability or 0
