"""Which photographs each network is kept from, so that it can be judged and calibrated on them."""

import zlib
from collections import Counter
from collections.abc import Sequence
from pathlib import PurePath

from cupola.io.labelled import Labelled

HELD_OUT_SHARE = 1 / 6
OUTLINE_FOLDS = 2
SCREENING_FOLDS = 4


def held_out(rows: Sequence[Labelled]) -> list[bool]:
    """Which rows the locator and the outliner never see: a share of each source and class, by patient."""
    groups: dict[tuple[str, bool | None], list[tuple[str, str]]] = {}
    for row in rows:
        groups.setdefault((row.source, row.glaucoma), []).append(row.person)
    kept = set()
    for members in groups.values():
        members.sort(key=lambda person: zlib.crc32(PurePath(person[1]).name.encode()))
        kept.update(members[: round(len(members) * HELD_OUT_SHARE)])
    return [row.person in kept for row in rows]


def patient_folds(rows: Sequence[Labelled], count: int) -> list[int]:
    """A fold for each row, as even as they can be with each patient's photographs in one."""
    sizes, folds = [0] * count, {}
    for person, photographs in Counter(row.person for row in rows).most_common():
        folds[person] = sizes.index(min(sizes))
        sizes[folds[person]] += photographs
    return [folds[row.person] for row in rows]


def outline_folds(outlined: Sequence[Labelled]) -> list[list[str]]:
    """Groups of sources to keep from an outliner in turn. A lone source cannot be left out."""
    sources = Counter(row.source for row in outlined)
    return _dealt(sources, OUTLINE_FOLDS) if len(sources) > 1 else []


def screening_folds(rows: Sequence[Labelled]) -> list[list[str]]:
    """The same for a screener, which needs two sources that each have both diagnoses."""
    ill, normal = (Counter(row.source for row in rows if row.glaucoma is truth) for truth in (True, False))
    folds = _dealt(ill & normal, SCREENING_FOLDS)
    if len(folds) < 2:
        return []
    # Sources with one diagnosis join the last group.
    return [*folds[:-1], folds[-1] + sorted(ill.keys() ^ normal.keys())]


def _dealt(sizes: Counter[str], count: int) -> list[list[str]]:
    """From the largest source down, each joins the group that is smallest so far."""
    groups: list[list[str]] = [[] for _ in range(min(count, len(sizes)))]
    for name, _ in sizes.most_common():
        min(groups, key=lambda group: sum(sizes[member] for member in group)).append(name)
    return groups
