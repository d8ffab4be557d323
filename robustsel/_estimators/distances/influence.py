"""Find, at little cost, the rows that are both wild and move a covariance."""

from dataclasses import replace

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from ..._typing import Array
from ..covariance.moments import standard_scores
from .remote_rows import RemoteRows, remote_rows
from .standardize import robust_z, squared_lengths
from .wild_rows import wild_rows

_SKETCH = 32
_FEW_ROWS = 50
_CLEAR_CORRELATION = 0.3


def looks_clean(scores: Array, correlation: Array) -> bool:
    """A quick test that no row stands out, in length or along a column or a leading direction."""
    n, p = scores.shape
    if n <= _FEW_ROWS:  # a wild one would hide, and the full search costs little
        return False
    sketch = np.random.default_rng(0).standard_normal((p, _SKETCH)) if p > _SKETCH else np.eye(p)
    basis = np.linalg.qr(correlation @ (correlation @ (correlation @ sketch)))[0]
    values, rotation = np.linalg.eigh(basis.T @ correlation @ basis)
    leading = scores @ (basis @ rotation)
    views = [leading / np.sqrt(np.maximum(values, 1e-8))]
    if n > 2 * p > 2 * _SKETCH:
        root = dpotrf(correlation + 1e-6 * np.eye(p), lower=True)[0]
        whitening = dtrtrs(root, sketch, lower=True, trans=1)[0]
        views.append(scores @ (whitening / np.linalg.norm(sketch, axis=0)))
    lengths = [squared_lengths(view) for view in views]
    if min(n // 2, p) > _SKETCH:
        lengths.append(squared_lengths(scores) - squared_lengths(leading))
    far = any(robust_z(np.cbrt(each)).max() > 3.5 + np.log10(n) / 2 for each in lengths)
    return not (far or any(map(_is_lumpy, [scores, *views])))


def _is_lumpy(scores: Array) -> bool:
    """Whether any of these standard columns has a long tail, or is nearly two points."""
    n, squares = len(scores), scores**2
    kurtosis = np.einsum("ij,ij->j", squares, squares) / n
    skewness = np.einsum("ij,ij->j", squares, scores) / n
    # This difference is 1 for two points, and 3 for Gaussian rows. Their skewness and kurtosis have
    # standard errors of 2.4 and 4.9 over the root of n.
    split = (kurtosis > 0.9) & (kurtosis - skewness**2 < max(1.6, 2.5 - 9 / np.sqrt(n)))
    tailed = (np.abs(skewness) > 0.2 + 10 / np.sqrt(n)) | (kurtosis > 3.5 + 35 / np.sqrt(n))
    return bool(np.any(split | tailed))


def _wild_among_distinct(X: Array, wild: Array) -> Array:
    """Copies are no evidence of a tight majority, so where they abound each row counts once."""
    _, first, places = np.unique(X, axis=0, return_index=True, return_inverse=True)
    if 2 * len(first) > len(X) or wild[first].mean() >= 0.5:
        return wild
    scores = standard_scores(X[first])[0]
    return influential_rows(X[first], scores, scores.T @ scores / len(first)).flagged[places]


def influential_rows(X: Array, scores: Array, correlation: Array) -> RemoteRows:
    """Flag the wild rows of X if they move its covariance, given its standard scores."""
    if looks_clean(scores, correlation):
        return RemoteRows.none(len(X))
    remote, n = remote_rows(X), len(X)
    wild = wild_rows(X, remote.distances)
    if wild.any():
        wild &= _wild_among_distinct(X, wild)
    far = remote.distances[wild]
    # A small reference is tight by selection, so that the distances of good rows run high.
    if not np.any(far > 1.1 + 16 / n):
        return replace(remote, flagged=np.zeros(n, bool))
    # The cutoffs lie beyond four standard deviations, so this much swamps some direction, which
    # a precision matrix feels even if no correlation moves.
    swamped = np.sum((4 * far[far > 2]) ** 2) > n
    rest, spreads = standard_scores(scores[~wild])
    moved = np.abs(rest.T @ rest / len(rest) - correlation).max() > 1.5 / np.sqrt(n)
    shares = spreads[np.diag(correlation) > 0] ** 2  # of each variance, without the wild rows
    return replace(remote, flagged=wild & (swamped or moved or shares.min() < 1 - 3 / np.sqrt(n)))


def reversed_pair(scores: Array, correlation: Array, apart: Array) -> tuple[int, int] | None:
    """Two columns whose clear correlation has the other sign without the rows ``apart``."""
    rest = standard_scores(scores[~apart])[0]
    without = rest.T @ rest / len(rest)
    sizes = np.minimum(np.abs(without), np.abs(correlation)) * (without * correlation < 0)
    i, j = divmod(int(sizes.argmax()), len(sizes))
    noise = np.sqrt(4 * np.log(len(sizes)) / len(rest))  # the largest of all null correlations
    return (i, j) if sizes[i, j] > max(_CLEAR_CORRELATION, noise) else None
