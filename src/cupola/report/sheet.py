"""One person's visit as a page that prints on one sheet. Its pictures are inside it, so it can be sent alone."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from cupola.batch.store import Store
from cupola.report.charts import rim_line, rim_of
from cupola.report.pictures import pictures, views_of, views_on
from cupola.report.templating import templates
from cupola.results.folder import REPORT
from cupola.results.places import SourceError
from cupola.results.records import Record, read_geometry
from cupola.screening.summary import Summary
from cupola.screening.visits import LARGE_ASYMMETRY, Visit
from cupola.screening.wording import notes, whose_result

SHEETS = "people"
LISTED_VISITS, CHARTED_VISITS = 5, 20
"""What fits on the sheet."""
UNFINISHED = "unfinished"
"""The fingerprint of a sheet that lacks a picture, so that the next report tries again."""


@dataclass(frozen=True, kw_only=True)
class ShownEye:
    summary: Summary
    record: Record
    standing: str
    note: str | None
    notes: list[str]
    """The reason or the findings, and then the warnings."""
    rim: str | None
    source_problem: str | None = None
    """Set if a picture is lacking."""
    pictures: dict[str, Any] = field(default_factory=dict)


def sheet_name(visit: Visit) -> str:
    """A lasting file name that says nothing of the person."""
    whose = [visit.patient, visit.date, *filter(None, [visit.issuer])] if visit.patient else visit.photographs[0].id
    return _named(whose)


def _named(whose: object) -> str:
    return hashlib.sha256(json.dumps(whose).encode()).hexdigest()[:16] + ".html"


def _earlier_sheets(store: Store, row: Summary) -> Iterator[Path]:
    """Each name under which a photograph may have been on a sheet, as more became known of whose it is."""
    filed = store.database.query("SELECT patient, date, issuer FROM restatements WHERE photograph = ?", [row.id])
    for patient, date, issuer in [(row.patient, row.date, row.issuer), *filed]:
        for whose in ([patient, date, issuer], [patient, date], [patient, None], row.id):
            yield store.folder / REPORT / SHEETS / _named(whose)


def called(visit: Visit) -> str:
    """The patient's ID, with its issuer if another person has that ID too, or else the file's name."""
    if visit.patient is None:
        return Path(visit.photographs[0].path).name
    return f"{visit.patient} ({visit.issuer})" if visit.issuer else visit.patient


def shown(visit: Visit) -> list[Summary]:
    """The one or two photographs on a visit's sheet: the right eye first, as the examiner faces it."""
    sides = [visit.right or visit.unsided, visit.left or (visit.unsided if visit.right else None)]
    return [row for row in sides if row]


def render_sheet(store: Store, history: Sequence[Visit], index: int, *, fingerprint: str | None = None) -> str:
    """The sheet of one of a person's visits. With a fingerprint it is part of a report, and links to its neighbours."""
    visit, rows = history[index], shown(history[index])

    def nearest(count: int) -> Sequence[Visit]:
        first = max(0, index + 1 - count)
        return history[first : first + count]

    eyes = [_shown_eye(store, row) for row in rows]
    page = templates().get_template("sheet.html")
    return page.render(
        title=called(visit),
        visit=visit,
        eyes=eyes,
        others=sorted((row for row in visit.photographs if row not in rows), key=lambda row: not row.refer),
        visit_count=len(history),
        charted=[other for other in nearest(CHARTED_VISITS) if other.time is not None],
        listed=[(other, sheet_name(other)) for other in nearest(LISTED_VISITS)],
        large_asymmetry=LARGE_ASYMMETRY,
        makers=dict.fromkeys(eye.record.result.analysis.maker for eye in eyes),
        policy=eyes[0].record.policy,
        fingerprint=UNFINISHED if fingerprint and any(eye.source_problem for eye in eyes) else fingerprint,
    )


def _shown_eye(store: Store, summary: Summary) -> ShownEye:
    record = store.record(summary.id)
    analysis = record.analysis
    said = [analysis.reason, *(analysis.screening.findings if analysis.screening else ()), analysis.all_warnings]
    views, problem = None, None
    try:
        if analysis.status != "error":
            views = views_of(store.whereabouts(record.id).photograph(), analysis.outlines)
    except SourceError as error:
        discs = [record.result.disc, *(one.disc for one in record.analyses), *(one.disc for one in record.readings)]
        ever = [geometry.outlines for disc in discs if (geometry := read_geometry(store.database, disc))]
        found = (
            views_on(page, record.content_hash, record.path.name, ever) for page in _earlier_sheets(store, summary)
        )
        views = next(filter(None, found), None)
        problem = None if views and bool(views.close_up) == bool(analysis.outlines) else str(error)
    return ShownEye(
        summary=summary,
        record=record,
        standing=whose_result(record.result),
        note=notes(record.result),
        notes=[note for note in said if note],
        rim=rim_line(rim_of(analysis)) if analysis.outlines else None,
        source_problem=problem,
        pictures=pictures(views, analysis) if views else {},
    )
