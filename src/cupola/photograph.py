"""What goes into the pipeline."""

from dataclasses import dataclass, field
from typing import Literal

from cupola.arrays import Pixels
from cupola.geometry.frames import Frame, Raster
from cupola.measures.rim import Eye


@dataclass(frozen=True)
class Stated:
    """What a header, a manifest, a file name or the user says of a photograph."""

    patient: str | None = None
    date: str | None = None
    """ISO date, or a visit's name where there is no date."""
    eye: Eye | None = None
    um_per_pixel: float | None = None
    scale_source: Literal["option", "manifest", "dicom"] | None = None
    issuer: str | None = None
    """Who gave out the patient's ID. Two hospitals may give one ID to two people."""


@dataclass(frozen=True, eq=False)
class Photograph:
    raster: Raster
    """Upright 8-bit RGB. A large file may be decoded smaller; the frame leads back to the original."""
    size: tuple[int, int]
    """(width, height) of the upright original."""
    stated: Stated = field(default_factory=Stated)

    @classmethod
    def from_pixels(cls, pixels: Pixels) -> "Photograph":
        return cls(Raster(pixels, Frame()), (pixels.shape[1], pixels.shape[0]))
