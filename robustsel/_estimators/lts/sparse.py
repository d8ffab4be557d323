"""Sparse least trimmed squares: the raw fit, its reweighting and the penalty path."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import default_rng

from ..._kernels.lasso import lasso_on_rows
from ..._parallel import Workers
from ..._typing import Array
from ..outliers.initial import reweight, robust_start
from ..outliers.partition import Partition
from ..regression.folds import training_masks, within_one_error
from ..regression.problem import Problem
from ..regression.refit import RobustFit, least_squares, robust_fit
from .fit import RawFit, raw_fit
from .restarts import restarted
from .search import NO_PENALTY, Trimming, explore, refine, usual_effort

_PATH_LENGTH = 40


@dataclass(frozen=True)
class LassoPath:
    """Reweighted fits at falling penalties, in the user's units, with the criterion of each."""

    lams: Array
    params: Array
    scores: Array


def _penalties(problem: Problem, total: float) -> tuple[Array, Array]:
    """The lasso's weights and the ridge's, for ``lam`` times the number of rows."""
    share = problem.l1_ratio
    ridge = (1 - share) * total * problem.ridge if share < 1 else NO_PENALTY
    return share * total * problem.penalty, ridge


def _lassos(
    problem: Problem, kept: Array, lams: Array, coef: Array
) -> Iterator[tuple[Array, Array, bool]]:
    """Yield the coefficients, residuals and convergence at each penalty, warm-started."""
    coef, resid = coef.copy(), np.empty(problem.n)
    for lam in lams:
        weights, ridge = _penalties(problem, lam * int(np.count_nonzero(kept)))
        converged = lasso_on_rows(
            problem.data, kept, coef, problem.bounds, weights, ridge, 1e-20, 200, resid
        )
        yield coef, resid, converged


def _grid(problem: Problem, partition: Partition) -> Array:
    """From the penalty that drops every term down to one that noise easily overcomes."""
    kept, priced = partition.kept, problem.penalty > 0
    if not priced.any():
        return np.zeros(1)
    rows = np.count_nonzero(kept)
    null = least_squares(problem, problem.columns_of(~priced), kept)[0]
    gradient = problem.block_norms(
        problem.data[:-1] @ ((problem.data[-1] - null @ problem.data[:-1]) * kept)
    )
    noise = max(np.sqrt(partition.rss / max(partition.df, 1)), 0.01 * problem.rounding)
    lowest = noise / np.sqrt(rows) / problem.penalty.max()
    if partition.blocks.all():
        # Go on until the shrinkage is lost in the noise, which collinear columns delay.
        root = least_squares(problem, np.arange(problem.size), kept)[1]
        lowest *= 0.3 / np.sqrt(rows * np.sum(root**2))
    highest = 2.000001 * np.max(gradient[priced] / problem.penalty[priced]) / rows
    highest /= max(problem.l1_ratio, 0.01)
    return np.geomspace(max(highest, 20 * lowest), lowest, _PATH_LENGTH)


def lasso_path(
    problem: Problem,
    partition: Partition,
    criterion: str,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[LassoPath, int]:
    """Return the lasso path on the kept rows, and the position that the criterion chooses."""
    lams, kept, prices = _grid(problem, partition), partition.kept, partition.prices
    prices = problem.prices if prices is None else prices
    rows = np.count_nonzero(kept)
    variance = max(partition.rss / max(partition.df, 1), problem.rounding**2)
    coefs, scores = [], []
    for coef, resid, _ in _lassos(problem, kept, lams, np.zeros(problem.size)):
        coefs.append(coef.copy())
        scores.append(
            resid[kept] @ resid[kept] / variance + prices[problem.block_norms(coef) > 0].sum()
        )
        workers.tick("tuning")
        crowded = not partition.blocks.all() and np.count_nonzero(coef) > 0.6 * rows
        if crowded and problem.l1_ratio == 1:
            break
    lams, best = lams[: len(coefs)], int(np.argmin(scores))
    if criterion == "cv":
        losses = np.empty((len(lams), problem.n))
        for training in training_masks(problem, rng):
            for k, (_, resid, _) in enumerate(_lassos(problem, kept & training, lams, coefs[0])):
                losses[k, ~training] = resid[~training] ** 2 / variance
            workers.tick("cross-validating")
        scores, best = list(losses[:, kept].mean(axis=1)), within_one_error(losses[:, kept])
    return LassoPath(lams, problem.basis.params(np.array(coefs)), np.array(scores)), best


def fit_sparse_lts(
    problem: Problem,
    h: int,
    lam: float | None,
    criterion: str,
    seed: int,
    workers: Workers,
    partition: Partition | None = None,
) -> tuple[RobustFit, RawFit, float, Partition]:
    """Fit at ``lam``, or tune it. A ``partition`` from an earlier fit fixes the flags.

    Least squares judges the rows, so that shrinkage cannot pass for outliers.
    """
    if (lam == 0 and problem.size >= h) or len(problem.columns_of(problem.penalty == 0)) >= h:
        raise ValueError(
            f"h={h} rows cannot determine so many unpenalised coefficients. Raise lam or h."
        )
    effort = usual_effort(problem, sparse=not problem.narrow)
    if partition is None and (lam is None or problem.narrow):
        partition = robust_start(problem, None, "auto", default_rng(seed), workers, effort)[0]
    if lam is None:
        assert partition is not None
        path, best = lasso_path(problem, partition, criterion, default_rng(seed), workers)
        lam = float(path.lams[best])
    weights, ridge = _penalties(problem, h * lam)
    trimming = Trimming(problem, h, weights, workers, ridge)
    rng = default_rng(seed)
    explored = explore(trimming, rng, effort)
    known = [] if partition is None else [partition.coef]
    candidates = restarted(trimming, np.vstack([explored.best, *known]), rng)
    coef, subset, objective = refine(trimming, candidates, effort)
    if partition is None:
        partition = reweight(problem, np.vstack([coef, explored.central[:1]]), h, True, workers)
    reweighted, _, converged = next(_lassos(problem, partition.kept, np.array([lam]), coef))
    blocks = (problem.block_norms(reweighted) > 0) | (problem.penalty == 0)
    fit = robust_fit(problem, partition, h, True, partition.kept, blocks, reweighted, converged)
    return (
        fit,
        raw_fit(problem, coef, subset, objective, int(np.count_nonzero(coef))),
        lam,
        partition,
    )
