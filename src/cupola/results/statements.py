"""What each source has stated about a photograph. They are kept apart, so that one's silence erases no other's word."""

import json
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import cached_property, reduce
from typing import Any, Literal, get_args

from cupola.io.statements import disagreements, merged
from cupola.measures.rim import Eye
from cupola.photograph import Stated
from cupola.results.database import Database

Speaker = Literal["person", "manifest", "name", "option", "header"]
"""The first that says anything wins. A `person` puts the others right. An upload's fields count as a manifest."""

SPEAKERS: tuple[Speaker, ...] = get_args(Speaker)
NOTHING = Stated()


@dataclass(frozen=True)
class Statements:
    by: dict[Speaker, Stated] = field(default_factory=dict)

    @classmethod
    def of(cls, **by: Stated) -> "Statements":
        return cls({speaker: by[speaker] for speaker in SPEAKERS if by.get(speaker, NOTHING) != NOTHING})

    @classmethod
    def decode(cls, text: str) -> "Statements":
        return cls({speaker: Stated(**said) for speaker, said in json.loads(text).items()})

    def encode(self) -> str:
        said = {who: {name: value for name, value in vars(one).items() if value} for who, one in self.by.items()}
        return json.dumps(said, separators=(",", ":"))

    @cached_property
    def in_force(self) -> Stated:
        return reduce(merged, self.by.values()) if self.by else NOTHING

    def corrected(self, **details: Any) -> "Statements":
        by = self.by | {"person": replace(self.by.get("person", NOTHING), **details)}
        return self.of(**{str(who): said for who, said in by.items()})

    def against(self, stated: Stated) -> set[str]:
        """What `stated` contradicts. A file that still comes with what a person has put right is no other file."""
        filed = Statements({who: said for who, said in self.by.items() if who != "person"})
        unchanged = {name for name, value in vars(filed.in_force).items() if value} - contradicted(
            filed.in_force, stated
        )
        return contradicted(self.in_force, stated) - unchanged

    @property
    def warnings(self) -> tuple[str, ...]:
        return disagreements(self.in_force, self.by.get("header", NOTHING))

    def after(self, newer: "Statements") -> "Statements":
        """Each source's newer word, and its older one wherever it now says nothing."""
        return self.of(**{who: merged(newer.by.get(who, NOTHING), self.by.get(who, NOTHING)) for who in SPEAKERS})


@dataclass(frozen=True)
class Restatement:
    """Whose a photograph was said to be, until that was overwritten by `author` or, without one, by a manifest."""

    time: str
    author: str | None
    patient: str | None
    date: str | None
    eye: Eye | None


def note_restatement(database: Database, photograph: int, before: Stated, author: str | None = None) -> None:
    time = datetime.now(UTC).isoformat("T", "seconds")
    values = [photograph, time, before.patient, before.issuer, before.date, before.eye, author]
    database.query("INSERT INTO restatements VALUES (?, ?, ?, ?, ?, ?, ?)", values)


def restatements(database: Database, photograph: int) -> list[Restatement]:
    select = "SELECT time, author, patient, date, eye FROM restatements WHERE photograph = ? ORDER BY rowid"
    return [Restatement(*row) for row in database.query(select, [photograph])]


def contradicted(one: Stated, other: Stated) -> set[str]:
    """Which of the patient, the date and the eye both state, and differently."""
    names = {
        name
        for name in ("patient", "issuer", "date", "eye")
        if getattr(one, name) and getattr(other, name) and getattr(one, name) != getattr(other, name)
    }
    return {"patient" if name == "issuer" else name for name in names}
