"""The dirty model: its penalties, their tuning and its path. Penalties are in the user's units."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._solvers.dirty import TOLERANCE, DirtySolver, Parts, group_gradients
from ..._solvers.tasks import Tasks
from ..._typing import Array
from ..regression.folds import within_one_error
from .cross_validation import FALL, MOST_STEPS, CrossValidation, Trial, least_error
from .pooling import pool_tasks
from .task_form import TaskForm

Pair = tuple[float, float]

# Ratios of the penalties, as powers of the ratio at which the grouped part vanishes.
_MIXTURES = (0.85, 0.7, 0.55, 0.4, 0.2)
_TIE = 1.05  # however noisy the errors, a larger ratio of them is no tie
_TUNING_TOLERANCE = 1e-3


@saved_as("DirtyOptions")
@dataclass(frozen=True)
class DirtyOptions:
    """``lam`` holds None for a penalty that is tuned, and ``gamma`` is None for the usual one.

    With ``pool``, tasks that have their own rows are shrunk towards common coefficients.
    """

    lam: tuple[float | None, float | None]
    penalty: str
    max_norm: bool
    gamma: float | None = None
    pool: bool = False


@saved_as("DirtyFit")
@dataclass(frozen=True)
class DirtyFit:
    """Coefficients are (columns, tasks). ``curve`` holds the smaller penalty and the
    cross-validated error along the chosen ray, if it was tuned. A slope over its entry of
    ``units`` is on the penalty's scale. From the ratio ``top``, the grouped part is zero.

    If tasks were pooled, ``common`` holds the coefficients of a new task, and ``penalized`` the
    minimiser of the objective. Otherwise both are None."""

    lam: Pair
    params: Array
    penalized: Array | None
    common: Array | None
    sparse: Array
    grouped: Array
    units: Array
    converged: bool
    top: float
    curve: Array | None


def scaled_to(pair: Pair, lam: float) -> Pair:
    """The pair with the same ratio whose smaller penalty is ``lam``."""
    least = min(pair)
    if lam == least:
        return pair
    first, second = (
        lam if value == least else value / least * lam if least and lam else math.inf
        for value in pair
    )
    return first, second


def penalty_rays(
    given: tuple[float | None, float | None],
    top: float,
    mixtures: Sequence[float],
    ray: Callable[[Pair], list[Pair]],
) -> list[list[Pair]]:
    """The pairs to try, at ratios that are the powers ``mixtures`` of ``top``.

    A given penalty leaves one pair for each ratio. Otherwise ``ray`` lists the falling pairs.
    """
    first, second = given
    if math.inf in given:
        return [ray((math.inf, 1.0) if first else (1.0, math.inf))]
    ratios = [top**power for power in mixtures] if top > 1 else [1.0]
    if first is not None:
        return [[(first, first * ratio)] for ratio in ratios]
    if second is not None:
        return [[(second / ratio, second)] for ratio in ratios]
    return [ray((1.0, ratio)) for ratio in ratios]


class DirtyModel:
    """The objective on one data set."""

    def __init__(self, form: TaskForm, options: DirtyOptions) -> None:
        self.form, self.options, self.max_norm = form, options, options.max_norm
        self.sizes = (form.bounds[1:] - form.bounds[:-1]) * form.tasks.count
        self.largest = int(self.sizes.max(initial=1))
        self.top = float(self.largest) if self.max_norm else math.sqrt(self.largest)

    def thresholds(self, pair: Pair) -> tuple[float, Array]:
        """The working penalty on entries and on each group; infinite for a part that is zero.

        A smaller group's ratio is the same power of its own ``top`` as the largest group's is,
        so that all groups mix together, and groups of one size get exactly the given penalty.
        """
        first, second = pair[0] / self.form.unit, pair[1] / self.form.unit
        if self.largest == 1 or second >= self.top * first * (1 - 1e-12):
            return min(first, second), np.full(len(self.sizes), np.inf)
        if second <= first * (1 + 1e-12):
            return np.inf, np.full(len(self.sizes), second)
        radii = first * (second / first) ** (np.log(self.sizes) / math.log(self.largest))
        return first, np.where(self.sizes > 1, radii, np.inf)

    def highest(self, pair: Pair) -> float:
        """The smaller penalty from which every slope is zero, at this pair's ratio."""
        lam, radii = self.thresholds(scaled_to(pair, self.form.unit))
        gradient = np.abs(self.form.tasks.correlations)
        if not gradient.any():
            return self.form.unit
        ratios = group_gradients(gradient, self.form.bounds, self.max_norm) / radii
        return float(max(gradient.max() / lam, ratios.max())) * self.form.unit

    def follow(
        self, pairs: Sequence[Pair], tasks: Tasks | None = None, tolerance: float = TOLERANCE
    ) -> Iterator[Parts]:
        """Solve along one ray, on all rows or on a training set."""
        options = self.options
        solver = DirtySolver(tasks or self.form.tasks, self.form.bounds, self.max_norm)
        for pair in pairs:
            if len(self.sizes):
                yield solver.solve(
                    *self.thresholds(pair), options.penalty, tolerance, options.gamma
                )
            else:
                yield Parts(solver.gradient, solver.gradient, True)

    def _ray(self, pair: Pair) -> list[Pair]:
        highest = self.highest(pair) * (1 + 1e-9)
        return [scaled_to(pair, highest * FALL**step) for step in range(MOST_STEPS)]

    def _choose(self, squares: Array) -> int:
        """The least error; under a concave penalty, the sparsest fit that ties with it.

        A concave fit hardly changes over a range of penalties, where the least error is chance.
        """
        if self.options.penalty == "l1":
            return least_error(squares)
        losses = squares.mean(axis=1)
        close = np.flatnonzero(losses <= _TIE * losses.min())
        return int(close[within_one_error(squares[close])])

    def tune(self, seed: int, workers: Workers) -> tuple[Pair, Array, Array]:
        """Return the best pair, its ray's curve, and its held-out residuals in the rows' order."""
        validation = CrossValidation(self.form, seed)

        def along(ray: list[Pair]) -> Trial:
            return validation.descend(
                lambda train: (fit.coef for fit in self.follow(ray, train, _TUNING_TOLERANCE)),
                self._choose,
            )

        # Threads only gain where the compiled loops outweigh the Python around them.
        seconds = float(sum(X.size for X in self.form.tasks.X) > 100_000)
        rays = penalty_rays(self.options.lam, self.top, _MIXTURES, self._ray)
        trials = workers.map(along, rays, seconds, "tuning")
        least = min(trial.losses.min() for trial in trials)
        ray, trial = next(
            (ray, trial)
            for ray, trial in zip(rays, trials, strict=True)
            if trial.losses.min() <= least * (1 + 1e-6)
        )
        curve = validation.curve([min(pair) for pair in ray], trial.losses)
        return ray[trial.best], curve, trial.resid


