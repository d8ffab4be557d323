"""The generalised Dantzig selector, and its penalty when the noise level is unknown."""

from dataclasses import dataclass

import numpy as np

from ..._records import saved_as
from ..._solvers.selector import Selector, selector
from ..._typing import Array
from ...norms import L1, OWL, AtomicNorm, KSupport
from .noise_level import least_squares_on, noise_level
from .task_form import TaskForm

_DRAWS = 200
_COVERAGE = 0.95


@saved_as("DantzigOptions")
@dataclass(frozen=True)
class DantzigOptions:
    norm: AtomicNorm
    lam: float | None
    refit: bool


@saved_as("DantzigFit")
@dataclass(frozen=True)
class DantzigFit:
    """Coefficients are (columns, 1). ``theta`` is the selector's own solution on the working
    scale, over all slopes, and ``noise`` the noise level behind a tuned ``lam``."""

    lam: float
    params: Array
    penalized: Array
    theta: Array
    converged: bool
    gap: float
    noise: float | None


def form_selector(form: TaskForm, norm: AtomicNorm) -> Selector:
    """The solver for the columns in use. Those set aside count as zeros."""
    size = len(form.columns)
    if not size:
        return selector(np.zeros((1, len(form.rows[0]))), form.tasks.Y[0][0], L1())
    if size < len(form.aliased) - form.intercept:
        if isinstance(norm, KSupport):
            norm = KSupport(min(norm.k, size))
        elif isinstance(norm, OWL):
            norm = OWL(norm.weights[:size])
        elif isinstance(norm, L1) and norm.weights is not None:
            norm = L1(norm.weights[form.columns - form.intercept])
    return selector(form.tasks.X[0], form.tasks.Y[0][0], norm)


def _noise_reach(solver: Selector, order: Array, seed: int) -> float:
    """A high quantile of the dual norm of X'e / n, for standard Gaussian errors e."""
    rng, n, reaches = np.random.default_rng(seed), len(order), []
    places, step = np.argsort(order), int(np.clip(2_000_000 // max(solver.X.shape), 1, _DRAWS))
    for first in range(0, _DRAWS, step):
        errors = rng.standard_normal((min(step, _DRAWS - first), n))[:, places]
        reaches.append(solver.norm.dual_of_rows(errors @ solver.X.T / n))
    return float(np.quantile(np.concatenate(reaches), _COVERAGE))


def fit_dantzig(form: TaskForm, options: DantzigOptions, seed: int) -> DantzigFit:
    X, y = form.tasks.X[0], form.tasks.Y[0][0]
    solver, lam, noise = form_selector(form, options.norm), options.lam, None
    if lam is None:
        noise = max(noise_level(X, y, form.intercept), 1e-8) * form.unit
        lam = noise * _noise_reach(solver, form.row_orders()[0], seed)
    solution = solver.solve(lam / form.unit)
    shrunken = coef = solution.coef[: len(X)]
    if options.refit:
        support = np.flatnonzero(shrunken)
        if len(support) + form.intercept >= len(y):
            raise ValueError(
                f"lam={lam:g} selects {len(support):,} columns from {len(y):,} rows, so there is "
                "no refit. Raise lam, or pass refit=False."
            )
        coef = least_squares_on(X, y, support)[0]
    theta = np.zeros(len(form.aliased))
    theta[form.columns] = shrunken
    return DantzigFit(
        lam=lam,
        params=form.params(coef[:, None]),
        penalized=form.params(shrunken[:, None]),
        theta=theta[form.intercept :],
        converged=solution.converged,
        gap=solution.gap,
        noise=noise,
    )
