"""Intervals from the t distribution, and predictions that carry them."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..._typing import Array


def check_number(name: str, value: Any, low: float, high: float, closed: bool = False) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if low < number < high or (closed and number in (low, high)):
            return number
    raise ValueError(f"{name} must be a number between {low:g} and {high:g}, not {value!r}.")


def t_interval(center: pd.Series, errors: pd.Series, df: int, alpha: float) -> pd.DataFrame:
    from scipy.special import stdtrit

    reach = stdtrit(df, 1 - check_number("alpha", alpha, 0, 1) / 2) * errors.to_numpy()
    return pd.DataFrame(center.to_numpy()[:, None] + np.outer(reach, [-1, 1]), center.index)


def combination_variances(rows: Array, covariance: Array, at_mean: float | None) -> Array:
    """Return the variance of each row's combination of the coefficients.

    Far from the origin, as with time stamps, the intercept's variance swamps the digits that
    matter. Rows are then measured from the predictors' mean, where the variance is ``at_mean``
    (None without an intercept).
    """
    extra = np.zeros(len(rows))
    if at_mean is not None and covariance[0, 0] > 1e8 * at_mean > 0:
        slopes, unit = covariance[1:, 1:], np.sqrt(covariance.diagonal()[1:])
        mean = -np.linalg.solve(slopes / np.outer(unit, unit), covariance[0, 1:] / unit) / unit
        extra = rows[:, 0] ** 2 * at_mean
        rows, covariance = rows[:, 1:] - np.outer(rows[:, 0], mean), slopes
    with np.errstate(over="ignore", invalid="ignore"):
        return np.maximum(np.einsum("ij,ij->i", rows @ covariance, rows), 0.0) + extra


@dataclass(frozen=True, repr=False, eq=False)
class Prediction:
    """Predictions with their uncertainty, under statsmodels' names.

    Attributes
    ----------
    predicted_mean : Series
        The prediction for each row.
    se_mean, se_obs : Series
        Standard errors of the mean response, and of a new response that is no outlier.
    df : int
        Degrees of freedom of the intervals.
    """

    predicted_mean: pd.Series
    se_mean: pd.Series
    se_obs: pd.Series
    df: int

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals for the mean, or with ``obs`` for a new response, in columns 0 and 1."""
        return t_interval(self.predicted_mean, self.se_obs if obs else self.se_mean, self.df, alpha)

    def summary_frame(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return the predictions with both kinds of interval."""
        parts = self.predicted_mean, self.se_mean, *(self.conf_int(o, alpha) for o in (False, True))
        names = [
            "mean",
            "mean_se",
            "mean_ci_lower",
            "mean_ci_upper",
            "obs_ci_lower",
            "obs_ci_upper",
        ]
        return pd.DataFrame(np.column_stack(parts), self.predicted_mean.index, names)

    def __repr__(self) -> str:
        return repr(self.summary_frame())
