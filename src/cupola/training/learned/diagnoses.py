"""How to draw normal and glaucomatous eyes, so that knowing the camera tells a network nothing."""

import torch
from torch import Tensor

from cupola.methods.learned.quality import LEAST_CONTRAST
from cupola.training.learned.packs import Examples

MOST_OF_A_CLASS = 200
"""A source gains no more weight past this many of its rarer class."""


def legible(examples: Examples) -> Tensor:
    return examples.labels["has_disc"] & (examples.labels["contrast"] > LEAST_CONTRAST)


def balanced_weights(examples: Examples, allowed: Tensor) -> Tensor:
    """Each source's two classes are drawn equally often, so a source with one class is never drawn."""
    labels = examples.labels
    usable = allowed & labels["glaucoma"].isfinite() & legible(examples)
    cell = 2 * labels["source"] + labels["glaucoma"].nan_to_num().long()
    counts = cell[usable].bincount(minlength=2 * len(examples.sources)).view(-1, 2)
    share = counts.amin(1, keepdim=True).clamp(max=MOST_OF_A_CLASS).sqrt() / counts.clamp(min=1)
    return torch.where(usable, share.view(-1)[cell], 0)
