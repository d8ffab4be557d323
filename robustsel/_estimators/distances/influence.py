"""Notice, at little cost, when a few wild rows drive a covariance that is not robust."""

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtrs

from ..._typing import Array
from ..covariance.moments import standard_scores
from .remote_rows import remote_rows
from .standardize import robust_z, squared_lengths

_SKETCH = 32
_FEW_ROWS = 50


def _looks_clean(scores: Array, correlation: Array) -> bool:
    """A quick test that no row stands out, in length or along a column or a leading direction."""
    n, p = scores.shape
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
    """Whether any of these standard columns has long tails, or is nearly two points."""
    n, squares = len(scores), scores**2
    kurtosis = np.einsum("ij,ij->j", squares, squares) / n
    skewness = np.einsum("ij,ij->j", squares, scores) / n
    split = (kurtosis > 0.9) & (kurtosis - skewness**2 < 1.15)
    return bool(np.any(split | (kurtosis > 3.5 + 35 / np.sqrt(n))))


def influential_rows(X: Array, scores: Array, correlation: Array) -> Array:
    """Mark the rows that drive the covariance of X, given its standard scores and correlations."""
    n = len(X)
    # Among few rows, a wild one hides from the quick test, and the search costs little.
    if n > _FEW_ROWS and _looks_clean(scores, correlation):
        return np.zeros(n, bool)
    distances = remote_rows(X).distances
    wild = distances > 1.1 + 16 / n
    if not wild.any():
        return wild
    # The cutoffs lie beyond four standard deviations, so this much swamps some direction, which
    # a precision matrix feels even if no correlation moves.
    swamped = np.sum((4 * distances[distances > 2]) ** 2) > 4 * n
    rest, spreads = standard_scores(scores[~wild])
    moved = np.abs(rest.T @ rest / len(rest) - correlation).max() > max(0.08, 2.5 / np.sqrt(n))
    shares = spreads[np.diag(correlation) > 0] ** 2  # of each variance, without the wild rows
    return wild & (swamped or moved or shares.min() < 0.3 or shares.mean() < 0.7)
