"""What the graph estimators share: the price of edges, and the ridge for singular samples."""

from math import inf, lgamma, log

import numpy as np

from ..._solvers.definite import cholesky
from ..._typing import Array
from ..covariance.moments import as_correlation, shrunk

RIDGE = 1e-3
# Of the standard deviation that a column keeps, given those before it. Below the second, the
# unpenalised likelihood is too badly conditioned to be maximised over a graph.
SINGULAR, _NEARLY_SINGULAR = 1e-5, 1e-4


def log_choices(total: int, chosen: int) -> float:
    """The log of the number of subsets, held level past its peak so that more never costs less."""
    chosen = min(chosen, total // 2)
    return lgamma(total + 1) - lgamma(chosen + 1) - lgamma(total - chosen + 1)


def edge_price(edges: int, d: int, n: int, in_blocks: int = 0) -> float:
    """The extended BIC's charge, in units of deviance, for edges of which some come in blocks.

    As in the corrected AIC, it grows without bound as a variable's neighbours use up the rows.
    """
    spare = n - 2 - 2 * edges / d
    if edges and spare <= 0:
        return inf
    choices = log_choices(d * (d - 1) // 2, edges - in_blocks)
    return edges and edges * log(n) * n / spare + 2 * choices


def overfit(d: int, n: int) -> float:
    """A low bound on the deviance that all edges together take from independent columns.

    It is the mean of ``-n logdet(correlation)``, less three standard deviations. The determinant
    is a product of independent beta variables (Wilks, 1932).
    """
    from scipy.special import digamma, polygamma

    halves = (n - 1 - np.arange(d)) / 2
    mean = np.sum(digamma(halves[0]) - digamma(halves))
    variance = np.sum(polygamma(1, halves) - polygamma(1, halves[0]))
    return n * max(float(mean - 3 * np.sqrt(variance)), 0.0)


def full_rank_factor(correlation: Array, n: int, least: float) -> Array | None:
    """The Cholesky factor, if all its diagonal exceeds ``least``."""
    factor = cholesky(correlation) if n > len(correlation) else None
    return factor if factor is not None and factor.diagonal().min() > least else None


def bounded(correlation: Array, n: int) -> tuple[Array, Array, float]:
    """A correlation matrix whose likelihood has a maximum, its factor, and the ridge it took."""
    if (factor := full_rank_factor(correlation, n, _NEARLY_SINGULAR)) is not None:
        return correlation, factor, 0.0
    ridged = shrunk(correlation, RIDGE)
    return ridged, np.linalg.cholesky(ridged), RIDGE


def partial_correlations(precision: Array) -> Array:
    """Each pair's correlation given all other columns, with ones on the diagonal."""
    partial = 0.0 - as_correlation(precision)
    np.fill_diagonal(partial, 1.0)
    return partial


def count_edges(matrix: Array) -> int:
    return (int(np.count_nonzero(matrix)) - len(matrix)) // 2
