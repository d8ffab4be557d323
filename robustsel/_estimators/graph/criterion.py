"""What the graph estimators share: the price of edges, and the ridge for singular samples."""

from math import inf, lgamma, log

import numpy as np

from ..._solvers.definite import cholesky
from ..._typing import Array

RIDGE = 1e-3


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


def bounded(correlation: Array, n: int) -> tuple[Array, Array, float]:
    """A correlation matrix whose likelihood has a maximum, its factor, and the ridge it took."""
    factor = cholesky(correlation) if n > len(correlation) else None
    if factor is not None and factor.diagonal().min() > 1e-5:
        return correlation, factor, 0.0
    ridged = (1 - RIDGE) * correlation
    np.fill_diagonal(ridged, 1.0)
    return ridged, np.linalg.cholesky(ridged), RIDGE


def count_edges(matrix: Array) -> int:
    return (int(np.count_nonzero(matrix)) - len(matrix)) // 2
