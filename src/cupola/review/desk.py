"""What a reviewer can do to a run, apart from how it is asked for."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from cupola.analysis import Analysis
from cupola.batch.codec import encode
from cupola.batch.layout import UPLOADS
from cupola.batch.records import Record, Review, Summary
from cupola.batch.store import ConflictError, Store
from cupola.batch.updates import add_photograph
from cupola.errors import CupolaError
from cupola.geometry.outlines import Outlines, no_outline
from cupola.io.photographs import decode_photograph
from cupola.io.writing import replacing
from cupola.methods import load_method
from cupola.methods.base import Evidence, Refusal
from cupola.photograph import Stated
from cupola.pipeline import boundaries, with_outlines
from cupola.report.sources import SourceError, source_photograph, unchanged_source
from cupola.review.drawing import curve_through, within
from cupola.review.pins import solve_pinned
from cupola.review.refresher import Refresher
from cupola.review.schema import Correction, NewReview, Page, Photo, Result, Row, SavedReview

Sort = Literal["risk", "doubt", "vcdr", "status", "name"]
Outcome = Literal["any", "refer", "no_referral", "ungradable", "error"]
State = Literal["any", "waiting", "reviewed", "corrected"]

ORDERS = {"risk": "glaucoma_probability", "doubt": "doubt", "vcdr": "vcdr", "status": "visit", "name": "visit"}
FILTERS: dict[str, dict[str, Any]] = {
    "refer": {"refer": True},
    "no_referral": {"refer": False},
    "ungradable": {"status": "ungradable"},
    "error": {"status": "error"},
    "waiting": {"verdict": None},
    "corrected": {"corrected": True},
}
MOST_OF_ONE_PERSON = 50
OPEN_PHOTOGRAPHS = 16
"""How many photographs' CRF terms are kept, so that a drag need not read the file again."""


