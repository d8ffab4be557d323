"""The part of a regression's result that presents standard errors, tests and intervals."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Design
from ..._estimators.inference.sandwich import Covariance
from ..._options import check_choice
from ..._typing import Array
from ..base import per_row
from ..regression.fixed_effects import Within
from ..regression.noise import Errors
from ..regression.prediction import Predictor
from ..summary import number, p_value
from .hypotheses import read_hypothesis
from .intervals import Prediction, estimate_table, t_interval, two_sided
from .wald import term_tests, wald_statistic

NO_REFIT = (
    "With refit=False the coefficients are shrunken, so they have no standard errors. "
    "Fit with refit=True to get them."
)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Inference:
    """``covariance`` is over the active columns, and None for a shrunken fit.

    ``linear`` is the linear predictor of the used rows. ``scale`` is the errors' standard deviation
    at weight 1, and 0 for an exact fit.
    """

    design: Design
    predictor: Predictor
    linear: Array
    covariance: Covariance | None
    scale: float
    within: Within | None = None
    errors: Errors | None = None

    @property
    def _active(self) -> Array:
        return self.predictor.active

    @property
    def _df(self) -> float:
        return np.nan if self.covariance is None else self.covariance.df

    @cached_property
    def _names(self) -> pd.Index:
        return pd.Index(self.design.spec.column_names)

    @property
    def params(self) -> pd.Series:
        return pd.Series(self.predictor.params, self._names, copy=True)

    @cached_property
    def _bse(self) -> Array:
        errors = np.full(len(self._active), np.nan)
        if self.covariance is not None:
            errors[self._active] = np.sqrt(self._variances(np.eye(self._active.sum())))
            # Flagging can leave a column with no rows of its own.
            errors[self._active] += np.where(self.covariance.root.any(axis=0), 0.0, np.nan)
        return errors

    @property
    def bse(self) -> pd.Series:
        """Standard errors, of the kind that ``cov_type`` names."""
        return pd.Series(self._bse, self._names, copy=True)

    @property
    def tvalues(self) -> pd.Series:
        """Coefficients over their standard errors."""
        return self.params / self.bse.where(self._bse > 0)

    @property
    def pvalues(self) -> pd.Series:
        """Two-sided p-values from the t distribution."""
        return two_sided(self.tvalues, self._df)

    def conf_int(self, alpha: float = 0.05) -> pd.DataFrame:
        """Confidence intervals, in columns 0 and 1."""
        return t_interval(self.params, self.bse, self._df, alpha)

    def require_covariance(self) -> Covariance:
        if self.covariance is None:
            raise ValueError(NO_REFIT)
        return self.covariance

    def cov_params(self) -> pd.DataFrame:
        """Covariance of the estimated coefficients. A dropped term has no row or column."""
        names = self._names[self._active]
        return pd.DataFrame(self.require_covariance().of(np.eye(len(names))), names, names)

    def tidy(self, alpha: float = 0.05) -> pd.DataFrame:
        """Return a frame with a row per column of the model, and t intervals at ``1 - alpha``."""
        names = self._names.rename("term")
        table = estimate_table(self.predictor.params, self._bse, self._df, alpha, names)
        return table.assign(selected=self._active)

    def _variances(self, rows: Array) -> Array:
        """The variance of each row's combination of the active coefficients."""
        return self.require_covariance().variances(rows)

    def _testable(self) -> Covariance:
        covariance = self.require_covariance()
        if not self.scale > 0:
            raise ValueError("The fit is exact, so there is no error variance to test against.")
        return covariance

    def _departures(self, hypothesis: Any) -> tuple[Array, Array, Array]:
        """Return ``R``, the estimates ``R b``, and how far they are from ``q``."""
        self._testable()
        matrix, values = read_hypothesis(hypothesis, self.design.spec, self._active)
        effects = matrix @ self.predictor.params[self._active]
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
        return ContrastResults(effect=effects, t=departures / errors, sd=errors, df_denom=self._df)

    def wald_test(self, hypothesis: Any) -> Any:
        """Test linear hypotheses jointly, by an F test. They are written as for :meth:`t_test`."""
        from statsmodels.stats.contrast import ContrastResults

        matrix, _, departures = self._departures(hypothesis)
        statistic, rank = wald_statistic(self.require_covariance(), matrix, departures)
        if np.isnan(statistic):
            raise ValueError(
                "These equations have a singular covariance, as when they outnumber the clusters "
                "or compare the clusters themselves. Test fewer, or do not cluster."
            )
        if np.isinf(self._df):
            return ContrastResults(statistic=statistic, distribution="chi2", df_denom=rank)
        return ContrastResults(F=statistic / rank, df_denom=self._df, df_num=rank)

    def anova(self, typ: int = 2) -> pd.DataFrame:
        """Test each term by a Wald test, with the fit's own covariance.

        Parameters
        ----------
        typ : {2, 3}
            Type 2 tests a term after all others but the interactions that contain it, and so does
            not depend on reference levels or origins. Type 3 tests its coefficients as they stand,
            like :meth:`wald_test`. They differ only for a term within an interaction.

        Returns
        -------
        DataFrame
            A row per term, with the F ``statistic``, its ``df`` and ``df_denom``, the ``p_value``
            and ``selected``. A dropped term has no test, nor has one that the clusters cannot test.

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.ltsreg("Y ~ X2 + factor(Region)", rs.datasets.load("education"))
        >>> fit.anova()["df"].to_dict()
        {'X2': 1, 'factor(Region)': 3}
        """
        marginal, params = check_choice("typ", typ, (2, 3)) == 2, self.predictor.params
        return term_tests(self.design.spec, params, self._active, self._testable(), marginal)

    def get_prediction(self, newdata: Any = None, *, weights: Any = None) -> Prediction:
        """Predict, with confidence intervals and prediction intervals for good new rows.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            As in :meth:`predict`.
        weights : float or array, optional
            Inverse variances of the predicted rows. By default the fit's own, or for new rows the
            column that ``weights=`` named. A weighted fit needs one of the two.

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
        design = self.design
        if newdata is None:
            variances = self._per_row(self._mean_variances(design.X, None), "").to_numpy()
            mean = self._per_row(self.linear, "fitted")
        else:
            X, linear, index = self.predictor.new_rows(newdata)
            variances = self._mean_variances(X, newdata)
            mean = pd.Series(linear, index, name="predicted")
        noise = self._noise_variances(newdata, mean, weights)
        return Prediction(
            predicted_mean=mean,
            se_mean=pd.Series(np.sqrt(variances), mean.index, name="se_mean"),
            se_obs=pd.Series(np.sqrt(variances + noise), mean.index, name="se_obs"),
            df=self._df,
            shape=None if self.errors is None else self.errors.shape,
            obs_df=None if self.errors is None else self.errors.interval_df(self._df),
        )

    def _mean_variances(self, X: Array, newdata: Any) -> Array:
        if self.within is None:
            return self._variances(X[:, self._active])
        return self.within.mean_variances(X, newdata, self.require_covariance(), self.scale)

    def _per_row(self, values: Array, name: str) -> pd.Series:
        return per_row(values, self.design.used, self.design.index, name)

    def _noise_variances(self, newdata: Any, mean: pd.Series, weights: Any) -> Array | float:
        """The variance of each predicted row's own error."""
        design = self.design
        if weights is not None:
            weights = np.asarray(weights, float)
            if weights.shape not in ((), mean.shape) or (weights <= 0).any():
                raise ValueError(f"weights must be one positive number, or {len(mean):,} of them.")
        elif design.weights is not None and newdata is None:
            weights = self._per_row(design.weights, "weight").to_numpy()
        elif design.weights is not None and (weights := design.spec.new_weights(newdata)) is None:
            raise ValueError(
                "The fit is weighted, so a new row's interval depends on its weight. Pass "
                "weights=, as one inverse variance for all new rows or one for each."
            )
        spreads: Any = self.scale
        if self.errors is not None and newdata is None:
            spreads = self._per_row(self.errors.standard_deviations, "scale").to_numpy()
        elif self.errors is not None:
            spreads = self.errors.new_standard_deviations(newdata, mean.to_numpy())
        return spreads**2 / (1.0 if weights is None else weights)

    def cells(self, columns: Array, alpha: float) -> dict[str, list[str]]:
        """The summary's cells beside the coefficients of some columns."""
        if self.covariance is None or not self.scale > 0:
            return {}
        lower, upper = self.conf_int(alpha).to_numpy()[columns].T
        return {
            "std err": [number(value) for value in self._bse[columns]],
            "t": [number(value, 3) for value in self.tvalues.to_numpy()[columns]],
            "P>|t|": [p_value(value) for value in self.pvalues.to_numpy()[columns]],
            f"[{alpha / 2:g}": [number(value) for value in lower],
            f"{1 - alpha / 2:g}]": [number(value) for value in upper],
        }
