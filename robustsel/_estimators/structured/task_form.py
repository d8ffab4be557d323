"""A regression of one or several tasks in working form: centred, scaled and in group order."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..._solvers.tasks import Tasks
from ..._typing import Array
from ...exceptions import DataError
from ..shared.aliasing import dependent_columns, twin_columns
from .noise_level import noise_level

FOLDS = 5
_LARGEST_RAW = 1e100
_CHANCE_ROWS = 30  # on so few rows, a noise estimate can be out by a factor of e


@dataclass(frozen=True)
class TaskData:
    """The input of a structured estimator, in the user's units.

    ``X`` is (rows, columns), with ones first if there is an ``intercept``, and ``Y`` has a column
    per response. ``codes`` numbers each row's task, if tasks have their own rows. ``labels``
    numbers the group of each slope. With ``exact``, collinear columns stay in the objective.
    """

    X: Array
    Y: Array
    intercept: bool
    codes: Array | None
    labels: Array
    standardize: bool
    exact: bool

    def row_sets(self, kept: Array | None = None) -> list[Array]:
        """The rows of each design."""
        rows = np.arange(len(self.X)) if kept is None else np.flatnonzero(kept)
        if self.codes is None:
            return [rows]
        codes = self.codes[rows]
        return np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])


@dataclass(frozen=True)
class TaskForm:
    """Working column ``j`` is the user's ``columns[j]``, less its mean and over ``x_units[j]``.

    Group ``g`` owns the working columns ``bounds[g]:bounds[g + 1]``. Each task's response is
    divided by its entry of ``y_units``, and a penalty by ``unit``.
    """

    tasks: Tasks
    rows: list[Array]
    columns: Array
    bounds: Array
    aliased: Array
    intercept: bool
    x_means: Array
    x_units: Array
    y_means: Array
    y_units: Array
    unit: float

    def slopes(self, coef: Array) -> Array:
        """Put working (columns, tasks) coefficients in the user's columns and units."""
        params = np.zeros((len(self.aliased), self.tasks.count))
        params[self.columns] += coef / self.x_units[:, None] * self.y_units
        return params

    def params(self, coef: Array) -> Array:
        """The slopes with each task's intercept."""
        params = self.slopes(coef)
        if self.intercept:
            params[0] = self.y_means - np.sum(self.x_means * params[self.columns], axis=0)
        return params

    def row_orders(self) -> list[Array]:
        """Sort each design's rows by content, so that no order or sign in the input matters."""
        orders = []
        for X, Y in zip(self.tasks.X, self.tasks.Y, strict=True):
            pairs = ((Y @ X.T @ X / X.shape[1], Y), (X, X), (Y, Y))
            # The last key counts most. The signed one only parts rows that are mirror images.
            keys = [Y.sum(axis=0), *(np.einsum("ji,ji->i", *pair) for pair in pairs)]
            orders.append(np.lexsort(np.round(keys, 8)))
        return orders

    def folds(self, seed: int) -> Iterator[tuple[Tasks, Tasks, Array]]:
        """Yield training and held-out data, centred on the former, and the held-out rows."""
        rng, count = np.random.default_rng(seed), min(FOLDS, max(map(len, self.rows)))
        numbers = [rng.permutation(len(order))[np.argsort(order)] for order in self.row_orders()]
        for fold in range(count):
            held = [number % count == fold for number in numbers]
            halves = []
            for arrays in (self.tasks.X, self.tasks.Y):
                train = [array.compress(~out, 1) for array, out in zip(arrays, held, strict=True)]
                test = [array.compress(out, 1) for array, out in zip(arrays, held, strict=True)]
                for inside, outside in zip(train, test, strict=True) if self.intercept else ():
                    outside -= _centre(inside)[:, None]
                halves.append((train, test))
            rows = np.concatenate([rows[out] for rows, out in zip(self.rows, held, strict=True)])
            yield Tasks(halves[0][0], halves[1][0]), Tasks(halves[0][1], halves[1][1]), rows


def _centre(block: Array) -> Array:
    """Centre each row in place, so that a constant one is exactly zero; return the means."""
    first = block[:, 0].copy()
    block -= first[:, None]
    means = block.sum(axis=1) / block.shape[1]
    block -= means[:, None]
    return first + means


