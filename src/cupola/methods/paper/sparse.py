"""LASSO codes (Eq. 3), by coordinate descent on the atoms' Gram matrix."""

import numpy as np

from cupola.arrays import Array
from cupola.kernels import kernel

SWEEPS = 8


def sparse_codes(signals: Array, atoms: Array, penalty: float, *, sweeps: int = SWEEPS) -> Array:
    """For each row of `signals`, the code that minimises |signal - code @ atoms|^2 / 2 + penalty * |code|_1."""
    atoms = atoms.astype(np.float32)
    codes = np.zeros((len(signals), len(atoms)), np.float32)
    _descend(signals.astype(np.float32) @ atoms.T, atoms @ atoms.T, penalty, sweeps, codes)
    return codes


@kernel
def _descend(correlations: Array, gram: Array, penalty: float, sweeps: int, codes: Array) -> None:
    for signal in range(len(codes)):
        code, left = codes[signal], correlations[signal]
        # Easing the penalty down from where the first atom enters keeps the code sparse, and so each sweep cheap.
        eased = np.abs(left).max()
        remaining = sweeps
        while remaining:
            eased = max(np.float32(0.8) * eased, penalty)
            remaining -= eased <= penalty
            for atom in range(len(code)):
                if code[atom] == 0 and abs(left[atom]) <= eased:
                    continue
                row = gram[atom]
                pull = left[atom] + row[atom] * code[atom]
                change = np.float32(np.sign(pull) * max(abs(pull) - eased, 0) / (row[atom] + 1e-12) - code[atom])
                code[atom] += change
                for other in range(len(code)):
                    left[other] -= change * row[other]
