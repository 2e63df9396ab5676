"""`cupola demo`."""

from pathlib import Path

import typer

from cupola.cli import options
from cupola.cli.analyze import analyze

SAMPLE = Path(__file__).parents[1] / "sample" / "retina.jpg"


def demo(out: options.Out = Path("demo-results")) -> None:
    """Analyse a bundled photograph, with every output and a report."""
    analyze([SAMPLE], out, masks=True, overlays=True, crops=True, depth=True, redo=True)

    from cupola.batch.store import Store
    from cupola.export.tables import result_rows
    from cupola.report.build import write_report

    with Store(out) as store:
        for row in result_rows(store):
            if row["path"].endswith(SAMPLE.name) and row["status"] == "ok":
                typer.echo(f"Vertical cup-to-disc ratio: {row['vcdr']:.2f}\nOverlay: {out / row['overlay']}")
        typer.echo(f"Report: {write_report(store)}")
    typer.echo("Next, your own photographs: cupola analyze FOLDER --out results --overlays")
