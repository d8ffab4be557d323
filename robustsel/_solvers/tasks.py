"""The least-squares loss of one or several tasks."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._typing import Array


@dataclass(frozen=True)
class Tasks:
    """One design with any number of responses, or several designs with one each.

    Each ``X`` is (columns, rows) and each ``Y`` (responses, rows). The loss is the sum of all
    squared residuals over ``2 n``. Coefficients are (columns, tasks).
    """

    X: Sequence[Array]
    Y: Sequence[Array]

    @cached_property
    def n(self) -> float:
        """Rows per task, on average."""
        return sum(X.shape[1] for X in self.X) / len(self.X)

    @cached_property
    def count(self) -> int:
        return len(self.Y) * len(self.Y[0])

    @cached_property
    def correlations(self) -> Array:
        return self.correlate(self.Y)

    def correlate(self, residuals: Sequence[Array]) -> Array:
        """Minus the gradient of the loss, given the residuals."""
        return np.hstack([X @ R.T for X, R in zip(self.X, residuals, strict=True)]) / self.n

    def residuals(self, coef: Array, columns: Sequence[Array] | None = None) -> list[Array]:
        """Residuals of each design. ``columns`` stands in for X if ``coef`` covers only those."""
        if columns is None:
            used = np.flatnonzero(coef.any(axis=1))
            coef, columns = coef[used], [X[used] for X in self.X]
        by_design = coef.T.reshape(len(self.Y), len(self.Y[0]), len(coef))
        return [Y - rows @ X for Y, rows, X in zip(self.Y, by_design, columns, strict=True)]
