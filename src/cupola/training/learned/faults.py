"""What covers a disc in misleading pictures. `points` are each pixel's place in disc radii from the disc's centre."""

import math

import torch
from torch import Tensor

from cupola.training.learned.augment import any_colour, chance, length, smooth_noise, turned, uniform

PLAIN_GLARE = 0.35
"""The opacity from which glare hides what lies under it."""


def surround(x: Tensor, points: Tensor, dark: Tensor, *, cropped: float, cut: float) -> tuple[Tensor, Tensor]:
    """Crop a share of the pictures round the disc, and end a share at a straight or round edge near or across it.

    `dark` is the picture's own surround. Gives the pictures, and where they show no fundus.
    """
    n, widest = len(x), points.abs().amax((1, 2, 3), keepdim=True)
    reach = torch.where(chance(n, cropped), torch.lerp(uniform(n, 1.1, 1.3), widest, uniform(n, 0, 1) ** 1.5), 99)
    beyond_crop = ((points - uniform(n, -0.12, 0.12, 2)).abs() > reach).any(1, keepdim=True)
    square = (math.pi / 2) * uniform(n, 0, 4).floor()
    along, across = turned(points, torch.where(chance(n, 0.5), square, uniform(n, 0, 2 * math.pi))).split(1, 1)
    edge = torch.where(chance(n, cut), uniform(n, -0.2, 1.5), 99) - across**2 * chance(n, 0.5) * uniform(n, 0.03, 0.2)
    beyond_edge = torch.maximum(((along - edge) / uniform(n, 0.004, 0.06) + 0.5).clamp(0, 1), dark)
    x = torch.lerp(x, any_colour(n, black=0.4), beyond_edge)
    return torch.where(beyond_crop, any_colour(n, black=0.8), x), torch.maximum(beyond_edge, beyond_crop)


def glare(x: Tensor, points: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """A reflection of the flash, on the disc or beside it, from faint to blinding and from soft to sharp."""
    n = len(x)
    away = turned(points, uniform(n, 0, 2 * math.pi)) + 0.03 * uniform(n, 0, 1) * smooth_noise(n, 2, 9, x.shape[-1])
    away = turned(torch.cat([away[:, :1] - uniform(n, 0.3, 1.5), away[:, 1:]], 1), uniform(n, 0, math.pi))
    squared = ((away / (uniform(n, -2.1, -0.35) + uniform(n, -0.3, 0.3, 2)).exp()) ** 2).sum(1, keepdim=True)
    opacity = (chance(n, share) * uniform(n, 0.25, 1.7) * (-(squared ** (1 + 4 * uniform(n, 0, 1) ** 3))).exp()).clamp(
        max=1
    )
    light = 1 - uniform(n, 0, 0.5) ** 2 * uniform(n, 0, 1, 3)
    lit = torch.where(chance(n, 0.6), torch.lerp(x, light, opacity), (x + 0.8 * light * opacity).clamp(max=1))
    return lit, ((opacity - PLAIN_GLARE) * 10 + 0.5).clamp(0, 1)


def drawing(x: Tensor, points: Tensor, share: float) -> tuple[Tensor, Tensor]:
    """Someone's outlines of the disc and the cup, and calipers, in the colours of a paint program."""
    n, drawn = len(x), torch.zeros_like(x[:, :1])
    marked, width = chance(n, share), uniform(n, 0.09, 0.19) ** 2
    wobbling = points + uniform(n, 0, 0.02) * smooth_noise(n, 2, 7, x.shape[-1])
    for radius in (uniform(n, 0.85, 1.2), uniform(n, 0.25, 0.85), None):
        local = turned(wobbling - uniform(n, -0.12, 0.12, 2), uniform(n, 0, math.pi) * chance(n, 0.6))
        if radius is None:
            present = chance(n, 0.3)
            apart = torch.maximum(local[:, :1].abs(), local[:, 1:].abs() - uniform(n, 0.4, 1.2))
        else:
            present = chance(n, 0.8)
            apart = (length(local * uniform(n, 0.88, 1.12, 2)) - radius).abs()
        stroke = ((width - apart) / 0.016 + 0.5).clamp(0, 1) * marked * present
        x = torch.lerp(x, uniform(n, -1.5, 2.5, 3).clamp(0, 1), stroke * uniform(n, 0.6, 1.5).clamp(max=1))
        drawn = torch.maximum(drawn, (apart < width + 0.025) * marked * present)
    return x, drawn
