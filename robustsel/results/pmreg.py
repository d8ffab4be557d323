"""Results of pmreg."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._estimators.pmreg import PenalizedFit, PMOptions, fit_from_start
from .._estimators.problem import prepare
from .._estimators.robust_fit import RobustFit
from .._estimators.shift_model import ShiftModel
from .._estimators.start import recall_start
from .._estimators.tuning import lam_grid
from .._options import check_penalty
from .._parallel import working
from .findings import robust_notes
from .inference import InferenceResults
from .model import Setup
from .path import Path
from .robust import RobustResults


@dataclass(frozen=True, repr=False, eq=False)
class StartResults(RobustResults):
    """The reweighted start of a :func:`robustsel.pmreg` fit."""

    @property
    def tuning(self) -> dict[str, Any]:
        return {"h": self._fit.h}

    def _title(self) -> str:
        return f"Start of pmreg: {'sparse ' * self._fit.sparse_start}LTS, reweighted"


@dataclass(frozen=True, repr=False, eq=False)
class PMResults(InferenceResults):
    """The result of :func:`robustsel.pmreg`."""

    _penalized: PenalizedFit
    _initial: RobustFit
    _options: PMOptions
    _setup: Setup

    @property
    def tuning(self) -> dict[str, Any]:
        given = self._options.lam is not None and self._options.mu is not None
        return {
            "start": "sparselts" if self._fit.sparse_start else "lts",
            "h": self._fit.h,
            "lam": self._penalized.lam,
            "mu": self._penalized.mu,
            **({} if given else {"criterion": self._options.criterion}),
        }

    @property
    def penalized_params(self) -> pd.Series:
        """The coefficients that minimise the penalised objective, before any refit."""
        return self._per_column(self._penalized.params)

    @property
    def shifts(self) -> pd.Series:
        """Each row's estimated shift: 0 for a good row, and after a refit an outlier's residual."""
        if self._options.refit:
            return self._per_row(np.where(self._fit.flagged, self._resid, 0.0), "shift")
        weights = self._design.weights
        return self._per_row(
            self._penalized.shifts / (1.0 if weights is None else np.sqrt(weights)), "shift"
        )

    @cached_property
    def initial(self) -> StartResults:
        """The start. Its ``resid`` weights the shifts, and its ``params`` the coefficients."""
        return StartResults((), self._design, self._initial)

    def _shift_model(self) -> ShiftModel:
        problem = prepare(self._setup.regression(self._design))
        start = recall_start(problem, self._initial.flagged, self._initial.active)
        return ShiftModel(problem, start, self._options.adaptive, self._options.guard)

    @cached_property
    def path(self) -> Path:
        """Penalised coefficients along ``lam``, at the chosen ``mu``."""
        lam, mu = self._penalized.lam, self._penalized.mu
        with working():
            model = self._shift_model()
            coefs, scores = [], []
            lams = np.union1d(lam_grid(model, mu, 50), lam)
            for value in lams:
                point = model.solve(value, mu)
                coefs.append(point.coef)
                published = self._options.criterion == "ebic"
                scores.append(
                    model.published_ebic(point) if published else model.refit(point).score
                )
        index = pd.Index(lams, name="lam")
        params = pd.DataFrame(
            model.problem.basis.params(np.array(coefs)), index, self._column_index
        )
        return Path(params[::-1], pd.Series(scores, index, name=self._options.criterion)[::-1], lam)

    def at(self, lam: float | None = None, mu: float | None = None) -> "PMResults":
        """Return the fit at other penalties, from the same start. One left out stays as it is."""
        options = replace(
            self._options,
            lam=self._penalized.lam if lam is None else check_penalty("lam", lam),
            mu=self._penalized.mu if mu is None else check_penalty("mu", mu, positive=True),
        )
        with working() as workers:
            problem = prepare(self._setup.regression(self._design))
            start = recall_start(problem, self._initial.flagged, self._initial.active)
            rng = np.random.default_rng(self._setup.seed)
            fit = fit_from_start(problem, start, self._initial, options, rng, workers)
        notes = robust_notes(self._design, fit.final)
        return replace(
            self, notes=notes, _fit=fit.final, _penalized=fit.penalized, _options=options
        )

    def _title(self) -> str:
        return "Robust regression with outlier detection and variable selection (pmreg)"
