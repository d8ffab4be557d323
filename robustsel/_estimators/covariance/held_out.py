"""Split a sample covariance into independent parts, with or without its rows."""

from dataclasses import replace

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from .moments import Moments

_FOLDS = 5
_LEAST_VARIANCE = 0.05


class Folds:
    """The held-out matrices, in a ``unit`` that keeps their squares from overflowing."""

    def __init__(self, moments: Moments, workers: Workers) -> None:
        self.moments, self.workers, self.unit = moments, workers, binary_unit(moments.matrix)
        self.whole = moments.matrix / self.unit
        self.tests, self.shares = _held_out_matrices(moments)
        for test in self.tests:
            test /= self.unit
        # Fewer rows are noisier, and need penalties larger by this factor.
        self.inflation = (1 - self.shares) ** -0.5

    def training(self, fold: int) -> Array:
        matrix = self.tests[fold] * -self.shares[fold]
        matrix += self.whole
        matrix /= 1 - self.shares[fold]
        return matrix

    def standardized(self, fold: int, estimate: Array) -> tuple[Array, Array, Array]:
        """The correlations and the scales of a fold's estimate, and its held-out matrix in those
        scales. A column that varies in few rows must not lose all its variance with them."""
        variances = np.maximum(estimate.diagonal(), _LEAST_VARIANCE * self.whole.diagonal())
        sizes = np.outer(np.sqrt(variances), np.sqrt(variances))
        correlation = estimate / sizes
        np.fill_diagonal(correlation, 1.0)
        return correlation, np.sqrt(variances * self.unit), self.tests[fold] / sizes

    def split(self, fold: int) -> tuple[Moments, Array]:
        """The moments of the training rows, and the held-out matrix on their standard scale."""
        correlation, scales, test = self.standardized(fold, self.training(fold))
        n = max(round(self.moments.n * (1 - self.shares[fold])), 2)
        training = replace(
            self.moments, correlation=correlation, scales=scales, n=n, scores=None, gaps=None
        )
        return training, test


def per_column(loss: float, p: int) -> float:
    """Turn ``tr(S P) - logdet(P)`` into a row's negative log-likelihood, for each column."""
    return (loss / p + np.log(2 * np.pi)) / 2


def binary_unit(values: Array) -> float:
    """A power of two near the largest size, by which dividing is exact."""
    return float(np.ldexp(1.0, np.frexp(np.abs(values).max())[1] - 1))


def _held_out_matrices(moments: Moments) -> tuple[list[Array], Array]:
    """Return each fold's covariance and its share of the rows; ``matrix`` is their weighted mean.

    Centring leaves ``n - 1`` independent rows, and it is these that are dealt out.
    """
    rng, scores = np.random.default_rng(moments.seed), moments.scores
    rows = (moments.n if scores is None else len(scores)) - 1
    count = min(_FOLDS, rows)
    sizes = rows // count + (np.arange(count) < rows % count)
    shares = sizes / rows
    if scores is None:
        blocks, rest = _imagined_blocks(moments.correlation, sizes, rng)
    else:
        blocks, rest = _dealt_blocks(scores, sizes, rng), np.zeros(())
        if moments.gaps is not None:  # all folds share the variance of the missing cells
            rest = moments.correlation - scores.T @ scores / len(scores)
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
    blocks = [gaussian_root(size, rank, rng) for size in sizes]
    rotation, triangle = np.linalg.qr(np.vstack(blocks))
    rows = (rotation * np.sign(np.diag(triangle))) @ root
    return np.split(rows, np.cumsum([len(b) for b in blocks])[:-1]), correlation - root.T @ root


def gaussian_root(rows: int, columns: int, rng: np.random.Generator) -> Array:
    """A matrix whose cross-product is that of Gaussian rows, by Bartlett's decomposition."""
    root = np.triu(rng.standard_normal((min(rows, columns), columns)))
    np.fill_diagonal(root, np.sqrt(rng.chisquare(rows - np.arange(len(root)))))
    return root
