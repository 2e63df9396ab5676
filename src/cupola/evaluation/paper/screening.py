"""Section 5.3: five-fold ROC curves of the SVM."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from cupola.arrays import Array
from cupola.evaluation.paper.tables import section, spread
from cupola.methods.paper.classifier import FEATURES, SCALE_FREE
from cupola.training.paper.classifier import FOLDS, fit_svm, folds

ALL, RATIO_ALONE = "14 features", "vCDR alone"
VARIANTS = {
    ALL: (slice(FEATURES), "0.85 / 0.04", "0.77 / 0.02"),
    "13, without the disc's height": (slice(SCALE_FREE), "", ""),
    RATIO_ALONE: (slice(1), "0.71 / 0.03", ""),
    "The disc's height alone": (slice(SCALE_FREE, FEATURES), "", ""),
}
"""The features used, and the paper's AUC and accuracy."""

Folds = list[tuple[Array, Array]]
"""Each fold's diagnoses and margins."""


def cross_validate(features: Array, ill: Array, seed: int) -> dict[str, Folds]:
    return {
        name: [
            (ill[held], fit_svm(features[fitted, used], ill[fitted], seed).decision_function(features[held, used]))
            for fitted, held in folds(seed).split(features, ill)
        ]
        for name, (used, *_) in VARIANTS.items()
    }


def screening_section(results: dict[str, Folds], refused: Sequence[bool]) -> str:
    """`refused` holds the diagnoses of the crops that got no outlines."""
    rows = []
    for name, (_, *papers) in VARIANTS.items():
        areas = [roc_auc_score(ill, margins) for ill, margins in results[name]]
        accuracies = [float(np.mean((margins > 0) == ill)) for ill, margins in results[name]]
        shares = [list(refused[fold::FOLDS]) for fold in range(FOLDS)]
        whole = [
            roc_auc_score([*ill, *share], [*margins, *np.zeros(len(share))])
            for (ill, margins), share in zip(results[name], shares, strict=True)
        ]
        rows.append((name, spread(areas), spread(whole), spread(accuracies), *papers))
    graded = sum(len(ill) for ill, _ in results[ALL])
    return section(
        "Fig. 9: screening on RIM-ONE r2",
        f"Five-fold, on the {graded} crops that the method graded; the second AUC adds the {len(refused)} that it "
        "refused, at a margin of 0. "
        "C and gamma are chosen within each fold's training part.",
        ("Features", "AUC", "AUC, all crops", "Accuracy", "Paper's AUC", "Paper's accuracy"),
        rows,
    )
