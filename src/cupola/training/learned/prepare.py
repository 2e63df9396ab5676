"""From manifest rows to packs of examples."""

import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace

import cv2
import numpy as np

from cupola.arrays import Array, Point
from cupola.geometry.frames import Frame, Raster
from cupola.geometry.masks import trace
from cupola.geometry.outlines import Outlines, area, centroid, radii
from cupola.geometry.pose import Pose
from cupola.io.labelled import Labelled, read_row_photograph, reference_masks
from cupola.methods.learned.field import field_stretch
from cupola.methods.learned.locator import Sighting, locate
from cupola.methods.learned.method import Learned
from cupola.methods.learned.outliner import read_disc
from cupola.methods.learned.quality import disc_belief, vessel_contrast
from cupola.methods.learned.views import Layer, scene
from cupola.training.learned.decoys import decoys
from cupola.training.learned.packs import (
    DIRECTIONS,
    PACKED_DIAMETERS,
    PACKED_SIZE,
    UNKNOWN,
    WHOLE_DIAMETERS,
    WHOLE_SIZE,
    Labels,
    Packed,
)
from cupola.training.learned.splits import held_out
from cupola.training.stereo import reference_depth
from cupola.workers.pool import available_cores

DECOY_SOURCE = "(no disc)"
MOST_DISTRACTORS = 400


@dataclass(frozen=True)
class Place:
    """A disc, as the manifest outlines it or else as the scout does, in the raster's original pixels."""

    centre: Point
    radius: float
    outlines: Outlines
    contrast: float


