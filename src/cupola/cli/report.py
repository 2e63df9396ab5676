"""`cupola report`."""

import typer

from cupola.cli import options


def report(folder: options.Results, jobs: options.Jobs = None) -> None:
    """Write a cohort page and printable sheets, into DIR/report."""
    from rich.console import Console
    from rich.progress import Progress

    from cupola.batch.store import Store
    from cupola.report.build import write_report

    console = Console(stderr=True)
    with Store(folder) as store, Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Writing sheets", total=None)
        index = write_report(
            store, jobs=jobs, progress=lambda done, total: bar.update(task, completed=done, total=total)
        )
    typer.echo(f"Report: {index}")
