"""Teach the teachers from the experts' labels, and the outliner from both."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from cupola.methods.learned.views import CLOSE_UP_SIZE, Layer, Score
from cupola.training.learned.augment import positions
from cupola.training.learned.close_ups import Batch, Style, render
from cupola.training.learned.diagnoses import balanced_weights
from cupola.training.learned.loop import DEVICE, Losses, correlation, fast_arithmetic, known_label_loss, weighted_mean
from cupola.training.learned.networks import Outliner, Teacher
from cupola.training.learned.packs import Examples, draw
from cupola.training.learned.rims import RimLessons

RESHAPING = Style(resized=0.27, carved=0.27)
SPOILING = replace(RESHAPING, cut=0.09, spoiled=0.07)
SETTLING = Style(misplaced=0.5, bent=0.5, resized=0.1, spoiled=0.03)
FREEHAND_WEIGHT = 2.0
"""Outlines drawn freehand show notches and bulges that fitted ellipses hide."""


def teacher_losses(network: Teacher, examples: Examples, convention: Sequence[str], freehand: Sequence[str]) -> Losses:
    weights = _weights(examples, freehand) * examples.labels["known_layers"].any(1)
    graders, rims, balance = _graders(examples, convention), RimLessons(examples), _balance(examples, weights)

    def losses(n: int) -> dict[str, Tensor]:
        batch, *lessons = batches = [render(examples, draw(weights, n), RESHAPING), *rims.batches(0.4 * n)]
        maps, scores = _read(network, batches, torch.cat([graders(each) for each in batches]))
        terms = _label_losses(maps[:n], scores[:n], batch, balance)
        return terms | (rims.losses(lessons[0], maps[n:]) if lessons else {})

    return losses


def outliner_losses(
    network: Outliner,
    examples: Examples,
    teachers: Sequence[Teacher] = (),
    convention: Sequence[str] = (),
    freehand: Sequence[str] = (),
    without: Sequence[str] = (),
) -> Losses:
    """With teachers, what no expert outlined is outlined as the graders of the `convention` sources would have."""
    labels = examples.labels
    weights = _weights(examples, freehand) * torch.where(labels["has_disc"], 1, 0.5) * ~examples.among(without)
    # Experts' outlines are few beside the photographs that have none, so they are drawn more often.
    weights = weights * torch.where(labels["known_layers"].any(1) | ~labels["has_disc"], 1, 0.5 if teachers else 0)
    graders, rims, balance = _graders(examples, convention), RimLessons(examples), _balance(examples, weights)

    def losses(n: int) -> dict[str, Tensor]:
        batch, lessons = render(examples, draw(weights, n), SPOILING), rims.batches(0.2 * n) if teachers else []
        all_maps, all_scores = _read(network, [batch, *lessons])
        maps, scores, has_disc = all_maps[:n], all_scores[:n], batch.labels["has_disc"]
        terms = _label_losses(maps, scores, batch, balance)
        terms |= rims.losses(lessons[0], all_maps[n:]) if lessons else {}
        if teachers:
            with torch.no_grad(), fast_arithmetic():
                # Each teacher labels a part of the batch, so the outliner learns their mean at the price of one.
                parts = (x.tensor_split(len(teachers)) for x in (batch.plain, graders(batch)))
                answers = [teacher(*part) for teacher, *part in zip(teachers, *parts, strict=True)]
            taught_maps, taught_scores = (torch.cat(part).float() for part in zip(*answers, strict=True))
            terms = {name: 0.4 * term for name, term in terms.items()}
            terms |= _taught_losses(maps, scores, taught_maps, taught_scores, has_disc * _clarity(batch))
        terms["covered"] = _covered_loss(maps, batch)
        terms["blur"] = 0.3 * known_label_loss(scores[:, Score.BLURRED], batch.blurred, has_disc)
        terms["presence"] = 0.3 * known_label_loss(scores[:, Score.IS_DISC], has_disc.float())
        return terms

    return losses


def adapting_losses(network: Outliner, original: Outliner, examples: Examples, style: Style = SPOILING) -> Losses:
    """Learn the outlines at hand, and keep all else as the original had it: other maps, scores, and other discs."""
    labels = examples.labels
    weights = examples.weights() * torch.where(labels["known_layers"][:, Layer.DISC], 1, 0.2)

    def losses(n: int) -> dict[str, Tensor]:
        batch = render(examples, draw(weights, n), style)
        maps, scores = _read(network, [batch])
        with torch.no_grad():
            earlier_maps, earlier_scores = _read(original, [batch])
        undrawn = ~batch.labels["known_layers"][:, :2] & batch.labels["has_disc"][:, None]
        drift = _soft_region_loss(maps[:, :2].flatten(0, 1), earlier_maps[:, :2].flatten(0, 1))
        return _outline_losses(maps, batch) | {
            "undrawn": weighted_mean(drift, undrawn.flatten()),
            "depth": 0.2 * functional.mse_loss(maps[:, Layer.DEPTH], earlier_maps[:, Layer.DEPTH]),
            "covered": 0.05 * functional.smooth_l1_loss(maps[:, Layer.OUTSIDE :], earlier_maps[:, Layer.OUTSIDE :]),
            "scores": 0.1 * functional.smooth_l1_loss(scores, earlier_scores),
        }

    return losses


def _read(network: Outliner | Teacher, batches: Sequence[Batch], *graders: Tensor) -> tuple[Tensor, Tensor]:
    """In one pass, so that no batch gets statistics of its own."""
    with fast_arithmetic():
        maps, scores = network(torch.cat([batch.pixels for batch in batches]), *graders)
    return maps.float(), scores.float()


def _weights(examples: Examples, freehand: Sequence[str]) -> Tensor:
    return examples.weights() * torch.where(examples.among(freehand), FREEHAND_WEIGHT, 1)


def _balance(examples: Examples, weights: Tensor) -> Tensor:
    """Each example's weight in the loss of the diagnosis, given how often it is drawn."""
    return balanced_weights(examples, weights > 0) / weights.clamp(min=1e-9)


