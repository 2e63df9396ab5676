"""Mask files: ours, with 0 for the background, 1 for the rim and 2 for the cup, and those that users bring."""

from io import BytesIO
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from cupola.arrays import Array
from cupola.errors import UnreadableError
from cupola.geometry.masks import fill_box
from cupola.geometry.outlines import Outlines
from cupola.io.photographs import read_bytes
from cupola.io.pictures import DAMAGED, open_picture

PALETTE = [0, 0, 0, 128, 128, 128, 255, 255, 255]
REFERENCE_LEVEL = 191
"""A mask's grey level is the share of experts; three of four make the reference."""


def encode_mask(outlines: Outlines, size: tuple[int, int]) -> bytes:
    """A palette PNG of (width, height), which shows in any viewer."""
    image = Image.new("P", size)
    image.putpalette(PALETTE)
    for label, polygon in enumerate((outlines.disc, outlines.cup), start=1):
        (rows, columns), inside = fill_box(polygon, size)
        if inside.size:
            image.paste(label, (int(columns.start), int(rows.start)), Image.fromarray(inside))
    file = BytesIO()
    image.save(file, "PNG", compress_level=1)
    return file.getvalue()


def read_mask(path: Path) -> Array:
    """One structure's region, as booleans: white or a colour on black, 1 on 0, or black on white."""
    levels = _levels(path)
    present = _present(levels)
    if present == {0, 1, 2} or (present == {0, 128, 255} and _on_white(levels)):
        raise UnreadableError(f"{path} holds both disc and cup, where a mask of one of them is expected")
    return (levels > 0) if max(present) <= 2 else (levels >= REFERENCE_LEVEL) != _on_white(levels)


def read_disc_and_cup(path: Path) -> tuple[Array, Array]:
    """From one mask whose background, rim and cup are 0, 1, 2, or 0, 128, 255, or 255, 128, 0 as in REFUGE."""
    levels = _levels(path)
    present = _present(levels)
    if max(present) <= 2:
        return levels > 0, levels == 2
    if present - {0, 127, 128, 255} or present == {0, 255}:
        raise UnreadableError(f"{path} must hold the levels 0, 1, 2 or 0, 128, 255 for background, rim and cup")
    levels = 255 - levels if _on_white(levels) else levels
    return levels > 0, levels == 255


def _levels(path: Path) -> Array:
    """Grey levels or small labels, in 8 bits. Any colour, and anything opaque on a clear ground, counts as white."""
    try:
        with open_picture(read_bytes(path)) as image:
            if image.mode in ("L", "1"):
                return np.asarray(image.convert("L"))
            # Up to three palette entries with the ground first are labels, whatever their colours.
            if image.mode == "P" and (indices := np.asarray(image)).max() <= 2 and indices[0, 0] == 0:
                return indices
            if image.mode[0] in "IF":
                values = np.asarray(image)
                white = 1 if image.mode == "F" and values.max() <= 1 else 65535 if values.max() > 255 else 255
                return np.rint(values * (255 / white)).astype(np.uint8)
            *colours, alpha = cv2.split(np.asarray(image.convert("RGBA")))
    except UnreadableError as error:
        raise UnreadableError(f"{path}: {error}") from None
    except (OSError, SyntaxError, ValueError):
        raise UnreadableError(f"{path}: {DAMAGED}") from None
    if alpha.min() != alpha.max():
        return np.asarray(alpha)
    brightest, darkest = np.maximum.reduce(colours), np.minimum.reduce(colours)
    return np.where(brightest - darkest > 100, np.uint8(255), brightest)


def _present(levels: Array) -> set[int]:
    return set(np.flatnonzero(cv2.calcHist([levels], [0], None, [256], [0, 256])).tolist())


def _on_white(levels: Array) -> bool:
    """No disc fills all four corners."""
    return bool((levels[[0, 0, -1, -1], [0, -1, 0, -1]] >= REFERENCE_LEVEL).all())
