"""Who has which photograph open, so that graders who share a list are not handed the same one."""

import time

from cupola.screening.readings import same_person

LAPSES_SECONDS = 20.0


class Presence:
    """It only advises: the tag of a photograph is what keeps one grader from signing over another."""

    def __init__(self) -> None:
        self._open: dict[str, tuple[str, int | None, float]] = {}

    def note(self, reviewer: str, photograph: int | None) -> None:
        if reviewer:
            self._open[same_person(reviewer)] = reviewer, photograph, time.monotonic()

    def others(self, reviewer: str) -> list[tuple[str, int]]:
        """Each other grader who has lately been heard from, with their photograph."""
        return [
            (name, photograph)
            for person, (name, photograph, heard) in list(self._open.items())
            if person != same_person(reviewer) and photograph is not None and time.monotonic() - heard < LAPSES_SECONDS
        ]
