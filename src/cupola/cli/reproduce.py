"""`cupola reproduce`."""

import typer

from cupola.cli.options import Manifests, Model, Out
from cupola.extras import require


def reproduce(manifests: Manifests, out: Out, model: Model = None) -> None:
    """Run the 2017 paper's experiments, into tables and plots.

    Give the manifests in the folders drishti-gs1, drions-db, messidor and rim-one-r2, and one with stereo pairs or
    depth maps. An experiment whose set is missing is left out.
    """
    require("train", "matplotlib")
    from cupola.evaluation.paper.experiments import run_experiments
    from cupola.io.labelled import read_labelled
    from cupola.methods import model_folder
    from cupola.methods.paper import model as stored

    trained = stored.Model.load(model_folder("paper", model))
    page = run_experiments(read_labelled(manifests), trained, out, seed=0, log=lambda line: typer.echo(line, err=True))
    typer.echo(f"Wrote {page}")
