"""Training examples, small enough to hold in memory and to keep in one file between runs."""

import io
import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from PIL import Image

from cupola.arrays import Array, Pixels, Point
from cupola.io.writing import replacing
from cupola.training.learned.loop import DEVICE

PACKED_SIZE = 320
PACKED_DIAMETERS = 2.5
UNKNOWN = (math.nan, math.nan)


@dataclass(frozen=True, kw_only=True)
class Labels:
    """NaN is unknown. Positions and lengths are in units where the packed picture spans -1 to 1."""

    source: str
    held_out: bool = False
    is_fundus: bool = True
    has_disc: bool = True
    disc: Point = UNKNOWN
    radius: float = math.nan
    cup: Point = (0.0, 0.0)
    fovea: Point = UNKNOWN
    right_eye: float = math.nan
    """As the layout shows it, which in an upside-down picture is the other eye."""
    upside_down: bool = False
    glaucoma: float = math.nan
    known_layers: tuple[bool, bool, bool] = (False, False, False)


@dataclass
class Pack:
    """Pictures as JPEG, and for close-ups a PNG of four layers: disc, cup, depth and the confidence in it."""

    labels: list[Labels] = field(default_factory=list)
    pictures: list[bytes] = field(default_factory=list)
    layers: list[bytes] = field(default_factory=list)

    def add(self, labels: Labels, pixels: Pixels, layers: Array | None = None, *, quality: int = 92) -> None:
        file = io.BytesIO()
        Image.fromarray(pixels).resize((PACKED_SIZE,) * 2).save(file, "JPEG", quality=quality, optimize=True)
        self.labels.append(labels)
        self.pictures.append(file.getvalue())
        self.layers.append(
            b"" if layers is None else cv2.imencode(".png", layers, (cv2.IMWRITE_PNG_COMPRESSION, 6))[1].tobytes()
        )

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {f.name: [getattr(row, f.name) for row in self.labels] for f in fields(Labels)}
        for name, files in (("pictures", self.pictures), ("layers", self.layers)):
            arrays[name] = np.frombuffer(b"".join(files), np.uint8)
            arrays[f"{name}_ends"] = np.cumsum([len(file) for file in files])
        with replacing(path) as partial, partial.open("wb") as file:
            np.savez_compressed(file, **arrays)


class Examples:
    """Saved packs on the training device, with `labels` holding one tensor for each field of `Labels`."""

    def __init__(self, *paths: Path, layers: bool) -> None:
        packs = [dict(np.load(path)) for path in paths]
        columns = {f.name: np.concatenate([pack[f.name] for pack in packs]) for f in fields(Labels)}
        names, columns["source"] = np.unique(columns["source"], return_inverse=True)
        self.sources: list[str] = names.tolist()
        self.labels = {
            name: torch.from_numpy(column.astype(np.float32) if column.dtype.kind == "f" else column).to(DEVICE)
            for name, column in columns.items()
        }
        self.pictures = _decoded(packs, "pictures", 3, cv2.IMREAD_COLOR_RGB)
        self.layers = _decoded(packs if layers else [], "layers", 4, cv2.IMREAD_UNCHANGED)

    def weights(self) -> torch.Tensor:
        """How often to draw each example: a source's share grows with the root of its size; held out, never."""
        source = self.labels["source"]
        return ~self.labels["held_out"] / source.bincount()[source].sqrt()

    def draw(self, weights: torch.Tensor, count: int) -> tuple[torch.Tensor, dict[str, torch.Tensor]]:
        ends = weights.cumsum(0)
        chosen = torch.searchsorted(ends, ends[-1] * (1 - torch.rand(count, device=DEVICE)))
        return chosen, {name: column[chosen] for name, column in self.labels.items()}


def _decoded(packs: list[dict[str, Array]], name: str, channels: int, flags: int) -> torch.Tensor:
    files = [file for pack in packs for file in np.split(pack[name], pack[f"{name}_ends"][:-1])]
    stack = np.zeros((len(files), PACKED_SIZE, PACKED_SIZE, channels), np.uint8)
    for index, file in enumerate(files):
        if len(file):
            stack[index] = np.asarray(cv2.imdecode(file, flags))
    return torch.from_numpy(stack).to(DEVICE).permute(0, 3, 1, 2)
