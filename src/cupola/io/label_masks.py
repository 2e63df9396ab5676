"""Mask files: 0 background, 1 rim, 2 cup."""

from io import BytesIO

from PIL import Image

from cupola.geometry.masks import fill_box
from cupola.geometry.outlines import Outlines

PALETTE = (0, 0, 0, 128, 128, 128, 255, 255, 255)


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
