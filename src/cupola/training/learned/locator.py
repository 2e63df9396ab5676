"""Teach the locator, on whole pictures, crops of any tightness, and pictures with no disc in them."""

import string

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cupola.methods.learned.views import SCENE_SIZE, SCENE_STRIDE, Kind, Spot
from cupola.training.learned.augment import chance, degrade, eight_bit, positions, recolour, sample, turned, uniform
from cupola.training.learned.loop import DEVICE, Losses, fast_arithmetic, known_label_loss, weighted_mean
from cupola.training.learned.networks import Locator
from cupola.training.learned.packs import PACKED_DIAMETERS, Examples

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
        on_disc = close_up | (placed & chance(n, 0.18))
        anywhere = ~on_disc & placed & chance(n, 0.25)
        near = torch.where(close_up, uniform(n, 1.1, 2.5), uniform(n, 2, 6)) * radius
        self.half = torch.where(on_disc, near, torch.where(anywhere, uniform(n, 0.25, 0.7), uniform(n, 0.85, 1.2)))
        self.centre = torch.where(
            on_disc,
            disc + (near - 0.8 * radius) * uniform(n, -0.9, 0.9, 2) * uniform(n, 0, 1),
            uniform(n, -1, 1, 2) * torch.where(anywhere, 0.85 - self.half, 0.08),
        )
        self.mirrored = chance(n, 0.5)
        self.whole = ~on_disc & ~anywhere
        self.inverted = self.whole & chance(n, 0.12)
        self.axes = torch.cat([1 - 2.0 * self.mirrored, (1 - 2.0 * self.inverted) * uniform(n, 0.92, 1.08)], 1)
        self.angle = uniform(n, -0.3, 0.3) * chance(n, 0.6) * uniform(n, 0, 1)
        self.paired = chance(n, 0.04)
        narrowed = chance(n, 0.35) * uniform(n, 0, 0.35) * torch.cat([wide := chance(n, 0.75), ~wide], 1).flip(1)
        self.limit = torch.maximum(1 - narrowed, on_disc * 1.1 * radius / self.half)
        self.zoom = self.half / (1 - 0.45 * self.paired)

    def source(self, size: int) -> tuple[Tensor, Tensor]:
        """Each pixel's position in the packed picture, and whether it shows the picture at all."""
        points = positions(size)
        twice = torch.cat([(points[:, :1] % 1 - 0.5) / 0.55, points[:, 1:] / 0.55], 1)
        points = torch.where(self.paired, twice, points)
        shown = (points.abs() < self.limit).all(1, keepdim=True)
        return turned(points * self.axes * self.half, self.angle) + self.centre, shown

    def offsets(self, landmark: Tensor) -> Tensor:
        """From each cell to a landmark, in cells."""
        apart = landmark[:, :, None, None] - self.source(CELLS)[0]
        return turned(apart, -self.angle) / (self.axes * self.zoom) * (CELLS / 2)


