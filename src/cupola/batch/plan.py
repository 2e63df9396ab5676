"""What a run has to do: its inputs, set against the store. Lists wait on disk, so memory stays flat."""

import heapq
import json
import os
import sqlite3
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

from cupola.batch.layout import Kind, is_output, key_in
from cupola.batch.outputs import all_written
from cupola.batch.store import Entry, Store
from cupola.batch.updates import Job, given, job_for, kinds_of, stamp, stated_in
from cupola.errors import CupolaError
from cupola.io.discovery import Skipped
from cupola.io.inputs import check_present, find_sources
from cupola.io.statements import Source
from cupola.photograph import Stated


class Plan:
    """Listing the inputs touches nothing in the output folder, so a wrong call leaves no trace."""

    def __init__(self, inputs: Collection[Path], folder: Path, default: Stated) -> None:
        self.folder = folder.resolve()
        self.counts: Counter[str] = Counter()
        self.columns: dict[str, None] = {}
        self._gone: dict[str | None, list[int]] = defaultdict(list)
        self._lists = sqlite3.connect("")
        self._lists.executescript(
            """CREATE TABLE inputs (key BLOB PRIMARY KEY, given TEXT, origin BLOB) WITHOUT ROWID;
            CREATE TABLE skipped (path BLOB, reason TEXT, PRIMARY KEY (path, reason));
            CREATE TABLE todo (id, key, stamp, content_hash, given, asked, outputs, status)"""
        )
        check_present(inputs)
        for item in find_sources(inputs, default, partial(is_output, folder=self.folder)):
            if isinstance(item, Skipped):
                values = (os.fsencode(item.path), item.reason)
                added = self._lists.execute("INSERT OR IGNORE INTO skipped VALUES (?, ?)", values).rowcount
                self.counts["skipped"] += added
            else:
                self._add(item)
        if not self.counts["photographs"]:
            raise CupolaError(f"no photographs in {', '.join(map(str, inputs))} ({self.counts['skipped']} skipped)")

    def close(self) -> None:
        self._lists.close()

    def skipped(self) -> Iterator[dict[str, Any]]:
        for path, reason in self._lists.execute("SELECT * FROM skipped ORDER BY path"):
            yield {"path": path.decode(errors="backslashreplace"), "reason": reason}

    def compare(self, store: Store, kinds: Iterable[Kind]) -> None:
        """Queue what is new, changed, failed or short of an output. Nothing else is even opened."""
        listed = self._lists.execute("SELECT key, given FROM inputs ORDER BY key")
        stored = ((entry.key, entry) for entry in store.entries())
        for key, group in groupby(heapq.merge(listed, stored, key=lambda pair: pair[0]), lambda pair: pair[0]):
            found: dict[type, Any] = {type(value): value for _, value in group}
            said, old, now = found.get(str), found.get(Entry), stamp(store.path(key))
            if old is None:
                self._queue(Entry(None, key, now, None, found[str], ",".join(sorted(kinds)), "{}", None))
            elif said is None:
                self._not_an_input(store, old, now)
            elif now is None and old.status != "error":
                # A disk that is not mounted must not turn finished results into errors.
                self.counts["missing"] += 1
            else:
                asked = ",".join(sorted({*kinds, *kinds_of(old)}))
                restated = said != old.given and stated_in(said) != stated_in(old.given)
                entry = old._replace(stamp=now, given=said, asked=asked, status=None if restated else old.status)
                complete = old.status != "ok" or all_written(store.folder, kinds_of(old), json.loads(old.outputs))
                if entry == old and old.status != "error" and complete:
                    self.counts["unchanged"] += 1
                else:
                    self._queue(entry)

    def jobs(self, store: Store) -> Iterator[Job]:
        for entry in map(Entry._make, self._lists.execute("SELECT * FROM todo")):
            known = None
            if entry.id is not None and entry.status in ("ok", "ungradable"):
                known = (entry.content_hash, store.automatic(entry.id))
            yield job_for(store, entry, known)

    def moved_from(self, content_hash: str | None) -> int | None:
        """The id of a stored photograph with this content whose file is gone; each is given out once."""
        if not (ids := self._gone.get(content_hash)):
            return None
        self.counts["earlier"] -= 1
        return ids.pop(0)

    def _add(self, source: Source) -> None:
        values = (key_in(self.folder, source.path), given(source), source.origin and os.fsencode(source.origin))
        self.columns |= dict.fromkeys(source.columns)
        if self._lists.execute("INSERT OR IGNORE INTO inputs VALUES (?, ?, ?)", values).rowcount:
            self.counts["photographs"] += 1
            return
        self.counts["repeated"] += 1
        [(said, origin)] = self._lists.execute("SELECT given, origin FROM inputs WHERE key = ?", values[:1])
        if source.origin and origin and said != values[1]:
            raise CupolaError(
                f"{source.origin} names the same image as {os.fsdecode(origin)}, with other cells; keep one of them"
            )
        if source.origin:
            self._lists.execute("REPLACE INTO inputs VALUES (?, ?, ?)", values)

    def _not_an_input(self, store: Store, entry: Entry, now: str | None) -> None:
        """Earlier results stay. An error about a file that has since been removed is no result."""
        assert entry.id is not None
        if entry.stamp is None and now is not None:
            self._queue(entry._replace(stamp=now))
        elif not (now is None and entry.status == "error" and store.forget(entry.id)):
            self.counts["earlier"] += 1
            if now is None and entry.content_hash:
                self._gone[entry.content_hash].append(entry.id)

    def _queue(self, entry: Entry) -> None:
        self._lists.execute("INSERT INTO todo VALUES (?, ?, ?, ?, ?, ?, ?, ?)", entry)
        self.counts["todo"] += 1
