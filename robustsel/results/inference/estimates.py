"""Standard errors, tests and intervals for fits that end in least squares on the kept rows."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._typing import Array
from ...exceptions import UnknownWeightsWarning
from ..regression.robust import RobustResults
from ..summary import Summary, number, p_value
from .hypotheses import read_hypothesis
from .intervals import Prediction, combination_variances, t_interval

_NO_REFIT = (
    "With refit=False the coefficients are shrunken, so they have no standard errors. "
    "Fit with refit=True to get them."
)


@dataclass(frozen=True)
class ModelNames:
    """The names of the response and the columns, where statsmodels' tools look for them."""

    endog_names: str
    exog_names: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class InferenceResults(RobustResults):
    """A robust regression with standard errors. Those of a dropped term are NaN."""

    @property
    def _bse(self) -> Array:
        errors = np.full(len(self._params), np.nan)
        if self._fit.covariance is not None:
            errors[self._active] = np.sqrt(self._fit.covariance.diagonal())
        return errors

    @property
    def bse(self) -> pd.Series:
        """Standard errors, corrected for trimming."""
        return self._per_column(self._bse)

    @property
    def tvalues(self) -> pd.Series:
        """Coefficients over their standard errors."""
        return self.params / self.bse.where(self._bse > 0)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values from the t distribution."""
        from scipy.special import stdtr

        return 2 * stdtr(self.df_resid, -self.tvalues.abs())

    @property
    def model(self) -> ModelNames:
        """The model's names, as ``summary_col`` reads them."""
        spec = self._design.spec
        return ModelNames(spec.response_names[0], list(spec.column_names))

    @property
    def rsquared_adj(self) -> float:
        """``rsquared``, adjusted for the number of estimated coefficients."""
        total = self.df_resid + int(self._active.sum()) - self._design.spec.intercept
        return 1 - (1 - self.rsquared) * total / self.df_resid if self.df_resid > 0 else np.nan

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Confidence intervals, in columns 0 and 1."""
        return t_interval(self.params, self.bse, self.df_resid, alpha)

    def _require_covariance(self) -> Array:
        if self._fit.covariance is None:
            raise ValueError(_NO_REFIT)
        return self._fit.covariance

    def cov_params(self) -> pd.DataFrame:
        """Covariance of the estimated coefficients. A dropped term has no row or column."""
        names = self._column_index[self._active]
        return pd.DataFrame(self._require_covariance(), names, names, copy=True)

    def tidy(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return a frame with a row per column of the model, and t intervals at ``1 - alpha``."""
        lower, upper = self.conf_int(alpha).to_numpy().T
        frame = super().tidy().assign(
            std_error=self._bse, statistic=self.tvalues.to_numpy(),
            p_value=self.pvalues.to_numpy(), conf_low=lower, conf_high=upper,
        )  # fmt: skip
        return frame[[*frame.columns.drop("selected"), "selected"]]

    def _variances(self, rows: Array) -> Array:
        """The variance of each row's combination of the active coefficients."""
        covariance, weights = self._require_covariance(), self._design.weights
        total = self.df_resid + len(covariance) if weights is None else weights[self._kept].sum()
        at_mean = self.scale**2 / total if self._design.spec.intercept else None
        return combination_variances(rows, covariance, at_mean)

    def _departures(self, hypothesis: Any) -> tuple[Array, Array, Array]:
        """Return ``R``, the estimates ``R b``, and how far they are from ``q``."""
        self._require_covariance()
        if not self.scale > 0:
            raise ValueError("The fit is exact, so there is no error variance to test against.")
        matrix, values = read_hypothesis(hypothesis, self._design.spec, self._active)
        effects = matrix @ self._params[self._active]
        return matrix, effects, effects - values

    def t_test(self, hypothesis: Any) -> Any:
        """Test linear hypotheses one by one.

        Parameters
        ----------
        hypothesis : str, list of str, array or tuple
            Equations in the names of ``params``, such as ``"x1 = 2 * x2, x3 = 0"``; the name of a
            term, for all of its coefficients being 0; or ``R`` or ``(R, q)`` for ``R b = q``.

        Returns
        -------
        statsmodels.stats.contrast.ContrastResults

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.ltsreg("stack.loss ~ .", rs.datasets.load("stackloss"))
        >>> bool(fit.t_test("Air.Flow = Water.Temp").pvalue > 0.05)
        True
        """
        from statsmodels.stats.contrast import ContrastResults

        matrix, effects, departures = self._departures(hypothesis)
        errors = np.sqrt(self._variances(matrix))
        return ContrastResults(
            effect=effects, t=departures / errors, sd=errors, df_denom=self.df_resid
        )

    def wald_test(self, hypothesis: Any) -> Any:
        """Test linear hypotheses jointly, by an F test. They are written as for :meth:`t_test`."""
        from statsmodels.stats.contrast import ContrastResults

        matrix, _, departures = self._departures(hypothesis)
        errors = np.sqrt(self._variances(matrix))
        correlation = matrix @ self._require_covariance() @ matrix.T / np.outer(errors, errors)
        np.fill_diagonal(correlation, 1.0)
        scores = departures / errors
        solution, _, rank, _ = np.linalg.lstsq(correlation, scores, rcond=1e-12)
        if np.linalg.norm(correlation @ solution - scores) > 1e-4 * (1 + np.linalg.norm(scores)):
            raise ValueError("The equations contradict each other. Remove one of them.")
        return ContrastResults(
            F=float(scores @ solution / rank), df_denom=self.df_resid, df_num=int(rank)
        )

    def get_prediction(self, newdata: Any = None, *, weights: Any = None) -> Prediction:
        """Predict, with confidence intervals and prediction intervals for good new rows.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            As in :meth:`predict`.
        weights : float or array, optional
            Inverse variances of the predicted rows. By default the fit's own, or for new rows the
            column that ``weights=`` named. Without either they are 1, with a warning.

        Returns
        -------
        Prediction

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.pmreg("stack.loss ~ .", rs.datasets.load("stackloss"))
        >>> fit.get_prediction({"Air.Flow": [60], "Water.Temp": [20]}).summary_frame().shape
        (1, 6)
        """
        design, active, mean = self._design, self._active, self.predict(newdata)
        if newdata is None:
            variances = self._per_row(self._variances(design.X[:, active]), "").to_numpy()
        else:
            variances = self._variances(design.spec.new_rows(newdata, active)[0][:, active])
        if weights is not None:
            weights = np.asarray(weights, float)
            if weights.shape not in ((), mean.shape) or (weights <= 0).any():
                raise ValueError(f"weights must be one positive number, or {len(mean):,} of them.")
        elif design.weights is not None and newdata is None:
            weights = self._per_row(design.weights, "weight").to_numpy()
        elif design.weights is not None and (weights := design.spec.new_weights(newdata)) is None:
            text = "The fit is weighted, so prediction intervals assume weight 1. Pass weights=."
            warnings.warn(text, UnknownWeightsWarning, stacklevel=2)
        noise = self.scale**2 / (1.0 if weights is None else weights)
        return Prediction(
            mean,
            pd.Series(np.sqrt(variances), mean.index, name="se_mean"),
            pd.Series(np.sqrt(variances + noise), mean.index, name="se_obs"),
            self.df_resid,
        )

    def _conditions(self) -> str:
        return (
            "Standard errors and p-values are corrected for trimming, but take the flagged rows as "
            "given. conf_int(method='bootstrap') repeats the flagging."
        )

    def _remarks(self) -> Sequence[str]:
        if self._fit.covariance is None:
            return [_NO_REFIT]
        if not self.scale > 0:
            return ["The kept rows are fitted exactly, which leaves no errors to base a test on."]
        return [self._conditions()]

    def summary(self, alpha: float = 0.05) -> Summary:
        """Report the fit, with intervals at ``1 - alpha``, as text, HTML or ``as_latex()``."""
        table = self._coefficient_section(partial(self._coefficient_cells, alpha=alpha))
        return self._report([table, self._outlier_section()])

    def _coefficient_cells(self, columns: Array, alpha: float = 0.05) -> dict[str, list[str]]:
        cells = super()._coefficient_cells(columns)
        if self._fit.covariance is None or not self.scale > 0:
            return cells
        lower, upper = self.conf_int(alpha).to_numpy()[columns].T
        return cells | {
            "std err": [number(value) for value in self._bse[columns]],
            "t": [number(value, 3) for value in self.tvalues.to_numpy()[columns]],
            "P>|t|": [p_value(value) for value in self.pvalues.to_numpy()[columns]],
            f"[{alpha / 2:g}": [number(value) for value in lower],
            f"{1 - alpha / 2:g}]": [number(value) for value in upper],
        }
