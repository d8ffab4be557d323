"""Choose pmreg's two penalties for a generalised linear model."""

import math
from dataclasses import replace

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..pmreg.fit import PMOptions
from ..regression.folds import training_masks, within_one_error
from .flags import RowJudge
from .objective import FamilyShiftModel, ShiftedFit
from .terms import choose_terms

# Shrunken coefficients misfit some good rows, which a dearer shift then spares.
_MU_FACTORS = (1e6, 30.0, 3.0, 1.0)


def lam_grid(model: FamilyShiftModel, mu: float, count: int) -> Array:
    """Falling penalties, from an empty model to a nearly unpenalised one."""
    if not model.l1_ratio:
        # From a hundred times each coefficient's information to next to none of it.
        information = model.start.selected.solution.curvature.sum() * model.dispersion
        return information * np.geomspace(1e2, 1e-4, count)
    return np.geomspace(model.highest_lam(mu), model.lowest_lam, count) / model.l1_ratio


def score(model: FamilyShiftModel, point: ShiftedFit, criterion: str) -> float:
    if not model.can_refit(point):
        return math.inf
    return model.extended_bic(point) if criterion == "ebic" else model.refit(point).cost


def cross_validate(
    model: FamilyShiftModel,
    lams: Array,
    mu: float,
    refit: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> Array:
    """Return the (penalties, rows) held-out deviances, capped at the price of a flag.

    The start's outliers count 0, as their spread would hide every difference. The terms
    are selected again in each training set, so that their weights leak nothing.
    """
    problem, start, outcome = model.problem, model.start, model.problem.outcome
    losses = np.empty((len(lams), problem.n))
    for training in training_masks(problem.pilot, rng):
        # Held-out rows stay in the problem with next to no weight, and so get a linear predictor.
        mass = outcome.mass * np.where(training, 1.0, 1e-9)
        part = replace(problem, outcome=replace(outcome, mass=mass))
        remoteness, kept = start.judge.remoteness, start.judged.kept
        judge = RowJudge(part, start.judged.blocks, remoteness)
        judged = judge.fit(kept)
        first = judged if not start.sparse else RowJudge(part, ~model.priced, remoteness).fit(kept)
        own = replace(
            start, selected=choose_terms(part, first, remoteness), judged=judged, judge=judge
        )
        fold = FamilyShiftModel(part, own, model.options)
        for k, lam in enumerate(lams):
            point = fold.solve(lam, mu)
            eta = fold.refit(point).solution.eta if refit and fold.can_refit(point) else point.eta
            mean = outcome.family.mean(eta)
            deviances = outcome.size * outcome.family.deviance(outcome.y, mean)
            capped = outcome.mass * np.minimum(deviances, model.natural_mu / 2) / model.dispersion
            losses[k, ~training] = (capped * kept)[~training]
        workers.tick("cross-validating")
    return losses


def tune(
    model: FamilyShiftModel, options: PMOptions, rng: np.random.Generator, workers: Workers
) -> ShiftedFit:
    """Solve at the given penalties, and at the best values of those that are not given."""
    lam, mu, criterion = options.lam, options.mu, options.criterion
    if (
        lam is None
        and mu is None
        and options.adaptive
        and criterion == "auto"
        and model.l1_ratio == 1
    ):
        return model.natural
    first_mu = model.natural_mu if mu is None else mu
    lams = lam_grid(model, first_mu, 30) if lam is None else np.array([lam])
    if lam is None and criterion == "cv":
        losses = cross_validate(model, lams, first_mu, options.refit, rng, workers)
        lams = lams[[within_one_error(losses)]]
    mus = first_mu * np.array(_MU_FACTORS if mu is None else [1.0])
    if len(lams) == len(mus) == 1:
        return model.solve(float(lams[0]), first_mu)
    best, lowest = None, math.inf
    for each_mu in mus.tolist():
        for each_lam in lams.tolist():
            point = model.solve(each_lam, each_mu)
            if (
                best is not None
                and 2 * np.count_nonzero(point.coef) > model.problem.outcome.informative
            ):
                break
            value = score(model, point, criterion)
            # Of the penalties that give one refit, the smallest shrinks least.
            if best is None or value <= lowest < math.inf or value < lowest:
                best, lowest = point, value
            workers.tick("tuning")
    assert best is not None
    return best
