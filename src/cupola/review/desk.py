"""What a reviewer can do to a run, apart from how it is asked for."""

import hashlib
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

from cupola.analysis import Analysis
from cupola.batch.filing import Arrival
from cupola.batch.store import ConflictError, Store
from cupola.batch.tasks import Analysed, analyse_data
from cupola.batch.updates import analysis_task, arrival_of, file_analysed
from cupola.editing.correcting import Corrector
from cupola.errors import CupolaError, UnreadableError
from cupola.io.photographs import content_hash
from cupola.io.writing import replacing
from cupola.methods import load_method
from cupola.photograph import Stated
from cupola.pipeline import boundaries
from cupola.results.codec import decode_geometry
from cupola.results.folder import UPLOADS
from cupola.results.places import SourceError, stamp
from cupola.results.records import Record, read_geometry
from cupola.results.setup import Setup
from cupola.review.refresher import Refresher
from cupola.review.schema import AnalysisView, Correction, Listed, NewReview, Page, Photo, SavedReview
from cupola.screening.analyses import Maker
from cupola.screening.readings import reading_by
from cupola.screening.resolve import resolve
from cupola.screening.signing import Drawing, Opinion

Sort = Literal["risk", "doubt", "vcdr", "status", "name"]
OutcomeFilter = Literal["any", "refer", "no_referral", "ungradable", "error"]
StateFilter = Literal["any", "waiting", "reviewed", "corrected", "disputed"]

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
    "disputed": {"disputed": True},
}
MOST_OF_ONE_PERSON = 50
OPEN_PHOTOGRAPHS = 16
"""How many photographs' CRF terms are kept, so that a drag need not read the file again."""


