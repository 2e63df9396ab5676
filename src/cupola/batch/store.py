"""The results of one output folder: `DIR/results.sqlite`. Every table and picture in DIR can be made again from it."""

import json
import os
from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple, Self, get_args

from cupola.batch.codec import decode_analysis, decode_outlines, decode_review, encode
from cupola.batch.columns import INPUT_PREFIX, result_cells, review_cells
from cupola.batch.database import Database
from cupola.batch.layout import STORE
from cupola.batch.records import Record, Review, Summary, Verdict, with_verdict
from cupola.batch.setup import Setup
from cupola.errors import CupolaError
from cupola.geometry.outlines import area
from cupola.settings import Settings

SUMMARY = Summary._fields[2:]
ORDERS = {name: name for name in Summary._fields} | {"doubt": "vcdr_high - vcdr_low", "visit": "patient, date"}


class ConflictError(CupolaError):
    """Someone else saved a review of this photograph first."""


class Entry(NamedTuple):
    """What a run needs to know of a stored photograph, to decide whether to read it again."""

    id: int | None
    key: bytes
    stamp: str | None
    """The file's size and times when it was read."""
    content_hash: str | None
    given: str
    """JSON: [what the user stated, the manifest's cells]."""
    asked: str
    """The kinds of output asked for, between commas."""
    outputs: str
    """JSON: the cells of the outputs written."""
    status: str | None


