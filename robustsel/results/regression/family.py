"""Results of pmreg for a binary, count or positive response."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, wraps
from typing import Any

import numpy as np
import pandas as pd

from ..._design.response import Response
from ..._estimators.families.family import GAMMA
from ..._estimators.families.fit import FamilyEstimate, adjusted_model
from ..._estimators.families.outcome import Outcome
from ..._estimators.families.problem import FamilyModel
from ..._estimators.families.refit import deviance, empty_levels, null_deviance
from ..._estimators.families.repeats import FamilyProcedure, FamilyStressTest
from ..._estimators.families.resume import ResumedFamilyFit
from ..._estimators.inference.sandwich import Covariance, estimate_covariance, least_squares_scores
from ..._estimators.pmreg.fit import PMOptions
from ..._records import saved_as
from ..._typing import Array
from ..diagnostics.refits import Refits
from ..inference.curves import plot_effects
from ..inference.family_predictions import FamilyInference
from ..parts import from_part
from ..summary import number
from .family_setup import family_model, family_notes
from .fixed_effects import Within
from .pmreg import PMResults
from .prediction import Predictor, linear_predictor
from .robust import RobustResults
from .setup import Setup


@saved_as("FamilyStartResults")
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FamilyStartResults(RobustResults):
    """The start of a :func:`robustsel.pmreg` fit with a family, and what the fit shares with it."""

    _response: Response
    _estimate: FamilyEstimate
    _setup: Setup

    @property
    def family(self) -> str:
        """The name of the family."""
        return self._response.family

    @property
    def tuning(self) -> dict[str, Any]:
        return {"h": self._fit.h}

    @cached_property
    def _model(self) -> FamilyModel:
        return family_model(self._design, self._response, self._setup)

    @property
    def _outcome(self) -> Outcome:
        return self._model.outcome

    @cached_property
    def _working_weights(self) -> Array:
        """Those of the last step of iteratively reweighted least squares."""
        family, mean = self._outcome.family, self._outcome.family.mean(self._estimate.eta)
        return self._outcome.final_weights * family.slope(mean) ** 2 / family.variance(mean)

    @cached_property
    def _within(self) -> Within | None:
        if (within := super()._within) is None:
            return None
        terms = linear_predictor(self._design.X, self._params) + self._outcome.offset
        return replace(within, weights=self._working_weights, remainder=self._estimate.eta - terms)

    @cached_property
    def _predictor(self) -> Predictor:
        return replace(super()._predictor, link=self._outcome.family.link_name)

    @cached_property
    def _fitted(self) -> Array:
        with np.errstate(over="ignore"):  # in a row with a wild predictor
            return super()._fitted

    @cached_property
    def _mean(self) -> Array:
        """The fitted values, held away from the ends of their range."""
        return self._outcome.family.mean(self._linear)

    @cached_property
    def _errors(self) -> None:
        return None

    @cached_property
    def _std_resid(self) -> Array:
        # An outlier takes the middle of its count, so that its rank is not left to chance.
        uniform = np.random.default_rng(self._setup.seed).random(self.nobs)
        places = np.where(self._kept, uniform, 0.5)
        return self._estimate.distribution.quantile_residuals(self._outcome, self._mean, places)

    @property
    def resid_quantile(self) -> pd.Series:
        """Randomised quantile residuals, which are about standard normal in the good rows."""
        return self._per_row(self._std_resid, "resid_quantile")

    @property
    def _shifts(self) -> Array:
        return np.where(self._kept, 0.0, self._outcome.linked - self._linear)

    @property
    def scale(self) -> float:
        """The square root of the ``dispersion``."""
        return super().scale

    @property
    def dispersion(self) -> float:
        """Pearson's estimate from the kept rows; 1 for a binary response."""
        return self.scale**2

    @cached_property
    def deviance(self) -> float:
        """The deviance of the kept rows."""
        return deviance(self._outcome, self._kept, self._mean)

    @cached_property
    def null_deviance(self) -> float:
        """The deviance of the kept rows without any term."""
        constant = self._design.spec.intercept or bool(self._design.absorbed)
        return null_deviance(self._outcome, self._kept, constant)

    @cached_property
    def rsquared(self) -> float:
        """Share of the kept rows' deviance explained."""
        return 1 - self.deviance / self.null_deviance if self.null_deviance > 1e-12 else np.nan

    def _title(self) -> str:
        return f"Start of pmreg, {self.family} family"

    def _facts(self) -> list[tuple[str, str]]:
        family, facts = self._outcome.family, []
        for name, text in super()._facts():
            if name == "Rows":
                facts.append(("Family", f"{family.name}, {family.link_name} link"))
                facts += [("Event", self._response.event)] if self._response.event else []
            elif name == "Scale" and self._outcome.binary:
                continue
            elif name == "Scale":
                judged = f"rows judged as {self._estimate.distribution.name}"
                name, text = "Dispersion", f"{number(self.dispersion) or 'unknown'}; {judged}"
            elif name == "R-squared":
                df, share = f"{self.df_resid:,} degrees of freedom", number(self.rsquared, 3)
                name, text = "Deviance", f"{number(self.deviance)} on {df}; {share or 0} explained"
            elif name == "Fixed effects":
                text = text.rpartition("; within R-squared")[0]
            elif name in ("Breakdown", "Weakest level") and (self._outcome.binary or self._within):
                continue  # no estimator can promise one: see docs/families.rst
            facts.append((name, text))
        return facts


