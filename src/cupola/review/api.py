"""The JSON API. The review page uses nothing else."""

from typing import Annotated

import cv2
import numpy as np
from fastapi import APIRouter, BackgroundTasks, Depends, Form, HTTPException, Path, Query, Request, Response, UploadFile
from fastapi.security import HTTPBearer

from cupola.errors import CupolaError
from cupola.io.pictures import encode_jpeg
from cupola.io.statements import from_option, merged, plain_name, spreadsheet_damage
from cupola.measures.rim import Eye
from cupola.photograph import Stated
from cupola.render.views import depth_under, whole_picture
from cupola.results.places import SourceError
from cupola.results.records import Record
from cupola.review.desk import Desk, OutcomeFilter, Sort, StateFilter
from cupola.review.schema import AnalysisView, Correction, Depth, NewReview, Page, Photo, Progress, SavedReview

LONGEST_SIDE = 4096
JPEG_QUALITY = 95
LARGEST_ID = 2**63 - 1


async def _desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


TheDesk = Annotated[Desk, Depends(_desk)]


def _record(desk: TheDesk, id: Annotated[int, Path(ge=0, le=LARGEST_ID)]) -> Record:
    try:
        return desk.store.record(id)
    except KeyError:
        raise HTTPException(404, "this run has no such photograph") from None


def _stated(
    patient: Annotated[str | None, Form(max_length=200, description="Groups photographs into people.")] = None,
    date: Annotated[str | None, Form(max_length=64, description="ISO date, or the visit's name.")] = None,
    eye: Annotated[Eye | None, Form(description="Wins over the inferred eye.")] = None,
    um_per_pixel: Annotated[float | None, Form(description="The scale, for results in millimetres.")] = None,
) -> Stated:
    patient, date = plain_name(patient), plain_name(date)
    for text in filter(None, (patient, date)):
        if damage := spreadsheet_damage(text):
            raise CupolaError(f"{text!r} {damage}")
    return merged(Stated(patient=patient, date=date, eye=eye), from_option(um_per_pixel))


TheRecord = Annotated[Record, Depends(_record)]
WhatIsStated = Annotated[Stated, Depends(_stated)]

# The guard checks the token; the dependency only puts the scheme into the OpenAPI document.
router = APIRouter(prefix="/api", dependencies=[Depends(HTTPBearer(auto_error=False))])


@router.post("/analyze")
def analyze_a_photograph(desk: TheDesk, file: UploadFile, stated: WhatIsStated) -> AnalysisView:
    """Analyse a picture or DICOM file with this run's settings, and keep nothing. An unreadable file gives 422."""
    return AnalysisView.of(desk.analyse(file.filename or "", file.file.read(), stated))


@router.post("/photographs", status_code=201)
def add_a_photograph(desk: TheDesk, file: UploadFile, stated: WhatIsStated) -> Photo:
    """Analyse a file and add it to the run. Sending the same file and fields again gives the same photograph."""
    return desk.photo(desk.store.record(desk.add(file.filename or "", file.file.read(), stated)))


@router.get("/photographs")
def list_the_photographs(
    desk: TheDesk,
    sort: Annotated[Sort, Query(description="`doubt` is the width of the vCDR's interval.")] = "risk",
    outcome: OutcomeFilter = "any",
    state: Annotated[StateFilter, Query(description="`waiting` has no verdict yet.")] = "any",
    search: Annotated[str, Query(description="Part of a patient's ID or of a path.")] = "",
    offset: Annotated[int, Query(ge=0, le=LARGEST_ID)] = 0,
    limit: Annotated[int, Query(ge=1, le=10_000)] = 100,
) -> Page:
    """One page of the worklist."""
    return desk.worklist(sort=sort, outcome=outcome, state=state, search=search, offset=offset, limit=limit)


@router.get("/photographs/{id}")
def get_a_photograph(desk: TheDesk, record: TheRecord) -> Photo:
    """The result in force, the automatic result and each reviewer's reading."""
    return desk.photo(record)


@router.get("/photographs/{id}/image", response_class=Response, responses={200: {"content": {"image/jpeg": {}}}})
def get_its_picture(
    desk: TheDesk,
    record: TheRecord,
    afterwards: BackgroundTasks,
    red_free: Annotated[bool, Query(description="The green channel alone, with its contrast stretched.")] = False,
    content_hash: Annotated[str | None, Query(description="Refuse unless this is the file analysed.")] = None,
) -> Response:
    """The upright photograph as a new JPEG, without metadata. A source file that has changed or gone gives 409."""
    if content_hash not in (None, record.content_hash):
        raise SourceError("the file has been analysed again since you opened it")
    pixels = whole_picture(desk.store.whereabouts(record.id).photograph(full_size=True), LONGEST_SIDE)
    if red_free:
        green = cv2.extractChannel(pixels, 1)
        brightest = max(float(np.percentile(green[::4, ::4], 99.99)), 32)
        pixels = np.asarray(cv2.cvtColor(cv2.convertScaleAbs(green, alpha=250 / brightest), cv2.COLOR_GRAY2RGB))
    afterwards.add_task(desk.prepare, record)
    return Response(encode_jpeg(pixels, JPEG_QUALITY), media_type="image/jpeg")


@router.get("/photographs/{id}/depth")
def get_its_depth(record: TheRecord) -> Depth:
    """The estimated surface of the disc."""
    depth = depth_under(record.analysis)
    if depth is None:
        raise HTTPException(404, "no depth was estimated for this disc")
    values = (depth.values - depth.values.min()).astype(float) / (np.ptp(depth.values) or 1)
    return Depth(origin=depth.frame.origin, step=depth.frame.step, values=values.round(3).tolist())


@router.post("/photographs/{id}/preview")
def try_a_correction(desk: TheDesk, record: TheRecord, correction: Correction) -> AnalysisView:
    """The outlines, measurements and screening that a correction would give. Nothing is saved."""
    return AnalysisView.of(desk.preview(record, correction))


@router.put("/photographs/{id}/review")
def save_a_review(desk: TheDesk, record: TheRecord, review: NewReview) -> Photo:
    """Save a verdict, a note and a correction. If the photograph's `tag` has changed, the answer is 409."""
    return desk.photo(desk.save(record, review))


@router.get("/photographs/{id}/history")
def get_its_history(record: TheRecord) -> list[SavedReview]:
    """Every review that was saved, oldest first."""
    return [SavedReview.of(reading) for reading in record.readings]


@router.get("/run")
def get_the_progress(desk: TheDesk) -> Progress:
    """How much of the run has been reviewed."""
    return Progress(photographs=desk.store.count(), with_verdict=desk.store.count(reviewed=True))
