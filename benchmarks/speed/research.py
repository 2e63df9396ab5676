"""`cupola evaluate` and `cupola train`, on a sample of the labelled sets."""

import csv
from collections.abc import Iterator
from pathlib import Path

from bench import Bench, Figure
from timing import CUPOLA, run

from cupola.io.labelled import read_labelled

COLUMNS = ("image", "disc_mask", "cup_mask")
TRAININGS = ("--method paper", "--from shipped --effort 0.1")
"""The paper's CRF terms, and the default method adapted in a tenth of its steps. Training afresh takes too long."""


def evaluate(bench: Bench) -> Iterator[Figure]:
    for method, most in (("learned", bench.share(10)), ("paper", bench.share(100))):
        if sample := _sample(bench, "test", most):
            manifest, size = sample
            seconds = run(CUPOLA, "evaluate", manifest, "--method", method).seconds
            yield Figure(f"`cupola evaluate --method {method}` ({size:,})", f"{seconds:.1f} s")


def train(bench: Bench) -> Iterator[Figure]:
    if sample := _sample(bench, "train", 12):
        manifest, size = sample
        for options in TRAININGS:
            seconds = run(CUPOLA, "train", manifest, *options.split(), "--out", bench.new_path()).seconds
            yield Figure(f"`cupola train {options}` ({size})", f"{seconds:.0f} s")


def _sample(bench: Bench, split: str, most: int) -> tuple[Path, int] | None:
    """A manifest of a split's first rows that have both outlines, and their number."""
    rows = [row for row in read_labelled(bench.manifests, split=split) if row.disc_mask and row.cup_mask][:most]
    if not rows:
        return None
    manifest = bench.new_path().with_suffix(".csv")
    with manifest.open("w", encoding="utf-8", newline="") as file:
        cells = ([*(getattr(row, column).resolve() for column in COLUMNS), split] for row in rows)
        csv.writer(file).writerows([[*COLUMNS, "split"], *cells])
    return manifest, len(rows)
