"""Cross-validation of a structured regression down a sequence of falling penalties."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..._solvers.tasks import Tasks
from ..._typing import Array
from .task_form import TaskForm, centre, partial_out
from .unseen_rows import scored_rows

FOLDS = 5
FALL = 0.85  # from one penalty to the next
_DEPTH = 4e-7  # of the least penalty over the highest, if the error does not fall
MOST_STEPS = 240  # reaches that depth below an exact fit


@dataclass(frozen=True)
class Trial:
    """The loss at each penalty tried, and the (responses, rows) held-out residuals at the best."""

    losses: Array
    best: int
    resid: Array


def _split(block: Array, held: Array, free: Array | None, intercept: bool) -> tuple[Array, Array]:
    """Part the rows, and take out of both what the unpenalised variables explain in training."""
    train, test = block.compress(~held, 1), block.compress(held, 1)
    if free is not None:
        test -= partial_out(train, free.compress(~held, 1)) @ free.compress(held, 1)
    elif intercept:
        test -= centre(train)[:, None]
    return train, test


def _folds(form: TaskForm, seed: int) -> Iterator[tuple[Tasks, Tasks, Array]]:
    """Yield training data, held-out data and its rows. A task's only row is never held out."""
    rng, count = np.random.default_rng(seed), min(FOLDS, max(map(len, form.rows)))
    numbers = [rng.permutation(len(order))[np.argsort(order)] for order in form.row_orders()]
    free: Sequence[Array | None] = form.free_blocks() or [None] * len(numbers)
    for fold in range(count):
        held = [(number % count == fold) & (len(number) > 1) for number in numbers]
        X, Y = (
            [_split(*own, form.data.intercept) for own in zip(side, held, free, strict=True)]
            for side in (form.tasks.X, form.tasks.Y)
        )
        train, test = (Tasks([pair[k] for pair in X], [pair[k] for pair in Y]) for k in (0, 1))
        yield train, test, np.concatenate([r[out] for r, out in zip(form.rows, held, strict=True)])


def least_error(squares: Array) -> int:
    return int(squares.mean(axis=1).argmin())


class CrossValidation:
    """Folds that depend on the seed and on the rows' content, and not on their order."""

    def __init__(self, form: TaskForm, seed: int) -> None:
        self.form, self.folds = form, list(_folds(form, seed))
        self.scored = scored_rows([fold[:2] for fold in self.folds], form.bounds)

    def descend(
        self, path: Callable[[Tasks], Iterator[Array]], choose: Callable[[Array], int] = least_error
    ) -> Trial:
        """Follow ``path`` in each fold, until the fits plainly follow the noise or stop changing.

        ``choose`` picks from the (penalties, scored rows) squared errors.
        """
        folds = self.folds
        squares, resids, losses, worse, previous = [], [], [], 0, np.inf
        for coefs in zip(*(path(train) for train, _, _ in folds), strict=False):
            held = [np.hstack(f[1].residuals(c)) for f, c in zip(folds, coefs, strict=True)]
            resids.append(np.hstack(held))
            squares.append(np.mean(resids[-1] ** 2, axis=0)[self.scored])
            losses.append(float(squares[-1].mean()))
            trained = float(np.mean(np.hstack(folds[0][0].residuals(coefs[0])) ** 2))
            least = min(losses)
            worse = worse + 1 if losses[-1] > 1.1 * least and trained < 0.75 * least else 0
            full = self._saturated(coefs[0]) and abs(previous - trained) <= 1e-5 * trained
            # Once a huge effect is fitted, the others lie as far below it as the error has fallen.
            deep = FALL ** (2 * len(losses)) * losses[0] < _DEPTH**2 * least
            if worse == 3 or full or deep or trained <= 0.01 * least or least <= 1e-20:
                break
            previous = trained
        best = choose(np.array(squares))
        resid = np.zeros(self.form.data.Y.T.shape)
        resid[:, np.concatenate([rows for _, _, rows in folds])] = resids[best]
        return Trial(np.array(losses), best, resid)

    def _saturated(self, coef: Array) -> bool:
        """Whether no column is left to enter. For each reference column, one is redundant."""
        return np.count_nonzero(coef == 0) <= len(self.form.data.references) * coef.shape[1]

    def curve(self, lams: Sequence[float], losses: Array) -> Array:
        """The penalties that were tried, over their root mean squared errors."""
        with np.errstate(over="ignore"):
            return np.array([lams[: len(losses)], np.sqrt(losses) * self.form.unit])
