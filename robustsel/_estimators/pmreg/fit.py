"""pmreg: a robust start, the two penalties, and the refit."""

from dataclasses import dataclass

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._typing import Array
from ..lts.search import THOROUGH, Effort
from ..lts.trimming_size import resolve_h
from ..outliers.initial import automatic_start, robust_start
from ..outliers.partition import Partition
from ..regression.problem import Problem
from ..regression.refit import RobustFit, robust_fit
from .objective import ShiftModel
from .tuning import tune_by_cv, tune_by_ebic, tune_by_refit


@saved_as("PMOptions")
@dataclass(frozen=True)
class PMOptions:
    """The options of :func:`robustsel.pmreg`, checked. ``h`` is None for the highest breakdown."""

    h: float | None = None
    start: str = "auto"
    lam: float | None = None
    mu: float | None = None
    adaptive: bool = True
    refit: bool = True
    criterion: str = "auto"
    guard: bool = True


@saved_as("PenalizedFit")
@dataclass(frozen=True)
class PenalizedFit:
    """The minimiser of the objective at the chosen penalties, in the user's units."""

    lam: float
    mu: float
    params: Array
    shifts: Array


@dataclass(frozen=True)
class PMFit:
    final: RobustFit
    penalized: PenalizedFit
    initial: RobustFit


def fit_pmreg(
    problem: Problem,
    options: PMOptions,
    rng: np.random.Generator,
    workers: Workers,
    effort: Effort = THOROUGH,
) -> PMFit:
    if options.start == "auto":
        start, h, sparse = automatic_start(problem, options.h, rng, workers, effort)
    else:
        sparse = options.start == "sparselts"
        h = resolve_h(options.h, problem, sparse)
        start = robust_start(problem, h, sparse, rng, workers, effort)
    initial = robust_fit(problem, start, h, sparse, start.kept, start.blocks, start.coef)
    return fit_from_start(problem, start, initial, options, rng, workers)


def fit_from_start(
    problem: Problem,
    start: Partition,
    initial: RobustFit,
    options: PMOptions,
    rng: np.random.Generator,
    workers: Workers,
) -> PMFit:
    """Tune whichever penalties are not given, and refit."""
    model = ShiftModel(problem, start, options.adaptive, options.guard)
    lam, mu = options.lam, options.mu
    if lam is not None and mu is not None:
        point = model.solve(lam, mu)
    elif options.criterion == "ebic":
        point = tune_by_ebic(model, lam, mu, workers)
    elif options.criterion == "cv" and lam is None:
        point = tune_by_cv(model, mu, options.refit, rng, workers)
    else:
        point = tune_by_refit(model, lam, mu, workers)
    point = model.solve(point.lam, point.mu)
    shifts = (model.solver.resid - model.solver.clipped) * problem.unit
    del model
    blocks = problem.with_margins(point.blocks) if options.refit else point.blocks
    if options.refit and np.count_nonzero(point.kept) < len(problem.columns_of(blocks)):
        raise ValueError(
            f"lam={point.lam:g} and mu={point.mu:g} leave fewer rows than coefficients, so there "
            "is no refit. Raise the penalties, or pass refit=False."
        )
    final = robust_fit(
        problem, start, initial.h, initial.sparse_start, point.kept, blocks,
        None if options.refit else point.coef, point.converged,
    )  # fmt: skip
    penalized = PenalizedFit(
        float(point.lam), float(point.mu), problem.basis.params(point.coef), shifts
    )
    return PMFit(final, penalized, initial)
