"""The files written for each photograph: mask, overlay, crop and depth."""

import hashlib
import os
import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import simplejpeg

from cupola.analysis import Analysis
from cupola.arrays import Pixels
from cupola.batch.layout import FOLDERS, Kind
from cupola.io.label_masks import encode_mask
from cupola.io.photographs import decode_photograph
from cupola.io.writing import replacing
from cupola.photograph import Photograph
from cupola.render.overlay import crop_box, overlay_picture
from cupola.render.surface import surface_picture


@dataclass(frozen=True)
class Outputs:
    """Made in a worker, and written by the process that holds the store."""

    files: dict[str, bytes] = field(default_factory=dict)
    """By path from DIR."""
    cells: dict[str, Any] = field(default_factory=dict)

    def add(self, column: str, path: str, content: bytes) -> None:
        self.files[path] = content
        self.cells[column] = path

    def write(self, folder: Path, earlier: Mapping[str, Any]) -> None:
        """Write the files, and remove those among the `earlier` cells that they do not replace."""
        for path, content in self.files.items():
            with replacing(folder / path) as partial:
                partial.write_bytes(content)
        for path in set(output_paths(earlier)) - self.files.keys():
            (folder / path).unlink(missing_ok=True)


def output_paths(cells: Mapping[str, Any]) -> list[str]:
    return [cell for cell in cells.values() if isinstance(cell, str)]


def output_name(key: bytes) -> str:
    """Recognisable by the file's name, and told apart from its namesakes by a digest of its whole path."""
    stem = re.sub(r"[^\w.-]", "_", Path(os.fsdecode(key)).stem).lstrip(".")[:48]
    return f"{stem}-{hashlib.sha256(key).hexdigest()[:10]}"


def draw(
    kinds: Collection[Kind], key: bytes, analysis: Analysis, data: bytes, photograph: Photograph | None = None
) -> Outputs:
    """The outputs of a file's `data`; none unless the analysis is `ok`. Pass the photograph if it is decoded."""
    outputs = Outputs()
    outlines, size = analysis.outlines, analysis.size
    if not kinds or outlines is None or size is None:
        return outputs
    names = {kind: f"{FOLDERS[kind]}/{output_name(key)}" for kind in kinds}
    if "mask" in kinds:
        outputs.add("mask", f"{names['mask']}.png", encode_mask(outlines, size))
    if "overlay" in kinds:
        photograph = photograph or decode_photograph(data)[0]
        outputs.add("overlay", f"{names['overlay']}.jpg", _jpeg(overlay_picture(photograph, analysis, outlines)))
    if "crop" in kinds:
        if photograph is None or photograph.raster.frame.step != 1:
            photograph = decode_photograph(data, full_size=True)[0]
        left, top, right, bottom = crop_box(outlines, size)
        crop = cv2.cvtColor(photograph.raster.values[top:bottom, left:right], cv2.COLOR_RGB2BGR)
        outputs.add("crop", f"{names['crop']}.png", cv2.imencode(".png", crop)[1].tobytes())
        outputs.cells.update(crop_left=left, crop_top=top)
    if "depth" in kinds and (depth := analysis.depth):
        file = BytesIO()
        np.savez(
            file, depth=depth.values.astype(np.float32), origin=depth.frame.origin, step=depth.frame.step, format=1
        )
        outputs.add("depth", f"{names['depth']}.npz", file.getvalue())
        outputs.add("depth_picture", f"{names['depth']}.jpg", _jpeg(surface_picture(depth, outlines)))
    return outputs


def _jpeg(pixels: Pixels) -> bytes:
    return bytes(simplejpeg.encode_jpeg(np.ascontiguousarray(pixels), quality=88, colorsubsampling="444"))
