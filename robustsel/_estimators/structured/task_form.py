"""A regression of one or several tasks in working form: centred, scaled and in group order."""

from dataclasses import dataclass

import numpy as np

from ..._solvers.tasks import Tasks
from ..._typing import Array
from ...exceptions import DataError
from ..shared.aliasing import dependent_columns, twin_columns
from .noise_level import noise_level
from .task_data import TaskData

_LARGEST_RAW = 1e100
_CHANCE_ROWS = 30  # on so few rows, a noise estimate can be out by a factor of e
_ROUNDING = 1e-11  # of what is left of a variable, beside what it was


@dataclass(frozen=True)
class Unpenalized:
    """The kept ``columns``, which least squares has taken out of all other variables.

    For each design, ``blocks`` holds their working values, ``on_X`` the (columns, kept columns)
    coefficients that were taken out, and ``on_Y`` those of the responses.
    """

    columns: Array
    blocks: list[Array]
    on_X: list[Array]
    on_Y: list[Array]

    def coef(self, penalized: Array) -> Array:
        """Their (columns, tasks) coefficients, given those of the penalised columns."""
        parts = zip(self.on_X, self.on_Y, np.hsplit(penalized, len(self.blocks)), strict=True)
        return np.hstack([on_Y.T - on_X.T @ own for on_X, on_Y, own in parts])


@dataclass(frozen=True, kw_only=True)
class TaskForm:
    """Working column ``j`` is column ``columns[j]`` of ``data.all_columns``, centred and scaled.

    Group ``g`` owns the working columns ``bounds[g]:bounds[g + 1]``. Each task's response is
    divided by its entry of ``y_units``, and a penalty by ``unit``. Each row is multiplied by its
    entry of ``roots``, if there are weights. ``x_means``, ``x_units``, ``unusable`` and
    ``constant`` (within each task) describe the columns of ``data.all_columns``.
    """

    data: TaskData
    tasks: Tasks
    rows: list[Array]
    roots: list[Array] | None
    columns: Array
    bounds: Array
    unpenalized: Unpenalized | None
    unusable: Array
    constant: Array
    x_means: Array
    x_units: Array
    y_means: Array
    y_units: Array
    unit: float

    @property
    def aliased(self) -> Array:
        """Marks the user's columns that were set aside."""
        return self.unusable[: self.data.X.shape[1]]

    @property
    def free(self) -> int:
        """The number of unpenalised coefficients in a task."""
        return self.data.intercept + (len(self.unpenalized.columns) if self.unpenalized else 0)

    def _unscaled(self, coef: Array, kept: bool) -> Array:
        params = np.zeros((len(self.unusable), self.tasks.count))
        params[self.columns] += coef
        if kept and self.unpenalized:
            params[self.unpenalized.columns] = self.unpenalized.coef(coef)
        return params / self.x_units[:, None] * self.y_units

    def slopes(self, coef: Array) -> Array:
        """Put working (columns, tasks) coefficients in the user's columns and units."""
        slopes = self.data.as_contrasts(self._unscaled(coef, False))
        slopes[: int(self.data.intercept)] = 0.0
        return slopes

    def params(self, coef: Array) -> Array:
        """The slopes, with the kept columns' and each task's intercept."""
        params = self._unscaled(coef, True)
        if self.data.intercept:
            params[0] = self.y_means - np.sum(self.x_means * params, axis=0)
        return self.data.as_contrasts(params)

    def free_blocks(self) -> list[Array] | None:
        """Each design's unpenalised variables; None if there is at most a plain intercept."""
        if self.roots is None and self.unpenalized is None:
            return None
        roots = self.roots or [np.ones(len(rows)) for rows in self.rows]
        blocks = [root[None][: int(self.data.intercept)] for root in roots]
        if self.unpenalized:
            blocks = [np.vstack(pair) for pair in zip(blocks, self.unpenalized.blocks, strict=True)]
        return blocks

    def row_orders(self) -> list[Array]:
        """Sort each design's rows by content, so that no order or sign in the input matters."""
        orders = []
        for X, Y in zip(self.tasks.X, self.tasks.Y, strict=True):
            pairs = ((Y @ X.T @ X / X.shape[1], Y), (X, X), (Y, Y))
            # The last key counts most. The signed one only parts rows that are mirror images.
            keys = [Y.sum(axis=0), *(np.einsum("ji,ji->i", *pair) for pair in pairs)]
            orders.append(np.lexsort(np.round(keys, 8)))
        return orders


def centre(block: Array, root: Array | None = None) -> Array:
    """Centre each row in place, so that a constant one is exactly zero; return the means."""
    first = block[:, 0].copy()
    block -= first[:, None]
    means = block.sum(axis=1) / block.shape[1] if root is None else block @ root**2 / (root @ root)
    block -= means[:, None]
    return first + means


