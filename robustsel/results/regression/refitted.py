"""The results of robust regressions that end in least squares on the kept rows."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np
import pandas as pd

from ..._estimators.inference.sandwich import Covariance, classical_covariance, least_squares_scores
from ..._estimators.resampling.procedure import Procedure
from ..._options import check_choice
from ..._typing import Array, Seed
from ..diagnostics.refits import Refits
from ..inference.estimates import NO_REFIT, Inference
from ..parts import from_part
from ..summary import Summary
from .robust import RobustResults
from .setup import Setup


@dataclass(frozen=True)
class ModelNames:
    """The names of the response and the columns, where statsmodels' tools look for them."""

    endog_names: str
    exog_names: list[str]


@dataclass(frozen=True, repr=False, eq=False)
class RefittedResults(RobustResults):
    """A robust regression with standard errors, which can repeat its procedure on other data."""

    _setup: Setup

    bse = from_part("_inference", Inference.bse)
    tvalues = from_part("_inference", Inference.tvalues)
    pvalues = from_part("_inference", Inference.pvalues)
    cov_params = from_part("_inference", Inference.cov_params)
    tidy = from_part("_inference", Inference.tidy)
    t_test = from_part("_inference", Inference.t_test)
    wald_test = from_part("_inference", Inference.wald_test)
    get_prediction = from_part("_inference", Inference.get_prediction)
    stability = from_part("_refits", Refits.stability)
    monitor = from_part("_refits", Refits.monitor)
    stress = from_part("_refits", Refits.stress)

    @property
    @abstractmethod
    def _procedure(self) -> Procedure: ...

    def _covariance(self) -> Covariance:
        design, kept, fit = self._design, self._kept, self._fit
        weights = None if design.weights is None else design.weights[kept]
        X = design.X[np.ix_(kept, fit.active)]
        scores = least_squares_scores(X, self._resid[kept], weights, design.spec.intercept)
        return classical_covariance(scores, fit.scale**2 / fit.trimming, fit.df_resid)

    @cached_property
    def _inference(self) -> Inference:
        return Inference(
            design=self._design,
            predictor=self._predictor,
            linear=self._linear,
            covariance=self._covariance() if self._fit.refitted else None,
            scale=self.scale,
        )

    @property
    def _refits(self) -> Refits:
        assert self._flags is not None
        model = self._setup.regression(self._design)
        return Refits(model=model, procedure=self._procedure, flags=self._flags)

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

    def conf_int(
        self,
        alpha: float = 0.05,
        *,
        method: str = "t",
        n_resamples: int = 200,
        rng: Seed = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Confidence intervals, in columns 0 and 1; NaN for a dropped term.

        Parameters
        ----------
        alpha : float
            One less the level: 0.05 gives 95% intervals.
        method : {"t", "bootstrap"}
            "t" takes the selected terms and the flagged rows as given. "bootstrap" repeats the
            tuning, flagging and selection on resamples, and widens each t interval to hold the
            percentile interval.
        n_resamples, rng, n_jobs, progress
            For the bootstrap, as in :meth:`stability`.
        """
        limits = self._inference.conf_int(alpha)
        if check_choice("method", method, ("t", "bootstrap")) == "t":
            return limits
        self._inference.require_covariance()
        lower, upper = self._refits.percentiles(alpha, n_resamples, rng, n_jobs, progress)
        own = limits.to_numpy()[self._active]
        limits.loc[self._active] = np.c_[np.minimum(own[:, 0], lower), np.maximum(own[:, 1], upper)]
        return limits

    def _conditions(self) -> str:
        return (
            "Standard errors and p-values are corrected for trimming, but take the flagged rows as "
            "given. conf_int(method='bootstrap') repeats the flagging."
        )

    def _remarks(self) -> Sequence[str]:
        if not self._fit.refitted:
            return [NO_REFIT]
        if not self.scale > 0:
            return ["The kept rows are fitted exactly, which leaves no errors to base a test on."]
        return [self._conditions()]

    def summary(self, alpha: float = 0.05) -> Summary:
        """Report the fit, with intervals at ``1 - alpha``, as text, HTML or ``as_latex()``."""
        table = self._coefficient_section(partial(self._coefficient_cells, alpha=alpha))
        return self._report([table, *self._outlier_sections()])

    def _coefficient_cells(self, columns: Array, alpha: float = 0.05) -> dict[str, list[str]]:
        return super()._coefficient_cells(columns) | self._inference.cells(columns, alpha)
