"""Random batches of views of the disc, with their labels moved to match."""

import math
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cupola.methods.learned.quality import LEAST_CONTRAST
from cupola.methods.learned.views import CLOSE_UP_DIAMETERS, CLOSE_UP_SIZE
from cupola.training.learned import faults
from cupola.training.learned.augment import (
    chance,
    degrade,
    eight_bit,
    positions,
    recolour,
    sample,
    smooth_noise,
    striped,
    turned,
    uniform,
)
from cupola.training.learned.packs import PACKED_DIAMETERS, PACKED_SIZE, Examples
from cupola.training.learned.warps import RADIUS, carve, damage, resize_cup

TOO_BLURRED = 0.032
"""The sigma, in disc diameters, at which vessels no longer show where they bend."""


@dataclass(frozen=True, kw_only=True)
class Style:
    """How a network is shown discs. Each share is of the pictures in a batch."""

    size: int = CLOSE_UP_SIZE
    diameters: float = CLOSE_UP_DIAMETERS
    misplaced: float = 1.0
    """How badly the view frames the disc. At 1 it is as bad as the locator's first guess."""
    bent: float = 1.0
    """How much the picture is turned and bent. At 0 its measurements hold."""
    resized: float = 0.0
    carved: float = 0.0
    cropped: float = 0.33
    cut: float = 0.04
    spoiled: float = 0.0
    """The share with each of glare, drawn lines, and too much blur."""
    layers: bool = True


@dataclass(frozen=True)
class Batch:
    chosen: Tensor
    pixels: Tensor
    plain: Tensor
    """The same views with their colours and sharpness untouched and nothing covered, for a teacher to label."""
    layers: Tensor
    """Disc, cup, depth and confidence, at half size."""
    covered: Tensor
    """Surround, glare and drawn lines, at half size."""
    labels: dict[str, Tensor]
    blurred: Tensor
    mirrored: Tensor
    reshaped: Tensor
    """Where the cup was warped, so that the diagnosis no longer holds."""


def view_points(examples: Examples, style: Style) -> Tensor:
    """Where a well-framed view's pixels lie in the examples' pictures."""
    return positions(style.size) * (style.diameters / PACKED_DIAMETERS * PACKED_SIZE / examples.pictures.shape[-1])


def render(examples: Examples, chosen: Tensor, style: Style) -> Batch:
    n, labels = len(chosen), examples.labels_of(chosen)
    mirrored = chance(n, 0.5)
    labels["right_eye"] = torch.where(mirrored.view(n), 1 - labels["right_eye"], labels["right_eye"])
    axes = (style.misplaced * uniform(n, -0.17, 0.17) + style.bent * uniform(n, -0.06, 0.06, 2)).exp()
    axes = axes * torch.cat([1 - 2.0 * mirrored, torch.ones_like(mirrored)], 1) * (style.diameters / PACKED_DIAMETERS)
    framed = positions(style.size) * axes + RADIUS * style.misplaced * uniform(n, -0.22, 0.22, 2) * uniform(n, 0.3, 1)
    points = turned(framed, style.bent * uniform(n, -0.35, 0.35) * uniform(n, 0, 1))
    points = points + RADIUS * style.bent * uniform(n, 0, 0.035) * smooth_noise(n, 2, 5, style.size)
    lot = uniform(n, 0, 1)
    resized, carved = lot < style.resized, lot > 1 - style.carved
    if style.resized or style.carved:
        points = resize_cup(points, labels, resized * (uniform(n, -0.3, 1.1) + chance(n, 0.3) * uniform(n, 0, 1.5)))
        points = carve(points, labels, carved.view(n, 1) * damage(n))
    plain = sample(examples.pictures[chosen], points * (PACKED_SIZE / examples.pictures.shape[-1]))
    layers = sample(examples.layers[labels["layers"]], functional.avg_pool2d(points, 2)) if style.layers else plain[:0]

    strength, about_disc = uniform(n, 0, 1.5).clamp(max=1.2), framed / RADIUS
    blur = torch.where(chance(n, style.spoiled), uniform(n, 0.015, 0.085), chance(n, 0.4) * uniform(n, 0.002, 0.016))
    x, glare = recolour(plain, strength), torch.zeros_like(plain[:, :1])
    drawn = glare
    if style.spoiled:
        x, glare = faults.glare(x, about_disc, style.spoiled)
        x, drawn = faults.drawing(striped(x, style.spoiled / 2), about_disc, style.spoiled / 2)
    x = degrade(x, blur * (style.size / style.diameters) + 1e-3, strength)
    dark = plain.amax(1, keepdim=True) < 0.012 + 0.03 * plain.amax(1, keepdim=True).mean((2, 3), keepdim=True)
    x, outside = faults.surround(x, about_disc, dark.float(), cropped=style.cropped, cut=style.cut)
    covered = functional.avg_pool2d(torch.cat([outside, glare * (1 - outside), drawn * (1 - outside)], 1), 2)
    blurred = torch.maximum(
        (((blur.view(n) + 1e-4).log() - math.log(TOO_BLURRED)) / 0.2).sigmoid(),
        ((math.log(0.8 * LEAST_CONTRAST) - (labels["contrast"] + 1e-4).log()) / 0.15).sigmoid(),
    )
    return Batch(
        chosen,
        eight_bit(x),
        eight_bit(plain),
        layers,
        covered,
        labels,
        blurred,
        mirrored.view(n),
        (resized | carved).view(n),
    )
