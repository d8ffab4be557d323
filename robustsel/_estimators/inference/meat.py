"""The middles of sandwich covariances, in a basis where the bread is the identity.

``basis`` and ``resid`` are as in :class:`~.sandwich.Scores`.
"""

from collections.abc import Sequence

import numpy as np

from ..._typing import Array

# A leverage this close to 1 is 1 but for rounding.
_SATURATED = 1e-8


def hc3_meat(
    basis: Array, resid: Array, counts: Array | float, leverage: Array | float, variance: float
) -> Array:
    """The HC3 of MacKinnon and White (1985). ``leverage`` is any that ``basis`` leaves out.

    A row that sets a coefficient alone has no residual to go by, and gets the common ``variance``.
    """
    slack = 1 - (np.einsum("ij,ij->i", basis, basis) + leverage) / counts
    errors = np.abs(resid) / np.sqrt(counts) / np.maximum(slack, _SATURATED)
    scores = basis * np.where(slack > _SATURATED, errors, np.sqrt(variance))[:, None]
    return scores.T @ scores


def hac_meat(basis: Array, resid: Array, kept: Array, maxlags: int) -> Array:
    """The Bartlett kernel of Newey and West (1987). A flagged row keeps its place in time."""
    scores = np.zeros((len(kept) + maxlags, basis.shape[1]))
    scores[np.flatnonzero(kept)] = basis * resid[:, None]
    # Two rows that are l apart share maxlags + 1 - l windows, which is Bartlett's weight.
    windows = np.cumsum(scores, axis=0)
    windows[maxlags + 1 :] -= windows[: -maxlags - 1].copy()
    return windows.T @ windows / (maxlags + 1)


def _cluster_scores(basis: Array, resid: Array, codes: Array, jackknife: bool) -> Array:
    order = np.argsort(codes, kind="stable")
    firsts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    basis = basis[order]
    sums = np.add.reduceat(basis * resid[order, None], firsts)
    for cluster, rows in enumerate(np.split(basis, firsts[1:]) if jackknife else ()):
        # Leaving a cluster out moves the coefficients by inv(I - rows' rows) times its score.
        _, singular, axes = np.linalg.svd(rows, full_matrices=False)
        slack = 1 - singular**2
        sums[cluster] = (axes @ sums[cluster] / np.where(slack > _SATURATED, slack, np.inf)) @ axes
    return sums


def cluster_meat(
    basis: Array, resid: Array, clusters: Sequence[Array], jackknife: bool, fewest: int | None
) -> Array:
    """Cluster in one way, or in two by inclusion and exclusion (Cameron, Gelbach and Miller, 2011).

    Without the ``jackknife``, each piece is inflated by ``G / (G - 1)`` for its own number of
    clusters, or for ``fewest`` if that is given.
    """
    pieces = [(1, codes) for codes in clusters]
    if len(clusters) == 2:
        pieces.append(
            (-1, clusters[0].astype(np.int64) * (int(clusters[1].max()) + 1) + clusters[1])
        )
    meat = np.zeros((basis.shape[1],) * 2)
    for sign, codes in pieces:
        sums = _cluster_scores(basis, resid, codes, jackknife)
        count = fewest or len(sums)
        meat += sign * (1 if jackknife else count / (count - 1)) * (sums.T @ sums)
    if len(clusters) == 2:  # a difference of covariances can have negative variances
        values, vectors = np.linalg.eigh(meat)
        meat = vectors * np.maximum(values, 0) @ vectors.T
    return meat
