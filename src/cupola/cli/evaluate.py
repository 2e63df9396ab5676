"""`cupola evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from cupola.cli.options import Jobs, Manifests, Method, MinQuality, Model
from cupola.errors import CupolaError
from cupola.settings import Settings


def evaluate(
    manifests: Manifests,
    split: Annotated[str, typer.Option(help="The rows to score, by their `split`; `all` for every row.")] = "test",
    method: Method = Settings.method,
    model: Model = None,
    min_quality: MinQuality = Settings.min_quality,
    by: Annotated[str | None, typer.Option(metavar="COLUMN", help="Also score each value of this column.")] = None,
    scores: Annotated[Path | None, typer.Option(metavar="FILE", help="Write each photograph's scores as CSV.")] = None,
    jobs: Jobs = None,
) -> None:
    """Score a method against reference outlines and labels. The method sees the pixels alone."""
    from cupola.evaluation.scoring import score_rows
    from cupola.evaluation.summary import LEGEND, table
    from cupola.io.labelled import read_labelled
    from cupola.io.writing import write_csv

    settings = Settings(method=method, model=model, min_quality=min_quality)
    sets = [(manifest, read_labelled([manifest], split=None if split == "all" else split)) for manifest in manifests]
    rows = [row for _, members in sets for row in members]
    if not rows:
        raise CupolaError(f"no row's split is {split!r}; choose another with --split")
    if by and not any(by.lower() in row.cells for row in rows):
        raise CupolaError(f"no manifest has a column {by!r}")
    if scores and scores.resolve() in {manifest.resolve() for manifest in manifests}:
        raise CupolaError(f"--scores would write over the manifest {scores}")
    results, written = score_rows(rows, settings, jobs=jobs), []
    for manifest, members in sets:
        scored = [(row, next(results)) for row in members]
        written += [{"image": str(row.image)} | figures for row, figures in scored]
        name = members[0].source if members else manifest
        typer.echo(table(f"{name} ({split})", [figures for _, figures in scored]))
        for value in sorted({row.cells.get(by.lower(), "") for row in members} - {""}) if by else ():
            chosen = [figures for row, figures in scored if row.cells.get(str(by).lower()) == value]
            typer.echo(table(f"{name} ({split}, {by} {value})", chosen))
    typer.echo(LEGEND)
    if scores:
        write_csv(scores, dict.fromkeys(name for figures in written for name in figures), written)
