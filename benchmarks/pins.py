"""How much of the worst cups' error do three pins remove, and how long does each take to solve?

    python benchmarks/pins.py ../shared/data/{drishti-gs1,origa,refuge}/manifest.csv \\
        ../data/{messidor,refuge-zeiss,rim-one-dl}/manifest.csv

Takes the photographs of one split with the lowest cup Dice. A simulated reviewer then drags, three times, the side of
the cup that is furthest from the same side of the reference onto it. If that lies beyond the disc's outline, which
would stop the cup, the pin is spent on the disc. Settings are chosen with `--split train`.
"""

import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import typer

from cupola.editing.bending import Pin
from cupola.editing.pins import solve_pinned
from cupola.errors import CupolaError
from cupola.evaluation.metrics import dice
from cupola.geometry.masks import trace
from cupola.geometry.outlines import Outlines, centroid, radii, ray_directions
from cupola.io.label_masks import read_mask
from cupola.io.labelled import read_labelled
from cupola.io.photographs import read_photograph
from cupola.methods import load_method
from cupola.methods.base import Evidence, Refusal
from cupola.settings import MethodName

RAYS = 72
PINS = 3


@dataclass(frozen=True)
class Case:
    source: str
    evidence: Evidence
    reference: Outlines
    cup_mask: Path
    dice: float


def cases(manifests: list[Path], split: str, method: MethodName, model: Path | None) -> Iterator[Case]:
    for row in read_labelled(manifests, split=split):
        if not (row.disc_mask and row.cup_mask):
            continue
        evidence, cup = load_method(method, model).observe(read_photograph(row.image)), read_mask(row.cup_mask)
        if not isinstance(evidence, Refusal) and cup.any():
            reference = Outlines(trace(read_mask(row.disc_mask)), trace(cup))
            yield Case(row.source, evidence, reference, row.cup_mask, dice(solve_pinned(evidence, [])[0].cup, cup))


def next_pin(outlines: Outlines, reference: Outlines) -> Pin:
    directions, centre = ray_directions(RAYS), centroid(reference.cup)
    cup, disc, true_cup, true_disc = (
        radii(polygon, centre, RAYS) for polygon in (outlines.cup, outlines.disc, reference.cup, reference.disc)
    )
    sides = (outlines.cup @ directions.T).max(axis=0) if len(outlines.cup) else directions @ centre
    ray = abs(sides - (reference.cup @ directions.T).max(axis=0)).argmax()
    blocked = true_cup[ray] - disc[ray] > disc[ray] - cup[ray]
    x, y = centre + directions[ray] * (true_disc if blocked else true_cup)[ray]
    return Pin("disc" if blocked else "cup", x, y, ray * 360 / RAYS if len(outlines.cup) else None)


def simulate(case: Case) -> list[tuple[float, float, float]]:
    """With no pin and after each: the cup's Dice, the vCDR's error, and the solve's CPU seconds."""
    mask, pins, steps = read_mask(case.cup_mask), list[Pin](), []
    for _ in range(PINS + 1):
        start = time.process_time()
        try:
            outlines, pins = solve_pinned(case.evidence, pins)
        except CupolaError:
            pins.pop()
        seconds = time.process_time() - start
        steps.append((dice(outlines.cup, mask), abs(outlines.vertical_ratio - case.reference.vertical_ratio), seconds))
        pins.append(next_pin(outlines, case.reference))
    return steps


def main(
    manifests: list[Path],
    split: str = "test",
    worst: int = 30,
    method: MethodName = "learned",
    model: Path | None = None,
) -> None:
    found = sorted(cases(manifests, split, method, model), key=lambda case: case.dice)
    results = np.array([simulate(case) for case in found[:worst]])
    sources = dict(Counter(case.source for case in found[:worst]))
    typer.echo(f"The {len(results)} worst of {len(found)} cups in the {split} rows where a disc was found: {sources}")
    typer.echo("pins  cup Dice  vCDR error")
    for pins, (overlap, error, _) in enumerate(results.mean(axis=0)):
        typer.echo(f"{pins:4}  {overlap:8.3f}  {error:10.3f}")
    before, after = 1 - results[:, [0, -1], 0].T
    typer.echo(f"1 - Dice falls by {1 - after.mean() / before.mean():.0%}; {(after > before).sum()} cups got worse")
    milliseconds = 1000 * results[:, 1:, 2]
    typer.echo(f"CPU time of a solve: median {np.median(milliseconds):.1f} ms, longest {milliseconds.max():.1f} ms")


if __name__ == "__main__":
    typer.run(main)
