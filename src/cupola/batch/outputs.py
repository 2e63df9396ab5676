"""The files written for each photograph: mask, overlay, crop and depth."""

import hashlib
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from cupola.analysis import Analysis
from cupola.batch.layout import FOLDERS, Kind
from cupola.io.label_masks import encode_mask
from cupola.io.photographs import decode_photograph
from cupola.io.pictures import encode_jpeg
from cupola.io.writing import replacing
from cupola.photograph import Photograph
from cupola.render.overlay import crop_box, overlay_picture
from cupola.render.surface import surface_picture

FILES: dict[str, tuple[Kind, str]] = {
    "mask": ("mask", ".png"),
    "overlay": ("overlay", ".jpg"),
    "crop": ("crop", ".png"),
    "depth": ("depth", ".npz"),
    "depth_picture": ("depth", ".jpg"),
}
"""For each column that names a file: the kind of output that it belongs to, and its suffix."""

_jpeg = partial(encode_jpeg, quality=88, subsampling="444")


@dataclass(frozen=True)
class Outputs:
    """Made in a worker, and written by the process that holds the store."""

    files: dict[str, bytes] = field(default_factory=dict)
    """By path from DIR."""
    cells: dict[str, Any] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        for path, content in self.files.items():
            with replacing(folder / path) as unfinished:
                unfinished.write_bytes(content)


def all_written(folder: Path, kinds: Collection[Kind], cells: Mapping[str, Any]) -> bool:
    """An empty file, as a power cut can leave, does not count."""
    try:
        return all((folder / cells[column]).stat().st_size for column, (kind, _) in FILES.items() if kind in kinds)
    except (KeyError, OSError):
        return False


def remove_outputs(folder: Path, key: bytes, *, but: Collection[str] = ()) -> None:
    for path in output_paths(key).values():
        if path not in but:
            (folder / path).unlink(missing_ok=True)


def output_paths(key: bytes) -> dict[str, str]:
    """By column. A name starts with the photograph's own, and a digest of its path tells namesakes apart."""
    stem = re.sub(r"[^\w.-]", "_", Path(os.fsdecode(key)).stem).lstrip(".")[:48]
    name = f"{stem}-{hashlib.sha256(key).hexdigest()[:10]}"
    return {column: f"{FOLDERS[kind]}/{name}{suffix}" for column, (kind, suffix) in FILES.items()}


def draw(
    kinds: Collection[Kind], key: bytes, analysis: Analysis, data: bytes, photograph: Photograph | None = None
) -> Outputs:
    """The outputs of a file's `data`; none unless the analysis is `ok`. Pass the photograph if it is decoded."""
    outlines, size = analysis.outlines, analysis.size
    if not kinds or outlines is None or size is None:
        return Outputs()
    contents, cells = {}, {}
    if "mask" in kinds:
        contents["mask"] = encode_mask(outlines, size)
    if "overlay" in kinds:
        photograph = photograph or decode_photograph(data)[0]
        contents["overlay"] = _jpeg(overlay_picture(photograph, analysis, outlines))
    if "crop" in kinds:
        if photograph is None or photograph.raster.frame.step != 1:
            photograph = decode_photograph(data, full_size=True)[0]
        left, top, right, bottom = crop_box(outlines, size)
        crop = cv2.cvtColor(photograph.raster.values[top:bottom, left:right], cv2.COLOR_RGB2BGR)
        contents["crop"] = cv2.imencode(".png", crop)[1].tobytes()
        cells = {"crop_left": left, "crop_top": top}
    if "depth" in kinds and (depth := analysis.depth):
        file = BytesIO()
        np.savez(file, format=1, depth=depth.values.astype(np.float32), **vars(depth.frame))
        contents["depth"] = file.getvalue()
        contents["depth_picture"] = _jpeg(surface_picture(depth, outlines))
    paths = {column: path for column, path in output_paths(key).items() if column in contents}
    return Outputs({path: contents[column] for column, path in paths.items()}, {**cells, **paths})
