"""Spoil more and more of the good rows, and measure how far the fit moves."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..._typing import Array
from ..regression.problem import Regression
from ..regression.refit import RobustFit
from ..shared.scaling import robust_location_scale
from .procedure import Dispatch, Procedure

_LEVERAGE = 5.0  # robust standard deviations


@dataclass(frozen=True)
class StressTest:
    """Called with a count of rows and a repeat's number, it spoils that many and refits.

    Responses end up ``size`` of their robust standard deviations off the original fit. The
    ``movable`` columns shift too, in one random direction. Within a repeat the spoilt rows are
    nested, so that the curve is smooth.
    """

    model: Regression
    procedure: Procedure
    original: RobustFit
    movable: Array
    size: float
    seed: int

    def run(
        self, shares: Sequence[float] | None, repeats: int, dispatch: Dispatch
    ) -> tuple[Array, dict[str, Array]]:
        """Return the numbers of spoilt rows, and the curves of the report over them."""
        n, flagged = len(self.model.y), int(self.original.flagged.sum())
        wanted = np.linspace(0, max(0.55 - flagged / n, 0.1), 11) if shares is None else shares
        counts = np.unique(np.minimum(np.round(np.multiply(wanted, n)), n - flagged).astype(int))
        items = [(count, repeat) for count in counts.tolist() for repeat in range(repeats)]
        bias, plain, caught = np.reshape(list(dispatch.map(self, items)), (-1, repeats, 3)).T
        return counts, {
            "share": (counts + flagged) / n,
            "bias": np.median(bias, axis=0),
            "worst_bias": bias.max(axis=0),
            "ols_bias": np.median(plain, axis=0),
            "caught": caught.mean(axis=0),
        }

    def __call__(self, item: tuple[int, int]) -> tuple[float, float, float]:
        """Return the bias of the robust fit and of least squares, and the share of rows caught."""
        count, repeat = item
        model, original = self.model, self.original
        rng = np.random.default_rng([self.seed, repeat])
        good = np.flatnonzero(~original.flagged)
        rows = rng.permutation(good[np.argsort(model.y[good], kind="stable")])[:count]
        X = model.X
        if len(self.movable):
            direction = rng.standard_normal(len(self.movable))
            step = _LEVERAGE * direction / np.linalg.norm(direction)
            step *= robust_location_scale(X.T[self.movable])[1]
            X = X.copy(order="F")
            X[np.ix_(rows, self.movable)] += step
        spoiled, unit = self._spoiled(X, rows)
        problem = self.procedure.prepare(spoiled)
        fit = self.procedure.fit(problem)
        return (
            self._bias(fit.params, unit),
            self._bias(self._least_squares(problem), unit),
            float(fit.flagged[rows].mean()) if count else np.nan,
        )

    def _spoiled(self, X: Array, rows: Array) -> tuple[Regression, float]:
        """The model with the moved predictors ``X`` and bad responses, and the unit of the bias."""
        model, original, y = self.model, self.original, self.model.y.copy()
        spread = float(robust_location_scale(model.y[None])[1][0]) or 1.0
        y[rows] += self.size * spread + (X[rows] - model.X[rows]) @ original.params
        return replace(model, X=X, y=y), original.scale if original.scale > 0 else spread

    def _least_squares(self, prepared: Any) -> Array:
        """On all rows, with all terms if the rows allow it and the selected ones otherwise."""
        problem = self.procedure.layout(prepared)
        columns = np.flatnonzero(self.original.active[problem.basis.columns] | problem.narrow)
        return self.procedure.refit(prepared, columns, np.ones(problem.n))

    def _bias(self, params: Array, unit: float) -> float:
        """Root mean square change in the good rows' fitted values."""
        good, weights = ~self.original.flagged, self.model.weights
        with np.errstate(over="ignore", invalid="ignore"):
            change = (self.model.X @ (params - self.original.params))[good] / unit
            return float(np.sqrt(np.mean(change**2 * (1.0 if weights is None else weights[good]))))
