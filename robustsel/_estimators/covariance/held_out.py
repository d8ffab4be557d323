"""Split a sample covariance into independent parts, with or without its rows."""

import numpy as np

from ..._typing import Array
from .moments import Moments

_FOLDS = 5


def held_out_matrices(moments: Moments) -> tuple[list[Array], Array]:
    """Return each fold's covariance and its share of the rows; ``matrix`` is their weighted mean.

    Centring leaves ``n - 1`` independent rows, and it is these that are dealt out.
    """
    rng, rows = np.random.default_rng(moments.seed), moments.n - 1
    count = min(_FOLDS, rows)
    sizes = rows // count + (np.arange(count) < rows % count)
    shares = sizes / rows
    if moments.scores is None:
        blocks, rest = _imagined_blocks(moments.correlation, sizes, rng)
    else:
        blocks, rest = _dealt_blocks(moments.scores, sizes, rng), np.zeros(())
    scales = moments.scales / moments.units
    return [
        (block.T @ block / share + rest) * np.outer(scales, scales)
        for block, share in zip(blocks, shares, strict=True)
    ], shares


def _dealt_blocks(scores: Array, sizes: Array, rng: np.random.Generator) -> list[Array]:
    """Deal the rows in an order that does not depend on the input's."""
    lengths = np.einsum("ij,ij->i", scores, scores)
    # Rows of equal length, as in ratings, are told apart by a sum that weighs each column.
    order = np.lexsort(((scores @ np.sqrt(np.arange(scores.shape[1]) + 2)), lengths.round(8)))
    root = np.sqrt(len(scores))
    # A reflection that moves the mean into the first row, which is then left out.
    rows = scores[rng.permutation(order[1:])]
    rows -= scores[order[0]] / (root + 1)
    rows /= root
    return np.split(rows, np.cumsum(sizes)[:-1])


def _imagined_blocks(
    correlation: Array, sizes: Array, rng: np.random.Generator
) -> tuple[list[Array], Array]:
    """Draw folds as they would be for Gaussian rows with exactly these sample correlations.

    Given their covariance, such rows are a uniformly random rotation of its root. What lies beyond
    the rank that so many rows can have is returned apart, to be shared by all folds.
    """
    values, vectors = np.linalg.eigh(correlation)
    rank = min(int(np.sum(values > 1e-10 * values[-1])), sizes.sum())
    root = (vectors[:, -rank:] * np.sqrt(values[-rank:])).T
    root *= np.where(np.sum(root**3, axis=1) < 0, -1.0, 1.0)[:, None]
    blocks = [_gaussian_root(size, rank, rng) for size in sizes]
    rotation, triangle = np.linalg.qr(np.vstack(blocks))
    rows = (rotation * np.sign(np.diag(triangle))) @ root
    return np.split(rows, np.cumsum([len(b) for b in blocks])[:-1]), correlation - root.T @ root


def _gaussian_root(rows: int, columns: int, rng: np.random.Generator) -> Array:
    """A matrix whose cross-product is that of Gaussian rows, by Bartlett's decomposition."""
    root = np.triu(rng.standard_normal((min(rows, columns), columns)))
    np.fill_diagonal(root, np.sqrt(rng.chisquare(rows - np.arange(len(root)))))
    return root
