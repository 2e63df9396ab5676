"""Random batches of close-ups, with their labels moved to match."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cupola.methods.learned.views import CLOSE_UP_DIAMETERS, CLOSE_UP_SIZE
from cupola.training.learned.augment import (
    chance,
    degrade,
    eight_bit,
    positions,
    recolour,
    sample,
    smooth_noise,
    turned,
    uniform,
)
from cupola.training.learned.packs import PACKED_DIAMETERS, Examples

RADIUS = 1 / PACKED_DIAMETERS
TOO_BLURRED = 0.032
"""The sigma, in disc diameters, at which vessels no longer show where they bend."""


@dataclass(frozen=True)
class Batch:
    pixels: Tensor
    plain: Tensor
    """The same views with their colours and sharpness untouched, for a teacher to label."""
    layers: Tensor
    """Disc, cup, depth and confidence, at half size."""
    labels: dict[str, Tensor]
    blurred: Tensor
    reshaped: Tensor
    """Where the cup was resized, so that the diagnosis no longer holds."""


def draw_batch(examples: Examples, weights: Tensor, n: int) -> Batch:
    chosen, labels = examples.draw(weights, n)
    mirrored, reshaped = chance(n, 0.5), chance(n, 0.35)
    labels["right_eye"] = torch.where(mirrored.view(n), 1 - labels["right_eye"], labels["right_eye"])
    axes = (uniform(n, -0.17, 0.17) + uniform(n, -0.06, 0.06, 2)).exp() * (CLOSE_UP_DIAMETERS / PACKED_DIAMETERS)
    axes = axes * torch.cat([1 - 2.0 * mirrored, torch.ones_like(mirrored)], 1)
    points = positions(CLOSE_UP_SIZE) * axes + RADIUS * uniform(n, -0.22, 0.22, 2) * uniform(n, 0.3, 1)
    shown = _tight_crop(points)
    points = turned(points, uniform(n, -0.35, 0.35) * uniform(n, 0, 1))
    points = points + RADIUS * uniform(n, 0, 0.035) * smooth_noise(n, 2, 5, CLOSE_UP_SIZE)
    points = _resize_cup(points, labels["cup"].view(n, 2, 1, 1), reshaped * uniform(n, -0.3, 1.1))
    plain = sample(examples.pictures[chosen], points)
    layers = sample(examples.layers[chosen], functional.avg_pool2d(points, 2))

    strength = uniform(n, 0, 1.5).clamp(max=1.2)
    blur = torch.where(chance(n, 0.08), uniform(n, 0.015, 0.085), chance(n, 0.4) * uniform(n, 0.002, 0.016))
    pixels = degrade(recolour(plain, strength), blur * (CLOSE_UP_SIZE / CLOSE_UP_DIAMETERS) + 1e-3, strength)
    shown = shown & (plain.amax(1, keepdim=True) > 0.01)
    blurred = (((blur + 1e-4).log() - math.log(TOO_BLURRED)) / 0.2).sigmoid()
    return Batch(eight_bit(pixels * shown), eight_bit(plain), layers, labels, blurred.view(n), reshaped.view(n))


def _tight_crop(points: Tensor) -> Tensor:
    """What is left in view by a crop of the disc, and now and then by an edge that cuts through it."""
    n = len(points)
    reach = torch.where(chance(n, 0.33), uniform(n, 1.2, 1.75), 9) * RADIUS
    edge = torch.where(chance(n, 0.04), uniform(n, 0.2, 1.1), 9) * RADIUS
    before_edge = turned(points, uniform(n, 0, 2 * math.pi))[:, :1] < edge
    return before_edge & ((points - RADIUS * uniform(n, -0.12, 0.12, 2)).abs() < reach).all(1, keepdim=True)


def _resize_cup(points: Tensor, centre: Tensor, amount: Tensor) -> Tensor:
    """Shrink the cup (or grow it, below 0) and leave the disc's edge. Small cups are rare in the training sets."""
    inside = (1 - (points**2).sum(1, keepdim=True) / RADIUS**2).clamp(min=0)
    return points + (points - centre) * amount * inside**2


def class_weights(examples: Examples) -> Tensor:
    """(sources, 2) weights that even out the classes within each source, so the camera says nothing of glaucoma."""
    labels = examples.labels
    usable = labels["glaucoma"].isfinite() & ~labels["held_out"]
    cell = (2 * labels["source"] + labels["glaucoma"].nan_to_num().long())[usable]
    counts = cell.bincount(minlength=2 * len(examples.sources)).view(-1, 2)
    return counts.sum(1, keepdim=True) / (2 * counts.clamp(min=1)) * (counts > 0).all(1, keepdim=True)
