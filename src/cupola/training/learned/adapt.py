"""Fine-tune a trained outliner on a site's own outlines, and recalibrate it."""

import copy
from dataclasses import replace
from pathlib import Path

import torch

from cupola.errors import CupolaError
from cupola.io.labelled import Labelled
from cupola.methods import model_version
from cupola.methods.learned.method import LOCATOR_FILE, load
from cupola.methods.learned.runtime import Network
from cupola.training import Log
from cupola.training.learned.calibrate import Case, calibrate, keep_referrals, read_cases
from cupola.training.learned.fit import WEIGHTS_FILE, outlined_rows, packed, publish, work_folder
from cupola.training.learned.loop import DEVICE, Schedule
from cupola.training.learned.networks import Outliner, export, load_weights, save_weights
from cupola.training.learned.outliner import adapting_losses
from cupola.training.learned.packs import Examples
from cupola.training.learned.prepare import pack_close_ups
from cupola.training.learned.stages import Stages

ADAPTING = Schedule(steps=150, batch=16, rate=3e-4, encoder_rate=5e-5)
FOLDS = 2


def adapt(rows: list[Labelled], start: Path, out: Path, *, seed: int, log: Log, effort: float | None = None) -> None:
    """Each half of the photographs calibrates a model tuned on the other half; the result is tuned on them all."""
    earlier = load(start)
    if not (start / WEIGHTS_FILE).exists():
        raise CupolaError(f"{start} cannot be adapted: its {WEIGHTS_FILE} is missing")
    rows = outlined_rows(rows)
    work = work_folder(out, rows, seed, effort, model_version("learned", start))
    stages = Stages(work, seed, log, effort or min(max(len(rows) / 20, 1), 8))
    original = Outliner(pretrained=False)
    load_weights(original, start / WEIGHTS_FILE)
    original.to(DEVICE).eval()

    def tuned(name: str, taught: list[Labelled]) -> tuple[Outliner, Path]:
        pack = packed(work / f"{name}-close-ups.npz", lambda: pack_close_ups(taught, earlier.locator, seed), log)
        examples = Examples(pack, layers=True)
        examples.labels["held_out"] = torch.zeros_like(examples.labels["held_out"])
        # The copy stays in evaluation mode: a few photographs would spoil the batch statistics.
        network = stages.fit(
            name, lambda _: copy.deepcopy(original), lambda net: adapting_losses(net, original, examples), ADAPTING
        )
        export(network, work / f"{name}.onnx")
        return network, work / f"{name}.onnx"

    cases: list[Case] = []
    for fold in range(FOLDS):
        _, path = tuned(f"half-{fold + 1}", [row for index, row in enumerate(rows) if index % FOLDS != fold])
        cases += read_cases(replace(earlier, outliner=Network(path)), rows[fold::FOLDS])
    calibration = keep_referrals(list(read_cases(earlier, rows)), cases, earlier.calibration)
    calibration = calibrate(cases, calibration, refit=False, log=log)
    network, path = tuned("all", rows)
    save_weights(network.half(), out / WEIGHTS_FILE)
    publish(out, start / LOCATOR_FILE, path, calibration)
