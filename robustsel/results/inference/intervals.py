"""Intervals from the t distribution, and predictions that carry them."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.outliers.distribution import Shape
from ..._typing import Array


def check_number(name: str, value: Any, low: float, high: float, closed: bool = False) -> float:
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if low < number < high or (closed and number in (low, high)):
            return number
    raise ValueError(f"{name} must be a number between {low:g} and {high:g}, not {value!r}.")


def t_quantile(alpha: float, df: float) -> float:
    """How many standard errors an interval at ``1 - alpha`` reaches."""
    from scipy.special import stdtrit

    return float(stdtrit(df, 1 - check_number("alpha", alpha, 0, 1) / 2))


def two_sided(t: Array, df: float) -> Array:
    from scipy.special import stdtr

    return 2 * stdtr(df, -np.abs(t))


def estimate_table(
    estimates: Array, errors: Array, df: float, alpha: float, index: pd.Index
) -> pd.DataFrame:
    """The columns of ``tidy()``, for any estimates."""
    errors = np.where(np.isnan(estimates), np.nan, errors)
    t, reach = estimates / np.where(errors > 0, errors, np.nan), t_quantile(alpha, df) * errors
    columns = {
        "estimate": estimates,
        "std_error": errors,
        "statistic": t,
        "p_value": two_sided(t, df),
        "conf_low": estimates - reach,
        "conf_high": estimates + reach,
    }
    return pd.DataFrame(columns, index)


def t_interval(center: pd.Series, errors: pd.Series, df: float, alpha: float) -> pd.DataFrame:
    reach = t_quantile(alpha, df) * errors.to_numpy()
    return pd.DataFrame(center.to_numpy()[:, None] + np.outer(reach, [-1, 1]), center.index)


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
    shape : optional
        The fitted shape of the errors, if it is not normal. Prediction intervals follow it.
    obs_df : float, optional
        Degrees of freedom of the prediction intervals, which are fewer under a fitted spread.
    """

    predicted_mean: pd.Series
    se_mean: pd.Series
    se_obs: pd.Series
    df: float
    shape: Shape | None = field(default=None, kw_only=True)
    obs_df: float | None = field(default=None, kw_only=True)

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals for the mean, or with ``obs`` for a new response, in columns 0 and 1."""
        mean, shape = self.predicted_mean, self.shape
        if not obs:
            return t_interval(mean, self.se_mean, self.df, alpha)
        df = self.obs_df or self.df
        if shape is None:
            return t_interval(mean, self.se_obs, df, alpha)
        scores = t_quantile(alpha, df) * np.array([-1.0, 1.0])
        errors = self.se_mean.to_numpy()[:, None]
        spreads = np.sqrt(self.se_obs.to_numpy()[:, None] ** 2 - errors**2) / shape.root_mean_square
        # Each side of the median is widened for the error in the mean, as a t interval is.
        median = shape.quantile(0.0)
        reach = np.hypot(spreads * (shape.quantile(scores) - median), errors * scores)
        limits = mean.to_numpy()[:, None] + spreads * median + np.sign(scores) * reach
        return pd.DataFrame(limits, mean.index)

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
