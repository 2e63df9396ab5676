"""Teach the locator, on whole pictures, crops of any tightness, and pictures with no disc in them."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from cupola.methods.learned.views import SCENE_SIZE, SCENE_STRIDE, Kind, Sign, Spot
from cupola.training.learned.augment import (
    chance,
    degrade,
    eight_bit,
    length,
    positions,
    recolour,
    sample,
    turned,
    uniform,
)
from cupola.training.learned.loop import Losses, fast_arithmetic, known_label_loss, weighted_mean
from cupola.training.learned.networks import Locator
from cupola.training.learned.packs import PACKED_DIAMETERS, Examples, draw
from cupola.training.learned.pages import Stationery

CELLS = SCENE_SIZE // SCENE_STRIDE
TYPICAL_RADIUS = 0.15


class Window:
    """A random view of each packed picture: where each of its pixels comes from, and which are covered."""

    def __init__(self, labels: dict[str, Tensor]) -> None:
        n = len(labels["radius"])
        radius = labels["radius"].nan_to_num(TYPICAL_RADIUS).view(n, 1, 1, 1)
        disc = labels["disc"].nan_to_num().view(n, 2, 1, 1)
        close_up = (radius - 1 / PACKED_DIAMETERS).abs() < 1e-4
        placed = (labels["disc"][:, 0].isfinite() | ~labels["has_disc"]).view(n, 1, 1, 1)
        on_disc = close_up | (placed & chance(n, 0.22))
        anywhere = ~on_disc & placed & chance(n, 0.18)
        near = torch.where(close_up, uniform(n, 1.1, 2.5), uniform(n, 2, 6)) * radius
        self.half = torch.where(on_disc, near, torch.where(anywhere, uniform(n, 0.25, 0.7), uniform(n, 0.85, 1.2)))
        self.centre = torch.where(
            on_disc,
            disc + (near - 0.8 * radius) * uniform(n, -0.9, 0.9, 2) * uniform(n, 0, 1),
            uniform(n, -1, 1, 2) * torch.where(anywhere, 0.85 - self.half, 0.08),
        )
        self.mirrored, self.inverted = chance(n, 0.5), chance(n, 0.3)
        squash = (uniform(n, -0.08, 0.08) * torch.where(chance(n, 0.06), 5, 1)).exp()
        self.axes = torch.cat([1 - 2.0 * self.mirrored, (1 - 2.0 * self.inverted) * squash], 1)
        tilt = uniform(n, -0.35, 0.35) * chance(n, 0.7) * uniform(n, 0.2, 1)
        far = torch.where(chance(n, 0.5), tilt / 3 + math.pi * (chance(n, 0.5).float() - 0.5), uniform(n, -1.6, 1.6))
        self.angle = torch.where(chance(n, 0.2) & ~anywhere, far, tilt)
        narrowed = chance(n, 0.35) * uniform(n, 0, 0.35) * torch.cat([wide := chance(n, 0.75), ~wide], 1).flip(1)
        self.limit = torch.maximum(1 - narrowed, on_disc * 1.1 * radius / self.half)
        self.frame_angle = self.angle * chance(n, 0.5) * (self.angle.abs() > 0.2)
        self.round = on_disc & (near > 2 * radius) & chance(n, 0.35)
        # On a page or from a phone, the fundus takes a small part of the picture.
        self.scale = torch.where(chance(n, 0.12), uniform(n, 0.25, 0.8), torch.where(self.round, uniform(n, 0.8, 1), 1))
        self.shift = (1 - self.scale) * uniform(n, -1, 1, 2)
        self.zoom = self.half / self.scale

    def source(self, size: int) -> tuple[Tensor, Tensor]:
        """Each pixel's position in the packed picture, and whether it shows the picture at all."""
        points = (positions(size) - self.shift) / self.scale
        framed = (turned(points, self.frame_angle).abs() < self.limit).all(1, keepdim=True)
        shown = torch.where(self.round, length(points) < 1, framed)
        return turned(points * self.axes * self.half, self.angle) + self.centre, shown

    def turn(self) -> Tensor:
        """(batch, 2): the cosine and sine of twice the angle by which the view is turned clockwise."""
        twice = -2 * self.angle * self.axes.prod(1, keepdim=True).sign()
        return torch.cat([twice.cos(), twice.sin()], 1).flatten(1)

    def offsets(self, landmark: Tensor) -> Tensor:
        """From each cell to a landmark, in cells."""
        apart = landmark[:, :, None, None] - self.source(CELLS)[0]
        return turned(apart, -self.angle) / (self.axes * self.zoom) * (CELLS / 2)


