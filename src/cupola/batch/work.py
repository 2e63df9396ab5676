"""The work on one file, wherever it runs. It reads the file once and writes nothing."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from cupola.analysis import Analysis
from cupola.batch.codec import decode_analysis, encode
from cupola.batch.columns import result_cells
from cupola.batch.layout import Kind
from cupola.batch.outputs import Outputs, draw
from cupola.batch.setup import Setup
from cupola.errors import CupolaError, UnreadableError
from cupola.io.photographs import content_hash, decode_photograph, read_bytes
from cupola.io.statements import merged
from cupola.photograph import Photograph, Stated
from cupola.settings import Settings


@dataclass(frozen=True, kw_only=True)
class Task:
    path: str
    key: bytes
    stated: Stated
    kinds: tuple[Kind, ...]
    known: tuple[str | None, str] | None = None
    """The content hash and encoded analysis in the store, if that analysis stands while the content does."""


@dataclass(frozen=True, kw_only=True)
class Result:
    content_hash: str | None = None
    analysis: str | None = None
    """Encoded; None if the known one stands."""
    cells: dict[str, Any] | None = None
    outputs: Outputs = field(default_factory=Outputs)


def failure(task: Task, reason: str) -> Result:
    analysis = Analysis(status="error", reason=reason, stated=task.stated)
    return Result(analysis=encode(analysis), cells=result_cells(analysis))


def work(task: Task, setup: Setup) -> Result:
    try:
        data = read_bytes(Path(task.path))
    except UnreadableError as error:
        return failure(task, str(error))
    digest = content_hash(data)
    if task.known and task.known[0] == digest:
        return Result(content_hash=digest, outputs=redraw(task, decode_analysis(task.known[1]), data, setup))
    analysis, photograph = analyze_bytes(data, task.stated, setup.settings)
    text = encode(analysis)
    outputs = Outputs()
    if task.kinds:
        # From the outlines as they are stored, so that a file drawn later is the same to the pixel.
        outputs = draw(task.kinds, task.key, replace(decode_analysis(text), depth=analysis.depth), data, photograph)
    return Result(content_hash=digest, analysis=text, cells=result_cells(analysis), outputs=outputs)


def redraw(task: Task, stored: Analysis, data: bytes, setup: Setup) -> Outputs:
    """The outputs of a stored analysis. Only the depth map, which is stored small, needs the method again."""
    if "depth" not in task.kinds or stored.outlines is None:
        return draw(task.kinds, task.key, stored, data)
    fresh, photograph = analyze_bytes(data, task.stated, setup.settings)
    return draw(task.kinds, task.key, replace(stored, depth=fresh.depth), data, photograph)


def analyze_bytes(data: bytes, given: Stated, settings: Settings) -> tuple[Analysis, Photograph | None]:
    """Whatever is wrong with the file gives an `error` analysis; only a bad model raises."""
    from cupola.pipeline import analyze_photograph

    try:
        photograph, warnings = decode_photograph(data, given)
        given = photograph.stated
        analysis = analyze_photograph(photograph, settings)
        return replace(analysis, warnings=warnings + analysis.warnings), photograph
    except UnreadableError as error:
        return Analysis(status="error", reason=str(error), stated=merged(given, getattr(error, "stated", given))), None
    except CupolaError:
        raise
    except Exception as error:
        return Analysis(status="error", reason=f"the analysis failed: {error!r}", stated=given), None
