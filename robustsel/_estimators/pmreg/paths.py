"""Solve pmreg along either penalty, and over both. Penalties are returned largest first."""

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..outliers.initial import robust_start
from ..regression.refit import RobustFit
from .fit import PMOptions
from .objective import Point, ShiftModel
from .tuning import cross_validate, lam_grid, mu_grid

_MOST_SHIFTS = 500


def _through(grid: Array, chosen: float) -> Array:
    return np.union1d(grid[np.abs(grid - chosen) > 1e-6 * chosen], chosen)[::-1]


def _score(model: ShiftModel, point: Point, criterion: str) -> float:
    return model.published_ebic(point) if criterion == "ebic" else model.refit(point).score


def _mus(model: ShiftModel, mu: float, count: int) -> Array:
    return _through(np.geomspace(max(mu_grid(model, 2)[0], 2 * mu), mu / 3, count), mu)


def coefficient_path(
    model: ShiftModel, lam: float, mu: float, options: PMOptions, initial: RobustFit, seed: int
) -> tuple[Array, Array, Array]:
    """Return the penalties, and the coefficients and the criterion at each."""
    if options.criterion == "cv":
        # The curve that tuning saw: its grid, and its folds, which are drawn after the start.
        tuning_mu = model.natural_mu if options.mu is None else mu
        lams = _through(lam_grid(model, tuning_mu, 30), lam)
        rng = np.random.default_rng(seed)
        robust_start(model.problem, initial.h, initial.sparse_start, rng, Workers())
        scores = cross_validate(model, lams, tuning_mu, options.refit, rng, Workers()).mean(axis=1)
    else:
        lams = _through(lam_grid(model, mu, 50), lam)
        scores = np.empty(len(lams))
    coefs = np.empty((len(lams), model.problem.size))
    for k in reversed(range(len(lams))):
        point = model.solve(lams[k], mu)
        coefs[k] = point.coef
        if options.criterion != "cv":
            scores[k] = _score(model, point, options.criterion)
    return lams, model.problem.basis.params(coefs), scores


def shift_path(model: ShiftModel, lam: float, mu: float) -> tuple[Array, Array, Array, Array]:
    """Return the penalties, the first rows to shift, their shifts, and each row's first penalty."""
    mus, rows = _mus(model, mu, 40), np.empty(0, np.intp)
    shifts, entry = np.zeros((len(mus), _MOST_SHIFTS)), np.zeros(model.problem.n)
    for k, value in enumerate(mus):
        new = np.flatnonzero(~model.solve(lam, value).kept & (entry == 0))
        current = (model.solver.resid - model.solver.clipped) * model.problem.unit
        entry[new] = value
        if room := _MOST_SHIFTS - len(rows):
            rows = np.append(rows, new[np.argsort(-np.abs(current[new]), kind="stable")[:room]])
        shifts[k, : len(rows)] = current[rows]
    return mus, rows, shifts[:, : len(rows)], entry


def criterion_surface(
    model: ShiftModel, lam: float, mu: float, criterion: str
) -> tuple[Array, Array, Array]:
    """Return both grids and the (lams, mus) scores."""
    lams, mus = _through(lam_grid(model, mu, 20), lam), _mus(model, mu, 15)
    scores = [
        [_score(model, model.solve(each, value), criterion) for each in lams[::-1]] for value in mus
    ]
    return lams, mus, np.array(scores).T[::-1]
