"""From manifest rows to packs of examples."""

import math
import zlib
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cupola.arrays import Array, Point
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.masks import trace
from cupola.geometry.outlines import area, centroid
from cupola.io.labelled import Labelled, read_row_photograph, reference_masks
from cupola.methods.learned.locator import locate
from cupola.methods.learned.runtime import Network
from cupola.methods.learned.views import scene
from cupola.training.learned.decoys import decoys
from cupola.training.learned.packs import PACKED_DIAMETERS, PACKED_SIZE, UNKNOWN, Labels, Pack
from cupola.training.stereo import reference_depth

HELD_OUT_SHARE = 1 / 6
DECOY_SOURCE = "(no disc)"


@dataclass(frozen=True)
class Place:
    """Where a disc is, in the original's pixels; NaN where that is not known."""

    centre: Point
    radius: float


def held_out(rows: list[Labelled]) -> list[bool]:
    """Which rows are kept from the networks, for calibration: a share of each source and class, by patient."""
    people = [(row.source, row.cells.get("patient") or row.image.name) for row in rows]
    groups: dict[tuple[str, bool | None], list[tuple[str, str]]] = {}
    for row, person in zip(rows, people, strict=True):
        groups.setdefault((row.source, row.glaucoma), []).append(person)
    kept = set()
    for members in groups.values():
        members.sort(key=lambda person: zlib.crc32(person[1].encode()))
        kept.update(members[: round(len(members) * HELD_OUT_SHARE)])
    return [person in kept for person in people]


def pack_scenes(rows: list[Labelled], scout: Network | None, seed: int) -> Pack:
    """Whole pictures for the locator. The scout places the discs that the manifests do not."""
    pack = Pack()
    for row, held in zip(rows, held_out(rows), strict=True):
        photograph = read_row_photograph(row.image)
        raster, (disc, _) = photograph.raster, reference_masks(row, photograph.size)
        view = scene(raster, PACKED_SIZE)
        pack.add(_labels(row, held, _place(row, disc, raster, scout), raster, view.frame), view.values, quality=85)
    for picture in decoys(max(len(rows) // 6, 6), np.random.default_rng(seed)):
        pack.add(Labels(source=DECOY_SOURCE, is_fundus=False, has_disc=False), picture, quality=75)
    return pack


def pack_close_ups(rows: list[Labelled], scout: Network, seed: int) -> Pack:
    """The discs for the outliner, with pieces of retina and of other pictures that hold none."""
    pack, rng = Pack(), np.random.default_rng(seed)
    for row, held in zip(rows, held_out(rows), strict=True):
        photograph = read_row_photograph(row.image)
        raster, masks = photograph.raster, reference_masks(row, photograph.size)
        place = _place(row, masks[0], raster, scout)
        if math.isnan(place.radius):
            continue
        side = 2 * place.radius * PACKED_DIAMETERS
        view = raster.square(place.centre, side, PACKED_SIZE)
        layers, known = _layers(row, masks, place, view.frame)
        labels = replace(_labels(row, held, place, raster, view.frame), known_layers=known)
        if layers[..., 1].max() > 127:
            x, y = np.argwhere(layers[..., 1] > 127).mean(axis=0)[::-1] / PACKED_SIZE * 2 - 1
            labels = replace(labels, cup=(x, y))
        pack.add(labels, view.values, layers if any(known) else None)
        if rng.random() < 0.12 and (elsewhere := _distractor(raster, place, rng)):
            labels = Labels(source=DECOY_SOURCE, held_out=held, has_disc=False)
            pack.add(labels, raster.square(elsewhere, side, PACKED_SIZE).values)
    for picture in decoys(max(len(rows) // 25, 6), rng):
        pack.add(Labels(source=DECOY_SOURCE, is_fundus=False, has_disc=False), picture, quality=75)
    return pack


def _place(row: Labelled, disc: Array | None, raster: Raster, scout: Network | None) -> Place:
    if disc is not None:
        outline = trace(disc)
        return Place(centroid(outline), math.sqrt(area(outline) / math.pi))
    if scout is not None:
        seen = locate(scout, raster).discs[0]
        if math.dist(row.disc, seen.centre) < seen.radius if row.disc else seen.log_odds > 0:
            return Place(row.disc or seen.centre, seen.radius)
    return Place(row.disc or UNKNOWN, math.nan)


def _labels(row: Labelled, held: bool, place: Place, raster: Raster, frame: Frame) -> Labels:
    def packed(point: Point) -> Point:
        x, y = (frame.from_original(point) + 0.5) / PACKED_SIZE * 2 - 1
        return x, y

    right_eye = _right_eye(row, place, raster)
    return Labels(
        source=row.source,
        held_out=held,
        disc=packed(place.centre),
        radius=place.radius / frame.step / PACKED_SIZE * 2,
        fovea=packed(row.fovea or UNKNOWN),
        right_eye=right_eye,
        upside_down=row.eye is not None and right_eye != (row.eye == "right"),
        glaucoma=math.nan if row.glaucoma is None else float(row.glaucoma),
    )


def _right_eye(row: Labelled, place: Place, raster: Raster) -> float:
    """The eye that the layout suggests, or else the stated one. They differ where a camera inverts its pictures."""
    middle = row.fovea[0] if row.fovea else raster.frame.to_original((raster.values.shape[1] / 2, 0))[0]
    if abs(place.centre[0] - middle) > 2 * place.radius or (row.fovea and row.disc):
        return float(place.centre[0] > middle)
    return math.nan if row.eye is None else float(row.eye == "right")


def _layers(
    row: Labelled, masks: tuple[Array | None, ...], place: Place, frame: Frame
) -> tuple[Array, tuple[bool, bool, bool]]:
    size = (PACKED_SIZE, PACKED_SIZE)
    layers = np.zeros((*size, 4), np.uint8)
    for channel, mask in enumerate(masks):
        if mask is not None:
            layers[..., channel] = Raster(mask * np.uint8(255), Frame()).resampled(frame, size).values
    relief = reference_depth(row, place.centre, place.radius, 192)
    if relief:
        depth, confidence = relief
        for channel, values in (
            (2, cv2.normalize(depth.values, depth.values.copy(), 0, 255, cv2.NORM_MINMAX)),
            (3, confidence.values * 255),
        ):
            layers[..., channel] = Raster(values, depth.frame).resampled(frame, size).values.round()
    return layers, (bool(row.disc_mask), bool(row.cup_mask), bool(relief))


def _distractor(raster: Raster, place: Place, rng: np.random.Generator) -> Point | None:
    """A spot well away from the disc: the brightest, which is likeliest to be taken for one, or any."""
    view = scene(raster, 48)
    points = view.frame.to_original(np.indices((48, 48)).T)
    lit = cv2.erode(view.values[..., 0], np.ones((5, 5), np.uint8), borderValue=(0,)) > 20
    allowed = lit & (np.linalg.norm(points - place.centre, axis=2) > 4.5 * place.radius)
    appeal = view.values[..., 1] if rng.random() < 0.5 else rng.random((48, 48))
    return tuple(points[allowed][appeal[allowed].argmax()]) if allowed.any() else None
