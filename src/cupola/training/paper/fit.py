"""Train the paper's method: depth, then the CRF on that depth, then the SVM on the CRF's outlines."""

from collections import Counter
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np

from cupola.errors import CupolaError
from cupola.io.labelled import Labelled
from cupola.methods import model_folder
from cupola.methods.paper.model import Model
from cupola.training import Log
from cupola.training.paper.classifier import diagnosed_features, fit_classifier
from cupola.training.paper.depth import fit_depth
from cupola.training.paper.examples import FEWEST, assign_roles, outlined, rarer_diagnosis, sounded
from cupola.training.paper.terms import fit_crf


def train(rows: list[Labelled], out: Path, *, seed: int, log: Log, start: Path | None = None) -> None:
    """Fit each part that the rows have enough labels for; the rest is kept from `start`, or the shipped model."""
    roles = assign_roles(rows)
    if max(len(roles.depth), len(roles.terms), rarer_diagnosis(roles.classifier)) < FEWEST:
        raise CupolaError(
            f"nothing to train on: the paper's method needs {FEWEST} `train` rows with `stereo_image` or `depth`, "
            f"{FEWEST} with `disc_mask` and `cup_mask`, or {FEWEST} of each value of `glaucoma`"
        )
    trained_on = {}

    @cache
    def earlier() -> Model:
        return Model.load(model_folder("paper", start))

    def enough(part: str, used: Sequence[Labelled], count: int) -> bool:
        if count >= FEWEST:
            trained_on[part] = dict(Counter(row.source for row in used))
            log(f"{part}: fitting on {len(used)} photographs")
        else:
            trained_on[part] = dict(earlier().trained_on[part])
            log(
                f"{part}: too few labelled photographs ({len(used)}), so it is kept from {start or 'the shipped model'}"
            )
        return count >= FEWEST

    if start:
        earlier()
    maps = sounded(roles.depth, log)
    depth = fit_depth(maps, seed) if enough("depth", [m.row for m in maps], len(maps)) else earlier().depth
    discs = outlined(roles.terms, log)
    if enough("terms", [disc.row for disc in discs], len(discs)):
        terms, lambdas = fit_crf(discs, depth, seed)
        log(f"terms: {lambdas}")
    else:
        terms, lambdas = earlier().terms, earlier().lambdas
    diagnosed, features = diagnosed_features(roles.classifier, depth, terms, lambdas, log)
    if max(len(maps), len(discs), rarer_diagnosis(diagnosed)) < FEWEST:
        raise CupolaError(f"nothing was trained: fewer than {FEWEST} photographs are left for any part")
    if enough("classifier", diagnosed, rarer_diagnosis(diagnosed)):
        classifier = fit_classifier(features, np.array([row.glaucoma for row in diagnosed]), seed)
    else:
        classifier = earlier().classifier
    Model(depth, terms, classifier, lambdas, trained_on).save(out)
