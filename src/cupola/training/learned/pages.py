"""What a fundus may be set in: a camera's caption, a phone's view, a printed page, a screen. For the locator."""

import string

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from cupola.methods.learned.views import SCENE_SIZE
from cupola.training.learned.augment import (
    any_colour,
    chance,
    degrade,
    eight_bit,
    length,
    positions,
    recolour,
    sample,
    smooth_noise,
    striped,
    turned,
    uniform,
)
from cupola.training.learned.loop import DEVICE


class Stationery:
    def __init__(self) -> None:
        self.captions = _captions()

    def mounted(self, x: Tensor, field: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        """One fundus, which takes `scale` of the picture about `shift`, on a ground and perhaps with writing."""
        n, small = len(x), scale < 0.8
        points = (positions(SCENE_SIZE) - shift) / scale
        card = torch.where(chance(n, 0.5), length(points), points.abs().amax(1, keepdim=True))
        plain = any_colour(n, black=0.75)
        ground = torch.where(small & (card > uniform(n, 0.95, 1.4)), self._clutter(n), plain)
        flash = (-(((points - uniform(n, -0.8, 0.8, 2)) / uniform(n, 0.04, 0.2)) ** 2).sum(1, keepdim=True)).exp()
        x = torch.lerp(x, torch.ones_like(x), (1.5 * flash * chance(n, 0.08)).clamp(max=1))
        return self._written(torch.where(field, x, ground), 0.2)

    def crowded(self, packed: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Pages, and photographs of screens; then whether each holds several views, and whether it is a screen."""
        n, points = len(packed), positions(SCENE_SIZE)
        screen, small = chance(n, 0.35), functional.avg_pool2d(packed.float(), 2)
        # A screen is seen at a slant, and a page square on.
        points = turned(points, screen * uniform(n, -0.12, 0.12))
        points = points / (1 + (points * screen * uniform(n, -0.1, 0.1, 2)).sum(1, keepdim=True))
        panel = torch.cat([uniform(n, 0.65, 1), uniform(n, 0.45, 0.8)], 1)
        beyond = (points.abs() > panel).any(1, keepdim=True)
        lone = screen & chance(n, 0.75)
        x = torch.where(chance(n, 0.5) & ~screen, self._clutter(n), any_colour(n, black=0.5))
        bars = (points / panel * (1 - 2.0 * chance(n, 0.5))).split(1, 1)
        for bar in (bars[0].abs() > uniform(n, 0.55, 1.1), points[:, 1:] < -panel[:, 1:] * uniform(n, 0.8, 1.05)):
            x = torch.where(bar & screen, any_colour(n, black=0.1), x)

        columns, rows = uniform(n, 1.75, 3.25).floor(), uniform(n, 1, 2.6).floor()
        grid = torch.cat([columns, torch.where(columns == 1, 2, rows)], 1)
        pitch = torch.cat([uniform(n, 1, 1.3), uniform(n, 0.85, 1.25)], 1) ** chance(n, 0.7)
        size = torch.where(chance(n, 0.6), uniform(n, 0.92, 1.03), uniform(n, 0.45, 0.95))
        size = size * torch.where(screen, panel[:, 1:], 1) / (grid * pitch).amax(1, keepdim=True)
        middle = (1 - size * grid * pitch).clamp(min=0) * uniform(n, -1, 1, 2) * chance(n, 0.5) * ~screen
        thumbnails = torch.cat([torch.ones_like(size), uniform(n, 2, 5).floor() * chance(n, 0.6)], 1)
        grid, size = torch.where(lone, thumbnails, grid), torch.where(lone, 0.2 * panel[:, 1:], size)
        middle = torch.where(lone, torch.cat([0.8 * panel[:, :1] * (1 - 2.0 * chance(n, 0.5)), 0 * size], 1), middle)
        place = (points - middle) / (2 * size * pitch) + grid / 2
        cell, within = place.floor(), (2 * (place % 1) - 1) * pitch
        other = (cell.sum(1, keepdim=True) % 2 == 1) & chance(n, 0.8)
        views = torch.where(other, sample(small.roll(1, 0), within * _mirror(n)), sample(small, within))
        on_grid = ((cell >= 0) & (cell < grid) & (within.abs() < 1)).all(1, keepdim=True)
        bare = chance(n, 0.3)
        x = torch.where(on_grid & ~(bare & (views.amax(1, keepdim=True) < 0.03)), views, x)
        main = (points - 0.1 * uniform(n, -1, 1, 2)) / (panel[:, 1:] * uniform(n, 0.7, 0.95))
        x = torch.where(lone & (main.abs() < 1).all(1, keepdim=True), sample(small, main), x)

        x = self._written(torch.where(screen & beyond, self._clutter(n).clamp(min=0.08), x), 0.5)
        x = striped(torch.lerp(x, x**0.7 * 0.9 + 0.05, screen * uniform(n, 0, 1)), 0.2)
        x = degrade(recolour(x, uniform(n, 0, 0.6)), uniform(n, 0.3, 0.8), uniform(n, 0, 0.5))
        return eight_bit(x), torch.where(lone, torch.nan, 1.0).view(n), screen.float().view(n)

    def _clutter(self, n: int) -> Tensor:
        """Paper, a desk or a face: a colour, uneven or not, with a few boxes on it."""
        uneven = chance(n, 0.4) * uniform(n, 0, 0.3) * smooth_noise(n, 1, 6, SCENE_SIZE)
        x = (any_colour(n, black=0.1) * (1 + uneven)).clamp(0, 1)
        for _ in range(2):
            box = ((positions(SCENE_SIZE) - uniform(n, -1, 1, 2)).abs() < uniform(n, 0.1, 0.9, 2) ** 2).all(
                1, keepdim=True
            )
            x = torch.where(box & chance(n, 0.25), any_colour(n, black=0.1), x)
        return x

    def _written(self, x: Tensor, share: float) -> Tensor:
        n = len(x)
        text = self.captions[torch.randint(len(self.captions), (n,), device=DEVICE)] * chance(n, share)
        return torch.lerp(x, uniform(n, 0.5, 2, 3).clamp(max=1) * chance(n, 0.7), text)


def _mirror(n: int) -> Tensor:
    return torch.cat([1 - 2.0 * (flipped := chance(n, 0.5)), torch.ones_like(flipped)], 1)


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
