"""Read a photograph from a file."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from cupola.errors import UnreadableError
from cupola.photograph import Photograph


def read_photograph(path: Path, *, full_size: bool = False) -> Photograph:
    """Decode a file. Unless `full_size` is set, a large one may come back reduced."""
    try:
        with Image.open(path) as image:
            return Photograph.from_pixels(np.asarray(ImageOps.exif_transpose(image).convert("RGB")))
    except OSError as error:
        raise UnreadableError(str(error)) from error
