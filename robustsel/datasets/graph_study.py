"""The simulation design for latent-variable graphs."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.linalg import eigvalsh, solve_triangular

from .._options import check_count
from .._typing import Seed


@dataclass(frozen=True)
class GraphSample:
    """Simulated data, whose true precision matrix is ``sparse - lowrank``, and its outliers."""

    data: pd.DataFrame
    sparse: pd.DataFrame
    lowrank: pd.DataFrame
    outliers: pd.Series

    @property
    def precision(self) -> pd.DataFrame:
        """The true precision matrix."""
        return self.sparse - self.lowrank

    def error(self, precision: pd.DataFrame) -> float:
        """The Frobenius distance of an estimate from the true precision matrix."""
        return float(np.linalg.norm(precision - self.precision))


def simulate_latent(
    *, n: int = 2000, d: int = 100, rank: int = 2, contamination: float = 0.0, rng: Seed = 0
) -> GraphSample:
    r"""Draw Gaussian rows from a chain graph with hidden common causes.

    The precision matrix is :math:`S - cBB^T`. :math:`S` is tridiagonal, with ones on the diagonal
    and :math:`\pm 0.25` beside it. :math:`B` holds random signs, and :math:`c` makes the largest
    eigenvalue of :math:`S^{-1} cBB^T` equal to 0.8.

    Parameters
    ----------
    n, d : int
        Numbers of rows and columns.
    rank : int
        Number of hidden variables, which is the number of columns of :math:`B`. It may be 0.
    contamination : float
        Share of rows, the first ones, that become independent noise of standard deviation 10.
    rng : int or Generator
        Seed.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.datasets.simulate_latent(n=50, d=8, rank=1).data.shape
    (50, 8)
    """
    n, d, rank = check_count("n", n), check_count("d", d, 2), check_count("rank", rank, 0)
    if not 0 <= contamination <= 1:
        raise ValueError(f"contamination must be from 0 to 1, not {contamination!r}.")
    generator = np.random.default_rng(rng)
    beside = np.diag(generator.choice([-0.25, 0.25], d - 1), 1)
    sparse = np.eye(d) + beside + beside.T
    signs = generator.choice([-1.0, 1.0], (d, rank))
    lowrank = signs @ signs.T
    if rank:
        lowrank *= 0.8 / eigvalsh(signs.T @ np.linalg.solve(sparse, signs))[-1]
    root = np.linalg.cholesky(sparse - lowrank)
    X = solve_triangular(root.T, generator.standard_normal((n, d)).T, overwrite_b=True).T
    wild = np.arange(n) < round(contamination * n)
    X[wild] = 10 * generator.standard_normal((wild.sum(), d))
    names = [f"x{j + 1}" for j in range(d)]
    return GraphSample(
        pd.DataFrame(X, columns=names), pd.DataFrame(sparse, names, names),
        pd.DataFrame(lowrank, names, names), pd.Series(wild, name="outlier"),
    )  # fmt: skip
