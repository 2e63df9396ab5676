"""The SQLite file under the store, and locks that die with their process."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from cupola.errors import CupolaError

FORMAT = 1
PAGE = 500
PATIENCE_SECONDS = 600

SCHEMA = (
    "CREATE TABLE run (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE photographs (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        path BLOB NOT NULL UNIQUE, stamp TEXT, content_hash TEXT, given TEXT NOT NULL,
        asked TEXT NOT NULL, outputs TEXT NOT NULL,
        status TEXT, reason TEXT, patient TEXT, date TEXT, eye TEXT, eye_conflict INTEGER, quality REAL,
        vcdr REAL, vcdr_low REAL, vcdr_high REAL, glaucoma_probability REAL, refer INTEGER,
        verdict TEXT, corrected INTEGER)""",
    "CREATE INDEX people ON photographs (patient, date, path)",
    "CREATE TABLE cells (id INTEGER PRIMARY KEY, cells TEXT NOT NULL)",
    "CREATE TABLE analyses (id INTEGER PRIMARY KEY, automatic TEXT NOT NULL, reviewed TEXT)",
    """CREATE TABLE reviews (
        id INTEGER, revision INTEGER, content_hash TEXT, review TEXT NOT NULL, seen TEXT NOT NULL,
        PRIMARY KEY (id, revision))""",
)


class Database:
    """One connection that threads take turns on.

    It keeps SQLite's rollback journal, since a write-ahead log is unsafe on the network disks of clusters. Readers
    therefore hold up writers, and so read a page at a time.
    """

    def __init__(self, file: Path) -> None:
        self._turn = threading.RLock()
        self._connection = sqlite3.connect(file, PATIENCE_SECONDS, isolation_level=None, check_same_thread=False)
        try:
            self.format: int = self.query("PRAGMA user_version")[0][0]
        except sqlite3.DatabaseError as error:
            raise CupolaError(f"{file} cannot be opened as a results store: {error}") from error
        if self.format > FORMAT:
            raise CupolaError(f"{file} was written by a newer Cupola (format {self.format}); upgrade to open it")

    def create(self) -> None:
        for statement in (*SCHEMA, f"PRAGMA user_version = {FORMAT}"):
            self.query(statement)
        self.format = FORMAT

    def query(self, sql: str, values: Sequence[Any] = ()) -> list[Any]:
        with self._turn:
            return self._connection.execute(sql, values).fetchall()

    def stream(self, select: str, ids: Sequence[int]) -> Iterator[Any]:
        """The rows with these ids, in their order. `select` must give the id first."""
        for start in range(0, len(ids), PAGE):
            page = ids[start : start + PAGE]
            rows = {row[0]: row for row in self.query(f"{select} WHERE id IN ({','.join('?' * len(page))})", page)}
            yield from (rows[id] for id in page if id in rows)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All or nothing. An inner transaction is part of the outer one."""
        with self._turn:
            if self._connection.in_transaction:
                yield
                return
            with self._connection:
                self._connection.execute("BEGIN IMMEDIATE")
                yield

    def close(self) -> None:
        self._connection.close()


@contextmanager
def locked(file: Path, busy: str, *, wait: bool = False) -> Iterator[None]:
    """Hold a lock that the system frees even after `kill -9`. If another holds it, raise with the message `busy`."""
    with closing(sqlite3.connect(file, PATIENCE_SECONDS if wait else 0, isolation_level=None)) as connection:
        try:
            connection.execute("PRAGMA journal_mode = OFF")
            connection.execute("BEGIN EXCLUSIVE")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise CupolaError(busy) from None
            raise
        yield
