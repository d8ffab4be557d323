"""Choose pmreg's two penalties."""

from dataclasses import replace

import numpy as np

from ..._kernels.linear import residuals
from ..._parallel import Workers
from ..._typing import Array
from ..outliers.partition import judge, judge_and_select
from ..regression.folds import training_masks, within_one_error
from .objective import Point, ShiftModel

_LAM_STEP = 1.3
_MU_STEPS = ((0.85, 0.72, 0.6), (1.2, 1.5, 2.0, 3.0, 5.0))
_TIE = 1e-6


def _climb_lam(model: ShiftModel, mu: float, workers: Workers) -> tuple[Point, float]:
    """Raise ``lam`` from a generous model until only clearly needed terms are left."""
    lam = model.lam_unit * (
        0.7 if model.start.blocks.all() or model.weights is model.problem.penalty else 3.0
    )
    best, lowest, step = None, np.inf, _LAM_STEP
    blocks = None
    for _ in range(300):
        point = model.solve(lam, mu)
        refit = model.refit(point)
        workers.tick("tuning")
        if best is None or refit.score < lowest - _TIE:
            best, lowest = point, refit.score
        if refit.weakest > 2.0 or refit.score > lowest + 10 * model.prices.max():
            break
        step = min(1.1 * step, 2.0) if np.array_equal(blocks, point.blocks) else _LAM_STEP  # type: ignore[arg-type]
        lam, blocks = lam * step, point.blocks
    assert best is not None
    return best, lowest


def _vary_mu(model: ShiftModel, best: Point, lowest: float, workers: Workers) -> Point:
    """Move ``mu`` down and up from ``best`` for as long as the score does not rise."""
    origin = best
    for factors in _MU_STEPS:
        for factor in factors:
            point = model.solve(origin.lam, origin.mu * factor)
            score = model.refit(point).score
            workers.tick("tuning")
            if score > lowest + _TIE:
                break
            if score < lowest - _TIE:
                best, lowest = point, score
    return best


def tune_by_refit(
    model: ShiftModel, lam: float | None, mu: float | None, workers: Workers
) -> Point:
    """The default rule: the lowest score of the refit, along one penalty at a time."""
    first_mu = model.natural_mu if mu is None else mu
    if lam is None:
        best, lowest = _climb_lam(model, first_mu, workers)
    else:
        best = model.solve(lam, first_mu)
        lowest = model.refit(best).score
    if mu is not None:
        return best
    moved = _vary_mu(model, best, lowest, workers)
    return moved if moved is best or lam is not None else _climb_lam(model, moved.mu, workers)[0]


def lam_grid(model: ShiftModel, mu: float, count: int) -> Array:
    """Falling penalties, from an empty model to a nearly unpenalised one."""
    crowded = model.weights is model.problem.penalty and not model.start.blocks.all()
    return np.geomspace(model.highest_lam(mu), (0.5 if crowded else 0.05) * model.lam_unit, count)


def mu_grid(model: ShiftModel, count: int) -> Array:
    """Falling penalties, from flagging next to nothing to a cutoff of one standard deviation."""
    reach = float(np.max(model.distances * np.abs(model.start.resid))) / model.flag_variance
    return model.mu_unit * np.geomspace(np.clip(1.5 * reach, 30.0, 1e6), 1.0, count)


def tune_by_ebic(model: ShiftModel, lam: float | None, mu: float | None, workers: Workers) -> Point:
    """The published rule: the lowest extended BIC of the penalised fit, over a grid."""
    best, lowest = None, np.inf
    mus = (
        np.union1d(mu_grid(model, 8), model.mu_unit * np.geomspace(30, 1, 14))
        if mu is None
        else [mu]
    )
    lams = lam_grid(model, model.natural_mu, 40)[::-1] if lam is None else [lam]
    for mu_value in mus[::-1]:
        lowest_here = np.inf
        for lam_value in lams:
            point = model.solve(lam_value, mu_value)
            score = model.published_ebic(point)
            if best is None or score < lowest:
                best, lowest = point, score
            lowest_here = min(lowest_here, score)
            if np.isfinite(lowest_here) and score > lowest_here + model.problem.n:
                break
        workers.tick("tuning")
    assert best is not None
    return best


def cross_validate(
    model: ShiftModel,
    lams: Array,
    mu: float,
    refit: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> Array:
    """Return the (penalties, rows) held-out losses, each capped at the price of a flag.

    The start is settled again on each training set, so that its weights leak nothing.
    """
    problem, start = model.problem, model.start
    losses, resid = np.empty((len(lams), problem.n)), np.empty(problem.n)
    cap = model.natural_mu / model.mu_unit * model.flag_variance
    for training in training_masks(problem, rng):
        part = replace(problem, data=problem.data.compress(training, axis=1))
        kept = start.kept[training]
        settled = (
            judge(part, kept)
            if start.blocks.all()
            else judge_and_select(part, kept, problem.penalty == 0)
        )
        fold = ShiftModel(part, settled, model.weights is not problem.penalty, guard=True)
        for k in reversed(range(len(lams))):
            point = fold.solve(lams[k], mu)
            residuals(problem.data, fold.refit(point).coef if refit else point.coef, resid)
            losses[k, ~training] = np.minimum(resid[~training] ** 2, cap) / model.variance
        workers.tick("cross-validating")
    return losses


def tune_by_cv(
    model: ShiftModel, mu: float | None, refit: bool, rng: np.random.Generator, workers: Workers
) -> Point:
    """Cross-validate ``lam``. Held-out rows have no shifts, so ``mu`` follows the default rule."""
    first_mu = model.natural_mu if mu is None else mu
    lams = lam_grid(model, first_mu, 30)
    best = within_one_error(cross_validate(model, lams, first_mu, refit, rng, workers))
    return tune_by_refit(model, float(lams[best]), mu, workers)
