"""What a method must provide. Everything else is shared."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Protocol

from cupola.analysis import Doubt
from cupola.arrays import Array, Point
from cupola.crf.energy import Energy
from cupola.geometry.frames import Raster
from cupola.geometry.outlines import Outlines
from cupola.geometry.polar import PolarGrid
from cupola.geometry.pose import AS_STORED, Pose
from cupola.measures.measurements import Measurements
from cupola.measures.rim import Eye
from cupola.measures.screening import Risk
from cupola.photograph import Photograph


@dataclass(frozen=True)
class Refusal:
    """There is no disc to outline."""

    reason: str


@dataclass(frozen=True, eq=False, kw_only=True)
class Evidence:
    """All that a method reads from the pixels."""

    grid: PolarGrid
    energy: Energy
    depth: Raster
    subpixel: bool = False
    quality: float | None = None
    """0 to 1; None if the method does not judge it."""
    weakness: str | None = None
    """What limits the quality most: the reason given if it is too low."""
    eye: Eye | None = None
    upside_down: bool = False
    pose: Pose = AS_STORED
    fovea: Point | None = None
    cues: Mapping[str, float] = field(default_factory=dict)


class Method(Protocol):
    def observe(self, photograph: Photograph) -> Evidence | Refusal:
        """Find the disc and weigh its boundaries, from the pixels alone."""

    def doubt(self, evidence: Evidence, disc: Array, cup: Array) -> Doubt | None:
        """How far the outlines through these labels may be wrong."""

    def risk(self, outlines: Outlines, measurements: Measurements, cues: Mapping[str, float]) -> Risk:
        """Weigh a disc for glaucoma. `cues` is empty where a person drew a disc that the method missed."""