class Desk:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.refresher = Refresher(store)
        self._evidence: Callable[[int, str | None], Evidence] = lru_cache(OPEN_PHOTOGRAPHS)(self._observe)

    def worklist(self, *, sort: Sort, outcome: Outcome, state: State, search: str, offset: int, limit: int) -> Page:
        equal = FILTERS.get(outcome, {}) | FILTERS.get(state, {})
        order: dict[str, Any] = {"order": ORDERS[sort], "descending": ORDERS[sort] != "visit"}
        wanted = search.strip().casefold()
        if not wanted and state != "reviewed" and sort != "status":
            page = self.store.summaries(**order, offset=offset, limit=limit, **equal)
            return Page(total=self.store.count(**equal), rows=[Row.of(row) for row in page])

        def matches(row: Summary) -> bool:
            return wanted in f"{row.patient or ''}\n{row.path}".casefold() and bool(row.verdict or state != "reviewed")

        rows = list(filter(matches, self.store.summaries(**order, **equal)))
        if sort == "status":
            rows.sort(key=lambda row: ("ungradable", "error", "ok").index(row.status))
        return Page(total=len(rows), rows=[Row.of(row) for row in rows[offset : offset + limit]])

    def photo(self, id: int) -> Photo:
        with self.store.database.transaction():
            record, [summary] = self.store.record(id), self.store.summaries(id=id)
        family = self.store.summaries(order="date", descending=True, patient=summary.patient) if summary.patient else ()
        problem = None
        try:
            if record.content_hash:
                unchanged_source(record)
        except SourceError as error:
            problem = str(error)
        return Photo.of(
            summary,
            tag=_tag(record),
            content_hash=record.content_hash,
            size=record.automatic.size,
            source_problem=problem,
            result=Result.of(record.analysis),
            automatic=Result.of(record.automatic),
            review=SavedReview.of(record.review) if record.review else None,
            same_person=[Row.of(row) for row in family if row.id != id][:MOST_OF_ONE_PERSON],
        )

    def prepare(self, record: Record) -> None:
        """Do the slow part of a first drag while the person is still looking. Any fault shows when they do drag."""
        with suppress(CupolaError):
            if record.automatic.outlines:
                boundaries(self._evidence(record.id, record.content_hash))

    def preview(self, record: Record, correction: Correction) -> Analysis:
        self.refresher.hold()
        return with_outlines(record.automatic, self._corrected(record, correction)[0], self.store.settings)

    def save(self, record: Record, new: NewReview) -> None:
        last = record.review
        if new.tag != _tag(record):
            who = f", most recently by {last.reviewer}" if last else ""
            raise ConflictError(f"this photograph's result has been changed since you opened it{who}")
        unchanged_source(record)
        outlines, correction = None, new.correction
        if last and correction and correction == Correction.of(last):
            outlines = last.outlines
        elif correction:
            outlines, correction = self._corrected(record, correction)
        elif last and not last.pins and encode(record.analysis.outlines) != encode(record.automatic.outlines):
            # The outlines on screen are an earlier model's, kept because they were accepted.
            outlines = record.analysis.outlines
        review = Review(
            reviewer=new.reviewer,
            verdict=new.verdict,
            cause=new.cause,
            note=new.note or None,
            outlines=outlines,
            pins=correction and correction.stored(),
        )
        self.store.save_review(record.id, review, expected_revision=record.revision)
        self.refresher.ask(record.id)

    def add(self, name: str, data: bytes, stated: Stated) -> int:
        """Keep an upload in the run and analyse it. What is not a picture at all is refused, and not kept."""
        decode_photograph(data)
        folder = hashlib.sha256(encode(stated).encode() + data).hexdigest()[:16]
        path = self.store.folder / UPLOADS / folder / _plain_name(name)
        with self.store.database.transaction():
            with replacing(path) as partial:
                partial.write_bytes(data)
            id = add_photograph(self.store, path, stated).id
        self.refresher.ask()
        return id

    def _observe(self, id: int, content_hash: str | None) -> Evidence:
        settings = self.store.settings
        evidence = load_method(settings.method, settings.model).observe(source_photograph(self.store.record(id)))
        if isinstance(evidence, Refusal):
            raise CupolaError("no disc was found to correct; draw the disc and the cup")
        return evidence

    def _corrected(self, record: Record, correction: Correction) -> tuple[Outlines, Correction]:
        """A correction's outlines, and the correction without the pins that later ones replaced."""
        if record.automatic.size is None:
            raise CupolaError("a file that could not be read cannot be outlined")
        width, height = record.automatic.size
        if not all(-0.5 <= pin.x / width <= 1.5 and -0.5 <= pin.y / height <= 1.5 for pin in correction.pins):
            raise CupolaError("a point lies far outside the photograph")
        points = {part: [(pin.x, pin.y) for pin in correction.pins if pin.boundary == part] for part in ("disc", "cup")}
        if correction.drawn == "both":
            disc = curve_through(points["disc"])
        else:
            held = [pin for pin in correction.pins if pin.boundary != correction.drawn]
            solved, held = solve_pinned(self._evidence(record.id, record.content_hash), held)
            if not correction.drawn:
                return solved, Correction(pins=held)
            disc = solved.disc
        cup = within(curve_through(points["cup"]), disc) if points["cup"] else no_outline()
        return Outlines(disc, cup), correction


def _tag(record: Record) -> str:
    seen = hashlib.sha256(f"{record.content_hash} {encode(record.automatic.outlines)}".encode())
    return f"{record.revision}-{seen.hexdigest()[:12]}"


def _plain_name(name: str) -> str:
    """A sender's file name, made into one that any system can store and that names no other folder."""
    plain = re.sub(r'[\x00-\x1f<>:"|?*]', "_", Path(name.replace("\\", "/")).name)
    return plain.encode(errors="replace")[-200:].decode(errors="ignore").strip(". ") or "photograph"
