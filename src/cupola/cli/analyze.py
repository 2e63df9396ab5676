"""`cupola analyze`."""

import os
import signal
import sqlite3
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from cupola.batch.layout import RESULTS, SKIPPED, VISITS, Kind
from cupola.batch.workers import TIMEOUT_SECONDS, Workers
from cupola.cli import options
from cupola.settings import Settings

INTERRUPTED = 130
LOG_SECONDS = 30


def analyze(
    inputs: Annotated[list[Path], typer.Argument(metavar="INPUT...", help="Photographs, folders or CSV manifests.")],
    out: options.Out,
    method: options.Method = Settings.method,
    model: options.Model = None,
    masks: Annotated[bool, typer.Option("--masks", help="Write masks: 0 background, 1 rim, 2 cup.")] = False,
    overlays: Annotated[bool, typer.Option("--overlays", help="Write pictures with the outlines drawn on.")] = False,
    crops: Annotated[bool, typer.Option("--crops", help="Write each disc's region at full resolution.")] = False,
    depth: Annotated[bool, typer.Option("--depth", help="Write each depth map, and a picture of it.")] = False,
    jobs: options.Jobs = None,
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")] = None,
    um_per_pixel: options.UmPerPixel = None,
    min_quality: options.MinQuality = Settings.min_quality,
    prevalence: Annotated[
        float, typer.Option(metavar="P", help="The share of eyes with glaucoma that the probability assumes.")
    ] = Settings.prevalence,
    redo: Annotated[
        bool, typer.Option("--redo", help="Replace results in DIR that other settings or another model made.")
    ] = False,
    timeout: Annotated[
        float, typer.Option(min=1, metavar="SECONDS", help="The longest that one photograph may take.")
    ] = TIMEOUT_SECONDS,
) -> None:
    """Outline and measure the disc and cup in photographs.

    The table is DIR/results.csv. Run it again to resume. The exit status is 0 if every input was read, 1 if not, and
    2 for a wrong call.
    """
    started = time.monotonic()
    settings = Settings(method=method, model=model and model.resolve(), min_quality=min_quality, prevalence=prevalence)
    wanted: dict[Kind, bool] = {"mask": masks, "overlay": overlays, "crop": crops, "depth": depth}
    with _stopping(), Workers(settings, timeout=timeout) as workers:
        if not scheduler:
            workers.warm()
        # This process does no linear algebra, and OpenBLAS would start a spinning thread on every core.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
        from cupola.batch.run import run_batch

        with _progress() as progress:
            counts = run_batch(
                inputs,
                out,
                settings,
                kinds=[kind for kind, asked in wanted.items() if asked],
                um_per_pixel=um_per_pixel,
                jobs=jobs,
                scheduler=scheduler,
                redo=redo,
                workers=workers,
                progress=progress,
            )
    typer.echo("\n".join(_summary(out, counts, time.monotonic() - started)))
    if counts["failed"]:
        raise typer.Exit(1)


@contextmanager
def _stopping() -> Iterator[None]:
    """End in plain words on Ctrl-C, on a job scheduler's SIGTERM, and when the disk or the cluster fails."""
    resume = "The results so far are kept; run the same command to go on."
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        typer.echo(f"Stopped. {resume}", err=True)
        raise typer.Exit(INTERRUPTED) from None
    except (OSError, sqlite3.Error) as error:
        hint = " Is it open in another program?" if isinstance(error, PermissionError) else " Is the disk full?"
        hint = "" if isinstance(error, ConnectionError) else hint
        typer.echo(f"Error: {error}.{hint} {resume}", err=True)
        raise typer.Exit(1) from None
    finally:
        signal.signal(signal.SIGTERM, earlier)


@contextmanager
def _progress() -> Iterator[Callable[[int, int, int], None]]:
    """A bar on a terminal; elsewhere, such as in a job's log, a line now and then."""
    if not sys.stderr.isatty():
        due = time.monotonic() + LOG_SECONDS

        def log(done: int, total: int, slots: int) -> None:
            nonlocal due
            if time.monotonic() > due:
                due = time.monotonic() + LOG_SECONDS
                typer.echo(f"{_activity(slots)}: {done:,} of {total:,}", err=True)

        yield log
        return

    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, refresh_per_second=4) as bar:
        task = bar.add_task("Looking for photographs", total=None)
        yield lambda done, total, slots: bar.update(task, description=_activity(slots), completed=done, total=total)


def _activity(slots: int) -> str:
    return "Analysing" if slots else "Waiting for workers"


def _summary(out: Path, counts: Counter[str], seconds: float) -> Iterator[str]:
    from cupola.batch.store import Store

    notes = {
        "analysed": "analysed",
        "unchanged": "done before",
        "missing": "no longer found, their results kept",
        "repeated": "named more than once",
        "skipped": f"skipped (see {SKIPPED})",
        "earlier": "kept from earlier runs",
    }
    done = ", ".join(f"{counts[name]:,} {note}" for name, note in notes.items() if counts[name])
    yield f"{counts['photographs']:,} photograph{'s' * (counts['photographs'] != 1)} in {seconds:.1f} s: {done}."
    tally: Counter[str] = Counter()
    reasons: Counter[str] = Counter()
    with Store(out) as store:
        for row in store.summaries(order="id"):
            tally.update(
                {row.status: 1, "refer": bool(row.refer), "conflict": row.eye_conflict, "known": bool(row.patient)}
            )
            if row.reason:
                reasons[f"{row.status}: {row.reason}"] += 1
        refused = store.count_warned("scale refused")
    statuses = ", ".join(f"{tally[status]:,} {status}" for status in ("ok", "ungradable", "error"))
    yield f"{statuses}; {tally['refer']:,} referred."
    for reason, count in reasons.most_common(5):
        yield f"  {count:,} {reason}"
    if tally["conflict"]:
        yield f"{tally['conflict']:,} look like the other eye than stated (see the column eye_conflict)."
    if refused:
        yield f"{refused:,} have no millimetres, as their scale gives an impossible disc (see the column warnings)."
    yield f"Results: {out / RESULTS}" + (f"; by person and visit: {out / VISITS}" if tally["known"] else "")
