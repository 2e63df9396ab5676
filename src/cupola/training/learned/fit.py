"""Train the default method from manifests: pack the examples, teach the networks, export them, and calibrate."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from cupola.errors import CupolaError
from cupola.io.labelled import Labelled
from cupola.io.photographs import content_hash
from cupola.methods.learned.calibration import Calibration
from cupola.methods.learned.method import LOCATOR_FILE, OUTLINER_FILE, Learned
from cupola.methods.learned.runtime import Network
from cupola.training import Log
from cupola.training.learned.calibrate import calibrate, read_cases
from cupola.training.learned.loop import ON_GPU
from cupola.training.learned.networks import export, save_weights
from cupola.training.learned.packs import Examples, Pack
from cupola.training.learned.prepare import held_out, pack_close_ups, pack_scenes
from cupola.training.learned.stages import LOCATOR, SCOUT, Stages

WEIGHTS_FILE = "outliner.npz"
"""The outliner before export, which adapting starts from."""
FEWEST_OUTLINED = 6
CPU_EFFORT = 0.05


def train(
    rows: list[Labelled],
    out: Path,
    *,
    seed: int,
    log: Log,
    effort: float | None = None,
    teachers: int | None = None,
    convention: Sequence[str] = (),
) -> None:
    """Without a GPU the defaults leave out the teachers and shorten the schedules."""
    outlined = {row.source for row in outlined_rows(rows)}
    if unknown := set(convention) - outlined:
        raise CupolaError(
            f"--convention names {', '.join(sorted(unknown))}, but only {', '.join(sorted(outlined))} have cups"
        )
    effort = effort or (1.0 if ON_GPU else CPU_EFFORT)
    teachers = 3 * ON_GPU if teachers is None else teachers
    work = work_folder(out, rows, seed, effort, teachers, sorted(convention))
    stages = Stages(work, seed, log, effort)

    scout = work / "scout.onnx"
    if not scout.exists():
        known = packed(work / "known-scenes.npz", lambda: pack_scenes(rows, None, seed), log)
        export(stages.locator("scout", Examples(known, layers=False), SCOUT), scout)
    scenes = packed(work / "scenes.npz", lambda: pack_scenes(rows, Network(scout), seed), log)
    close_ups = packed(work / "close-ups.npz", lambda: pack_close_ups(rows, Network(scout), seed), log)
    export(stages.locator("locator", Examples(scenes, close_ups, layers=False), LOCATOR), work / LOCATOR_FILE)
    examples = Examples(close_ups, layers=True)
    outliner = stages.outliner(examples, teachers, convention or sorted(outlined))
    export(outliner, work / OUTLINER_FILE)

    log("calibrating on the held-out photographs")
    method = Learned(Network(work / LOCATOR_FILE), Network(work / OUTLINER_FILE), Calibration())
    kept = [row for row, held in zip(rows, held_out(rows), strict=True) if held]
    calibration = calibrate(list(read_cases(method, kept)), Calibration(), refit=True, log=log)
    save_weights(outliner.half(), out / WEIGHTS_FILE)
    publish(out, work / LOCATOR_FILE, work / OUTLINER_FILE, calibration)


def outlined_rows(rows: Sequence[Labelled]) -> list[Labelled]:
    outlined = [row for row in rows if row.disc_mask and row.cup_mask]
    if len(outlined) < FEWEST_OUTLINED:
        raise CupolaError(
            f"training needs at least {FEWEST_OUTLINED} `train` rows with both `disc_mask` and `cup_mask`; "
            f"there are {len(outlined)}"
        )
    return outlined


def work_folder(out: Path, rows: Sequence[Labelled], *choices: object) -> Path:
    """Where a run keeps what lets it resume. Another run's folder, or another model, is never written over."""
    work = out / "work"
    files = [path for row in rows for path in (row.image, row.disc_mask, row.cup_mask, row.stereo_image, row.depth)]
    contents = [content_hash(path.read_bytes()) for path in files if path and path.is_file()]
    described = repr([[(row.source, row.cells) for row in rows], contents, choices])
    recipe, stored = content_hash(described.encode()), work / "recipe"
    if stored.exists() and stored.read_text() != recipe and any(work.glob("*.npz")):
        raise CupolaError(f"{out} holds a run with other rows, files or options; choose another --out, or delete it")
    if not stored.exists() and any(out.glob("*.onnx")):
        raise CupolaError(f"{out} already holds a model; choose another --out")
    work.mkdir(parents=True, exist_ok=True)
    stored.write_text(recipe)
    return work


def packed(path: Path, make: Callable[[], Pack], log: Log) -> Path:
    if not path.exists():
        log(f"packing {path.stem}")
        make().save(path)
    return path


def publish(out: Path, locator: Path, outliner: Path, calibration: Calibration) -> None:
    """The calibration comes last, since a folder without it is no model."""
    shutil.copyfile(locator, out / LOCATOR_FILE)
    shutil.copyfile(outliner, out / OUTLINER_FILE)
    calibration.save(out)
