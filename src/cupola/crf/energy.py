"""The terms of Eq. 5, each already multiplied by its lambda."""

from dataclasses import dataclass, fields

import numpy as np

from cupola.arrays import Array


@dataclass(frozen=True, eq=False)
class Energy:
    """Costs of choosing one of L radii for the disc and one for the cup on each of N rays.

    All costs are finite. The one hard rule, that the cup's label never exceeds the disc's, is the solver's.
    """

    disc_unary: Array
    """(N, L), Eq. 6."""
    cup_unary: Array
    """(N, L), Eq. 6."""
    disc_smoothness: Array
    """(N, L), Eq. 7: the cost of a difference of 0 to L - 1 labels between ray n and ray n + 1."""
    cup_smoothness: Array
    """(N, L), Eq. 7."""
    depth: Array
    """(N, L) in [0, 1], where 1 is deepest."""
    drop_cost: Array
    """(N, B), Eq. 8: the cost of depth[cup] - depth[disc], at B values spread evenly from -1 to 1."""

    def __post_init__(self) -> None:
        shape = np.shape(self.disc_unary)
        if len(shape) != 2 or shape[0] < 3:
            raise ValueError(f"disc_unary must be (rays, labels) with at least 3 rays, not {shape}")
        for name in (field.name for field in fields(self)):
            term = np.array(getattr(self, name), dtype=np.float32, order="C")
            expected = (shape[0], term.shape[-1]) if name == "drop_cost" else shape
            if term.shape != expected:
                raise ValueError(f"{name} must have shape {expected}, not {term.shape}")
            if not np.isfinite(term).all():
                raise ValueError(f"{name} must be finite")
            object.__setattr__(self, name, term)
        if self.depth.min() < 0 or self.depth.max() > 1:
            raise ValueError("depth must lie in [0, 1]")


def normalised_depth(profiles: Array) -> Array:
    """Scale each ray's (N, L) depth profile to [0, 1], as Eq. 8 asks."""
    lifted = profiles - profiles.min(axis=1, keepdims=True)
    return lifted / np.maximum(lifted.max(axis=1, keepdims=True), 1e-9)