def pack(rows: Sequence[Labelled], scout: Learned, seed: int) -> tuple[list[Packed], list[Packed]]:
    """Whole pictures, and discs. The scout places the discs that the manifests do not.

    Both packs also get pictures that are no fundus, and the second gets pieces of retina with no disc.
    """
    distracting = min(0.12, MOST_DISTRACTORS / len(rows))

    def both(row: Labelled, labels: Labels) -> tuple[Packed, list[Packed]]:
        rng = np.random.default_rng([seed, labels.row])
        return _pack_row(row, labels, scout, rng if rng.random() < distracting else None)

    with ThreadPoolExecutor(available_cores()) as threads:
        packed = list(threads.map(both, rows, _row_labels(rows)))
    rng, other = np.random.default_rng(seed), Labels(source=DECOY_SOURCE, is_fundus=False, has_disc=False)
    scene_decoys, disc_decoys = (
        [Packed.of(other, picture, quality=70) for picture in decoys(min(max(len(rows) // share, 6), most), rng)]
        for share, most in ((6, 400), (25, 100))
    )
    return [whole for whole, _ in packed] + scene_decoys, [disc for _, discs in packed for disc in discs] + disc_decoys


def _row_labels(rows: Sequence[Labelled]) -> list[Labels]:
    """What the manifests alone say. An eye's scan stands for all its visits."""
    eyes: dict[object, int] = {}
    numbers = [eyes.setdefault((row.person, row.eye or index), len(eyes)) for index, row in enumerate(rows)]
    scans = {eye: row.rnfl_um for eye, row in zip(numbers, rows, strict=True) if any(row.rnfl_um)}

    def known(value: float | None) -> float:
        return math.nan if value is None else float(value)

    return [
        Labels(
            source=row.source,
            row=index,
            eye=eye,
            held_out=held,
            glaucoma=known(row.glaucoma),
            rnfl_um=tuple(map(known, row.rnfl_um if any(row.rnfl_um) else scans.get(eye, row.rnfl_um))),
            field_db=known(row.field_db),
        )
        for index, (row, eye, held) in enumerate(zip(rows, numbers, held_out(rows), strict=True))
    ]


def _pack_row(
    row: Labelled, labels: Labels, scout: Learned, distracting: np.random.Generator | None
) -> tuple[Packed, list[Packed]]:
    photograph = read_row_photograph(row.image)
    raster, masks = photograph.raster, reference_masks(row, photograph.size)
    if not any((row.disc_mask, row.cup_mask, row.disc, row.fovea, row.stereo_image, row.depth)):
        raster = Pose(stretch=field_stretch(scene(raster).values)).straightened(raster)
    place, view = _place(row, masks, raster, scout), scene(raster, PACKED_SIZE)
    whole = Packed.of(_placed(labels, row, place, raster, view.frame), view.values, quality=80)
    if place is None:
        return whole, []

    def around(centre: Point) -> Array:
        side = 2 * place.radius * WHOLE_DIAMETERS
        return raster.square(centre, side, min(round(1.2 * side / raster.frame.step), WHOLE_SIZE)).values

    frame = Frame.square(place.centre, 2 * place.radius * PACKED_DIAMETERS, PACKED_SIZE)
    layers, known = _layers(row, masks, place, frame)
    labels = replace(_placed(labels, row, place, raster, frame), known_layers=known)
    discs = [Packed.of(labels, around(place.centre), layers if any(known) else None)]
    if distracting and (elsewhere := _distractor(raster, place, distracting)):
        discs.append(
            Packed.of(Labels(source=DECOY_SOURCE, held_out=labels.held_out, has_disc=False), around(elsewhere))
        )
    return whole, discs


def _place(row: Labelled, masks: tuple[Array | None, ...], raster: Raster, scout: Learned) -> Place | None:
    def round_about(disc: Array) -> tuple[Point, float]:
        return centroid(disc), math.sqrt(area(disc) / math.pi)

    disc, cup = (None if mask is None else trace(mask) for mask in masks)
    if disc is None:
        location = locate(scout.locator, raster, scene(raster))
        reading = read_disc(scout.outliner, raster, location.discs[0])
        if math.dist(row.disc, reading.centre) > reading.radius if row.disc else disc_belief(location, reading) < 2:
            return None
    else:
        reading = read_disc(scout.outliner, raster, Sighting(*round_about(disc), 0))
    seen_disc, seen_cup = (
        reading.maps.frame.to_original(trace(reading.maps.values[..., layer] > 0)) for layer in (Layer.DISC, Layer.CUP)
    )
    outlines = Outlines(seen_disc if disc is None else disc, seen_cup if cup is None else cup)
    if not area(outlines.disc):
        return None
    centre, radius = (reading.centre, reading.radius) if disc is None else round_about(disc)
    return Place(centre, radius, outlines, vessel_contrast(reading.close_up.values))


def _placed(labels: Labels, row: Labelled, place: Place | None, raster: Raster, frame: Frame) -> Labels:
    def packed(point: Point) -> Point:
        x, y = (frame.from_original(point) + 0.5) / PACKED_SIZE * 2 - 1
        return x, y

    right_eye = _right_eye(row, place, raster)
    labels = replace(
        labels,
        disc=packed(place.centre if place else row.disc or UNKNOWN),
        fovea=packed(row.fovea or UNKNOWN),
        right_eye=right_eye,
        upside_down=row.eye is not None and right_eye != (row.eye == "right"),
    )
    if place is None:
        return labels
    disc, cup, unit = place.outlines.disc, place.outlines.cup, frame.step * PACKED_SIZE / 2
    pole = centroid(cup if area(cup) else disc)
    return replace(
        labels,
        radius=place.radius / unit,
        cup=packed(pole),
        disc_radii=tuple(radii(disc, pole, DIRECTIONS) / unit),
        cup_radii=tuple(radii(cup, pole, DIRECTIONS) / unit),
        contrast=place.contrast,
    )


def _right_eye(row: Labelled, place: Place | None, raster: Raster) -> float:
    """The eye that the layout suggests, or else the stated one. They differ where a camera inverts its pictures."""
    if row.fovea and row.disc:
        return float(row.disc[0] > row.fovea[0])
    middle = row.fovea[0] if row.fovea else raster.frame.to_original((raster.values.shape[1] / 2, 0))[0]
    if place and abs(place.centre[0] - middle) > 2 * place.radius:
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
