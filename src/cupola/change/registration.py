"""Lay one close-up on another by the vessels round the disc, and say how well they then agree."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import product

import cv2
import numpy as np

from cupola.arrays import Array
from cupola.change.affine import affine, of_frame, pulled
from cupola.change.close_up import MIDDLE, CloseUp, blurred, distances, halved
from cupola.geometry.frames import Frame
from cupola.geometry.pose import Pose

INNERMOST = 0.95
"""In disc radii. What lies within may have changed, and shifts with the angle of view, so it guides no alignment."""
REACH = 7
"""How far the two discs' centres may disagree, in pixels of a quarter-size close-up: 0.6 of a radius."""
SURE_MATCH = 0.6
"""An alignment that matches this well ends the search."""
Guess = tuple[float, float, float]
"""A turn in degrees, a scale and a stretch."""
SEARCHES: tuple[tuple[tuple[Guess, ...], int], ...] = (
    (tuple(product(range(-9, 10, 3), (1,), (1,))), 1),
    (tuple(product(range(-15, 16, 3), (0.81, 0.87, 0.93, 1, 1.07, 1.15, 1.23), (1,))), 2),
    (
        (
            *product(range(18, 343, 3), (1,), (1,)),
            *product(range(-6, 7, 3), (1,), (0.67, 0.75, 0.86, 1.16, 1.33, 1.5)),
            *product(range(-6, 7, 3), (0.7, 0.75, 1.32, 1.42), (1,)),
        ),
        2,
    ),
)
"""The guesses of each ever wider search, and how many of its best are refined."""


@dataclass(frozen=True, eq=False)
class Alignment:
    matrix: Array
    """From the baseline's close-up to the later one's."""
    match: float
    """The correlation of the two pictures' vessels, wherever both are lit."""
    overlap: float
    """The area outside the disc that both show, in disc areas."""


def align(baseline: CloseUp, later: CloseUp) -> Alignment:
    """The best affine alignment that is found. For two different eyes it has a low match."""
    coarse = [blurred(halved(view.vessels), 0.8) for view in (baseline, later)]
    best = _judged(baseline, later, np.eye(3))
    for guesses, tries in SEARCHES:
        for start in _starts(coarse[0], coarse[1], guesses)[:tries]:
            found = _judged(baseline, later, _refined(baseline, later, start))
            best = max(best, found, key=lambda alignment: alignment.match)
            if best is found and best.match >= SURE_MATCH:
                return best
    return best


def _starts(baseline: Array, later: Array, guesses: Iterable[Guess]) -> list[Array]:
    """Each guess with its best shift, the most promising first."""
    template, found = baseline[REACH:-REACH, REACH:-REACH], []
    for degrees, scale, stretch in guesses:
        matrix = affine(Pose(degrees, stretch).matrix * scale, MIDDLE, MIDDLE)
        scores = cv2.matchTemplate(pulled(later, _reduced(matrix, 4)), template, cv2.TM_CCORR)
        _, score, _, at = cv2.minMaxLoc(scores)
        found.append((score, matrix @ affine(np.eye(2), target=4 * (np.array(at) - REACH))))
    return [matrix for _, matrix in sorted(found, key=lambda pair: -pair[0])]


def _refined(baseline: CloseUp, later: CloseUp, matrix: Array) -> Array:
    """Maximise the correlation (Evangelidis and Psarakis 2008), first of blurred vessels and then of sharp ones."""
    for factor, steps in ((4, 8), (2, 6)):
        fixed, moving = (halved(view.vessels) if factor == 4 else view.vessels for view in (baseline, later))
        outside = _shared(baseline, later, matrix) & (distances(len(baseline.vessels)) > INNERMOST)
        mask = cv2.resize(outside.view(np.uint8), fixed.shape, interpolation=cv2.INTER_NEAREST)
        moving = pulled(moving, _reduced(matrix, factor))
        stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, steps, 1e-3)
        try:
            # OpenCV reads the mask in its second picture's frame, so that is the baseline, and the result is undone.
            _, rest = cv2.findTransformECC(
                moving, fixed, np.eye(2, 3, dtype=np.float32), cv2.MOTION_AFFINE, stop, mask, 3
            )
        except cv2.error:  # It gives up on pictures that have nothing in common.
            break
        if np.linalg.det(rest[:, :2]) < 0.5 or np.linalg.norm(rest[:, :2], 2) > 1.5:  # It ran away.
            break
        matrix = matrix @ np.linalg.inv(_reduced(np.vstack([rest, (0, 0, 1)]), 1 / factor))
    return matrix


def _judged(baseline: CloseUp, later: CloseUp, matrix: Array) -> Alignment:
    shared = _shared(baseline, later, matrix)
    first, second = baseline.vessels[shared], pulled(later.vessels, _reduced(matrix, 2))[shared]
    match = first @ second / (np.linalg.norm(first) * np.linalg.norm(second) + 1e-6)
    disc = distances(len(shared)) < 1
    return Alignment(matrix, float(match), float((shared & ~disc).sum() / disc.sum()))


def _shared(baseline: CloseUp, later: CloseUp, matrix: Array) -> Array:
    """At half size, in the baseline's frame: where both pictures are lit."""
    seen = pulled((later.vessels != 0).view(np.uint8), _reduced(matrix, 2))
    return seen.view(bool) & (baseline.vessels != 0)


def _reduced(matrix: Array, factor: float) -> Array:
    """The same map between two pictures that are both `factor` times smaller."""
    return of_frame(Frame.reduced(1 / factor)) @ matrix @ of_frame(Frame.reduced(factor))
