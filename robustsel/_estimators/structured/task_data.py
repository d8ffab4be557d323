"""The input of a structured estimator, in the user's units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._typing import Array
from ..regression.problem import Regression


@dataclass(frozen=True)
class ReferenceColumn:
    """The column that a term's contrasts omit, as a signed sum of the design's columns.

    It is penalised like the column ``sibling`` of the same term.
    """

    sibling: int
    sources: Array
    signs: Array


@dataclass(frozen=True, kw_only=True)
class TaskData:
    """``X`` is (rows, columns), with ones first if there is an ``intercept``.

    ``Y`` has a column per response. ``codes`` numbers each row's task, if tasks have their own
    rows. ``labels`` numbers the group of each slope, and ``keep`` lists the columns that are never
    penalised. With ``exact``, collinear columns stay in the objective. ``robust`` is True, False
    or "auto", and unless it is False, ``regression`` is the same model as pmreg takes it.
    """

    X: Array
    Y: Array
    intercept: bool
    codes: Array | None
    labels: Array
    standardize: bool
    exact: bool
    robust: bool | str = False
    regression: Regression | None = None
    weights: Array | None = None
    keep: Sequence[int] = ()
    references: Sequence[ReferenceColumn] = ()

    @cached_property
    def all_columns(self) -> Array:
        """``X``, and then the reference columns."""
        if not self.references:
            return self.X
        with np.errstate(over="ignore", invalid="ignore"):
            extra = [self.X[:, own.sources] @ own.signs for own in self.references]
        return np.vstack([self.X.T, extra]).T

    @property
    def all_labels(self) -> Array:
        """The group of each of ``all_columns`` but the intercept."""
        if not self.references:
            return self.labels
        siblings = [own.sibling - self.intercept for own in self.references]
        return np.append(self.labels, self.labels[siblings])

    def as_contrasts(self, coef: Array) -> Array:
        """Turn coefficients of ``all_columns`` into those of ``X`` with the same fitted values."""
        size = self.X.shape[1]
        params = coef[:size].copy()
        for own, values in zip(self.references, coef[size:], strict=True):
            params[own.sources] += np.multiply.outer(own.signs, values)
        return params

    def row_sets(self, kept: Array | None = None) -> list[Array]:
        """The rows of each design."""
        rows = np.arange(len(self.X)) if kept is None else np.flatnonzero(kept)
        if self.codes is None:
            return [rows]
        codes = self.codes[rows]
        return np.split(rows[np.argsort(codes, kind="stable")], np.cumsum(np.bincount(codes))[:-1])

    def take(self, rows: Array) -> "TaskData":
        """The same model on some of the rows, which must include one of each task."""
        return replace(
            self,
            X=self.X.T.take(rows, axis=1).T,
            Y=self.Y[rows],
            regression=self.regression and self.regression.take(rows),
            codes=None if self.codes is None else self.codes[rows],
            weights=None if self.weights is None else self.weights[rows],
        )