def locator_losses(network: Locator, examples: Examples) -> Losses:
    weights, captions = examples.weights(), _captions()

    def losses(n: int) -> dict[str, Tensor]:
        chosen, labels = examples.draw(weights, n)
        window = Window(labels)
        pixels, kind = _pictures(examples.pictures[chosen], window, labels["is_fundus"], captions)
        with fast_arithmetic():
            maps, scores = (output.float() for output in network(pixels))
        radius = labels["radius"].view(n, 1, 1, 1) / window.zoom * (CELLS / 2)
        spread = (0.45 * radius.nan_to_num(TYPICAL_RADIUS * CELLS / 2)).clamp(min=0.8)
        shown = window.source(CELLS)[1]
        absent = ~labels["has_disc"][:, None]
        disc = window.offsets(torch.where(absent, 99, labels["disc"]))
        terms, heat = _landmark_losses(maps[:, Spot.DISC :], disc, spread, shown)
        # No fovea lies within three radii of a disc, whether or not the manifest says where it is.
        fovea = window.offsets(torch.where(~labels["is_fundus"][:, None], 99, labels["fovea"]))
        fovea = torch.where(fovea.isnan() & (disc.norm(dim=1, keepdim=True) < 3 * radius), 99, fovea)
        fovea_terms, _ = _landmark_losses(maps[:, Spot.FOVEA :], fovea, spread.clamp(max=2), shown)
        size_error = (maps[:, Spot.LOG_RADIUS, None] - radius.nan_to_num(1).log()).abs()
        right_eye = torch.where(window.mirrored.view(n), 1 - labels["right_eye"], labels["right_eye"])
        upside_down = labels["upside_down"] ^ window.inverted.view(n)
        whole_eye = window.whole.view(n) & labels["has_disc"]
        return {
            "disc": terms,
            "fovea": 0.5 * fovea_terms,
            "size": 3 * weighted_mean(size_error, heat * radius.isfinite()),
            "kind": functional.cross_entropy(scores[:, : len(Kind)], kind, label_smoothing=0.02),
            "eye": 0.5 * known_label_loss(scores[:, len(Kind)], right_eye, heat.sum((1, 2, 3))),
            "upside down": 0.5 * known_label_loss(scores[:, len(Kind) + 1], upside_down.float(), whole_eye),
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


def _pictures(packed: Tensor, window: Window, is_fundus: Tensor, captions: Tensor) -> tuple[Tensor, Tensor]:
    n = len(packed)
    points, shown = window.source(SCENE_SIZE)
    x = sample(packed, points)
    field = (x.amax(1, keepdim=True) > 0.025) & (shown | chance(n, 0.02))
    strength = uniform(n, 0.2, 1.2)
    blur = uniform(n, 0.3, 0.7) + chance(n, 0.2) * uniform(n, 0, 2.5)
    x = degrade(recolour(x, strength) * (1 - chance(n, 0.1) * uniform(n, 0.4, 0.85)), blur, strength / 2)
    draw = uniform(n, 0, 1)
    swapped, miscoded, red_free = draw < 0.07, (draw - 0.5).abs() < 0.015, draw > 0.93
    green = torch.lerp(x[:, 1:2], x.mean(1, keepdim=True), chance(n, 0.4) * uniform(n, 0, 1))
    tint = torch.where(chance(n, 0.7), 1, torch.cat([uniform(n, 0, 0.3), torch.ones_like(draw), uniform(n, 0, 1)], 1))
    x = torch.where(swapped, x.flip(1), torch.where(red_free, green * tint, x))
    x = torch.where(field, x, chance(n, 0.15) * uniform(n, 0.3, 2.5).clamp(max=1))
    text = captions[torch.randint(len(captions), (n,), device=DEVICE)] * chance(n, 0.2)
    x = torch.lerp(x, uniform(n, 0.5, 2, 3).clamp(max=1), text)
    x = torch.where(miscoded, _miscoded(x), x)
    kind = ((swapped | miscoded) * Kind.MISCOLOURED + red_free * Kind.RED_FREE).view(n)
    return eight_bit(x), torch.where(is_fundus, kind, Kind.OTHER)


def _miscoded(x: Tensor) -> Tensor:
    """YCbCr shown as if it were RGB, or RGB converted as if it were YCbCr: both are common faults with DICOM."""
    r, g, b = x.split(1, dim=1)
    luma = 0.299 * r + 0.587 * g + 0.114 * b
    unconverted = torch.cat([luma, 0.5 + (b - luma) / 1.772, 0.5 + (r - luma) / 1.402], 1)
    twice = torch.cat([r + 1.402 * (b - 0.5), r - 0.344 * (g - 0.5) - 0.714 * (b - 0.5), r + 1.772 * (g - 0.5)], 1)
    return torch.where(chance(len(x), 0.5), unconverted, twice).clamp(0, 1)


def _captions() -> Tensor:
    """Lines of text near the top and bottom, as cameras burn them in."""
    rng, size = np.random.default_rng(0), 3 * SCENE_SIZE
    sheets = np.zeros((64, size, size), np.uint8)
    for sheet in sheets:
        for _ in range(rng.integers(1, 6)):
            words = "".join(rng.choice(list(string.ascii_letters + string.digits + "   "), rng.integers(2, 24)))
            at = int(rng.uniform(-0.05, 0.8) * size), int(rng.uniform(-0.25, 0.25) % 1 * size)
            cv2.putText(sheet, words, at, cv2.FONT_HERSHEY_SIMPLEX, rng.uniform(0.3, 1.2), (255,), 2)
    return functional.avg_pool2d(torch.from_numpy(sheets).to(DEVICE)[:, None] / 255, 3)
