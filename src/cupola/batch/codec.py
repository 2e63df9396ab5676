"""Analyses and reviews as the JSON that the store keeps. A change here needs a new `database.FORMAT`."""

import base64
import json
from dataclasses import is_dataclass, replace
from typing import Any

import cv2
import numpy as np

from cupola.analysis import Analysis, Doubt
from cupola.batch.records import Review
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.outlines import Outlines
from cupola.geometry.pose import Pose
from cupola.measures.measurements import Measurements
from cupola.measures.screening import Screening
from cupola.photograph import Stated

POINT_TYPE = "<f4"
"""Outlines are most of a store, so they are packed. At 10,000 px this type resolves 0.001 px."""
DEPTH_SIZE = 48


def encode(value: Any) -> str:
    if isinstance(value, Analysis):
        value = replace(value, path=None)
    return json.dumps(value, default=_plain, separators=(",", ":"))


def _plain(value: Any) -> Any:
    if isinstance(value, Outlines):
        return [base64.b64encode(np.asarray(part, POINT_TYPE).tobytes()).decode() for part in (value.disc, value.cup)]
    if isinstance(value, Raster):
        return _encode_depth(value)
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    return vars(value) if is_dataclass(value) else dict(value)


def _encode_depth(depth: Raster) -> list[Any]:
    """Small, and in 256 levels between its least and greatest value."""
    height, width = depth.values.shape
    centre = depth.frame.to_original(((width - 1) / 2, (height - 1) / 2))
    side = depth.frame.step * max(width, height)
    small = depth.square((centre[0], centre[1]), side, DEPTH_SIZE, border=cv2.BORDER_REPLICATE)
    low, high = float(small.values.min()), float(small.values.max())
    levels = np.round((small.values - low) * (255 / (high - low or 1))).astype(np.uint8)
    return [small.frame.origin, small.frame.step, low, high, base64.b64encode(levels.tobytes()).decode()]


def _decode_depth(packed: list[Any]) -> Raster:
    origin, step, low, high, text = packed
    levels = np.frombuffer(base64.b64decode(text), np.uint8).reshape(DEPTH_SIZE, DEPTH_SIZE)
    return Raster(levels.astype(np.float32) * ((high - low) / 255) + low, Frame(tuple(origin), step))


def decode_outlines(packed: list[str]) -> Outlines:
    return Outlines(
        *(np.frombuffer(base64.b64decode(part), POINT_TYPE).reshape(-1, 2).astype(float) for part in packed)
    )


def decode_analysis(text: str, path: str | None = None) -> Analysis:
    fields = json.loads(text)
    builders: dict[str, Any] = {
        "size": tuple,
        "fovea": tuple,
        "warnings": tuple,
        "outlines": decode_outlines,
        "depth": _decode_depth,
        "pose": lambda value: Pose(**value),
        "stated": lambda value: Stated(**value),
        "measurements": lambda value: Measurements(**value),
        "screening": lambda value: Screening(**value | {"findings": tuple(value["findings"])}),
        "doubt": lambda value: Doubt(**value | {edge: decode_outlines(value[edge]) for edge in ("inner", "outer")}),
    }
    built = {name: build(fields[name]) for name, build in builders.items() if fields.get(name) is not None}
    return Analysis(**fields | built | {"path": path})


def decode_review(text: str) -> Review:
    fields = json.loads(text)
    return Review(**fields | {"outlines": fields["outlines"] and decode_outlines(fields["outlines"])})
