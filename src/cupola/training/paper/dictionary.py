"""CCA, and the coupled sparse dictionary (4.2.3, 4.2.4)."""

import numpy as np
from scipy.sparse import csr_array

from cupola.arrays import Array
from cupola.methods.paper.depth import ATOMS, PENALTY, CoupledDictionary
from cupola.methods.paper.sparse import sparse_codes

BATCH = 600
ITERATIONS = 800
BLOCK = 100
APPEARANCE_RIDGE = 0.003
DEPTH_RIDGE = 1.0
"""Added to each covariance's diagonal. The gradients are linear in the depths, so neither has an inverse without."""
LENGTH = 10.0
"""The typical length of a joint feature, which sets how sparse the paper's lambda makes its code."""


def fit_dictionary(appearance: Array, depth: Array, seed: int) -> CoupledDictionary:
    """From the (patches, 444) and (patches, 192) features of the same patches."""
    appearance_mean, depth_mean = appearance.mean(axis=0), depth.mean(axis=0)
    appearance, depth = appearance - appearance_mean, depth - depth_mean
    appearance_basis, depth_basis, correlations = canonical_bases(appearance, depth)
    # CCA gives every variate the same weight, though most say nothing of depth.
    appearance_basis = appearance_basis * correlations
    bases = [
        (basis * LENGTH / np.sqrt(2 * ((features[::5] @ basis) ** 2).sum(axis=1).mean())).astype(np.float32)
        for features, basis in ((appearance, appearance_basis), (depth, depth_basis))
    ]
    atoms = learn_atoms(np.hstack([appearance @ bases[0], depth @ bases[1]]), ATOMS, ITERATIONS, seed)  # Eq. 2
    appearance_atoms, depth_atoms = np.split(atoms, 2, axis=1)
    return CoupledDictionary(
        appearance_mean, bases[0], appearance_atoms, depth_atoms, np.linalg.pinv(bases[1]), depth_mean
    )


def canonical_bases(first: Array, second: Array) -> tuple[Array, Array, Array]:
    """Regularised CCA of centred features: a basis for each, with a column for each of `second`'s, and correlations."""

    def whitener(features: Array, ridge: float) -> Array:
        values, vectors = np.linalg.eigh((features.T @ features).astype(float) / len(features))
        return vectors / np.sqrt(np.maximum(values, 0) + ridge)

    one, other = whitener(first, APPEARANCE_RIDGE), whitener(second, DEPTH_RIDGE)
    left, correlations, right = np.linalg.svd(one.T @ (first.T @ second / len(first)) @ other, full_matrices=False)
    return one @ left, other @ right.T, correlations


def learn_atoms(signals: Array, count: int, iterations: int, seed: int) -> Array:
    """Mairal's online dictionary learning. It codes as analysis does, with the same fast LASSO."""
    rng = np.random.default_rng(seed)
    atoms = signals[rng.integers(len(signals), size=count)]
    atoms /= np.linalg.norm(atoms, axis=1, keepdims=True) + 1e-9
    uses, pulls = np.zeros((count, count), np.float32), np.zeros_like(atoms)
    for iteration in range(iterations):
        batch = signals[rng.integers(len(signals), size=BATCH)]
        codes = sparse_codes(batch, atoms, PENALTY, sweeps=3)
        by_atom = csr_array(codes.T)
        # Early codes came from poor atoms, so they fade.
        memory = np.float32(iteration / (iteration + 2))
        uses = memory * uses + by_atom @ codes
        pulls = memory * pulls + by_atom @ batch
        _update_atoms(atoms, uses, pulls)
    return atoms


def _update_atoms(atoms: Array, uses: Array, pulls: Array) -> None:
    """Move each atom in turn to its best place within the unit ball. Blocks let most of the work be one product."""
    for start in range(0, len(atoms), BLOCK):
        block = slice(start, start + BLOCK)
        owed, shared = pulls[block] - uses[block] @ atoms, uses[block, block]
        moves = np.zeros_like(owed)
        for i, atom in enumerate(atoms[block]):
            if shared[i, i] > 1e-6:
                moved = atom + (owed[i] - shared[i, :i] @ moves[:i]) / shared[i, i]
                moves[i] = moved / max(np.sqrt(moved @ moved), 1) - atom
        atoms[block] += moves
