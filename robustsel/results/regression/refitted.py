"""The results of robust regressions that end in least squares on the kept rows."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.absorbed.repeats import PanelProcedure, PanelStressTest
from ..._estimators.inference.doubtful import with_doubtful_rows
from ..._estimators.inference.sampling import Sampling
from ..._estimators.inference.sandwich import Covariance, estimate_covariance, least_squares_scores
from ..._estimators.resampling.procedure import Procedure
from ..._estimators.resampling.stress import StressTest
from ..._options import check_choice
from ..._typing import Array, Seed
from ..diagnostics.refits import Refits
from ..inference.curves import plot_coefficients, plot_effects
from ..inference.estimates import NO_REFIT, Inference
from ..inference.grid import Grid
from ..inference.margins import Margins
from ..parts import from_part
from ..summary import Summary
from .flags import DIAGNOSTIC_PLOTS
from .inputs import Inputs
from .robust import RobustResults
from .setup import Setup


@dataclass(frozen=True, repr=False, eq=False)
class Model:
    """The used rows' response ``endog`` and design ``exog``, as in statsmodels."""

    endog: Array
    exog: Array
    endog_names: str
    exog_names: list[str]


def _read_only(values: Array) -> Array:
    view = values.view()
    view.flags.writeable = False
    return view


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
    anova = from_part("_inference", Inference.anova)
    marginal_means = from_part("_margins", Margins.marginal_means)
    marginal_effects = from_part("_margins", Margins.marginal_effects)
    stability = from_part("_refits", Refits.stability)
    monitor = from_part("_refits", Refits.monitor)
    stress = from_part("_refits", Refits.stress)

    @property
    @abstractmethod
    def _procedure(self) -> Procedure: ...

    def _covariance(self) -> Covariance:
        design, kept, fit = self._design, self._kept, self._fit
        if self._within:
            return self._within.covariance(self._resid, self._setup.sampling, fit)
        weights = None if self._final_weights is None else self._final_weights[kept]
        X = design.X[np.ix_(kept, fit.active)]
        covariance = estimate_covariance(
            least_squares_scores(X, self._resid[kept], weights, design.spec.intercept),
            self._setup.sampling,
            kept,
            variance=fit.scale**2,
            df_resid=fit.df_resid,
            trimming=fit.trimming,
        )
        if fit.gaussian or kept.all() or self._sampling.cov_type == "nonrobust":
            return covariance
        X = design.X[:, fit.active]
        return with_doubtful_rows(covariance, X, self._resid, kept, design.weights, self._sampling)

    @cached_property
    def _inference(self) -> Inference:
        return Inference(
            design=self._design,
            predictor=self._predictor,
            linear=self._linear,
            covariance=self._covariance() if self._fit.refitted else None,
            scale=self.scale,
            within=self._within,
            errors=self._errors,
        )

    @property
    def _refits(self) -> Refits:
        assert self._flags is not None
        model = self._setup.regression(self._design)
        return Refits(
            model=model,
            procedure=PanelProcedure(**vars(self._procedure)) if self._within else self._procedure,
            stress_test=PanelStressTest if self._within else StressTest,
            flags=self._flags,
            stretches=self._sampling.stretches(self.nobs),
        )

    @cached_property
    def _margins(self) -> Margins:
        # Inverse variances say how precise a row is, and not how many it stands for.
        weights = self._sampling.final_weights(None, self._kept)
        weights = (np.ones(self.nobs) if weights is None else weights)[self._kept]
        inputs = Inputs(self._design, self._setup.sources)
        grid = Grid(inputs, self._active, self._kept, weights / weights.sum())
        return Margins(inference=self._inference, grid=grid)

    def plot(
        self, kind: str = "panel", *, terms: Any = None, alpha: float = 0.05, ax: Any = None
    ) -> Any:
        """Draw diagnostics with the outliers labelled, or draw the estimates.

        Parameters
        ----------
        kind : {"panel", "map", "residuals", "qq", "index", "effects", "coefficients"}
            "map" is the outlier map. The next three show the standardised residuals against the
            fitted values, normal quantiles or the rows' order, and "panel" draws all four.
            "effects" draws each variable's curve, with the others held as in
            :meth:`marginal_means`, its confidence band and the kept rows' partial residuals.
            "coefficients" is a forest plot.
        terms : str or list of str, optional
            What "effects" or "coefficients" draws. By default all that is selected, up to twelve
            panels or sixty coefficients.
        alpha : float
            One minus the confidence level of their bands and intervals.
        ax : Axes, optional
            Where to draw, with one for each panel. Given just one, it draws the first panel.

        Returns
        -------
        Figure or Axes
            The figure of several panels, and otherwise the axes. Nothing is shown.
        """
        check_choice("kind", kind, (*DIAGNOSTIC_PLOTS, "effects", "coefficients"))
        if kind == "effects":
            return plot_effects(self._margins, self._resid, terms, alpha, ax)
        if kind == "coefficients":
            return plot_coefficients(self._inference, terms, alpha, ax)
        if terms is not None:
            raise ValueError("terms= belongs to the kinds 'effects' and 'coefficients'.")
        return super().plot(kind, ax=ax)

    @property
    def model(self) -> Model:
        """``exog``, ``endog`` and their names, for the used rows and all columns of ``params``."""
        design = self._design
        return Model(
            endog=_read_only(design.Y[:, 0]),
            exog=_read_only(design.X),
            endog_names=design.spec.response_names[0],
            exog_names=list(design.spec.column_names),
        )

    @property
    def cov_type(self) -> str:
        """The kind of the standard errors, in words."""
        return self._setup.sampling.describe(self._kept) if self._fit.refitted else "none"

    @property
    def _sampling(self) -> Sampling:
        return self._setup.sampling

    @property
    def rsquared_adj(self) -> float:
        """``rsquared``, adjusted for the number of estimated coefficients."""
        total = self.df_resid + int(self._active.sum()) - self._has_constant
        total += self._within.count if self._within else 0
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
            One minus the confidence level: 0.05 gives 95% intervals.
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

    def _facts(self) -> list[tuple[str, str]]:
        facts = super()._facts()
        if self._fit.refitted:
            facts.insert(3, ("Std. errors", self.cov_type))
        return facts

    def _conditions(self) -> str:
        return (
            "Standard errors and p-values allow for the trimming of the errors' tails. "
            "conf_int(method='bootstrap') repeats the flagging."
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
