"""One person's visit as a page that prints on one sheet. Its pictures are inside it, so it can be sent alone."""

import hashlib
import json
from base64 import b64encode
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from cupola.analysis import Analysis
from cupola.arrays import Array, Pixels
from cupola.batch.columns import result_cells
from cupola.batch.records import Record, Summary
from cupola.batch.store import Store
from cupola.batch.visits import LARGE_ASYMMETRY, Visit
from cupola.geometry.frames import Frame
from cupola.geometry.outlines import centroid, extent
from cupola.io.pictures import encode_jpeg
from cupola.photograph import Photograph
from cupola.render.surface import surface_picture
from cupola.report.charts import rim_line, rim_round_the_clock, ring
from cupola.report.sources import SourceError, depth_under, source_photograph, whole_picture
from cupola.report.templating import templates
from cupola.report.wording import standing

DISCS_ACROSS = 1.8
CLOSE_UP_PX, SURFACE_PX, WHOLE_PX, UNGRADED_PX = 400, 224, 288, 720
JPEG_QUALITY = 80
LISTED_VISITS, CHARTED_VISITS = 5, 20
"""What fits on the sheet."""


@dataclass(frozen=True, kw_only=True)
class ShownEye:
    summary: Summary
    record: Record
    standing: str
    notes: list[str]
    """The reason or the findings, and then the warnings."""
    rim: str | None
    source_problem: str | None = None
    pictures: dict[str, Any] = field(default_factory=dict)


def sheet_name(visit: Visit) -> str:
    """A lasting file name that says nothing of the person."""
    whose = [visit.patient, visit.date] if visit.patient else visit.photographs[0].id
    return hashlib.sha256(json.dumps(whose).encode()).hexdigest()[:16] + ".html"


def shown(visit: Visit) -> list[Summary]:
    """The one or two photographs on a visit's sheet: the right eye first, as the examiner faces it."""
    sides = [visit.right or visit.unsided, visit.left or (visit.unsided if visit.right else None)]
    return [row for row in sides if row]


def render_sheet(store: Store, history: Sequence[Visit], index: int, *, fingerprint: str | None = None) -> str:
    """The sheet of one of a person's visits. With a fingerprint it is part of a report, and links to its neighbours."""
    visit, eyes = history[index], shown(history[index])

    def nearest(count: int) -> Sequence[Visit]:
        first = max(0, index + 1 - count)
        return history[first : first + count]

    page = templates().get_template("sheet.html")
    return page.render(
        visit=visit,
        eyes=[_shown_eye(row, store.record(row.id)) for row in eyes],
        others=sorted((row for row in visit.photographs if row not in eyes), key=lambda row: not row.refer),
        visit_count=len(history),
        charted=nearest(CHARTED_VISITS),
        listed=[(other, sheet_name(other)) for other in nearest(LISTED_VISITS)],
        large_asymmetry=LARGE_ASYMMETRY,
        setup=store.setup,
        fingerprint=fingerprint,
    )


def _shown_eye(summary: Summary, record: Record) -> ShownEye:
    analysis = record.analysis
    notes = [analysis.reason, *(analysis.screening.findings if analysis.screening else ())]
    pictures, problem = {}, None
    if analysis.status != "error":
        try:
            pictures = _pictures(source_photograph(record), analysis)
        except SourceError as error:
            problem = str(error)
    return ShownEye(
        summary=summary,
        record=record,
        standing=standing(record),
        notes=[note for note in (*notes, result_cells(analysis).get("warnings")) if note],
        rim=rim_line(rim_round_the_clock(analysis.outlines, analysis.eye, upside_down=analysis.upside_down))
        if analysis.outlines
        else None,
        source_problem=problem,
        pictures=pictures,
    )


def _pictures(photograph: Photograph, analysis: Analysis) -> dict[str, Any]:
    outlines = analysis.outlines
    whole = whole_picture(photograph, WHOLE_PX if outlines else UNGRADED_PX)
    pictures: dict[str, Any] = {"whole": _inline(whole)}
    if outlines is None:
        return pictures
    side = DISCS_ACROSS * max(extent(outlines.disc))
    close_up = photograph.raster.square(centroid(outlines.disc), side, CLOSE_UP_PX)
    pictures |= {"close_up": _inline(close_up.values), "side": CLOSE_UP_PX}
    edges = (analysis.doubt.inner, analysis.doubt.outer) if analysis.doubt else ()
    for part in ("disc", "cup"):
        pictures[part] = _path(close_up.frame, getattr(outlines, part))
        pictures[f"{part}_band"] = "".join(_path(close_up.frame, getattr(edge, part)) for edge in edges)
    if depth := depth_under(analysis):
        pictures["surface"] = _inline(surface_picture(depth, outlines, size=SURFACE_PX))
    return pictures


def _path(frame: Frame, polygon: Array) -> str:
    return ring(frame.from_original(polygon) + 0.5)


def _inline(pixels: Pixels) -> str:
    return "data:image/jpeg;base64," + b64encode(encode_jpeg(pixels, JPEG_QUALITY)).decode()
