"""Solve pmreg along either penalty, and over both. Penalties are returned largest first."""

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from .cross_validation import cv_grid, held_out_losses
from .objective import Point, ShiftModel
from .tracing import through, trace_shifts
from .tuning import mu_grid


def _score(model: ShiftModel, point: Point, criterion: str) -> float:
    return model.published_ebic(point) if criterion == "ebic" else model.refit(point).score


def _lams(model: ShiftModel, lam: float, mu: float, count: int) -> Array:
    ratio = model.l1_ratio
    return through(model.lam_grid(mu, count) / ratio if ratio else cv_grid(model, ratio), lam)


def _mus(model: ShiftModel, mu: float, count: int) -> Array:
    return through(np.geomspace(max(mu_grid(model, 2)[0], 2 * mu), mu / 3, count), mu)


def coefficient_path(
    model: ShiftModel, lam: float, mu: float, criterion: str, refit: bool, seed: int
) -> tuple[Array, Array, Array]:
    """Return the penalties, and the coefficients and the criterion at each."""
    ratio = model.l1_ratio
    if criterion == "cv":
        lams, rng = through(cv_grid(model, ratio), lam), np.random.default_rng(seed).spawn(1)[0]
        scores = held_out_losses(model, {ratio: lams}, rng, Workers())[ratio][int(refit)].mean(
            axis=1
        )
    else:
        lams = _lams(model, lam, mu, 50)
        scores = np.empty(len(lams))
    coefs = np.empty((len(lams), model.problem.size))
    for k in reversed(range(len(lams))):
        point = model.solve(lams[k], mu)
        coefs[k] = point.coef
        if criterion != "cv":
            scores[k] = _score(model, point, criterion)
    return lams, model.problem.basis.params(coefs), scores


def shift_path(model: ShiftModel, lam: float, mu: float) -> tuple[Array, Array, Array, Array]:
    """Return the penalties, the first rows to shift, their shifts, and each row's first penalty."""

    def shifts_at(value: float) -> Array:
        model.solve(lam, value)
        return (model.solver.resid - model.solver.clipped) * model.problem.unit

    mus = _mus(model, mu, 40)
    return mus, *trace_shifts(mus, shifts_at)


def criterion_surface(
    model: ShiftModel, lam: float, mu: float, criterion: str
) -> tuple[Array, Array, Array]:
    """Return both grids and the (lams, mus) scores."""
    lams, mus = _lams(model, lam, mu, 20), _mus(model, mu, 15)
    scores = [
        [_score(model, model.solve(each, value), criterion) for each in lams[::-1]] for value in mus
    ]
    return lams, mus, np.array(scores).T[::-1]