class Desk:
    def __init__(self, store: Store) -> None:
        self.store = store
        self.refresher = Refresher(store.folder)
        self._corrector: Callable[[int, int], Corrector] = lru_cache(OPEN_PHOTOGRAPHS)(self._new_corrector)

    def worklist(
        self, *, sort: Sort, outcome: OutcomeFilter, state: StateFilter, search: str, offset: int, limit: int
    ) -> Page:
        only = FILTERS[outcome] | FILTERS[state] | {"search": search}
        with self.store.database.transaction(writes=False):
            rows = self.store.summaries(**ORDERS[sort], offset=offset, limit=limit, **only)
            return Page(total=self.store.count(**only), rows=[Listed.of(row) for row in rows])

    def photo(self, record: Record) -> Photo:
        history, _ = self.store.history_of(record.summary)
        family = [row for visit in reversed(history) for row in visit.photographs if row.id != record.id]
        problem = None
        try:
            if record.content_hash:
                self.store.whereabouts(record.id).read()
        except SourceError as error:
            problem = str(error)
        return Photo.of(
            record.summary,
            tag=record.tag,
            content_hash=record.content_hash,
            size=record.automatic.size,
            source_problem=problem,
            result=AnalysisView.of(record.analysis),
            automatic=AnalysisView.of(record.automatic),
            review=SavedReview.of(record.review) if record.review else None,
            readings=[SavedReview.of(reading) for reading in record.result.readings],
            correction=_correction_in_force(record),
            outlined_by=record.result.outlined_by,
            same_person=[Listed.of(row) for row in family[:MOST_OF_ONE_PERSON]],
        )

    def corrector(self, record: Record) -> Corrector:
        return self._corrector(record.id, record.result.analysis.id)

    def prepare(self, record: Record) -> None:
        """Do the slow part of a first drag while the person is still looking. Any fault shows when they do drag."""
        with suppress(CupolaError, KeyError):
            if record.result.disc and (evidence := self.corrector(record).evidence):
                boundaries(evidence)

    def preview(self, record: Record, correction: Correction) -> Analysis:
        """What the policy makes of a correction, apart from anyone's verdict."""
        self.refresher.hold()
        drawing = self._drawing(record, correction)
        redrawn = replace(record.result.analysis, disc=drawing.disc)
        result = resolve([redrawn], (), replace(record.policy, min_quality=0))
        return result.as_analysis(record.statements.in_force, drawing.geometry)

    def save(self, record: Record, new: NewReview) -> Record:
        if new.tag != record.tag:
            who = f"; it was last reviewed by {record.readings[-1].reviewer}" if record.readings else ""
            raise ConflictError(f"this photograph's result has been changed since you opened it{who}")
        self.store.whereabouts(record.id).read()
        record = self.store.save_reading(record, self._opinion(record, new))
        self.refresher.ask()
        return record

    def _opinion(self, record: Record, new: NewReview) -> Opinion:
        """What is left out stays as this reviewer last gave it. Leaving everything out withdraws it all."""
        sent = new.model_fields_set - {"tag", "reviewer"}
        if new.restore is not None or not sent:
            return Opinion(reviewer=new.reviewer, restores=new.restore or 0)
        own = reading_by(new.reviewer, record.readings)
        # Sending back the outlines that are shown does not make them the sender's.
        redrawn = new.correction not in (None, Correction.of(own), _correction_in_force(record))
        return Opinion(
            reviewer=new.reviewer,
            verdict=new.verdict,
            cause=new.cause,
            keeps_verdict="verdict" not in sent,
            note=(new.note or None) if "note" in sent or own is None else own.note,
            drawing=self._drawing(record, new.correction) if new.correction and redrawn else None,
            drops_outlines="correction" in sent and new.correction is None,
            settles=new.settles,
        )

    def analyse(self, name: str, data: bytes, stated: Stated) -> Analysis:
        """With the folder's model and policy. Nothing is kept."""
        arrival = arrival_of(self.store, self.store.folder / UPLOADS / _plain_name(name), stated)
        analysed = self._analysed(replace(arrival, asked=""), data)
        said, geometry = arrival.holding(analysed.content).statements, analysed.geometry
        result = resolve([analysed.analysis], (), self.store.policy)
        return result.as_analysis(said.in_force, decode_geometry(geometry) if geometry else None, *said.warnings)

    def add(self, name: str, data: bytes, stated: Stated) -> int:
        """Keep an upload in the run and analyse it. What is not a picture at all is refused, and not kept."""
        folder = hashlib.sha256(f"{stated} {content_hash(data)}".encode(errors="replace")).hexdigest()[:16]
        path = self.store.folder / UPLOADS / folder / _plain_name(name)
        arrival = arrival_of(self.store, path, stated)
        analysed = self._analysed(arrival, data)
        with self.store.database.transaction():
            with replacing(path) as partial:
                partial.write_bytes(data)
            id = file_analysed(self.store, replace(arrival, stamp=stamp(arrival.path)), analysed)
        self.refresher.ask()
        return id

    def _analysed(self, arrival: Arrival, data: bytes) -> Analysed:
        task = analysis_task(self.store, self.store.setup, arrival.path, arrival.statements.in_force, arrival.asked)
        analysed = analyse_data(task, data)
        if not analysed.analysis.readable:
            raise UnreadableError(analysed.analysis.reason)
        return analysed

    def _drawing(self, record: Record, correction: Correction) -> Drawing:
        corrector = self.corrector(record)
        outlines, pins = corrector.outlines(correction.pins, correction.drawn)
        kept = Correction(drawn=correction.drawn, pins=pins).stored()
        return corrector.drawing(outlines, record.statements.in_force, kept)

    def _new_corrector(self, id: int, analysis_id: int) -> Corrector:
        analysis = next(one for one in self.store.record(id).analyses if one.id == analysis_id)
        usual = self.store.setup.or_shipped()
        own = [setup for setup in (usual, Setup(analysis.maker.method)) if _same_model(setup.maker, analysis.maker)]
        setup = own[0] if own else usual
        return Corrector(
            analysis,
            read_geometry(self.store.database, analysis.disc),
            load_method(setup.method, setup.model),
            same_model=bool(own),
            photograph=lambda: self.store.whereabouts(id).photograph(),
        )


def _same_model(one: Maker, other: Maker) -> bool:
    return (one.method, one.model_version) == (other.method, other.model_version)


def _correction_in_force(record: Record) -> Correction | None:
    disc = record.result.disc
    return Correction.of(next((reading for reading in record.readings if disc and reading.disc is disc), None))


def _plain_name(name: str) -> str:
    """A sender's file name, made into one that any system can store and that names no other folder."""
    plain = re.sub(r'[\x00-\x1f<>:"|?*]', "_", Path(name.replace("\\", "/")).name)
    return plain.encode(errors="replace")[-200:].decode(errors="ignore").strip(". ") or "photograph"
