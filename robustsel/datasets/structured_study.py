"""Simulation designs for the dirty model and the Dantzig selector."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from .._options import check_count
from .._typing import Array, Seed


@dataclass(frozen=True)
class StructuredSample:
    """Simulated data, with the true slopes (a column per task, if several) and outliers."""

    data: pd.DataFrame
    slopes: pd.Series | pd.DataFrame
    outliers: pd.Series

    def error(self, params: pd.Series | pd.DataFrame) -> float:
        """The l2 or Frobenius distance of the fitted slopes from the true ones."""
        return float(np.linalg.norm(params.loc[self.slopes.index] - self.slopes))

    def recovered(self, params: pd.Series | pd.DataFrame) -> bool:
        """Whether every slope has the true sign, zeros included."""
        return np.array_equal(np.sign(params.loc[self.slopes.index]), np.sign(self.slopes))


def _effects(generator: np.random.Generator, *shape: int) -> Array:
    return generator.uniform(0.7, 1.5, shape) * generator.choice([-1, 1], shape)


def _rows(
    generator: np.random.Generator, n: int, slopes: Array, noise: float, correlation: float,
    contamination: float,
) -> tuple[Array, Array, Array]:  # fmt: skip
    """Draw X and Y. The first rows then become bad leverage points, which follow no slopes."""
    if not (noise >= 0 and -1 < correlation < 1 and 0 <= contamination <= 1):
        raise ValueError(
            "noise must be from 0, correlation between -1 and 1, and contamination from 0 to 1."
        )
    X = generator.standard_normal((check_count("n", n), len(slopes)))
    for j in range(1, len(slopes)):
        X[:, j] = correlation * X[:, j - 1] + np.sqrt(1 - correlation**2) * X[:, j]
    Y = X @ slopes + noise * generator.standard_normal((n, slopes.shape[1]))
    bad = np.arange(n) < round(contamination * n)
    X[bad] += 4.0
    Y[bad] -= np.where(slopes.sum(axis=0) < 0, -10.0, 10.0)
    return X, Y, bad


def simulate_tasks(
    *,
    n: int = 60,
    p: int = 64,
    tasks: int = 6,
    shared: int = 4,
    private: int = 2,
    noise: float = 0.5,
    one_design: bool = False,
    contamination: float = 0.0,
    rng: Seed = 0,
) -> StructuredSample:
    """Draw tasks that share some predictors, and each have a few of their own.

    Predictors are independent and standard Gaussian. Effects have sizes from 0.7 to 1.5 and
    random signs.

    Parameters
    ----------
    n, p, tasks : int
        Rows per task, predictors and tasks.
    shared, private : int
        Predictors that act in every task, and further ones that act in each task alone.
    noise : float
        Standard deviation of the errors.
    one_design : bool
        Give all tasks the same rows, with the responses ``y1``, ``y2``, ... Otherwise there is
        one response ``y``, and a column ``task`` of those names.
    contamination : float
        Share of bad leverage points: every predictor is moved by 4, and the response by 10
        against the trend.
    rng : int or Generator
        Source of randomness.

    Returns
    -------
    StructuredSample
        With ``data``, the true ``slopes`` and ``outliers``, ``error`` and ``recovered``.

    Examples
    --------
    >>> import robustsel as rs
    >>> sample = rs.datasets.simulate_tasks()
    >>> sample.data.shape, sample.slopes.shape
    ((360, 66), (64, 6))
    """
    own = check_count("private", private, 0) * check_count("tasks", tasks, 2)
    check_count("p", p, max(1, check_count("shared", shared, 0) + own))
    generator, slopes = np.random.default_rng(rng), np.zeros((p, tasks))
    slopes[:shared] = _effects(generator, shared, tasks)
    slopes[shared + np.arange(own), np.arange(tasks).repeat(private)] = _effects(generator, own)
    columns, names = [f"x{j + 1}" for j in range(p)], [f"y{k + 1}" for k in range(tasks)]
    draws = [
        _rows(generator, n, part, noise, 0.0, contamination)
        for part in np.split(slopes, 1 if one_design else tasks, axis=1)
    ]
    X, Y, bad = map(np.concatenate, zip(*draws, strict=True))
    data = pd.DataFrame(np.hstack([Y, X]), columns=[*(names if one_design else ["y"]), *columns])
    if not one_design:
        data.insert(0, "task", np.repeat(names, n))
    return StructuredSample(data, pd.DataFrame(slopes, columns, names), pd.Series(bad))


def simulate_sparse(
    *,
    n: int = 100,
    p: int = 200,
    s: int = 5,
    noise: float = 0.5,
    correlation: float = 0.0,
    contamination: float = 0.0,
    rng: Seed = 0,
) -> StructuredSample:
    """Draw a sparse regression on a Gaussian design, as the Dantzig selector's theory assumes.

    Parameters
    ----------
    n, p, s : int
        Rows, predictors, and nonzero slopes. Those come first, with sizes from 0.7 to 1.5.
    noise : float
        Standard deviation of the errors.
    correlation : float
        Predictors j and k have the correlation ``correlation ** |j - k|``.
    contamination : float
        Share of bad leverage points, as in :func:`simulate_tasks`.
    rng : int or Generator
        Source of randomness.

    Returns
    -------
    StructuredSample

    Examples
    --------
    >>> import robustsel as rs
    >>> int(rs.datasets.simulate_sparse(contamination=0.1).outliers.sum())
    10
    """
    generator = np.random.default_rng(rng)
    slopes = np.zeros(check_count("p", p, max(1, check_count("s", s, 0))))
    slopes[:s] = _effects(generator, s)
    X, Y, bad = _rows(generator, n, slopes[:, None], noise, correlation, contamination)
    columns = [f"x{j + 1}" for j in range(p)]
    data = pd.DataFrame(np.hstack([Y, X]), columns=["y", *columns])
    return StructuredSample(data, pd.Series(slopes, columns), pd.Series(bad))