def centre_and_measure(
    blocks: list[Array], intercept: bool, roots: list[Array] | None = None
) -> tuple[Array, Array]:
    """Centre and weight each block in place.

    Returns the (variables, blocks) means and the pooled spreads.
    """
    count, means = sum(block.shape[1] for block in blocks), np.zeros((len(blocks[0]), len(blocks)))
    for k, block in enumerate(blocks):
        if intercept:
            means[:, k] = centre(block, roots[k] if roots else None)
        if roots:
            block *= roots[k]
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
    X: list[Array], Y: list[Array], free: int, otherwise: float
) -> tuple[Array, float]:
    """Return (designs, responses) units that make the noise alike, as one penalty needs it to be,
    and a typical unit."""
    spreads = np.array([centre_and_measure([block], False)[1] for block in Y])
    varied, logs = spreads > 0, np.zeros(spreads.shape)
    if not varied.any():
        return np.full(spreads.shape, otherwise), otherwise
    for d, k in np.argwhere(varied):
        noise = noise_level(X[d], Y[d][k] / spreads[d, k], free)
        logs[d, k] = np.log(spreads[d, k] * max(noise, 1e-3))
    typical = np.mean(logs[varied]) if len(Y) == 1 else np.median(logs[varied])
    excess = np.where(varied, logs - typical, 0.0)
    if len(Y) > 1:
        # These tasks share a column, and so a unit. What chance could explain is left alone.
        chance = _CHANCE_ROWS / np.array([[block.shape[1]] for block in Y])
        excess -= excess.clip(-chance, chance)
    return np.exp(typical + excess), float(np.exp(typical))


def partial_out(block: Array, free: Array) -> Array:
    """Replace each row of ``block`` by its residuals on ``free``, and return the coefficients."""
    lengths = np.linalg.norm(free, axis=1)
    lengths[lengths == 0] = 1.0
    coef = block @ (np.linalg.pinv(free / lengths[:, None], 1e-10) / lengths)
    sizes = np.abs(block).max(axis=1, initial=0.0)
    block -= coef @ free
    block[np.abs(block).max(axis=1, initial=0.0) <= _ROUNDING * sizes] = 0.0
    return coef


def _unusable(data: TaskData, X: list[Array], spreads: Array, constant: Array) -> Array:
    """Mark the slopes that are constant, or repeat kept or earlier ones."""
    first, unusable = int(data.intercept), constant.copy()
    size = data.X.shape[1] - first
    if not data.exact and not constant[:size].all():
        order: Array | slice = slice(size)
        if len(data.keep):
            order = np.argsort(~np.isin(np.arange(size) + first, data.keep), kind="stable")
        unusable[order] |= _repeats([block[order] for block in X], spreads[order])
    for j, own in enumerate(data.references, size):
        unusable[j] |= unusable[own.sources[own.sources >= first] - first].any()
    return unusable


def task_form(data: TaskData, kept: Array | None = None) -> TaskForm:
    """Put the ``kept`` rows, or all, in working form."""
    rows, first, roots = data.row_sets(kept), int(data.intercept), None
    if data.weights is not None:
        weights = data.weights / data.weights.max()
        weights /= weights[np.concatenate(rows)].mean()
        roots = [np.sqrt(weights[own]) for own in rows]
    slopes, whole = data.all_columns.T[first:], len(rows[0]) == len(data.X)
    X = [slopes.copy() if whole else slopes.take(own, 1) for own in rows]
    Y = [data.Y.T.take(own, 1) for own in rows]
    x_means, spreads = centre_and_measure(X, data.intercept, roots)
    y_means, y_spreads = centre_and_measure(Y, data.intercept, roots)
    constant = spreads == 0
    spreads[constant] = 1.0
    if not data.standardize and spreads.max(initial=0.0) > _LARGEST_RAW:
        raise DataError(
            "A predictor is too large to square. Pass standardize=True, or robust=True if the "
            "value is an error."
        )
    x_units = spreads if data.standardize else np.ones(len(spreads))
    for block in X:
        block[constant] = 0.0
        if data.standardize:
            block /= spreads[:, None]
    unusable = _unusable(data, X, spreads / x_units, constant)
    Y = [block * (y_spreads > 0)[:, None] for block in Y]

    labels, penalized, free = data.all_labels, ~unusable, np.array(data.keep, np.intp) - first
    free, penalized[free] = free[penalized[free]], False
    blocks = [block[free] for block in X]
    order = np.argsort(labels, kind="stable")
    order = order[penalized[order]]
    if len(order) < len(unusable) or (order[1:] < order[:-1]).any():
        X = [block[order] for block in X]
    labels = labels[order]
    bounds = np.flatnonzero(np.concatenate(([True], labels[1:] != labels[:-1], [len(order) > 0])))
    if len(free):
        on_X, on_Y = (list(map(partial_out, side, blocks)) for side in (X, Y))

    unit = float(y_spreads.max()) or 1.0
    y_units = np.full((len(Y), len(y_spreads)), unit)
    if data.standardize and y_units.size > 1:
        y_units, unit = _noise_units(X, Y, first + len(free), unit)
    Y = [block / units[:, None] for block, units in zip(Y, y_units, strict=True)]
    unpenalized = None
    if len(free):
        on_Y = [coef / units[:, None] for coef, units in zip(on_Y, y_units, strict=True)]
        unpenalized = Unpenalized(free + first, blocks, on_X, on_Y)
    return TaskForm(
        data=data,
        tasks=Tasks(X, Y),
        rows=rows,
        roots=roots,
        columns=order + first,
        bounds=bounds,
        unpenalized=unpenalized,
        unusable=np.concatenate((np.zeros(first, bool), unusable)),
        constant=np.concatenate((np.zeros(first, bool), constant)),
        x_means=np.concatenate((np.zeros((first, len(X))), x_means)),
        x_units=np.concatenate((np.ones(first), x_units)),
        y_means=y_means.ravel(),
        y_units=y_units.ravel(),
        unit=unit,
    )
