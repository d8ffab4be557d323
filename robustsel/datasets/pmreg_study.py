"""The simulation design of Kong, Bondell and Wu, reconstructed from their supplement's tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._typing import Array, Seed


@dataclass(frozen=True)
class RegressionSample:
    """Simulated data, with the truth behind it."""

    data: pd.DataFrame
    params: pd.Series
    outliers: pd.Series
    covariance: Array

    def error(self, params: pd.Series) -> float:
        """Root mean squared error of the regression function at a new good row."""
        intercept, *slopes = (params - self.params)[self.params.index]
        return float(np.sqrt(intercept**2 + np.array(slopes) @ self.covariance @ slopes))


def simulate_pmreg(
    setting: str = "II",
    *,
    n: int = 100,
    p: int | None = None,
    contamination: float = 0.1,
    vertical: float = 4.0,
    leverage: float = 0.0,
    rng: Seed = 0,
) -> RegressionSample:
    """Draw one data set of the published simulation study.

    The noise has standard deviation 0.5. After ``y`` is drawn, the first rows are moved.

    Parameters
    ----------
    setting : {"II", "I", "III"}
        I and II have the slopes (4, 2, 1, 0.5, 0.2, 0, ...), and III ten slopes of 1. All
        correlations are 0.5 in I, and ``0.5 ** |j - k|`` otherwise. In II a nonzero shift
        grows by 0.2 with each moved row.
    n : int
        Number of rows.
    p : int, optional
        Number of predictors: by default 15, or 25 in setting III.
    contamination : float
        Share of rows that are moved (the paper's c).
    vertical, leverage : float
        What is added to ``y`` (V) and to every predictor (L) in those rows.
    rng : int or Generator
        Source of randomness.

    Returns
    -------
    RegressionSample
        With ``data``, the true ``params`` and ``outliers``, and ``error(params)``.

    Examples
    --------
    >>> import robustsel as rs
    >>> sample = rs.datasets.simulate_pmreg("I", contamination=0.2)
    >>> sample.data.shape, int(sample.outliers.sum())
    ((100, 16), 20)
    """
    if setting not in ("I", "II", "III"):
        raise ValueError(f"setting must be 'I', 'II' or 'III', not {setting!r}.")
    if not 0 <= contamination <= 1:
        raise ValueError(f"contamination must be a share from 0 to 1, not {contamination!r}.")
    generator = np.random.default_rng(rng)
    p = (25 if setting == "III" else 15) if p is None else p
    slopes = np.r_[np.ones(10) if setting == "III" else [4, 2, 1, 0.5, 0.2], np.zeros(p)][:p]
    lags = np.abs(np.subtract.outer(np.arange(p), np.arange(p)))
    covariance = 0.5 ** (np.minimum(lags, 1) if setting == "I" else lags)
    X = generator.standard_normal((n, p)) @ np.linalg.cholesky(covariance).T
    y = X @ slopes + 0.5 * generator.standard_normal(n)
    moved = round(contamination * n) if vertical or leverage else 0
    growth = 0.2 * np.arange(1, moved + 1) * (setting == "II")
    y[:moved] += vertical + growth * bool(vertical)
    X[:moved] += (leverage + growth * bool(leverage))[:, None]
    columns = [f"x{j + 1}" for j in range(p)]
    return RegressionSample(
        pd.DataFrame(np.column_stack([y, X]), columns=["y", *columns]),
        pd.Series(np.r_[0.0, slopes], index=["Intercept", *columns]),
        pd.Series(np.arange(n) < moved),
        covariance,
    )
