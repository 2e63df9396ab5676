"""Teach the rim where nobody drew it: from OCT's quadrants, from repeats of an eye, and from diagnoses."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional

from cupola.geometry.outlines import ray_directions
from cupola.methods.learned.views import CLOSE_UP_DIAMETERS, Layer
from cupola.training.learned.augment import positions
from cupola.training.learned.close_ups import Batch, Style, render
from cupola.training.learned.diagnoses import balanced_weights, legible
from cupola.training.learned.loop import DEVICE, correlation, weighted_mean
from cupola.training.learned.packs import Examples, draw

RIGID = Style(misplaced=0.3, bent=0, cropped=0.2, cut=0, layers=False)
RAYS, STEPS, REACH = 36, 48, 1.4 / CLOSE_UP_DIAMETERS
RIM_PER_LOG_ODDS = 0.03
"""A rim narrower by this share of the disc is taken to be e times likelier in the eye with glaucoma."""
WEIGHTS = {"OCT": 0.15, "repeats": 0.15, "diagnoses": 0.1, "anchor": 1.0}

DIRECTIONS = torch.tensor(ray_directions(RAYS), dtype=torch.float32, device=DEVICE)
LOWER, UPPER = ((side * DIRECTIONS[:, 1] > 0.7).float() for side in (1, -1))


@dataclass(frozen=True)
class Shape:
    """Measurements through which a gradient reaches the cup's map, and not the disc's."""

    rim: Tensor
    """(batch, `RAYS`), over the disc's diameter."""
    vertical_ratio: Tensor
    size_ratio: Tensor

    @classmethod
    def of(cls, maps: Tensor) -> "Shape":
        disc = (2 * maps[:, Layer.DISC, None].detach()).sigmoid() + 1e-5
        regions = torch.cat([disc, disc * (2 * maps[:, Layer.CUP, None]).sigmoid() + 1e-6], 1)
        areas, points = regions.sum((2, 3)), positions(maps.shape[-1])
        centres = torch.einsum("nlhw,chw->nlc", regions, points[0]) / areas[..., None]
        heights = ((regions * (points[:, 1:] - centres[..., 1, None, None]) ** 2).sum((2, 3)) / areas).sqrt()
        steps = (torch.arange(STEPS, device=DEVICE) + 0.5) * (REACH / STEPS)
        rays = centres[:, :1, None] + DIRECTIONS[:, None] * steps[:, None]
        disc_radii, cup_radii = functional.grid_sample(regions, rays, align_corners=False).sum(3).unbind(1)
        rim = (disc_radii - cup_radii) / (2 * disc_radii.mean(1, keepdim=True) + 1e-3)
        return cls(rim, heights[:, 1] / heights[:, 0], (areas[:, 1] / areas[:, 0]).sqrt())

    def sector(self, rays: Tensor) -> Tensor:
        return self.rim @ rays / rays.sum()

    @property
    def narrowest_pole(self) -> Tensor:
        return (self.rim * (-self.rim.detach() / 0.03 + 50 * (LOWER + UPPER)).softmax(1)).sum(1)


class RimLessons:
    """Draws eyes that have a scan, pairs of photographs of one eye, and pairs of a source's two classes."""

    def __init__(self, examples: Examples) -> None:
        self.examples, labels = examples, examples.labels
        usable = ~labels["held_out"] & legible(examples) & ~labels["upside_down"]
        order = torch.where(usable, labels["eye"], -1).argsort(stable=True)
        first, second = order[:-1], order[1:]
        repeated = (labels["eye"][first] == labels["eye"][second]) & usable[first] & usable[second]
        self.repeats = torch.stack([first, second])
        balanced = balanced_weights(examples, usable & ~labels["known_layers"][:, Layer.CUP])
        self.normal = balanced * (labels["glaucoma"] == 0)
        self.weights = {
            "OCT": (usable & labels["rnfl_um"].isfinite().all(1)).float(),
            "repeats": repeated.float(),
            "diagnoses": balanced * (labels["glaucoma"] == 1),
        }
        self.kinds = [kind for kind, weights in self.weights.items() if weights.any()]

    def batches(self, about: float) -> list[Batch]:
        """One batch, with about so many pictures for each kind of lesson; none if the data allow no lesson."""
        n = 2 * max(round(about / 2), 1)
        chosen = [self._draw(kind, n) for kind in self.kinds]
        return [render(self.examples, torch.cat(chosen), RIGID)] if chosen else []

    def losses(self, batch: Batch, maps: Tensor) -> dict[str, Tensor]:
        n, labels = len(maps) // len(self.kinds), batch.labels
        shape = Shape.of(torch.where(batch.mirrored[:, None, None, None], maps.flip(3), maps))
        # These lessons rank eyes and give no size, so the cups are held near the scout's.
        earlier = ((labels["cup_radii"] ** 2).sum(1) / (labels["disc_radii"] ** 2).sum(1).clamp(min=1e-6)).sqrt()
        terms = {"anchor": 3 * ((shape.size_ratio - earlier) ** 2).mean()}
        for index, kind in enumerate(self.kinds):
            part = slice(index * n, (index + 1) * n)
            if kind == "OCT":
                terms[kind] = _scan_loss(shape.sector(UPPER)[part], shape.sector(LOWER)[part], labels["rnfl_um"][part])
            elif kind == "repeats":
                (one, other), (rim, other_rim) = shape.vertical_ratio[part].chunk(2), shape.rim[part].chunk(2)
                terms[kind] = 10 * ((one - other).abs().mean() + (rim - other_rim).abs().mean())
            else:
                (ill, normal), (own, others) = shape.narrowest_pole[part].chunk(2), labels["source"][part].chunk(2)
                disorder = functional.softplus((ill[:, None] - normal) / RIM_PER_LOG_ODDS)
                terms[kind] = weighted_mean(disorder, own[:, None] == others)
        return {name: WEIGHTS[name] * term for name, term in terms.items()}

    def _draw(self, kind: str, n: int) -> Tensor:
        if kind == "OCT":
            return draw(self.weights[kind], n)
        chosen = draw(self.weights[kind], n // 2)
        return (
            self.repeats[:, chosen].flatten() if kind == "repeats" else torch.cat([chosen, draw(self.normal, n // 2)])
        )


def _scan_loss(upper: Tensor, lower: Tensor, rnfl_um: Tensor) -> Tensor:
    """The two poles' rims should follow their nerve fibres, in their difference above all."""
    _, superior, inferior = rnfl_um.T
    rims, fibres = torch.stack([lower - upper, lower + upper]), torch.stack([inferior - superior, inferior + superior])
    difference, total = correlation(rims, fibres, torch.ones_like(upper))
    return 1 - difference + 0.5 * (1 - total)
