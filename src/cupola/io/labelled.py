"""Manifests of labelled photographs, for training and evaluation."""

import csv
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
from PIL import Image

from cupola.arrays import Array, Point
from cupola.measures.rim import Eye

REFERENCE_LEVEL = 191
"""A mask's grey level is the share of experts; three of four make the reference."""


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
    rows = []
    for manifest in manifests:
        with manifest.open(newline="", encoding="utf-8-sig") as file:
            for cells in csv.DictReader(file):
                if split is not None and cells.get("split", split) != split:
                    continue
                paths = {
                    name: manifest.parent / cells[name]
                    for name in ("disc_mask", "cup_mask", "stereo_image", "depth")
                    if cells.get(name)
                }
                points = {
                    name: (float(cells[f"{name}_x"]), float(cells[f"{name}_y"]))
                    for name in ("disc", "fovea")
                    if cells.get(f"{name}_x")
                }
                rows.append(
                    Labelled(
                        source=manifest.resolve().parent.name,
                        image=manifest.parent / cells["image"],
                        split=cells.get("split"),
                        glaucoma=cells["glaucoma"] == "1" if cells.get("glaucoma") else None,
                        eye=cast(Eye, cells.get("eye")) or None,
                        cells=cells,
                        **paths,  # type: ignore[arg-type]
                        **points,  # type: ignore[arg-type]
                    )
                )
    return rows


def read_mask(path: Path) -> Array:
    """The reference region of a mask file, as booleans."""
    with Image.open(path) as image:
        return np.asarray(image.convert("L")) >= REFERENCE_LEVEL
