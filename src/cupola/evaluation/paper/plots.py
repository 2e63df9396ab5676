"""The paper's Figs. 7, 8 and 9."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import roc_curve

from cupola.arrays import Array
from cupola.evaluation.paper.outlines import Trial
from cupola.evaluation.paper.screening import ALL, RATIO_ALONE, Folds


def plot_ratios(results: Sequence[Trial], path: Path) -> None:
    figure = Figure(figsize=(4, 4), layout="constrained")
    axes = figure.add_subplot(ylabel="vCDR", ylim=(0, 1), title="DRISHTI-GS1")
    groups = [
        [r.outlines.vertical_ratio for r in results if r.outlines and r.case.row.glaucoma == ill] for ill in (0, 1)
    ]
    axes.boxplot(groups, tick_labels=["normal", "glaucoma"])
    figure.savefig(path, dpi=150)


def plot_ratio_errors(errors: Mapping[str, Array], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(
        xlabel="Degrees clockwise from 3 o'clock", ylabel="Absolute RTR error", title="DRISHTI-GS1"
    )
    for split, values in errors.items():
        degrees = np.linspace(0, 360, values.shape[1], endpoint=False)
        axes.plot(degrees, values.mean(axis=0), label=f"{split}: mean and quartiles")
        axes.fill_between(degrees, *np.percentile(values, (25, 75), axis=0), alpha=0.2)
    axes.set(xlim=(0, 360), xticks=range(0, 361, 45), ylim=(0, None))
    axes.legend()
    figure.savefig(path, dpi=150)


def plot_curves(results: Mapping[str, Folds], path: Path) -> None:
    figure = Figure(figsize=(5, 5), layout="constrained")
    axes = figure.add_subplot(xlabel="1 - specificity", ylabel="Sensitivity", title="RIM-ONE r2, five folds")
    for name, style in ((ALL, "-"), (RATIO_ALONE, ":")):
        for fold, (ill, margins) in enumerate(results[name]):
            axes.plot(*roc_curve(ill, margins)[:2], style, color=f"C{fold}", label=None if fold else name)
    axes.legend(loc="lower right")
    figure.savefig(path, dpi=150)
