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
from .task_form import TaskForm
from .unseen_rows import scored_rows

Pair = tuple[float, float]
Fold = tuple[Tasks, Tasks, Array]

# Ratios of the penalties, as powers of the ratio at which the grouped part vanishes.
_MIXTURES = (0.85, 0.7, 0.55, 0.4, 0.2)
_FALL = 0.85
_DEPTH = 4e-7  # of the least penalty over the highest, if the error does not fall
_MOST_STEPS = 240  # reaches that depth below an exact fit
_TIE = 1.05  # however noisy the errors, a larger ratio of them is no tie
_TUNING_TOLERANCE = 1e-3


@saved_as("DirtyOptions")
@dataclass(frozen=True)
class DirtyOptions:
    """``lam`` holds None for a penalty that is tuned."""

    lam: tuple[float | None, float | None]
    penalty: str
    max_norm: bool


@saved_as("DirtyFit")
@dataclass(frozen=True)
class DirtyFit:
    """Coefficients are (columns, tasks). ``curve`` holds the smaller penalty and the
    cross-validated error along the chosen ray, if it was tuned. A slope over its entry of
    ``units`` is on the penalty's scale. From the ratio ``top``, the grouped part is zero."""

    lam: Pair
    params: Array
    sparse: Array
    grouped: Array
    units: Array
    converged: bool
    top: float
    curve: Array | None


@dataclass(frozen=True)
class _Trial:
    """Cross-validation along one ray: held-out residuals are (responses, rows)."""

    pairs: list[Pair]
    losses: Array
    best: int
    resid: Array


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

    def __init__(self, form: TaskForm, penalty: str, max_norm: bool) -> None:
        self.form, self.penalty, self.max_norm = form, penalty, max_norm
        self.sizes = (form.bounds[1:] - form.bounds[:-1]) * form.tasks.count
        self.largest = int(self.sizes.max(initial=1))
        self.top = float(self.largest) if max_norm else math.sqrt(self.largest)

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
        solver = DirtySolver(tasks or self.form.tasks, self.form.bounds, self.max_norm)
        for pair in pairs:
            if len(self.sizes):
                yield solver.solve(*self.thresholds(pair), self.penalty, tolerance)
            else:
                yield Parts(solver.gradient, solver.gradient, True)

    def _ray(self, pair: Pair) -> list[Pair]:
        highest = self.highest(pair) * (1 + 1e-9)
        return [scaled_to(pair, highest * _FALL**step) for step in range(_MOST_STEPS)]

    def _try(self, pairs: list[Pair], folds: list[Fold], scored: Array) -> _Trial:
        """Cross-validate down a ray, until the fits plainly follow the noise or stop changing.

        The loss is over the ``scored`` ones of the held-out rows.
        """
        paths = [self.follow(pairs, train, _TUNING_TOLERANCE) for train, _, _ in folds]
        squares, resids, losses, worse, previous = [], [], [], 0, np.inf
        for fits in zip(*paths, strict=True):
            coefs = [fit.coef for fit in fits]
            held = [np.hstack(f[1].residuals(c)) for f, c in zip(folds, coefs, strict=True)]
            resids.append(np.hstack(held))
            squares.append(np.mean(resids[-1] ** 2, axis=0)[scored])
            losses.append(float(squares[-1].mean()))
            trained = float(np.mean(np.hstack(folds[0][0].residuals(coefs[0])) ** 2))
            least = min(losses)
            worse = worse + 1 if losses[-1] > 1.1 * least and trained < 0.75 * least else 0
            full = coefs[0].all() and abs(previous - trained) <= 1e-5 * trained
            # Once a huge effect is fitted, the others lie as far below it as the error has fallen.
            deep = _FALL ** (2 * len(losses)) * losses[0] < _DEPTH**2 * least
            if worse == 3 or full or deep or trained <= 0.01 * least or least <= 1e-20:
                break
            previous = trained
        best = self._choose(np.array(squares))
        return _Trial(pairs[: len(losses)], np.array(losses), best, resids[best])

    def _choose(self, squares: Array) -> int:
        """The least error; under a concave penalty, the sparsest fit that ties with it.

        A concave fit hardly changes over a range of penalties, where the least error is chance.
        """
        losses = squares.mean(axis=1)
        if self.penalty == "l1":
            return int(losses.argmin())
        close = np.flatnonzero(losses <= _TIE * losses.min())
        return int(close[within_one_error(squares[close])])

    def tune(
        self, given: tuple[float | None, float | None], seed: int, workers: Workers
    ) -> tuple[Pair, Array, Array]:
        """Return the best pair, its ray's curve, and its held-out residuals in the rows' order."""
        folds = list(self.form.folds(seed))
        scored = scored_rows([fold[:2] for fold in folds], self.form.bounds)
        # Threads only gain where the compiled loops outweigh the Python around them.
        seconds = float(sum(X.size for X in self.form.tasks.X) > 100_000)
        rays = penalty_rays(given, self.top, _MIXTURES, self._ray)
        trials = workers.map(lambda ray: self._try(ray, folds, scored), rays, seconds, "tuning")
        least = min(trial.losses.min() for trial in trials)
        trial = next(t for t in trials if t.losses.min() <= least * (1 + 1e-6))
        with np.errstate(over="ignore"):
            errors = np.sqrt(trial.losses) * self.form.unit
        curve = np.array([[min(pair) for pair in trial.pairs], errors])
        order = np.argsort(np.concatenate([rows for _, _, rows in folds]))
        return trial.pairs[trial.best], curve, trial.resid[:, order]


def fit_dirty(form: TaskForm, options: DirtyOptions, seed: int, workers: Workers) -> DirtyFit:
    model, (first, second), curve = (
        DirtyModel(form, options.penalty, options.max_norm),
        options.lam,
        None,
    )
    if first is None or second is None:
        (first, second), curve, _ = model.tune(options.lam, seed, workers)
    parts = next(model.follow([(first, second)]))
    return DirtyFit(
        lam=(first, second),
        params=form.params(parts.coef),
        sparse=form.slopes(parts.sparse),
        grouped=form.slopes(parts.grouped),
        units=form.slopes(np.ones(parts.sparse.shape)) / form.unit,
        converged=parts.converged,
        top=model.top,
        curve=curve if curve is not None and curve.shape[1] > 1 else None,
    )