def centre_and_measure(blocks: list[Array], intercept: bool) -> tuple[Array, Array]:
    """Centre each block in place. Returns the (variables, blocks) means and the pooled spreads."""
    count = sum(block.shape[1] for block in blocks)
    means = np.array([_centre(b) if intercept else np.zeros(len(b)) for b in blocks]).T
    spreads = np.sqrt(sum(np.einsum("ji,ji->j", b, b) for b in blocks) / count)
    for j in np.flatnonzero((spreads > 1e150) | (spreads < 1e-150)):  # their squares were lost
        spreads[j] = np.hypot.reduce(np.concatenate([b[j] for b in blocks]) / np.sqrt(count))
    spreads[spreads <= 1e-15 * np.abs(means).max(axis=1)] = 0.0
    return means, spreads


def _repeats(blocks: list[Array], spreads: Array) -> Array:
    """Mark the columns that repeat earlier ones; in wide data, only copies."""
    X = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
    p, n = X.shape
    if p < n - len(blocks):
        # Shrinking a row changes no dependence, and keeps a wild one from passing for it.
        sizes = np.sqrt(np.einsum("ji,ji,j->i", X, X, spreads**-2.0))
        if sizes.max() < 1e4 * np.median(sizes):
            return dependent_columns(X @ X.T)
        return np.zeros(p, bool)
    X = X if (spreads == 1).all() else X / spreads[:, None]
    return twin_columns(X, np.abs(X @ np.sin(np.arange(1.0, n + 1) ** 2)))


def _noise_units(
    X: list[Array], Y: list[Array], intercept: bool, otherwise: float
) -> tuple[Array, float]:
    """Return (designs, responses) units that make the noise alike, as one penalty needs it to be,
    and a typical unit."""
    spreads = np.array([centre_and_measure([block], False)[1] for block in Y])
    varied, logs = spreads > 0, np.zeros(spreads.shape)
    if not varied.any():
        return np.full(spreads.shape, otherwise), otherwise
    for d, k in np.argwhere(varied):
        noise = noise_level(X[d], Y[d][k] / spreads[d, k], intercept)
        logs[d, k] = np.log(spreads[d, k] * max(noise, 1e-3))
    typical = np.mean(logs[varied]) if len(Y) == 1 else np.median(logs[varied])
    excess = np.where(varied, logs - typical, 0.0)
    if len(Y) > 1:
        # These tasks share a column, and so a unit. What chance could explain is left alone.
        chance = _CHANCE_ROWS / np.array([[block.shape[1]] for block in Y])
        excess -= excess.clip(-chance, chance)
    return np.exp(typical + excess), float(np.exp(typical))


def task_form(data: TaskData, kept: Array | None = None) -> TaskForm:
    """Put the ``kept`` rows, or all, in working form."""
    rows, first = data.row_sets(kept), int(data.intercept)
    whole = len(rows[0]) == len(data.X)
    X = [data.X.T[first:].copy() if whole else data.X.T[first:].take(own, 1) for own in rows]
    Y = [data.Y.T.take(own, 1) for own in rows]
    x_means, spreads = centre_and_measure(X, data.intercept)
    y_means, y_spreads = centre_and_measure(Y, data.intercept)
    aliased = spreads == 0
    spreads[aliased] = 1.0
    if not data.standardize and spreads.max(initial=0.0) > _LARGEST_RAW:
        raise DataError(
            "A predictor is too large to square. Pass standardize=True, or robust=True if the "
            "value is an error."
        )
    x_units = spreads if data.standardize else np.ones(len(spreads))
    for block in X:
        block[aliased] = 0.0
        if data.standardize:
            block /= spreads[:, None]
    if not data.exact and not aliased.all():
        aliased |= _repeats(X, spreads / x_units)
    order = np.argsort(data.labels, kind="stable")
    order = order[~aliased[order]]
    if len(order) < len(aliased) or (order[1:] < order[:-1]).any():
        X = [block[order] for block in X]
    labels = data.labels[order]
    bounds = np.flatnonzero(np.concatenate(([True], labels[1:] != labels[:-1], [len(order) > 0])))

    Y = [block * (y_spreads > 0)[:, None] for block in Y]
    unit = float(y_spreads.max()) or 1.0
    y_units = np.full((len(Y), len(y_spreads)), unit)
    if data.standardize and y_units.size > 1:
        y_units, unit = _noise_units(X, Y, data.intercept, unit)
    Y = [block / units[:, None] for block, units in zip(Y, y_units, strict=True)]
    return TaskForm(
        tasks=Tasks(X, Y),
        rows=rows,
        columns=order + first,
        bounds=bounds,
        aliased=np.append(np.zeros(first, bool), aliased),
        intercept=data.intercept,
        x_means=x_means[order],
        x_units=x_units[order],
        y_means=y_means.ravel(),
        y_units=y_units.ravel(),
        unit=unit,
    )
