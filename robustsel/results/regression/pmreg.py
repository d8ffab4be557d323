"""Results of pmreg."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.absorbed.pmreg import ResumedPanelFit
from ..._estimators.inference.weighted import weighted_refit
from ..._estimators.pmreg.fit import PenalizedFit, PMOptions
from ..._estimators.pmreg.resume import ResumedFit
from ..._estimators.regression.refit import RobustFit
from ..._estimators.resampling.procedure import Procedure
from ..._options import check_penalty
from ..._records import saved_as
from ..._typing import Array
from .identification import adjustment_remarks, fit_notes
from .refitted import RefittedResults
from .robust import RobustResults
from .shift_path import PMPath, trace_path


@saved_as("StartResults")
@dataclass(frozen=True, repr=False, eq=False)
class StartResults(RobustResults):
    """The reweighted start of a :func:`robustsel.pmreg` fit."""

    @property
    def tuning(self) -> dict[str, Any]:
        return {"h": self._fit.h}

    def _title(self) -> str:
        return f"Start of pmreg: {'sparse ' * self._fit.sparse_start}LTS, reweighted"


@saved_as("PMResults")
@dataclass(frozen=True, repr=False, eq=False)
class PMResults(RefittedResults):
    """The result of :func:`robustsel.pmreg`."""

    _penalized: PenalizedFit
    _initial: RobustFit
    _options: PMOptions

    @property
    def tuning(self) -> dict[str, Any]:
        given = self._options.lam is not None and self._options.mu is not None
        return {
            "start": "sparselts" if self._fit.sparse_start else "lts",
            "h": self._fit.h,
            "lam": self._penalized.lam,
            "mu": self._penalized.mu,
            **({"l1_ratio": self._penalized.l1_ratio} if self._options.l1_ratio != 1 else {}),
            **({} if given else {"criterion": self._options.criterion}),
        }

    @property
    def penalized_params(self) -> pd.Series:
        """The coefficients that minimise the penalised objective, before any refit."""
        return self._per_column(self._penalized_params)

    @cached_property
    def _penalized_params(self) -> Any:
        if self._penalized.params is None:
            return self._resumed.at(self._tuned_options).penalized.params
        return self._penalized.params

    @property
    def _tuned_options(self) -> PMOptions:
        """The options that give this fit without any tuning."""
        found = self._penalized
        return replace(
            self._options,
            lam=found.lam,
            mu=found.mu,
            l1_ratio=found.l1_ratio,
            refit=self._fit.refitted,
            tune_refit=False,
        )

    @property
    def _shifts(self) -> Array:
        if self._fit.refitted or self._penalized.shifts is None:
            return super()._shifts
        weights = self._design.weights
        return self._penalized.shifts / (1.0 if weights is None else np.sqrt(weights))

    @property
    def shifts(self) -> pd.Series:
        """Each row's estimated shift: 0 for a good row, and after a refit an outlier's residual."""
        return self._per_row(self._shifts, "shift")

    @property
    def _procedure(self) -> Procedure:
        share = None if self._options.h is None else self._fit.h / self.nobs
        return Procedure(
            self._options, share, self._setup.seed, relatives=self._setup.relatives(self._design)
        )

    @cached_property
    def initial(self) -> StartResults:
        """The start. Its ``resid`` weights the shifts, and its ``params`` the coefficients."""
        return StartResults((), self._design, self._initial)

    @property
    def _resumed(self) -> ResumedFit:
        model, adjustment = self._setup.regression(self._design), self._setup.adjustment
        resumed = ResumedFit(
            model=model if adjustment is None else adjustment.unpenalised(model),
            initial=self._initial,
            options=self._tuned_options,
            lam=self._penalized.lam,
            mu=self._penalized.mu,
            seed=self._setup.seed,
        )
        return ResumedPanelFit(**vars(resumed), adjustment=adjustment) if self._within else resumed

    @cached_property
    def path(self) -> PMPath:
        """Penalised coefficients along ``lam``, shifts along ``mu``, and the criterion."""
        return trace_path(self._design, self._resumed)

    def at(self, lam: float | None = None, mu: float | None = None) -> "PMResults":
        """Return the fit at other penalties, from the same start. One left out stays as it is."""
        options = replace(
            self._tuned_options,
            lam=self._penalized.lam if lam is None else check_penalty("lam", lam),
            mu=self._penalized.mu if mu is None else check_penalty("mu", mu, positive=True),
        )
        return self._refitted_with(options)

    def _refitted_with(self, options: PMOptions) -> "PMResults":
        fit = self._resumed.at(options)
        model, same_lam = self._resumed.model, options.lam == self._penalized.lam
        final = weighted_refit(model, fit.final, select=same_lam and self._options.lam is None)
        if self._setup.adjustment is not None and same_lam:
            final = self._setup.adjustment.completed(model, final)
        notes = fit_notes(self._design, final)
        return replace(self, notes=notes, _fit=final, _penalized=fit.penalized, _options=options)

    @property
    def confounders(self) -> dict[str, list[str]]:
        """For each term in ``keep=``, the other terms that stay because they predict it."""
        names, adjustment = self._design.spec.term_names, self._setup.adjustment
        found = {} if adjustment is None else adjustment.confounders
        return {names[term]: [names[t] for t in terms] for term, terms in found.items()}

    def _remarks(self) -> Sequence[str]:
        remarks = adjustment_remarks(self.confounders)
        if not remarks and 0 < len(self._setup.keep) < len(self._design.spec.terms):
            remarks = ["The confounders of the kept terms were not sought, and may be dropped."]
        return [*remarks, *super()._remarks()]

    def _title(self) -> str:
        return "Robust regression with outlier detection and variable selection (pmreg)"

    def _conditions(self) -> str:
        return (
            "Standard errors and p-values allow for the flagging, but take the selected terms "
            "as given, so they flatter weak terms. "
            "conf_int(method='bootstrap') repeats the selection."
        )
