"""The SVM (5.3), and its calibration."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_predict
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from cupola.arrays import Array
from cupola.geometry.outlines import area
from cupola.io.labelled import Labelled, read_row_photograph
from cupola.methods.paper.classifier import FEATURES, SCALE_FREE, Classifier, screening_features
from cupola.methods.paper.depth import DepthModel
from cupola.methods.paper.method import sides, weigh
from cupola.methods.paper.terms import Lambdas, Terms
from cupola.pipeline import boundaries
from cupola.training import Log
from cupola.training.paper.examples import region_of

FOLDS = 5
LIMITS = (2, 98)
"""The percentiles that each feature is held within."""
GRID = {"svc__C": (0.3, 1, 3, 10), "svc__gamma": (0.003, 0.01, 0.03, 0.1)}


def diagnosed_features(
    rows: Sequence[Labelled], depth: DepthModel, terms: Terms, lambdas: Lambdas, log: Log
) -> tuple[list[Labelled], Array]:
    """The rows in which a disc is found, and the (rows, 14) features of their automatic outlines."""
    kept, features = [], []
    for row in rows:
        if region := region_of(row, read_row_photograph(row.image), log):
            evidence = weigh(region, depth, terms, lambdas)
            outlines = evidence.grid.outlines(*boundaries(evidence))
            if area(outlines.disc):
                kept.append(row)
                features.append(screening_features(outlines, *sides(evidence.cues)))
    return kept, np.reshape(features, (-1, FEATURES))


def folds(seed: int) -> StratifiedKFold:
    return StratifiedKFold(FOLDS, shuffle=True, random_state=seed)


def fit_svm(features: Array, ill: Array, seed: int) -> Pipeline:
    """An RBF SVM on standardised features, with the C and gamma that cross-validate best."""
    svm = make_pipeline(StandardScaler(), SVC(class_weight="balanced"))
    return GridSearchCV(svm, GRID, scoring="roc_auc", cv=folds(seed)).fit(features, ill).best_estimator_


def fit_classifier(features: Array, ill: Array, seed: int) -> Classifier:
    limits = np.percentile(features[:, :SCALE_FREE], LIMITS, axis=0)
    features = features[:, :SCALE_FREE].clip(*limits)
    pipeline = fit_svm(features, ill, seed)
    scaler, svm = pipeline[0], pipeline[1]
    margins = cross_val_predict(pipeline, features, ill, cv=folds(seed), method="decision_function")
    # With the two classes weighted alike, the log odds are a log likelihood ratio.
    line = LogisticRegression(class_weight="balanced").fit(margins[:, None], ill)
    slope, scale = line.coef_.item(), np.sqrt(svm.gamma) / scaler.scale_
    bias = np.array(slope * svm.intercept_.item() + line.intercept_.item())
    return Classifier(limits, scale, features[svm.support_] * scale, slope * svm.dual_coef_[0], bias)
