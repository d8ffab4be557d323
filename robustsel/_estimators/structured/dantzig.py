"""The generalised Dantzig selector, and the choice of its penalty."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from ..._records import saved_as
from ..._solvers.selector import Selector, selector
from ..._solvers.tasks import Tasks
from ..._typing import Array
from ...norms import L1, OWL, AtomicNorm, KSupport
from .cross_validation import FALL, MOST_STEPS, CrossValidation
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
    criterion: str = "auto"


@saved_as("DantzigFit")
@dataclass(frozen=True)
class DantzigFit:
    """Coefficients are (columns, 1). ``theta`` holds the selector's own slopes on the working
    scale. Behind a tuned ``lam`` is either the ``noise`` level, or the ``curve`` of the penalties
    and their cross-validated errors."""

    lam: float
    params: Array
    penalized: Array
    theta: Array
    converged: bool
    gap: float
    noise: float | None
    curve: Array | None


def form_selector(form: TaskForm, norm: AtomicNorm, tasks: Tasks | None = None) -> Selector:
    """The solver for the working columns, on all rows or on a training set.

    Columns that are kept or set aside count as zeros, and reference columns as the smallest.
    """
    size, tasks = len(form.columns), tasks or form.tasks
    X, y = tasks.X[0], tasks.Y[0][0]
    if not size:
        return selector(np.zeros((1, len(y))), y, L1())
    if isinstance(norm, KSupport) and norm.k > size:
        norm = KSupport(size)
    elif isinstance(norm, OWL) and len(norm.weights) != size:
        norm = OWL(norm.weights.take(np.arange(size), mode="clip"))
    elif isinstance(norm, L1) and norm.weights is not None:
        norm = L1(norm.weights[form.columns - form.data.intercept])
    return selector(X, y, norm)


def follow_selector(form: TaskForm, solver: Selector, lams: Array) -> Iterator[tuple[Array, bool]]:
    """The working (columns, 1) coefficients at each penalty, and whether they converged."""
    for lam in lams:
        solution = solver.solve(lam / form.unit)
        yield solution.coef[: len(form.columns), None], solution.converged


def _noise_quantile(solver: Selector, order: Array, seed: int) -> float:
    """A high quantile of the dual norm of X'e / n, for standard Gaussian errors e."""
    rng, n, norms = np.random.default_rng(seed), len(order), []
    places, step = np.argsort(order), int(np.clip(2_000_000 // max(solver.X.shape), 1, _DRAWS))
    for first in range(0, _DRAWS, step):
        errors = rng.standard_normal((min(step, _DRAWS - first), n))[:, places]
        norms.append(solver.norm.dual_of_rows(errors @ solver.X.T / n))
    return float(np.quantile(np.concatenate(norms), _COVERAGE))


def _cross_validate(
    form: TaskForm, options: DantzigOptions, solver: Selector, seed: int
) -> tuple[float, Array]:
    """Return the penalty of least held-out error, with the refit if there is one, and the curve."""
    lams = (solver.highest or 1.0) * (1 + 1e-9) * form.unit * FALL ** np.arange(MOST_STEPS)

    def path(train: Tasks) -> Iterator[Array]:
        fits = follow_selector(form, form_selector(form, options.norm, train), lams)
        X, y = train.X[0], train.Y[0][0]
        for step, (coef, converged) in enumerate(fits):
            support = np.flatnonzero(coef)
            if step and (not converged or (options.refit and len(support) + form.free >= len(y))):
                return
            yield least_squares_on(X, y, support)[0][:, None] if options.refit else coef

    def solved(step: int) -> bool:
        return solver.solve(lams[step] / form.unit).converged

    validation = CrossValidation(form, seed)
    losses = validation.descend(path).losses
    # Far down a nearly singular path, rounding can defeat the solver on all rows too.
    losses = losses[: len(list(takewhile(solved, range(len(losses)))))]
    best = next(filter(solved, np.argsort(losses, kind="stable")))
    return float(lams[best]), validation.curve(lams.tolist(), losses)


def fit_dantzig(form: TaskForm, options: DantzigOptions, seed: int) -> DantzigFit:
    X, y = form.tasks.X[0], form.tasks.Y[0][0]
    solver, lam, noise, curve = form_selector(form, options.norm), options.lam, None, None
    if lam is None and options.criterion == "cv":
        lam, curve = _cross_validate(form, options, solver, seed)
    elif lam is None:
        noise = max(noise_level(X, y, form.free), 1e-8) * form.unit
        lam = noise * _noise_quantile(solver, form.row_orders()[0], seed)
    solution = solver.solve(lam / form.unit)
    shrunken = coef = solution.coef[: len(X)]
    if options.refit:
        support = np.flatnonzero(shrunken)
        if len(support) + form.free >= len(y) and len(support):
            raise ValueError(
                f"lam={lam:g} selects {len(support):,} columns from {len(y):,} rows, so there is "
                "no refit. Raise lam, or pass refit=False."
            )
        coef = least_squares_on(X, y, support)[0]
    slopes = form.slopes(shrunken[:, None])[:, 0]
    return DantzigFit(
        lam=lam,
        params=form.params(coef[:, None]),
        penalized=form.params(shrunken[:, None]),
        theta=(slopes / form.unit * form.x_units[: len(slopes)])[form.data.intercept :],
        converged=solution.converged,
        gap=solution.gap,
        noise=noise,
        curve=curve,
    )