def fit_dirty(form: TaskForm, options: DirtyOptions, seed: int, workers: Workers) -> DirtyFit:
    model, (first, second), curve = DirtyModel(form, options), options.lam, None
    if first is None or second is None:
        (first, second), curve, _ = model.tune(seed, workers)
    parts = next(model.follow([(first, second)]))
    params, penalized, common = form.params(parts.coef), None, None
    sparse, grouped = form.slopes(parts.sparse), form.slopes(parts.grouped)
    if len(keep := list(form.data.keep)):
        # A kept column acts in every task, and in a single task it needs no group to enter.
        kept, other = (grouped, sparse) if form.tasks.count > 1 else (sparse, grouped)
        kept[keep] = params[keep] - other[keep]
    if options.pool:
        pooled = pool_tasks(form, parts.sparse, parts.grouped)
        penalized, params, common, sparse = params, pooled.params, pooled.common, pooled.private
        grouped = params - sparse
        grouped[: int(form.data.intercept)] = 0.0
    return DirtyFit(
        lam=(first, second),
        params=params,
        penalized=penalized,
        common=common,
        sparse=sparse,
        grouped=grouped,
        units=(form.y_units / form.unit / form.x_units[:, None])[: len(params)],
        converged=parts.converged,
        top=model.top,
        curve=curve if curve is not None and curve.shape[1] > 1 else None,
    )
