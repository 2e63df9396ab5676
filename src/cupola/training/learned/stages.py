"""The training of each network, from packs in a work folder to weights in it. A finished stage is not repeated."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

from cupola.training import Log
from cupola.training.learned.locator import locator_losses
from cupola.training.learned.loop import DEVICE, Losses, Schedule, optimise
from cupola.training.learned.networks import Locator, Outliner, Teacher, load_weights, save_weights
from cupola.training.learned.outliner import outliner_losses, teacher_losses
from cupola.training.learned.packs import Examples

SCOUT = Schedule(steps=1000, batch=24, rate=2e-3, encoder_rate=1e-3)
LOCATOR = Schedule(steps=6000, batch=96, rate=2e-3, encoder_rate=1e-3)
TEACHER = Schedule(steps=3000, batch=32, rate=1e-3, encoder_rate=4e-5)
OUTLINER = Schedule(steps=18000, batch=60, rate=2e-3, encoder_rate=1e-3)

Net = TypeVar("Net", bound=nn.Module)


@dataclass(frozen=True)
class Stages:
    work: Path
    seed: int
    log: Log
    effort: float = 1.0
    """Multiplies every schedule's steps."""

    def locator(self, name: str, examples: Examples, schedule: Schedule) -> Locator:
        return self.fit(
            name, lambda start: Locator(pretrained=start), lambda net: locator_losses(net, examples), schedule
        )

    def teacher(self, index: int, examples: Examples) -> Teacher:
        return replace(self, seed=self.seed + 1 + index).fit(
            f"teacher-{index + 1}",
            lambda start: Teacher(len(examples.sources), pretrained=start),
            lambda net: teacher_losses(net, examples),
            TEACHER,
        )

    def outliner(self, examples: Examples, teachers: int, convention: Sequence[str]) -> Outliner:
        return self.fit(
            "outliner",
            lambda start: Outliner(pretrained=start),
            lambda net: outliner_losses(
                net, examples, [self.teacher(i, examples) for i in range(teachers)], convention
            ),
            OUTLINER,
        )

    def fit(self, name: str, build: Callable[[bool], Net], losses: Callable[[Net], Losses], schedule: Schedule) -> Net:
        weights, checkpoint = self.work / f"{name}.npz", self.work / f"{name}.pt"
        torch.manual_seed(self.seed)
        network = build(not weights.exists() and not checkpoint.exists())
        network.to(DEVICE, memory_format=torch.channels_last)  # type: ignore[call-overload]
        if weights.exists():
            load_weights(network, weights)
            return network.eval()
        schedule = replace(schedule, steps=max(round(schedule.steps * self.effort), 1))
        self.log(f"{name}: {schedule.steps} steps on the {'GPU' if DEVICE.type == 'cuda' else 'CPU'}")
        optimise(network, losses(network), schedule, checkpoint=checkpoint, seed=self.seed, log=self.log)
        save_weights(network, weights)
        checkpoint.unlink(missing_ok=True)
        return network
