"""Gaussian mixtures, kept as polynomials so that many are evaluated by one matrix product.

A bank of mixtures is a (mixtures, components, monomials) array: each component's log density, weight included, is its
row times the monomials of the point.
"""

import numpy as np

from cupola.arrays import Array

ABSENT = -1e9
"""The constant term of a component that only pads its mixture to the bank's width."""


def monomial_count(dimensions: int) -> int:
    return (dimensions + 1) * (dimensions + 2) // 2


def pack(weights: Array, means: Array, covariances: Array, width: int) -> Array:
    """One mixture's (width, monomials) entry in a bank."""
    dimensions = means.shape[1]
    upper = np.triu_indices(dimensions + 1)
    packed = np.zeros((width, monomial_count(dimensions)))
    packed[:, 0] = ABSENT
    for row, weight, mean, covariance in zip(packed, weights, means, covariances, strict=False):
        centring = np.column_stack([-mean, np.eye(dimensions)])
        form = -centring.T @ np.linalg.solve(covariance, centring) / 2
        row[:] = (2 * form - np.diag(form.diagonal()))[upper]
        row[0] += np.log(weight) - np.linalg.slogdet(2 * np.pi * covariance)[1] / 2
    return packed


def log_density(bank: Array, points: Array) -> Array:
    """(mixtures, n), at (n, dimensions) points that all share or at (mixtures, n, dimensions) points of their own."""
    lifted = np.insert(points.astype(float), 0, 1, axis=-1)
    first, second = np.triu_indices(lifted.shape[-1])
    parts = (bank @ np.swapaxes(lifted[..., first] * lifted[..., second], -1, -2)).astype(np.float32)
    top = parts.max(axis=1)
    parts -= top[:, None]
    return top + np.log(np.exp(np.maximum(parts, -30, out=parts), out=parts).sum(axis=1))
