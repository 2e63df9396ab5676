"""Changes to an open store, one photograph at a time."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import cast

from cupola.batch.layout import Kind, key_in
from cupola.batch.outputs import Outputs, remove_outputs
from cupola.batch.records import Record
from cupola.batch.setup import Setup
from cupola.batch.store import Entry, Store
from cupola.batch.tables import write_tables
from cupola.batch.work import Result, Task, redraw, work
from cupola.errors import CupolaError, UnreadableError
from cupola.io.photographs import content_hash, read_bytes
from cupola.io.statements import Source, from_name, merged
from cupola.photograph import Stated


@dataclass(frozen=True)
class Job:
    """A task, and the entry that its result will be stored under."""

    entry: Entry
    task: Task


def add_photograph(store: Store, path: Path, stated: Stated | None = None) -> Record:
    """Analyse one file into a store, in this process, with the store's settings and its last run's outputs.

    The file must stay where it is; put an upload under ``store.folder / layout.UPLOADS``. An unreadable file gives an
    `error` record. The tables follow when `refresh` is called.
    """
    setup = store.setup
    if differences := setup.differences(Setup.current(setup.settings)):
        raise CupolaError(f"these results were made with {differences}; run `cupola analyze --redo` first")
    source = Source(path.parent.resolve() / path.name, merged(stated or Stated(), from_name(path.name)))
    key, asked = key_in(store.folder, source.path), ",".join(store.recall("asked", []))
    job = job_for(store, Entry(None, key, stamp(source.path), None, given(source), asked, "{}", None))
    return store.record(keep(store, job, work(job.task, setup)))


def refresh(store: Store, *edited: int) -> None:
    """Bring DIR up to date: the masks, overlays, crops and depth of the records with these ids, then all the tables.

    Safe from any thread or process; reviews can be saved meanwhile. The tables take about a second for 20,000 rows.
    """
    for id in edited:
        redraw_record(store, id)
    write_tables(store)


def source_bytes(record: Record) -> bytes | None:
    """The source file's content; None if it is gone, or is no longer what was analysed."""
    try:
        data = read_bytes(record.path)
    except UnreadableError:
        return None
    return data if content_hash(data) == record.content_hash else None


def redraw_record(store: Store, id: int) -> None:
    """Write a record's outputs from its result in force. Without its source file, only the mask can be drawn."""
    with store.database.transaction():
        record, [entry] = store.record(id), store.entries(id=id)
        data = source_bytes(record)
        if data is None:
            entry = entry._replace(asked="mask" if "mask" in kinds_of(entry) else "")
        outputs = redraw(job_for(store, entry).task, record.analysis, data or b"", store.setup)
        _write(store, id, entry, outputs)


def keep(store: Store, job: Job, result: Result) -> int:
    """Store a result. Its files are on disk before the store names them."""
    with store.database.transaction():
        id = store.put(job.entry._replace(content_hash=result.content_hash), result.analysis, result.cells)
        if store.edited(id):
            redraw_record(store, id)
        else:
            _write(store, id, job.entry, result.outputs)
        return id


def job_for(store: Store, entry: Entry, known: tuple[str | None, str] | None = None) -> Job:
    stated = stated_in(entry.given)
    return Job(
        entry, Task(path=str(store.path(entry.key)), key=entry.key, stated=stated, kinds=kinds_of(entry), known=known)
    )


def kinds_of(entry: Entry) -> tuple[Kind, ...]:
    return cast(tuple[Kind, ...], tuple(filter(None, entry.asked.split(","))))


def given(source: Source) -> str:
    return json.dumps([vars(source.stated), source.columns], sort_keys=True)


def stated_in(given: str) -> Stated:
    return Stated(**json.loads(given)[0])


def stamp(path: Path) -> str | None:
    """Changes whenever the file does; None if it is not there."""
    try:
        status = path.stat()
    except OSError:
        return None
    return f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _write(store: Store, id: int, entry: Entry, outputs: Outputs) -> None:
    outputs.write(store.folder)
    if entry.id is not None:
        remove_outputs(store.folder, entry.key, but=outputs.files)
    store.set_outputs(id, outputs.cells)
