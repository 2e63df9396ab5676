"""The report's front page, and its lists of visits, cut into pages short enough to open at once."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime

import numpy as np

from cupola.batch.store import Store
from cupola.report.charts import count_ticks
from cupola.report.sheet import called, sheet_name
from cupola.report.templating import templates
from cupola.screening.percentiles import ISGEO_PERCENTILES, spreads
from cupola.screening.visits import Visit

FRONT_ROWS, PAGE_ROWS = 100, 500
BINS = 20
COMMONEST_REASONS = 7
TITLES = {"refer": "Referrals", "retake": "Retakes", "all": "Everyone"}


def cohort_pages(store: Store, cohort: Sequence[Visit]) -> Iterator[tuple[str, str]]:
    """Each file's name and text. The front page comes last, so that it never links to a page not yet written."""
    lists = {
        "refer": sorted((visit for visit in cohort if visit.outcome == "refer"), key=_risk, reverse=True),
        "retake": [visit for visit in cohort if visit.outcome == "retake"],
        "all": cohort,
    }
    shared = {
        "name": store.folder.name,
        "makers": store.makers(),
        "policy": store.policy,
        "made": f"{datetime.now(UTC):%Y-%m-%d %H:%M} UTC",
        "titles": TITLES,
        "sizes": {kind: len(listed) for kind, listed in lists.items()},
        "sheet_name": sheet_name,
        "called": called,
        "risk": _risk,
    }
    for kind, listed in lists.items():
        starts = range(0, max(len(listed), 1), PAGE_ROWS)
        for number, start in enumerate(starts, 1):
            page = {"kind": kind, "rows": listed[start : start + PAGE_ROWS], "number": number, "pages": len(starts)}
            yield f"{kind}-{number}.html", templates().get_template("list.html").render(shared | page)

    found = [[called(visit), visit.date, visit.outcome, sheet_name(visit)] for visit in cohort]
    yield "visits.js", f"const VISITS = {json.dumps(found, separators=(',', ':'))};\n"

    photographs = [row for visit in cohort for row in visit.photographs]
    bars = np.zeros((BINS, 2), int)
    for row in photographs:
        if row.vcdr is not None:
            bars[min(int(row.vcdr * BINS + 1e-9), BINS - 1), int(bool(row.refer))] += 1
    reasons = Counter(_kind_of(row.reason or "") for row in photographs if row.status != "ok").most_common()
    if len(rare := reasons[COMMONEST_REASONS:]) > 1:
        reasons = [*reasons[:COMMONEST_REASONS], ("other reasons", sum(count for _, count in rare))]
    front = {
        "people": len({visit.person for visit in cohort if visit.patient}),
        "unnamed": sum(not visit.patient for visit in cohort),
        "statuses": Counter(row.status for row in photographs),
        "verdicts": Counter(row.verdict for row in photographs),
        "disputed": sum(row.disputed for row in photographs),
        "corrected": sum(row.corrected for row in photographs),
        "bars": bars.tolist(),
        "ticks": count_ticks(int(bars.sum(axis=1).max())),
        "spreads": spreads(cohort),
        "fewest": ISGEO_PERCENTILES,
        "reasons": reasons,
        "rows": lists["refer"][:FRONT_ROWS],
        "rest": [visit for visit in cohort if visit.outcome != "refer"] if len(cohort) <= FRONT_ROWS else [],
    }
    yield "index.html", templates().get_template("index.html").render(shared | front)


def _risk(visit: Visit) -> float:
    """The highest probability among a visit's best photographs; -1 where none has one, so that it sorts last."""
    best = (row.glaucoma_probability for row in (visit.right, visit.left, visit.unsided) if row)
    return max((probability for probability in best if probability is not None), default=-1)


def _kind_of(reason: str) -> str:
    """A reason without the particulars of one file, which follow a colon or stand in brackets."""
    return reason.partition(":")[0].partition(" (")[0]
