"""What comes out of the pipeline."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from cupola.arrays import Point
from cupola.geometry.frames import Raster
from cupola.geometry.outlines import Outlines
from cupola.geometry.pose import AS_STORED, Pose
from cupola.measures.measurements import Measurements
from cupola.measures.rim import Eye
from cupola.measures.screening import Screening
from cupola.photograph import Stated

Status = Literal["ok", "ungradable", "error"]


@dataclass(frozen=True, eq=False)
class Doubt:
    vcdr_low: float
    vcdr_high: float
    """With `vcdr_low`, the 90% interval."""
    inner: Outlines
    outer: Outlines
    """With `inner`, the edges of the band of doubt along each outline."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Analysis:
    """One photograph's result. Only an `ok` analysis has outlines, measurements and a screening."""

    status: Status
    reason: str | None = None
    """Why the status is not `ok`, in plain words."""
    path: str | None = None
    size: tuple[int, int] | None = None
    """(width, height) of the upright original."""
    stated: Stated = field(default_factory=Stated)
    inferred_eye: Eye | None = None
    upside_down: bool = False
    """Some cameras invert the picture. Sectors then follow the anatomy; positions and clock hours stay as seen."""
    pose: Pose = AS_STORED
    """A picture stored sideways or squashed is measured upright. Outlines and positions stay in its own pixels."""
    fovea: Point | None = None
    quality: float | None = None
    outlines: Outlines | None = None
    measurements: Measurements | None = None
    doubt: Doubt | None = None
    """None for the paper's method and for outlines that a person made."""
    screening: Screening | None = None
    depth: Raster | None = None
    """Relative depth round the disc, without a unit; larger is deeper."""
    cues: Mapping[str, float] = field(default_factory=dict)
    """What the method saw in the pixels, kept so that corrected outlines can be screened again."""
    warnings: tuple[str, ...] = ()

    @property
    def eye(self) -> Eye | None:
        """A stated eye wins over the inferred one."""
        return self.stated.eye or self.inferred_eye

    @property
    def eye_conflict(self) -> bool:
        return self.inferred_eye is not None and self.eye != self.inferred_eye
