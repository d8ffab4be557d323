"""The simulation design for elementary covariance estimators."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._options import check_count
from .._typing import Seed


@dataclass(frozen=True)
class CovarianceSample:
    """Simulated data, with the true covariance, its blocks as ``groups``, and the outliers."""

    data: pd.DataFrame
    covariance: pd.DataFrame
    groups: dict[str, list[str]]
    outliers: pd.Series

    def errors(self, estimate: Any) -> pd.Series:
        """The distance of an estimate from the truth in four matrix norms."""
        error = np.asarray(estimate) - self.covariance.to_numpy()
        orders: dict[str, Any] = {"spectral": 2, "frobenius": "fro", "nuclear": "nuc", "one": 1}
        return pd.Series({name: np.linalg.norm(error, order) for name, order in orders.items()})


def simulate_covariance(
    *, n: int = 100, p: int = 200, common: float = 0.5, contamination: float = 0.0, rng: Seed = 0
) -> CovarianceSample:
    """Draw Gaussian rows from the design of Yang, Lozano and Ravikumar (2014).

    The covariance is ``common`` everywhere, plus 0.2 within blocks of five columns, plus 0.2 on
    the diagonal.

    Parameters
    ----------
    n, p : int
        Rows and columns.
    common : float
        The variance of the factor that all columns share. With 0, the covariance is sparse.
    contamination : float
        The share of rows, from the first, that are replaced by independent values with five times
        the standard deviation. The paper has none.
    rng : int or Generator
        Seed.

    Examples
    --------
    >>> import robustsel as rs
    >>> sample = rs.datasets.simulate_covariance(p=10)
    >>> sample.covariance.loc["x1", ["x1", "x2", "x6"]].round(1).tolist()
    [0.9, 0.7, 0.5]
    """
    n, p, generator = check_count("n", n), check_count("p", p), np.random.default_rng(rng)
    if not (common >= 0 and 0 <= contamination <= 1):
        raise ValueError("common must be from 0, and contamination from 0 to 1.")
    names, block = pd.Index([f"x{j + 1}" for j in range(p)]), np.arange(p) // 5
    covariance = common + 0.2 * np.equal.outer(block, block) + 0.2 * np.eye(p)
    X = generator.standard_normal((n, p)) @ np.linalg.cholesky(covariance).T
    bad = np.arange(n) < round(contamination * n)
    X[bad] = generator.normal(0, 5 * np.sqrt(covariance[0, 0]), (bad.sum(), p))
    return CovarianceSample(
        pd.DataFrame(X, columns=names),
        pd.DataFrame(covariance, names, names),
        {f"block{g + 1}": names[block == g].tolist() for g in range(block[-1] + 1)},
        pd.Series(bad, name="outlier"),
    )