def _graders(examples: Examples, convention: Sequence[str]) -> Callable[[Batch], Tensor]:
    """Whose way of drawing a teacher follows: the picture's own graders', or where it has none, the convention's."""
    followed = torch.tensor([name in convention for name in examples.sources], device=DEVICE)
    followed = followed / followed.sum().clamp(min=1)

    def graders(batch: Batch) -> Tensor:
        own = functional.one_hot(batch.labels["source"], len(examples.sources)).float()[:, None]
        return torch.where(batch.labels["known_layers"][:, :2, None], own, followed)

    return graders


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
    diagnosis_weight = balance[batch.chosen] * ~batch.reshaped * clarity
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
    near_disc = (positions(CLOSE_UP_SIZE // 2).abs().amax(1) < 0.85).float()
    return {
        "taught regions": weighted_mean(regions, weights),
        "taught depth": 0.25 * _depth_loss(maps[:, Layer.DEPTH], lesson[:, Layer.DEPTH], near_disc, weights),
        "taught glaucoma": 0.04 * weighted_mean(glaucoma, weights),
        "taught eye": 0.05
        * known_label_loss(scores[:, Score.RIGHT_EYE], verdicts[:, Score.RIGHT_EYE].sigmoid(), weights),
    }


def _covered_loss(maps: Tensor, batch: Batch) -> Tensor:
    """Glare and lines are rare and small, so their pixels count for more than the surround's."""
    entropy = functional.binary_cross_entropy_with_logits(maps[:, Layer.OUTSIDE :], batch.covered, reduction="none")
    outside, glare, drawn = entropy.mean((2, 3)).T
    return weighted_mean(0.7 * outside + 8 * glare + 4 * drawn, batch.labels["has_disc"] * _clarity(batch))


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
    return weighted_mean(1 - correlation(depth.flatten(1), target.flatten(1), confidence.flatten(1)), weights)
