"""What each source has stated about a photograph. They are kept apart, so that one's silence erases no other's word."""

import json
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Literal, get_args

from cupola.io.statements import disagreements, merged
from cupola.photograph import Stated

Speaker = Literal["manifest", "name", "option", "header"]
"""The first that says anything wins. The fields sent with an upload count as a manifest."""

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

    @property
    def warnings(self) -> tuple[str, ...]:
        return disagreements(self.in_force, self.by.get("header", NOTHING))

    def after(self, newer: "Statements") -> "Statements":
        """Each source's newer word, and its older one wherever it now says nothing."""
        return self.of(**{who: merged(newer.by.get(who, NOTHING), self.by.get(who, NOTHING)) for who in SPEAKERS})


def contradicted(one: Stated, other: Stated) -> set[str]:
    """Which of the patient, the date and the eye both state, and differently."""
    names = {
        name
        for name in ("patient", "issuer", "date", "eye")
        if getattr(one, name) and getattr(other, name) and getattr(one, name) != getattr(other, name)
    }
    return {"patient" if name == "issuer" else name for name in names}
