"""Take a finished pmreg fit up again from its start, to solve it at other penalties."""

from dataclasses import dataclass

import numpy as np

from ..._parallel import single_threaded_blas, working
from ..._typing import Array
from ..outliers.initial import recall_start
from ..outliers.partition import Partition
from ..regression.problem import Problem, Regression, prepare
from ..regression.refit import RobustFit
from .fit import PMFit, PMOptions, fit_from_start, shift_model
from .objective import ShiftModel
from .paths import coefficient_path, criterion_surface, shift_path


@dataclass(frozen=True)
class ResumedFit:
    """``lam`` and ``mu`` are the fit's own penalties, through which every path runs."""

    model: Regression
    initial: RobustFit
    options: PMOptions
    lam: float
    mu: float
    seed: int

    def _start(self) -> tuple[Problem, Partition]:
        problem = prepare(self.model)
        return problem, recall_start(
            problem, self.initial, self.initial.active, self.options.anchored
        )

    def _shift_model(self) -> ShiftModel:
        return shift_model(*self._start(), self.options)

    def at(self, options: PMOptions) -> PMFit:
        with working() as workers:
            rng = np.random.default_rng(self.seed)
            return fit_from_start(*self._start(), self.initial, options, rng, workers)

    def along_lam(self) -> tuple[Array, Array, Array]:
        with single_threaded_blas:
            return coefficient_path(
                self._shift_model(),
                self.lam,
                self.mu,
                self.options.criterion,
                self.options.refit,
                self.seed,
            )

    def along_mu(self) -> tuple[Array, Array, Array, Array]:
        with single_threaded_blas:
            mus, rows, shifts, entry = shift_path(self._shift_model(), self.lam, self.mu)
        if self.model.weights is not None:
            shifts /= np.sqrt(self.model.weights[rows])
        return mus, rows, shifts, entry

    def surface(self) -> tuple[Array, Array, Array]:
        with single_threaded_blas:
            return criterion_surface(self._shift_model(), self.lam, self.mu, self.options.criterion)
