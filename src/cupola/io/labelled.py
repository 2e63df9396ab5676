"""Manifests of labelled photographs, for training and evaluation."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from cupola.arrays import Point
from cupola.io.label_masks import read_mask
from cupola.io.tables import Table
from cupola.measures.rim import Eye

__all__ = ["Labelled", "read_labelled", "read_mask"]


@dataclass(frozen=True, kw_only=True)
class Labelled:
    """One row. None means unknown."""

    source: str
    """The name of the manifest's folder."""
    image: Path
    split: str | None = None
    disc_mask: Path | None = None
    cup_mask: Path | None = None
    stereo_image: Path | None = None
    depth: Path | None = None
    glaucoma: bool | None = None
    eye: Eye | None = None
    disc: Point | None = None
    fovea: Point | None = None
    cells: dict[str, str]
    """Every cell of the row, by lower-case column name."""


def read_labelled(manifests: Iterable[Path], *, split: str | None = None) -> list[Labelled]:
    """The rows of one split, or all. A manifest without a `split` column gives all its rows to any split."""
    return [
        labelled
        for manifest in manifests
        for labelled in _labelled_rows(Table(manifest, "image"))
        if split is None or "split" not in labelled.cells or labelled.split == split.lower()
    ]


def _labelled_rows(table: Table) -> Iterator[Labelled]:
    source = table.path.resolve().parent.name
    for row in table:
        if (image := row.path("image")) is None:
            raise row.error("image", "names no file")
        yield Labelled(
            source=source,
            image=image,
            split=row.word("split"),
            disc_mask=row.path("disc_mask"),
            cup_mask=row.path("cup_mask"),
            stereo_image=row.path("stereo_image"),
            depth=row.path("depth"),
            glaucoma=row.truth("glaucoma"),
            eye=row.eye(),
            disc=row.point("disc"),
            fovea=row.point("fovea"),
            cells=row.cells,
        )
