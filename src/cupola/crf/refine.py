"""Sub-pixel radii from the solver's whole labels."""

import numpy as np

from cupola.arrays import Array
from cupola.crf.energy import Energy
from cupola.crf.solver import Solution


def refine(energy: Energy, solution: Solution) -> tuple[Array, Array]:
    """Fractional (disc, cup) labels, none more than half a label from the solution's."""
    disc = _vertex(energy.disc_unary, energy.disc_smoothness, solution.disc)
    cup = _vertex(energy.cup_unary, energy.cup_smoothness, solution.cup)
    return disc, np.where(solution.cup == solution.disc, disc, np.minimum(cup, disc))


def _vertex(unary: Array, smoothness: Array, labels: Array) -> Array:
    """The lowest point of the parabola through each node's cost at its label and the two beside it."""
    rays, last = np.arange(len(labels)), unary.shape[1] - 1
    near = np.clip(labels + np.array([[-1], [0], [1]]), 0, last)
    inner, here, outer = (
        unary[rays, near]
        + smoothness[rays, abs(near - labels[(rays + 1) % len(rays)])]
        + smoothness[rays - 1, abs(near - labels[rays - 1])]
    )
    curvature = inner + outer - 2 * here
    usable = (curvature > 1e-6) & (labels > 0) & (labels < last)
    return labels + usable * np.clip((inner - outer) / (2 * np.maximum(curvature, 1e-6)), -0.5, 0.5)
