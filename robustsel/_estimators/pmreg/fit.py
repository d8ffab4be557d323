"""pmreg: a robust start, the two penalties, and the refit."""

from dataclasses import dataclass, replace

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._typing import Array
from ..lts.search import THOROUGH, Effort
from ..outliers.initial import robust_start
from ..outliers.partition import Partition
from ..regression.problem import Problem
from ..regression.refit import RobustFit, robust_fit
from .cross_validation import best_setting
from .objective import Point, ShiftModel, natural_penalties
from .tuning import tune_by_ebic, tune_by_refit


@saved_as("PMOptions")
@dataclass(frozen=True)
class PMOptions:
    """The options of :func:`robustsel.pmreg`, checked.

    ``h`` is None for the highest breakdown. With ``tune_refit``, cross-validation overrules
    ``refit``. ``guard`` and ``anchored`` say which of :class:`ShiftModel`'s weights apply.
    """

    h: float | None = None
    start: str = "auto"
    lam: float | None = None
    mu: float | None = None
    adaptive: bool = True
    refit: bool = True
    criterion: str = "auto"
    guard: bool = True
    l1_ratio: float | None = 1.0
    tune_refit: bool = False
    anchored: bool = True


@saved_as("PenalizedFit")
@dataclass(frozen=True)
class PenalizedFit:
    """The minimiser of the objective at the chosen penalties, in the user's units.

    The default fit knows its terms and flags without it, and leaves ``params`` and ``shifts`` None.
    """

    lam: float
    mu: float
    params: Array | None
    shifts: Array | None
    l1_ratio: float = 1.0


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
    start, h, sparse = robust_start(problem, options.h, options.start, rng, workers, effort)
    initial = robust_fit(problem, start, h, sparse, start.kept, start.blocks, start.coef)
    return fit_from_start(problem, start, initial, options, rng, workers)


def shift_model(problem: Problem, start: Partition, options: PMOptions) -> ShiftModel:
    ratio = 1.0 if options.l1_ratio is None else options.l1_ratio
    model = ShiftModel(problem, start, options.adaptive, options.guard, ratio)
    return model if options.criterion == "cv" else model.anchor_terms()


def _tuned_point(
    problem: Problem,
    start: Partition,
    options: PMOptions,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[ShiftModel, Point, bool]:
    """Return the objective, its solution at the tuned penalties, and whether to refit."""
    model, lam, refit = shift_model(problem, start, options), options.lam, options.refit
    mu = model.natural_mu if options.mu is None else options.mu
    if options.criterion == "cv" and (lam is None or options.l1_ratio is None):
        given = None if options.tune_refit else refit
        # A stream of their own gives the path the same folds, whatever the start has drawn.
        best = best_setting(model, lam, options.l1_ratio, given, rng.spawn(1)[0], workers)
        model.l1_ratio, lam, refit = best.l1_ratio, best.lam, best.refit
    elif options.criterion == "ebic" and None in (lam, options.mu):
        point = tune_by_ebic(model, lam, options.mu, workers)
        lam, mu = point.lam, point.mu
    elif lam is None:
        lam = model.natural_lam
        # The start's terms stand, as long as its flags do.
        if not (model.terms_anchored and np.array_equal(model.solve(lam, mu).kept, start.kept)):
            lam = tune_by_refit(model, mu, workers).lam
    return model, model.solve(lam, mu), refit


def fit_from_start(
    problem: Problem,
    start: Partition,
    initial: RobustFit,
    options: PMOptions,
    rng: np.random.Generator,
    workers: Workers,
) -> PMFit:
    """Tune whichever penalties are not given, and refit."""
    h, sparse = initial.h, initial.sparse_start
    if start.selected is not None and replace(options, h=None, start="auto") == PMOptions():
        final = robust_fit(problem, start, h, sparse, start.kept, start.selected)
        lam, mu = natural_penalties(problem, start)
        return PMFit(final, PenalizedFit(lam=lam, mu=mu, params=None, shifts=None), initial)
    model, point, refit = _tuned_point(problem, start, options, rng, workers)
    penalized = PenalizedFit(
        lam=float(point.lam),
        mu=float(point.mu),
        params=problem.basis.params(point.coef),
        shifts=(model.solver.resid - model.solver.clipped) * problem.unit,
        l1_ratio=model.l1_ratio,
    )
    del model
    blocks = problem.with_margins(point.blocks) if refit else point.blocks
    if refit and np.count_nonzero(point.kept) < len(problem.columns_of(blocks)):
        raise ValueError(
            f"lam={point.lam:g} and mu={point.mu:g} leave fewer rows than coefficients, so there "
            "is no refit. Raise the penalties, or pass refit=False."
        )
    shrunken = None if refit else point.coef
    final = robust_fit(problem, start, h, sparse, point.kept, blocks, shrunken, point.converged)
    return PMFit(final, penalized, initial)
