"""Teach the teachers from the experts' labels, and the outliner from both."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional

from cupola.methods.learned.views import Layer, Score
from cupola.training.learned.augment import positions
from cupola.training.learned.close_ups import Batch, class_weights, draw_batch
from cupola.training.learned.loop import DEVICE, Losses, fast_arithmetic, known_label_loss, weighted_mean
from cupola.training.learned.networks import Outliner, Teacher
from cupola.training.learned.packs import Examples


def teacher_losses(network: Teacher, examples: Examples) -> Losses:
    labels, balance = examples.labels, class_weights(examples)
    weights = examples.weights() * labels["known_layers"].any(1)

    def losses(n: int) -> dict[str, Tensor]:
        batch = draw_batch(examples, weights, n)
        with fast_arithmetic():
            maps, scores = network(batch.pixels, _own_graders(batch, examples))
        return _label_losses(_enlarged(maps), scores.float(), batch, balance)

    return losses


def outliner_losses(
    network: Outliner,
    examples: Examples,
    teachers: Sequence[Teacher] = (),
    convention: Sequence[str] = (),
) -> Losses:
    """With teachers, what no expert outlined is outlined as the graders of the `convention` sources would have."""
    labels, balance = examples.labels, class_weights(examples)
    weights = examples.weights() * torch.where(labels["has_disc"], 1, 0.3)
    if not teachers:
        weights = weights * (labels["known_layers"].any(1) | ~labels["has_disc"])
    followed = torch.tensor([name in convention for name in examples.sources], device=DEVICE)
    followed = followed / followed.sum().clamp(min=1)

    def losses(n: int) -> dict[str, Tensor]:
        batch = draw_batch(examples, weights, n)
        with fast_arithmetic():
            maps, scores = network(batch.pixels)
        maps, scores = _enlarged(maps), scores.float()
        has_disc = batch.labels["has_disc"]
        terms = _label_losses(maps, scores, batch, balance)
        if teachers:
            outlined = batch.labels["known_layers"][:, :2, None].float()
            graders = torch.lerp(followed, _own_graders(batch, examples), outlined)
            with torch.no_grad(), fast_arithmetic():
                # Each teacher labels a part of the batch, so the outliner learns their mean at the price of one.
                parts = (x.tensor_split(len(teachers)) for x in (batch.plain, graders))
                lessons = [teacher(*part) for teacher, *part in zip(teachers, *parts, strict=True)]
            taught_maps, taught_scores = (torch.cat(part).float() for part in zip(*lessons, strict=True))
            terms = {name: 0.4 * term for name, term in terms.items()}
            terms |= _taught_losses(maps, scores, _enlarged(taught_maps), taught_scores, has_disc * _clarity(batch))
        terms["blur"] = 0.3 * known_label_loss(scores[:, Score.BLURRED], batch.blurred, has_disc)
        terms["presence"] = 0.3 * known_label_loss(scores[:, Score.IS_DISC], has_disc.float())
        return terms

    return losses


def adapting_losses(network: Outliner, original: Outliner, examples: Examples) -> Losses:
    """Learn a site's outlines, and keep the original's depth and scores, of which a few outlines say nothing."""
    weights = examples.weights() * torch.where(examples.labels["has_disc"], 1, 0.2)

    def losses(n: int) -> dict[str, Tensor]:
        batch = draw_batch(examples, weights, n)
        with fast_arithmetic():
            maps, scores = network(batch.pixels)
            with torch.no_grad():
                earlier_maps, earlier_scores = original(batch.pixels)
        return _outline_losses(_enlarged(maps), batch) | {
            "depth": 0.2 * functional.mse_loss(maps[:, Layer.DEPTH].float(), earlier_maps[:, Layer.DEPTH].float()),
            "scores": 0.1 * functional.smooth_l1_loss(scores.float(), earlier_scores.float()),
        }

    return losses


def _own_graders(batch: Batch, examples: Examples) -> Tensor:
    return functional.one_hot(batch.labels["source"], len(examples.sources)).float()[:, None].expand(-1, 2, -1)


def _enlarged(maps: Tensor) -> Tensor:
    return functional.interpolate(maps.float(), scale_factor=2, mode="bilinear")


def _clarity(batch: Batch) -> Tensor:
    return 1 - 0.7 * batch.blurred


def _outline_losses(maps: Tensor, batch: Batch) -> dict[str, Tensor]:
    known = batch.labels["known_layers"] * _clarity(batch)[:, None]
    return {
        layer.name.lower(): weighted_mean(_region_loss(maps[:, layer], batch.layers[:, layer]), known[:, layer])
        for layer in (Layer.DISC, Layer.CUP)
    }


def _label_losses(maps: Tensor, scores: Tensor, batch: Batch, balance: Tensor) -> dict[str, Tensor]:
    labels, clarity = batch.labels, _clarity(batch)
    has_depth = labels["known_layers"][:, Layer.DEPTH] * clarity
    diagnosis_weight = balance[labels["source"], labels["glaucoma"].nan_to_num().long()] * ~batch.reshaped * clarity
    return _outline_losses(maps, batch) | {
        "depth": 0.25 * _depth_loss(maps[:, Layer.DEPTH], batch.layers[:, Layer.DEPTH], batch.layers[:, -1], has_depth),
        "glaucoma": 0.1
        * known_label_loss(scores[:, Score.GLAUCOMA], 0.04 + 0.92 * labels["glaucoma"], diagnosis_weight),
        "eye": 0.05 * known_label_loss(scores[:, Score.RIGHT_EYE], labels["right_eye"], clarity),
    }


def _taught_losses(
    maps: Tensor, scores: Tensor, lesson: Tensor, verdicts: Tensor, weights: Tensor
) -> dict[str, Tensor]:
    regions = sum(_soft_region_loss(maps[:, layer], lesson[:, layer]) for layer in (Layer.DISC, Layer.CUP))
    assert isinstance(regions, Tensor)
    glaucoma = functional.smooth_l1_loss(scores[:, Score.GLAUCOMA], verdicts[:, Score.GLAUCOMA], reduction="none")
    near_disc = (positions(maps.shape[-1]).abs().amax(1) < 0.85).float()
    return {
        "taught regions": weighted_mean(regions, weights),
        "taught depth": 0.25 * _depth_loss(maps[:, Layer.DEPTH], lesson[:, Layer.DEPTH], near_disc, weights),
        "taught glaucoma": 0.08 * weighted_mean(glaucoma, weights),
        "taught eye": 0.05
        * known_label_loss(scores[:, Score.RIGHT_EYE], verdicts[:, Score.RIGHT_EYE].sigmoid(), weights),
    }


def _soft_region_loss(log_odds: Tensor, taught: Tensor) -> Tensor:
    """Cross-entropy relative to the region's size, so that a small cup counts as much as a large one."""
    target = taught.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(log_odds, target, reduction="none")
    return entropy.mean((1, 2)) / (target.mean((1, 2)) + 0.04)


def _region_loss(log_odds: Tensor, target: Tensor) -> Tensor:
    inside = log_odds.sigmoid()
    dice = (2 * (inside * target).sum((1, 2)) + 20) / ((inside + target).sum((1, 2)) + 20)
    entropy = functional.binary_cross_entropy_with_logits(log_odds, target, reduction="none")
    return 1 - dice + 3 * entropy.mean((1, 2))


def _depth_loss(depth: Tensor, target: Tensor, confidence: Tensor, weights: Tensor) -> Tensor:
    """One less the weighted correlation (Eq. 9): relative depth has no scale or offset."""
    share = confidence / confidence.sum((1, 2), keepdim=True).clamp(min=1e-6)
    a, b = (x - (x * share).sum((1, 2), keepdim=True) for x in (depth, target))
    variances = (a * a * share).sum((1, 2)) * (b * b * share).sum((1, 2))
    return weighted_mean(1 - (a * b * share).sum((1, 2)) / (variances + 1e-10).sqrt(), weights)
