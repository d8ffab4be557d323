"""Let tasks borrow strength: refit the dirty model's selection as a linear mixed model.

The intercept and each shared column get a common coefficient and a random deviation in each task.
Private effects are random too, with one variance, and stay only if they are clear. An effect too
weak to show in any one task can be plain in all together, so the other columns are then tried as
common slopes.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from .noise_level import forward_columns
from .random_effects import MixedModel, RandomEffects
from .task_form import TaskForm, centre_and_measure

_MOST_ROUNDS = 8


@dataclass(frozen=True)
class Pooled:
    """In the user's columns and units. ``params`` and ``private`` have a column per task."""

    params: Array
    private: Array
    common: Array


def between_tasks(form: TaskForm) -> Array:
    """Mark the user's columns that vary between tasks only, and so can have a common slope."""
    data, between = form.data, form.constant[: len(form.aliased)].copy()
    firsts = data.X[np.ix_([rows[0] for rows in form.rows], between)]
    between[between] = (firsts != firsts[0]).any(axis=0)
    return between


class _Pool:
    """The kept rows, centred over all tasks, and weighted so that their noise is alike."""

    def __init__(self, form: TaskForm) -> None:
        data = form.data
        rows, self.first = np.concatenate(form.rows), int(data.intercept)
        self.splits = np.cumsum([len(own) for own in form.rows])[:-1]
        table = np.vstack([data.all_columns.T.take(rows, 1), data.Y[rows, 0]])
        self.means, self.units = np.zeros(len(table)), np.ones(len(table))
        means, spreads = centre_and_measure([table[self.first :]], data.intercept)
        self.means[self.first :], self.units[self.first :] = means[:, 0], spreads
        # One task's wild mean would take the digits of all others.
        self.means[-1] = np.median(form.y_means)
        table[-1] = data.Y[rows, 0] - self.means[-1]
        self.between = np.append(between_tasks(form), np.zeros(len(data.references), bool))
        self.units[self.units == 0] = 1.0
        self.units[-1] = form.unit
        table /= self.units[:, None]
        table *= np.repeat(form.unit / form.y_units, [len(own) for own in form.rows])
        if form.roots:
            table *= np.concatenate(form.roots)
        self.blocks = np.split(table, self.splits, axis=1)

    def columns(self, common: Array, private: Array) -> tuple[Array, Array]:
        """List each task's columns, padded to one length, and number their variances."""
        fixed, most = np.flatnonzero(common), private.sum(axis=0).max()
        own = np.argsort(~private, axis=0, kind="stable")[:most].T
        present = np.take_along_axis(private.T, own, 1)
        classes = np.where(self.between[fixed], -1, np.arange(len(fixed)))
        return (
            np.hstack([np.tile(fixed, (len(own), 1)), own]),
            np.hstack([np.tile(classes, (len(own), 1)), np.where(present, len(fixed), -1)]),
        )

    def fit(self, columns: Array, classes: Array, fixed: int) -> RandomEffects:
        blocks = [b[np.append(own, -1)] for b, own in zip(self.blocks, columns, strict=True)]
        return MixedModel(blocks, fixed, classes).fit()

    def further_common(
        self, columns: Array, effects: RandomEffects, common: Array, candidates: Array
    ) -> Array:
        """Choose more common slopes stepwise, by generalised least squares."""
        whitened = []
        values, vectors = np.linalg.eigh(effects.covariances)
        roots = vectors * np.sqrt(np.maximum(values, 0.0))[:, None]
        for block, own, root in zip(self.blocks, columns, roots, strict=True):
            basis, sizes, _ = np.linalg.svd(block[own].T @ root, full_matrices=False)
            whitened.append(block - (block @ basis * (1 - 1 / np.hypot(1, sizes))) @ basis.T)
        table = np.hstack(whitened)
        fixed, rest = table[:-1][common], table[np.append(candidates, -1)]
        left = rest - rest @ np.linalg.pinv(fixed, 1e-10) @ fixed
        left[np.linalg.norm(left, axis=1) <= 1e-7 * np.linalg.norm(rest, axis=1)] = 0.0
        # Of p needless columns, about 1 / sqrt(p) earn this by chance. It is never below AIC's.
        price = max(2.0, 3 * math.log(len(candidates)))
        return candidates[forward_columns(left[:-1], left[-1], price)]


def pool_tasks(form: TaskForm, sparse: Array, grouped: Array) -> Pooled:
    """Refit the dirty model whose working parts are ``sparse`` and ``grouped``."""
    data, pool = form.data, _Pool(form)
    usable = ~form.unusable | pool.between
    labels = np.append(np.full(pool.first, -1), data.all_labels)
    private = np.zeros((len(labels), form.tasks.count), bool)
    private[form.columns] = sparse != 0
    common = (labels < 0) | private.all(axis=1)
    common[form.columns] |= grouped.any(axis=1)
    kept = np.isin(np.arange(len(labels)), data.keep)
    for left in range(_MOST_ROUNDS, -1, -1):
        common = (np.isin(labels, labels[common & ~kept]) | kept) & usable
        private[common] = False
        columns, classes = pool.columns(common, private)
        effects = pool.fit(columns, classes, int(common.sum()))
        candidates = np.flatnonzero(usable & ~common)
        if not left or not len(candidates):
            break
        # The price is what the largest of so many private effects would reach by chance.
        weak = effects.evidence < 2 * math.log(len(candidates) * len(columns))
        tasks, places = np.nonzero(weak & (classes == common.sum()))
        private[columns[tasks, places], tasks] = False
        if not len(tasks):
            if not len(further := pool.further_common(columns, effects, common, candidates)):
                break
            common[further] = True
    # The last column, of zeros so far, is for the common coefficients.
    coef = np.zeros((len(labels), len(columns) + 1))
    np.add.at(coef, (columns, np.arange(len(columns))[:, None]), effects.deviations)
    coef[common] += effects.common[:, None]
    coef *= pool.units[-1] / pool.units[:-1, None]
    if data.intercept:
        coef[0] += pool.means[-1] - pool.means[:-1] @ coef
    own = data.as_contrasts(coef[:, :-1] * private)
    own[: pool.first] = 0.0
    coef = data.as_contrasts(coef)
    return Pooled(coef[:, :-1], own, coef[:, -1])
