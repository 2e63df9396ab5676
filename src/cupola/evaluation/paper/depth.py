"""Section 5.1: how well each estimate of depth correlates with the reference."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold

from cupola.arrays import Array
from cupola.evaluation.paper.tables import section, spread
from cupola.methods.paper.depth import (
    PATCH,
    SIZE,
    SPACING,
    SPAN,
    DepthModel,
    appearance_features,
    appearance_maps,
    assemble,
    shrunk,
)
from cupola.methods.paper.region import Region
from cupola.methods.paper.shading import shading_depth
from cupola.training.paper.depth import fit_depth, training_patches
from cupola.training.paper.examples import Log, Sounded

FOLDS = 5
RIDGE = 0.003
"""The penalty for each training patch."""
PAPERS = {
    "Mean depth map": "",
    "Shading": "0.76 / 0.13",
    "Colour": "0.72 / 0.13",
    "Ridge, central pixel": "0.77 / 0.14",
    "Ridge, whole patch": "",
    "Coupled dictionary": "0.80 / 0.12",
}


def depth_section(examples: Sequence[Sounded], seed: int, log: Log) -> str:
    correlations = defaultdict(list)
    for fold, (fitted, held) in enumerate(KFold(FOLDS, shuffle=True, random_state=seed).split(examples), 1):
        log(f"depth: fold {fold} of {FOLDS}")
        training = [examples[i] for i in fitted]
        for name, estimate in zip(PAPERS, _estimators(training, fit_depth(training, seed)), strict=True):
            for example in (examples[i] for i in held):
                correlations[name].append(np.corrcoef(estimate(example.region).ravel(), example.depth.ravel())[0, 1])
    return section(
        "Depth (5.1)",
        f"Pearson's correlation over the 3R square (Eq. 9), five-fold on {len(examples)} photographs. "
        "The reference differs from the paper's, so the two columns do not measure the same thing.",
        ("Estimate", "Here", "Paper, on INSPIRE's OCT depth"),
        [(name, spread(correlations[name]), papers) for name, papers in PAPERS.items()],
    )


def _estimators(training: Sequence[Sounded], model: DepthModel) -> list[Callable[[Region], Array]]:
    """In the order of `PAPERS`."""
    mean = np.mean([example.depth for example in training], axis=0)
    appearance, depth = training_patches(training, model.colour, model.textons)
    ridge = Ridge(RIDGE * len(depth)).fit(appearance, depth)
    middle = PATCH // 2

    def central(region: Region) -> Array:
        margins = (middle * SPACING, SPAN - 1 - middle * SPACING)
        maps = np.pad(appearance_maps(region, model.colour, model.textons), (margins, margins, (0, 0)), mode="edge")
        return ridge.predict(appearance_features(maps))[:, middle * PATCH + middle].reshape(SIZE, SIZE)

    return [
        lambda region: mean,
        lambda region: shading_depth(shrunk(region.clean)),
        lambda region: model.colour.depth(shrunk(region.clean)),
        central,
        lambda region: assemble(
            ridge.predict(appearance_features(appearance_maps(region, model.colour, model.textons)))
        ),
        model.depth,
    ]
