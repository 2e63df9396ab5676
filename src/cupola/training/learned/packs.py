"""Training examples, small enough to hold in memory and to carry to another machine in one file."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor

from cupola.arrays import Array, Pixels, Point
from cupola.io.writing import replacing
from cupola.training.learned.loop import DEVICE

PACKED_SIZE = 320
PACKED_DIAMETERS = 2.5
"""A disc's layers, and the part of its picture that the locator and the outliner learn from."""
WHOLE_SIZE = 448
WHOLE_DIAMETERS = PACKED_DIAMETERS * WHOLE_SIZE / PACKED_SIZE
"""All of a disc's picture, for the screener."""
DIRECTIONS = 48
UNKNOWN = (math.nan, math.nan)


@dataclass(frozen=True, kw_only=True)
class Labels:
    """NaN is unknown. Positions and lengths are in units where `PACKED_SIZE` pixels span -1 to 1."""

    source: str
    row: int = -1
    """The place among the manifests' rows."""
    eye: int = -1
    """The same number for all photographs of one eye, where that is known."""
    held_out: bool = False
    is_fundus: bool = True
    has_disc: bool = True
    disc: Point = UNKNOWN
    radius: float = math.nan
    cup: Point = (0.0, 0.0)
    disc_radii: tuple[float, ...] = (1 / PACKED_DIAMETERS,) * DIRECTIONS
    cup_radii: tuple[float, ...] = (0.5 / PACKED_DIAMETERS,) * DIRECTIONS
    """With `disc_radii`, from `cup`: the experts' outlines, or else model-labelled ones. They steer the warps."""
    fovea: Point = UNKNOWN
    right_eye: float = math.nan
    """As the layout shows it, which in an upside-down picture is the other eye."""
    upside_down: bool = False
    glaucoma: float = math.nan
    rnfl_um: tuple[float, ...] = (math.nan,) * 3
    """Mean, superior and inferior."""
    field_db: float = math.nan
    contrast: float = 1.0
    """Of the vessels on the disc."""
    known_layers: tuple[bool, bool, bool] = (False, False, False)


@dataclass(frozen=True)
class Packed:
    """One example: a picture as WebP, and perhaps a PNG of four layers (disc, cup, depth, and the confidence in it)."""

    labels: Labels
    picture: bytes
    gain: float
    """A dark picture is brightened before it is compressed, which would otherwise wipe out its detail."""
    layers: bytes

    @classmethod
    def of(cls, labels: Labels, pixels: Pixels, layers: Array | None = None, *, quality: int = 90) -> "Packed":
        gain = float(np.clip(235 / max(np.quantile(pixels[::4, ::4], 0.998), 1), 1, 4))
        bright = cv2.convertScaleAbs(pixels[..., ::-1], alpha=gain)
        picture = cv2.imencode(".webp", bright, (cv2.IMWRITE_WEBP_QUALITY, quality))[1].tobytes()
        return cls(labels, picture, gain, b"" if layers is None else cv2.imencode(".png", layers)[1].tobytes())


def save_pack(examples: Sequence[Packed], size: int, path: Path) -> None:
    """Pictures may be stored smaller than `size`, where the photograph holds no more."""
    arrays: dict[str, Any] = {f.name: [getattr(each.labels, f.name) for each in examples] for f in fields(Labels)}
    arrays |= {"size": size, "gain": [each.gain for each in examples]}
    for name in ("disc_radii", "cup_radii"):
        arrays[name] = np.array(arrays[name], np.float16)
    for name in ("picture", "layers"):
        files = [getattr(each, name) for each in examples]
        arrays[name] = np.frombuffer(b"".join(files), np.uint8)
        arrays[f"{name}_ends"] = np.cumsum([len(file) for file in files])
    with replacing(path) as partial, partial.open("wb") as file:
        np.savez_compressed(file, **arrays)


class Examples:
    """The middle `size` pixels of saved packs on the training device. `labels` has a tensor for each of `Labels`."""

    def __init__(self, *paths: Path, size: int = PACKED_SIZE) -> None:
        packs = [dict(np.load(path)) for path in paths]
        columns = {f.name: np.concatenate([pack[f.name] for pack in packs]) for f in fields(Labels)}
        names, columns["source"] = np.unique(columns["source"], return_inverse=True)
        self.sources: list[str] = names.tolist()
        pictures = [
            (file, int(pack["size"]), gain)
            for pack in packs
            for file, gain in zip(_files(pack, "picture"), pack["gain"], strict=True)
        ]
        layers = [file for pack in packs for file in _files(pack, "layers")]
        # Most examples have no layers, and share the empty ones at index 0.
        layered = np.array([len(file) > 0 for file in layers])
        columns["layers"] = layered.cumsum() * layered
        self.labels = {
            name: torch.from_numpy(column.astype(np.float32) if column.dtype.kind == "f" else column).to(DEVICE)
            for name, column in columns.items()
        }
        picture_stack = np.zeros((len(pictures), size, size, 3), np.uint8)
        layer_stack = np.zeros((layered.sum() + 1, PACKED_SIZE, PACKED_SIZE, 4), np.uint8)

        def decode(index: int) -> None:
            file, whole, gain = pictures[index]
            pixels = cv2.resize(np.asarray(cv2.imdecode(file, cv2.IMREAD_COLOR_RGB)), (whole, whole))
            middle = slice((whole - size) // 2, (whole + size) // 2)
            picture_stack[index] = cv2.convertScaleAbs(pixels[middle, middle], alpha=1 / gain)
            if layered[index]:
                layer_stack[columns["layers"][index]] = np.asarray(cv2.imdecode(layers[index], cv2.IMREAD_UNCHANGED))

        with ThreadPoolExecutor() as threads:
            list(threads.map(decode, range(len(pictures))))
        self.pictures, self.layers = (
            torch.from_numpy(stack).to(DEVICE).permute(0, 3, 1, 2) for stack in (picture_stack, layer_stack)
        )

    def weights(self) -> Tensor:
        """How often to draw each example: a source's share grows with the root of its size; held out, never."""
        source = self.labels["source"]
        return ~self.labels["held_out"] / source.bincount()[source].sqrt()

    def among(self, names: Sequence[str]) -> Tensor:
        """Which examples come from these sources."""
        return torch.tensor([name in names for name in self.sources], device=DEVICE)[self.labels["source"]]

    def labels_of(self, chosen: Tensor) -> dict[str, Tensor]:
        return {name: column[chosen] for name, column in self.labels.items()}


def draw(weights: Tensor, count: int) -> Tensor:
    """Indices in proportion to their weights."""
    ends = weights.cumsum(0)
    return torch.searchsorted(ends, ends[-1] * (1 - torch.rand(count, device=DEVICE)))


def _files(pack: dict[str, Array], name: str) -> list[Array]:
    return np.split(pack[name], pack[f"{name}_ends"][:-1])