def locator_losses(network: Locator, examples: Examples) -> Losses:
    crops, stationery = examples.labels["radius"] > 0.25, Stationery()
    weights = examples.weights() * torch.where(crops, 0.35, 1)
    whole_eyes = weights * examples.labels["has_disc"] * torch.where(crops, 0.4, 1)

    def losses(count: int) -> dict[str, Tensor]:
        pages = max(count // 8, 1)
        chosen = draw(weights, n := count - pages)
        labels = examples.labels_of(chosen)
        window = Window(labels)
        pixels, kind, field = _pictures(examples.pictures[chosen], window, labels["is_fundus"], stationery)
        crowded, several, screen = stationery.crowded(examples.pictures[draw(whole_eyes, pages)])
        with fast_arithmetic():
            all_maps, all_scores = (output.float() for output in network(torch.cat([pixels, crowded])))
        maps, scores = all_maps[:n], all_scores[:n]
        radius = labels["radius"].view(n, 1, 1, 1) / window.zoom * (CELLS / 2)
        spread = (0.45 * radius.nan_to_num(TYPICAL_RADIUS * CELLS / 2)).clamp(min=0.8)
        shown = window.source(CELLS)[1]
        absent = ~labels["has_disc"][:, None]
        disc = window.offsets(torch.where(absent, 99, labels["disc"]))
        terms, heat = _landmark_losses(maps[:, Spot.DISC :], disc, spread, shown)
        # No fovea lies within three radii of a disc, whether or not the manifest says where it is.
        fovea = window.offsets(torch.where(~labels["is_fundus"][:, None], 99, labels["fovea"]))
        fovea = torch.where(fovea.isnan() & (length(disc) < 3 * radius), 99, fovea)
        fovea_terms, _ = _landmark_losses(maps[:, Spot.FOVEA :], fovea, spread.clamp(max=2), shown)
        size_error = (maps[:, Spot.LOG_RADIUS, None] - radius.nan_to_num(1).log()).abs()
        right_eye = torch.where(window.mirrored.view(n), 1 - labels["right_eye"], labels["right_eye"])
        upside_down = labels["upside_down"] ^ window.inverted.view(n)
        seen = heat.sum((1, 2, 3))
        level = seen * (window.angle.view(n).abs() < 0.45)
        turn_error = ((scores[:, Sign.TURN_COSINE :] - window.turn()) ** 2).sum(1)
        kinds, crowding = functional.pad(kind, (0, pages)), functional.pad(torch.stack([several, screen]), (n, 0))
        return {
            "disc": terms,
            "fovea": 0.5 * fovea_terms,
            "size": 3 * weighted_mean(size_error, heat * radius.isfinite()),
            "field": known_label_loss(maps[:, Spot.FIELD], field[:, 0]),
            "kind": functional.cross_entropy(all_scores[:, : len(Kind)], kinds, label_smoothing=0.02),
            "crowding": 2 * known_label_loss(all_scores[:, Sign.SEVERAL : Sign.SCREEN + 1], crowding.T),
            "eye": 0.5 * known_label_loss(scores[:, Sign.RIGHT_EYE], right_eye, level),
            "upside down": known_label_loss(scores[:, Sign.UPSIDE_DOWN], upside_down.float(), level),
            "turn": 2 * weighted_mean(turn_error, seen),
        }

    return losses


def _landmark_losses(maps: Tensor, offsets: Tensor, spread: Tensor, shown: Tensor) -> tuple[Tensor, Tensor]:
    """The loss of one landmark's heat and offsets, and each cell's share in its picture's landmark."""
    known = offsets[:, :1].isfinite()
    offsets = offsets.nan_to_num(99)
    heat = (1.3 * (-(offsets**2).sum(1, keepdim=True) / (2 * spread**2)).exp()).clamp(max=1) * shown
    entropy = functional.binary_cross_entropy_with_logits(maps[:, :1], heat, reduction="none")
    mass = heat.sum((2, 3), keepdim=True)
    focus = (maps[:, :1].sigmoid() - heat).abs().detach() + 0.05
    found = (entropy * focus * known / mass.clamp(min=4)).sum() / len(maps)
    share = heat**2 / (heat**2).sum((2, 3), keepdim=True).clamp(min=1)
    return 3 * found + weighted_mean(((maps[:, 1:3] - offsets).abs() / spread).sum(1, keepdim=True), share), share


def _pictures(packed: Tensor, window: Window, is_fundus: Tensor, stationery: Stationery) -> tuple[Tensor, ...]:
    """The views, their kinds, and the share of each cell that shows fundus."""
    n = len(packed)
    points, shown = window.source(SCENE_SIZE)
    x = torch.where(window.zoom > 1.4, sample(functional.avg_pool2d(packed.float(), 2), points), sample(packed, points))
    field = (x.amax(1, keepdim=True) > 0.025) & shown
    strength = uniform(n, 0.2, 1.2)
    blur = uniform(n, 0.3, 0.7) + chance(n, 0.2) * uniform(n, 0, 2.5)
    x = recolour(x, strength) * (1 - chance(n, 0.1) * uniform(n, 0.4, 0.85))
    lot = uniform(n, 0, 1)
    swapped, miscoded, red_free = lot < 0.05, (lot - 0.5).abs() < 0.012, lot > 0.95
    green = torch.lerp(x[:, 1:2], x.mean(1, keepdim=True), chance(n, 0.4) * uniform(n, 0, 1))
    tint = torch.where(chance(n, 0.7), 1, torch.cat([uniform(n, 0, 0.3), torch.ones_like(lot), uniform(n, 0, 1)], 1))
    x = torch.where(swapped, x.flip(1), torch.where(red_free, green * tint, x))
    x = degrade(stationery.mounted(x, field, window.scale, window.shift), blur, strength / 2)
    x = torch.where(miscoded, _miscoded(x), x)
    kind = ((swapped | miscoded) * Kind.MISCOLOURED + red_free * Kind.RED_FREE).view(n)
    cells = functional.avg_pool2d((field & is_fundus.view(n, 1, 1, 1)).float(), SCENE_STRIDE)
    return eight_bit(x), torch.where(is_fundus, kind, Kind.OTHER), cells


def _miscoded(x: Tensor) -> Tensor:
    """YCbCr shown as if it were RGB, or RGB converted as if it were YCbCr: both are common faults with DICOM."""
    r, g, b = x.split(1, dim=1)
    luma = 0.299 * r + 0.587 * g + 0.114 * b
    unconverted = torch.cat([luma, 0.5 + (b - luma) / 1.772, 0.5 + (r - luma) / 1.402], 1)
    twice = torch.cat([r + 1.402 * (b - 0.5), r - 0.344 * (g - 0.5) - 0.714 * (b - 0.5), r + 1.772 * (g - 0.5)], 1)
    return torch.where(chance(len(x), 0.5), unconverted, twice).clamp(0, 1)
