"""Read the hidden variables of a latent graph as the factors of factor analysis.

With the precision ``S - Z Z'``, the hidden variables h have the precision ``I - Z' inv(S) Z``, and
given h the columns have the mean ``inv(S) Z h``. Given the columns x, h has the mean ``Z' x``.
"""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array

ROTATIONS = ("varimax", "promax", None)
_STEPS, _STARTS = 500, 10
_PROMAX_POWER = 4  # as in Hendrickson and White (1964)


@dataclass(frozen=True)
class Factors:
    """Factors of unit variance, for standard columns. ``weights`` turn a row into its scores."""

    loadings: Array
    weights: Array
    correlation: Array


def _varimax(loadings: Array) -> Array:
    """The rotation of Kaiser (1958), for rows of unit length; the best from several starts."""
    rank, rng = loadings.shape[1], np.random.default_rng(0)
    starts = [np.eye(rank), *np.linalg.qr(rng.normal(size=(_STARTS - 1, rank, rank)))[0]]
    found = []
    for rotation in starts:
        for _ in range(_STEPS):
            turned = loadings @ rotation
            # The added identity damps the step, which can otherwise swing between two rotations.
            slope = loadings.T @ (turned * (turned**2 - np.mean(turned**2, axis=0) + 0.5))
            left, _, right = np.linalg.svd(slope)
            rotation, before = left @ right, rotation
            if np.abs(rotation - before).max() < 1e-9:
                break
        found.append((round(np.var((loadings @ rotation) ** 2, axis=0).sum(), 10), rotation))
    return max(found, key=lambda pair: pair[0])[1]


def _transform(loadings: Array, rotation: str | None) -> Array:
    """The matrix that takes the loadings to the rotated ones."""
    if rotation is None:
        return np.linalg.eigh(loadings.T @ loadings)[1]
    turn = _varimax(loadings / (np.linalg.norm(loadings, axis=1, keepdims=True) + 1e-12))
    if rotation == "varimax":
        return turn
    turned = loadings @ turn
    turn = turn @ np.linalg.lstsq(turned, turned * np.abs(turned) ** (_PROMAX_POWER - 1))[0]
    return turn * np.linalg.norm(np.linalg.inv(turn), axis=1)


def factors(sparse: Array, Z: Array, rotation: str | None) -> Factors:
    """Rotate the factors, put the strongest first, and point each along its largest loadings."""
    d, rank = Z.shape
    loadings, weights, correlation = np.zeros((d, rank)), np.zeros((d, rank)), np.eye(rank)
    # A hidden variable that the data does not need has a column of zeros, and no direction.
    if not (count := int(np.sum(used := Z.any(axis=0)))):
        return Factors(loadings=loadings, weights=weights, correlation=correlation)
    effects = np.linalg.solve(sparse, Z[:, used])
    values, vectors = np.linalg.eigh(np.eye(count) - Z[:, used].T @ effects)
    plain = effects @ (vectors / np.sqrt(values))
    turn = _transform(plain, rotation)
    turn = turn[:, np.argsort(-np.sum((plain @ turn) ** 2, axis=0), kind="stable")]
    turn *= np.where(np.sum((plain @ turn) ** 3, axis=0) < 0, -1, 1)
    back = np.linalg.inv(turn)
    loadings[:, :count] = plain @ turn
    weights[:, :count] = Z[:, used] @ (vectors * np.sqrt(values)) @ back.T
    correlation[:count, :count] = back @ back.T
    return Factors(loadings=loadings, weights=weights, correlation=correlation)