@saved_as("FamilyResults")
@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FamilyResults(FamilyStartResults, PMResults):
    """The result of :func:`robustsel.pmreg` with a binomial, Poisson or gamma ``family``.

    Coefficients and shifts are on the scale of the linear predictor. Fitted values, residuals and
    predictions are on that of the response.
    """

    _start: FamilyEstimate

    tuning = PMResults.tuning
    get_prediction = from_part("_inference", FamilyInference.get_prediction)

    @property
    def _shifts(self) -> Array:
        shifts = self._penalized.shifts
        return super()._shifts if self._options.refit or shifts is None else shifts

    def ratios(self, alpha: float = 0.05) -> pd.DataFrame:
        """Odds ratios, rate ratios or ratios of means: the exponentials of the coefficients.

        Returns
        -------
        DataFrame
            ``ratio``, ``conf_low``, ``conf_high`` and ``p_value`` of each estimated column, with
            intervals at ``1 - alpha``. The intercept's is the odds or the mean at the origin.
        """
        table = self.tidy(alpha)[self._active].rename(columns={"estimate": "ratio"})
        with np.errstate(over="ignore"):
            ratios = np.exp(table[["ratio", "conf_low", "conf_high"]])
        return ratios.assign(p_value=table["p_value"])

    @wraps(PMResults.plot)
    def plot(
        self, kind: str = "panel", *, terms: Any = None, alpha: float = 0.05, ax: Any = None
    ) -> Any:
        if kind != "effects":
            return super().plot(kind, terms=terms, alpha=alpha, ax=ax)
        # The working residual of one unlikely response would flatten every curve.
        spread = min(self.scale / np.sqrt(np.mean(self._working_weights[self._kept])), 1.0)
        resid = self._std_resid * spread * self._outcome.family.slope(self._mean)
        return plot_effects(self._margins, resid, terms, alpha, ax)

    def _covariance(self) -> Covariance:
        outcome, kept, mean = self._outcome, self._kept, self._mean
        resid = (outcome.y - mean) / outcome.family.slope(mean)
        sampling, variance = self._setup.sampling, self.dispersion
        if self._estimate.separating:
            # Perfectly predicted rows have no residuals, from which a sandwich infers certainty.
            sampling, variance = replace(sampling, cov_type="nonrobust"), max(variance, 1.0)
        if self._within:
            informative = replace(self._within, kept=kept & ~empty_levels(outcome, kept))
            return informative.covariance(resid, sampling, replace(self._fit, scale=variance**0.5))
        X, weights = self._design.X[np.ix_(kept, self._active)], self._working_weights[kept]
        scores = least_squares_scores(X, resid[kept], weights, self._design.spec.intercept)
        covariance = estimate_covariance(
            scores, sampling, kept, variance=variance, df_resid=self.df_resid
        )
        known = outcome.binary and not sampling.clusters  # no dispersion was estimated
        return replace(covariance, df=np.inf) if known else covariance

    @cached_property
    def _inference(self) -> FamilyInference:
        weights = self._design.weights
        relative = self._outcome.family is GAMMA
        return FamilyInference(
            **vars(super()._inference),
            outcome=self._outcome,
            distribution=self._estimate.distribution,
            unit=float(np.median(weights)) if relative and weights is not None else 1.0,
        )

    @property
    def _refits(self) -> Refits:
        procedure = FamilyProcedure(**vars(self._procedure))
        return replace(
            super()._refits, model=self._model, procedure=procedure, stress_test=FamilyStressTest
        )

    @cached_property
    def initial(self) -> FamilyStartResults:  # type: ignore[override]
        """The start. Its residuals weight the shifts, and its ``params`` the coefficients."""
        return FamilyStartResults(
            notes=(),
            _design=self._design,
            _fit=self._start.fit,
            _response=self._response,
            _estimate=self._start,
            _setup=self._setup,
        )

    @property
    def _resumed(self) -> ResumedFamilyFit:  # type: ignore[override]
        return ResumedFamilyFit(
            model=adjusted_model(self._model, self._setup.adjustment),
            options=self._options,
            lam=self._penalized.lam,
            mu=self._penalized.mu,
            seed=self._setup.seed,
        )

    def _refitted_with(self, options: PMOptions) -> "FamilyResults":
        fit = self._resumed.at(options)
        return replace(
            self,
            notes=family_notes(self._design, self._outcome, fit.final),
            _fit=fit.final.fit,
            _estimate=fit.final,
            _penalized=fit.penalized,
            _options=options,
        )

    def _title(self) -> str:
        return f"Robust {self.family} regression with outlier detection and selection (pmreg)"

    def _remarks(self) -> Sequence[str]:
        ratio = self._outcome.family.ratio
        said = [f"The intervals are those of the {ratio}s."] * self._fit.refitted
        return [*said, *super()._remarks()]

    def _conditions(self) -> str:
        return (
            "Standard errors and p-values take the selected terms and the flagged rows as given, "
            "so they flatter weak terms. conf_int(method='bootstrap') repeats both choices."
        )

    def _coefficient_cells(self, columns: Array, alpha: float = 0.05) -> dict[str, list[str]]:
        cells = super()._coefficient_cells(columns, alpha)
        limits = [name for name in cells if "[" in name or "]" in name]
        values = np.c_[self._params, self.conf_int(alpha)][columns]
        with np.errstate(over="ignore"):
            # A ratio near 1 needs further digits to say anything.
            digits = np.clip(3 - np.floor(np.log10(np.abs(values[:, 0]) + 1e-300)), 4, 10)
            ratios = [list(map(number, each, digits.astype(int))) for each in np.exp(values).T]
        others = {name: cell for name, cell in cells.items() if name not in limits}
        return others | dict(zip([self._outcome.family.ratio, *limits], ratios, strict=False))
