"""Registration and the same-eye test. Landmarks that SIFT matches are the reference, since Cupola does not use it."""

from collections.abc import Iterator

import cv2
import numpy as np
from eyes import Case, Shot, share, tally

from cupola.arrays import Array
from cupola.change.affine import moved
from cupola.change.close_up import cut_out, distances, lit_part, upright_view
from cupola.change.rays import equivalent_radius

SIZE, RADII = 400, 256 / 48
FEWEST_LANDMARKS = 8
TOLERANCE = 0.02
STRANGERS = 10
"""Each later photograph is set against this many other people's baselines."""


def landmarks(shot: Shot) -> tuple[Array, Array]:
    """Points from the disc's edge to two radii out, in the photograph's pixels, and their descriptors."""
    to_file = upright_view(shot.outlined, SIZE, RADII)
    pixels = cut_out(shot.photograph.raster, to_file, SIZE)
    green = cv2.createCLAHE(4.0, (6, 6)).apply(cv2.GaussianBlur(pixels[..., 1], (0, 0), 1))
    ring = (lit_part(pixels) > 0) & (distances(SIZE) > 0.9) & (distances(SIZE) < 2)
    points, descriptors = cv2.SIFT.create(contrastThreshold=0.005, edgeThreshold=20).detectAndCompute(
        green, ring.view(np.uint8)
    )
    return moved(np.reshape([point.pt for point in points], (-1, 2)), to_file), descriptors


def landmark_error(case: Case) -> float:
    """The landmarks' median distance in disc diameters; infinite for a failure, and NaN where there are too few."""
    pair = case.result.pair
    if pair is None or pair.registration != "registered":
        return np.inf
    (first, one), (second, other) = landmarks(case.baseline), landmarks(case.later)
    if min(len(first), len(second)) < FEWEST_LANDMARKS:
        return np.nan
    matches = cv2.BFMatcher(crossCheck=True).match(one, other)
    first, second = first[[m.queryIdx for m in matches]], second[[m.trainIdx for m in matches]]
    diameter = 2 * equivalent_radius(case.baseline.outlined.anchor.disc)
    # Wrong matches are weeded out by their own consensus, at twice the tolerance, and never by Cupola's alignment.
    _, agreeing = cv2.estimateAffine2D(second, first, ransacReprojThreshold=2 * TOLERANCE * diameter, maxIters=20_000)
    kept = agreeing.ravel() > 0
    if kept.sum() < FEWEST_LANDMARKS:
        return np.nan
    return float(np.median(np.linalg.norm(moved(second[kept], pair.matrix) - first[kept], axis=1)) / diameter)


def registration(cases: list[Case], errors: Array) -> Iterator[str]:
    yield f"Pairs with both photographs gradable: {share(case.graded for case in cases)}"
    yield f"Registered to within 2% of the disc's diameter, of all pairs: {share(errors <= TOLERANCE)}"
    yield f"  not registered {np.isinf(errors).sum()}; too few landmarks to tell {np.isnan(errors).sum()}"
    measured = errors[np.isfinite(errors)]
    yield f"  error: median {np.median(measured):.2%}, largest {measured.max():.2%}"
    stated = [(c.baseline.row.cells.get("camera") != c.later.row.cells.get("camera"), c.result) for c in cases]
    for other in (True, False):
        judged = (result.other_camera for differs, result in stated if differs == other and result.outlines)
        yield f"  judged to be another camera, where it {'was' if other else 'was not'}: {share(judged)}"


def identity(eyes: list[list[Shot]], cases: list[Case]) -> Iterator[str]:
    random, strangers, fellows = np.random.default_rng(0), [], []
    for *_, shot in eyes:
        alike = [eye[0] for eye in eyes if eye[0].row.source == shot.row.source]
        own = [other for other in alike if other.row.cells["patient"] == shot.row.cells["patient"]]
        others = [other for other in alike if other not in own and other.row.eye == shot.row.eye]
        strangers += [Case(others[n], shot) for n in random.permutation(len(others))[:STRANGERS]]
        fellows += [Case(other, shot) for other in own if other.row.eye != shot.row.eye]
    groups = {"Another person's eye of the same side": strangers, "The fellow eye": fellows, "The same eye": cases}
    for name, group in groups.items():
        yield f"{name} called different: {tally([case for case in group if case.graded], 'different eye')}"
