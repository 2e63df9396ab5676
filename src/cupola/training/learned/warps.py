"""Warps that give a disc another cup. Each moves the points at which a picture and its labels are both sampled."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from cupola.training.learned.augment import chance, length, uniform
from cupola.training.learned.loop import DEVICE
from cupola.training.learned.packs import DIRECTIONS, PACKED_DIAMETERS

RADIUS = 1 / PACKED_DIAMETERS


def resize_cup(points: Tensor, labels: dict[str, Tensor], amount: Tensor) -> Tensor:
    """Shrink the cup (or grow it, below 0) and leave the disc's edge. Small cups are rare in the training sets."""
    inside = (1 - (points**2).sum(1, keepdim=True) / RADIUS**2).clamp(min=0)
    return points + (points - labels["cup"][..., None, None]) * amount * inside**2


def carve(points: Tensor, labels: dict[str, Tensor], taken: Tensor) -> Tensor:
    """Move the cup's edge out by a (batch, `DIRECTIONS`) share of the rim, or in below 0. The disc's edge stays."""
    n, pole = len(points), labels["cup"][..., None, None]
    disc = labels["disc_radii"].clamp(min=0.2 * RADIUS)
    # The warp's crease misses the cup's edge a little, so that it cannot be learnt in place of the edge.
    crease = torch.minimum(labels["cup_radii"] * uniform(n, 0.85, 1.1).view(n, 1), 0.95 * disc).clamp(min=0.1 * RADIUS)
    moved = crease + taken * torch.where(taken > 0, disc - crease, crease)
    table = torch.stack([disc, crease, moved], 1)
    away = points - pole
    turn = torch.atan2(away[:, 1], away[:, 0]) % (2 * math.pi) / math.pi - 1
    at = torch.stack([turn, torch.zeros_like(turn)], -1)
    disc, crease, moved = functional.grid_sample(
        torch.cat([table, table[..., :1]], -1)[:, :, None], at, align_corners=True
    ).split(1, 1)
    out = length(away).clamp(min=1e-6)
    source = torch.where(out < moved, out * crease / moved, crease + (out - moved) * (disc - crease) / (disc - moved))
    return torch.where(out < disc, pole + away * source / out, points)


def damage(n: int) -> Tensor:
    """Shares of the rim for `carve`: notches, mostly near a pole, on a cup that may also be off centre or larger."""
    angles = torch.arange(DIRECTIONS, device=DEVICE) * (2 * math.pi / DIRECTIONS)
    shifted = chance(n, 0.5) * uniform(n, 0, 0.6) * (angles - uniform(n, 0, 2 * math.pi)).cos()
    taken = shifted + chance(n, 0.3) * uniform(n, 0, 0.6)
    pole = math.pi * (0.5 + chance(n, 0.4))
    for share in (0.8, 0.25):
        where = torch.where(chance(n, 0.8), pole + uniform(n, -0.7, 0.7), uniform(n, 0, 2 * math.pi))
        notch = (-(((1 - (angles - where).cos()) / uniform(n, 0.25, 0.9) ** 2) ** 1.3)).exp()
        taken, pole = taken + (1 - taken) * notch * chance(n, share) * uniform(n, 0.4, 1.2), pole + math.pi
    return taken.clamp(-0.5, 0.96).view(n, DIRECTIONS)