class Store:
    """Opens the results in a folder. Threads may share one, and other processes may use the folder meanwhile.

    >>> with Store(Path("results")) as store:
    ...     riskiest = store.summaries(order="glaucoma_probability", descending=True, limit=1)
    ...     record = store.record(next(riskiest).id)
    ...     store.save_review(record.id, Review(reviewer="AB", verdict="refer"), expected_revision=record.revision)
    """

    def __init__(self, folder: Path | str, *, create: Setup | None = None) -> None:
        """With `create`, a folder that has no store gets one for that setup. Otherwise it raises CupolaError."""
        self.folder = Path(folder).resolve()
        missing = CupolaError(f"{folder} holds no results; `cupola analyze INPUT --out {folder}` makes them")
        if create:
            self.folder.mkdir(parents=True, exist_ok=True)
        elif not (self.folder / STORE).is_file():
            raise missing
        self.database = Database(self.folder / STORE)
        if not self.database.format:
            if not create:
                raise missing
            with self.database.transaction():
                self.database.create()
                self.remember("setup", create.to_json())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    @property
    def setup(self) -> Setup:
        """The settings, `model_version` and `software_version` that made every result here."""
        return Setup.from_json(self.recall("setup"))

    @property
    def settings(self) -> Settings:
        return self.setup.settings

    def record(self, id: int) -> Record:
        """Raises KeyError for an unknown id."""
        for record in self._records([id]):
            return record
        raise KeyError(id)

    def records(self, **equal: Any) -> Iterator[Record]:
        """Stream the records in the table's order; `equal` filters as in `summaries`."""
        return self._records(self._ids(**equal))

    def summaries(
        self, *, order: str = "path", descending: bool = False, limit: int = -1, offset: int = 0, **equal: Any
    ) -> Iterator[Summary]:
        """Stream the results in force, in brief.

        `order` is a field of Summary, "doubt" (the interval's width) or "visit"; empty values come last. `equal`
        keeps the rows whose fields have these values, as in ``status="ok", refer=True, verdict=None``.
        """
        select = f"SELECT id, path, {', '.join(SUMMARY)} FROM photographs"
        ids = self._ids(order=order, descending=descending, limit=limit, offset=offset, **equal)
        for (
            id,
            key,
            *middle,
            conflict,
            quality,
            vcdr,
            low,
            high,
            risk,
            refer,
            verdict,
            corrected,
        ) in self.database.stream(select, ids):
            flags = (None if refer is None else bool(refer), verdict, bool(corrected))
            yield Summary._make((id, self.shown(key), *middle, bool(conflict), quality, vcdr, low, high, risk, *flags))

    def count(self, **equal: Any) -> int:
        """How many rows `summaries` would give."""
        return len(self._ids(order="id", **equal))

    def count_warned(self, words: str) -> int:
        """How many rows have a warning with these words."""
        sql = "SELECT count(*) FROM cells WHERE instr(cells, ?1) AND instr(json_extract(cells, '$.warnings'), ?1)"
        return int(self.database.query(sql, [words])[0][0])

    def rows(self) -> Iterator[dict[str, Any]]:
        """Stream the results table. Empty cells are left out."""
        setup = self.setup
        made = {"method": setup.settings.method, "model_version": setup.model_version}
        made["cupola_version"] = setup.software_version
        select = "SELECT id, path, content_hash, json_array(json(cells), json(outputs), json(given))"
        for _, key, content_hash, text in self.database.stream(
            f"{select} FROM photographs JOIN cells USING (id)", self._ids()
        ):
            cells, outputs, (_, columns) = json.loads(text)
            passed = {INPUT_PREFIX + name: cell for name, cell in columns.items()}
            yield {"path": self.shown(key), "sha256": content_hash, **cells, **outputs, **made, **passed}

    def history(self, id: int) -> list[Review]:
        """Every review of a photograph, oldest first."""
        rows = self.database.query("SELECT review FROM reviews WHERE id = ? ORDER BY revision", [id])
        return [decode_review(text) for (text,) in rows]

    def save_review(self, id: int, review: Review, *, expected_revision: int) -> Record:
        """Store a review, measure and screen its outlines, and return the record as it now is.

        Raises ConflictError unless `expected_revision` is the record's `revision`, and CupolaError for a review that
        makes no sense. The files in DIR follow when `updates.refresh` is called.
        """
        with self.database.transaction():
            record = self.record(id)
            if record.revision != expected_revision:
                raise ConflictError("this photograph has been reviewed since it was opened; open it again")
            self._check(record, review)
            review = replace(review, revision=record.revision + 1, time=datetime.now(UTC).isoformat("T", "seconds"))
            values = [id, review.revision, record.content_hash, encode(review), encode(record.automatic.outlines)]
            self.database.query("INSERT INTO reviews VALUES (?, ?, ?, ?, ?)", values)
            self._apply_review(id)
            if encode(self.record(id).analysis.outlines) != encode(record.analysis.outlines):
                self.set_outputs(id, {})
            return self.record(id)

    # The rest is for the code that fills the store.

    def path(self, key: bytes) -> Path:
        return self.folder / os.fsdecode(key)

    def shown(self, key: bytes) -> str:
        """The path as text that any file can hold."""
        return os.path.join(os.fsencode(self.folder), key).decode(errors="backslashreplace")  # noqa: PTH118

    def recall(self, name: str, default: Any = None) -> Any:
        rows = self.database.query("SELECT value FROM run WHERE name = ?", [name])
        return json.loads(rows[0][0]) if rows else default

    def remember(self, name: str, value: Any) -> None:
        self.database.query("REPLACE INTO run VALUES (?, ?)", [name, json.dumps(value)])

    def entries(self, **equal: Any) -> Iterator[Entry]:
        """In the order of their keys."""
        select = f"SELECT id, path, {', '.join(Entry._fields[2:])} FROM photographs"
        return map(Entry._make, self.database.stream(select, self._ids(**equal)))

    def put(self, entry: Entry, automatic: str | None = None, cells: dict[str, Any] | None = None) -> int:
        """Store an entry, with a new encoded analysis and its cells if it has one. Returns its id."""
        with self.database.transaction():
            names = ("path", *Entry._fields[2:-1])
            [(id,)] = self.database.query(
                f"INSERT INTO photographs (id, {', '.join(names)}) VALUES (?{', ?' * len(names)}) ON CONFLICT DO "
                f"UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in names)} RETURNING id",
                entry[:-1],
            )
            if automatic is not None and cells is not None:
                self.database.query("REPLACE INTO analyses VALUES (?, ?, NULL)", [id, automatic])
                self._set_cells(id, cells)
                self._apply_review(id)
            return int(id)

    def automatic(self, id: int) -> str:
        """The automatic analysis, still encoded."""
        return str(self.database.query("SELECT automatic FROM analyses WHERE id = ?", [id])[0][0])

    def edited(self, id: int) -> bool:
        """Whether a review has put other outlines, or none, in place of the automatic ones."""
        sql = "SELECT json_extract(reviewed, '$.outlines') IS NOT json_extract(automatic, '$.outlines') FROM analyses"
        return any(flag for (flag,) in self.database.query(f"{sql} WHERE id = ? AND reviewed IS NOT NULL", [id]))

    def set_outputs(self, id: int, cells: dict[str, Any]) -> None:
        self.database.query("UPDATE photographs SET outputs = ? WHERE id = ?", [json.dumps(cells), id])

    def forget(self, id: int) -> bool:
        """Drop a photograph, unless someone has reviewed it. Returns whether it was dropped."""
        with self.database.transaction():
            if self.history(id):
                return False
            for table in ("photographs", "cells", "analyses"):
                self.database.query(f"DELETE FROM {table} WHERE id = ?", [id])
            return True

    def _ids(
        self, *, order: str = "path", descending: bool = False, limit: int = -1, offset: int = 0, **equal: Any
    ) -> list[int]:
        if unknown := ({order} - ORDERS.keys()) | (equal.keys() - Summary._fields):
            raise ValueError(f"not a field of Summary: {', '.join(unknown)}")
        where = " AND ".join(f"{name} IS ?" for name in equal) or "1"
        by = f"{ORDERS[order]} {'DESC' if descending else 'ASC'} NULLS LAST, path"
        sql = f"SELECT id FROM photographs WHERE {where} ORDER BY {by} LIMIT ? OFFSET ?"
        return [id for (id,) in self.database.query(sql, [*equal.values(), limit, offset])]

    def _records(self, ids: list[int]) -> Iterator[Record]:
        select = """SELECT id, path, content_hash, given, outputs, automatic, reviewed,
            (SELECT review FROM reviews WHERE reviews.id = photographs.id ORDER BY revision DESC LIMIT 1)
            FROM photographs JOIN analyses USING (id)"""
        for id, key, content_hash, given, outputs, text, reviewed, latest in self.database.stream(select, ids):
            automatic = decode_analysis(text, self.shown(key))
            review = latest and decode_review(latest)
            yield Record(
                id=id,
                path=self.path(key),
                content_hash=content_hash,
                columns=json.loads(given)[1],
                automatic=automatic,
                review=review if reviewed else None,
                revision=review.revision if review else 0,
                analysis=decode_analysis(reviewed, automatic.path) if reviewed else automatic,
                outputs=json.loads(outputs),
            )

    def _check(self, record: Record, review: Review) -> None:
        if review.verdict not in (*get_args(Verdict), None):
            raise CupolaError(f"the verdict must be accept, refer or cannot_grade, not {review.verdict!r}")
        if review.outlines is None:
            return
        if record.automatic.status == "error":
            raise CupolaError("a file that could not be read cannot be outlined")
        if not area(review.outlines.disc) > 0 or not area(review.outlines.cup) >= 0:
            raise CupolaError("the disc's outline encloses no area")
        if Setup.current(self.settings).model_version != self.setup.model_version:
            raise CupolaError("the model has changed since these results were made; run `cupola analyze --redo` first")

    def _apply_review(self, id: int) -> None:
        """Work out the result in force from the automatic one and the latest review, if there is one."""
        sql = "SELECT content_hash, review, seen FROM reviews WHERE id = ? ORDER BY revision DESC LIMIT 1"
        for content_hash, text, seen in self.database.query(sql, [id]):
            record, review = self.record(id), decode_review(text)
            analysis = record.automatic
            if content_hash != record.content_hash:
                lapsed = "the file has changed since it was reviewed, so that review is not used"
                self._set_cells(id, result_cells(replace(analysis, warnings=(*analysis.warnings, lapsed))))
                return
            outlines = review.outlines
            if outlines is None and review.verdict == "accept" and seen not in ("null", encode(analysis.outlines)):
                # A person signed off the outlines that they saw, not those of a later model.
                outlines = decode_outlines(json.loads(seen))
            if outlines is not None and analysis.status != "error":
                from cupola.pipeline import with_outlines

                analysis = with_outlines(analysis, outlines, self.settings)
            analysis = with_verdict(analysis, review)
            self.database.query("UPDATE analyses SET reviewed = ? WHERE id = ?", [encode(analysis), id])
            self._set_cells(id, result_cells(analysis) | review_cells(review, record.automatic))

    def _set_cells(self, id: int, cells: dict[str, Any]) -> None:
        self.database.query("REPLACE INTO cells VALUES (?, ?)", [id, json.dumps(cells, separators=(",", ":"))])
        assignments = ", ".join(f"{name} = ?" for name in SUMMARY)
        self.database.query(f"UPDATE photographs SET {assignments} WHERE id = ?", [*map(cells.get, SUMMARY), id])
