"""The lasso with Huber loss and a threshold per row, which is pmreg with its shifts solved out.

While the same rows stay within their thresholds, the loss is quadratic with those rows' Gram
matrix, so each step is a lasso. A step that fails to lower the objective is retaken with some
curvature from the other rows; with all of it, the step cannot fail.
"""

import numpy as np

from .._kernels.huber import huber_loss
from .._kernels.lasso import lasso_on_gram, optimality_gap, penalty_value
from .._kernels.linear import cholesky, residuals, solve, update_gram
from .._typing import Array

_MAX_STEPS = 500
_ALL_AT_ONCE = 200


class HuberLasso:
    """Minimises the Huber loss plus ``sum_t weights[t] * ||block t||``, from the last solution.

    A ``ridge`` adds ``sum_j ridge[j] * coef[j] ** 2``.

    After ``solve``: ``coef``, ``resid``, ``inside`` (rows within their threshold), ``clipped``
    (the residuals less the shifts), and the inside rows' ``gram`` matrix over ``columns`` and the
    response.
    """

    def __init__(self, data: Array, bounds: Array, coef: Array) -> None:
        self.data, self.bounds, self.coef = data, bounds, coef.copy()
        self.sizes = bounds[1:] - bounds[:-1]
        n = data.shape[1]
        self.resid, self.clipped, self.inside = np.empty(n), np.empty(n), np.empty(n, bool)
        residuals(data, self.coef, self.resid)
        self.complete = len(coef) <= min(_ALL_AT_ONCE, n // 2)
        self._work_on(self.complete | (np.add.reduceat(np.abs(coef), bounds[:-1]) > 0))

    def _work_on(self, blocks: Array) -> None:
        self.blocks = blocks
        self.columns = np.flatnonzero(blocks.repeat(self.sizes))
        self.with_response = np.append(self.columns, len(self.coef))
        self.inner_bounds = np.append(0, self.sizes[blocks].cumsum())
        self.X = self.data[:-1] if self.complete else self.data[self.columns]
        self.gram = np.zeros((len(self.columns) + 1,) * 2)
        self.counted = np.zeros(len(self.resid), bool)

    def solve(self, weights: Array, thresholds: Array, ridge: Array | None = None) -> bool:
        """Solve on a working set of blocks, widen it by the violators, and repeat."""
        while True:
            own = np.zeros(len(self.columns)) if ridge is None else ridge[self.columns]
            converged = self._solve_inner(weights[self.blocks], thresholds, own)
            if self.complete:
                return converged
            gradient = self.data[:-1] @ self.clipped
            excess = (
                2
                * np.sqrt(np.add.reduceat(gradient * gradient, self.bounds[:-1]))
                / (weights + 1e-300)
            )
            violators = np.flatnonzero((excess > 1 + 1e-9) & ~self.blocks)
            if not len(violators):
                return converged
            room = 10 + int(self.blocks.sum()) // 2
            blocks = self.blocks.copy()
            blocks[violators[np.argsort(-excess[violators])[:room]]] = True
            self._work_on(blocks)

    def _solve_inner(self, weights: Array, thresholds: Array, ridge: Array) -> bool:
        n, bounds = len(self.resid), self.inner_bounds
        coef = self.coef[self.columns]
        value = huber_loss(self.resid, thresholds, self.clipped, self.inside)
        value += penalty_value(coef, bounds, weights) + ridge @ coef**2
        damping = 0.0
        for _ in range(_MAX_STEPS):
            update_gram(self.gram, self.data, self.with_response, self.counted, self.inside)
            slope = self.X @ self.clipped - ridge * coef
            tolerance = 1e-8 * np.sqrt(self.clipped @ self.clipped) + 1e-14 * np.sqrt(n)
            lengths = np.sqrt(self.gram.diagonal() + n)
            if optimality_gap(slope, coef, bounds, weights, lengths) <= tolerance:
                return True
            outside_gram = None
            while True:
                hessian = self.gram[:-1, :-1].copy()
                hessian.flat[:: len(coef) + 1] += 1e-10 + ridge
                if damping:
                    outside_gram = self._outside_gram() if outside_gram is None else outside_gram
                    hessian += damping * outside_gram
                trial = coef.copy()
                if weights.any():
                    lasso_on_gram(
                        hessian, slope.copy(), trial, bounds, weights, 0.01 * tolerance**2
                    )
                else:
                    trial += solve(cholesky(hessian, len(coef)), slope)
                trial_value = self._move_to(trial, thresholds) + penalty_value(
                    trial, bounds, weights
                )
                trial_value += ridge @ trial**2
                if trial_value <= value + 1e-6 * tolerance * np.sqrt(value) or damping >= 1:
                    break
                self._move_to(coef, thresholds)
                damping = min(1.0, max(1e-3, 10 * damping))
            coef, value = trial, trial_value
            damping = damping / 5 if damping > 1e-7 else 0.0
        update_gram(self.gram, self.data, self.with_response, self.counted, self.inside)
        return False

    def _move_to(self, coef: Array, thresholds: Array) -> float:
        self.coef[self.columns] = coef
        residuals(self.data, self.coef, self.resid)
        return huber_loss(self.resid, thresholds, self.clipped, self.inside)

    def _outside_gram(self) -> Array:
        rows = np.flatnonzero(~self.inside)
        scaled = self.X[:, rows] * np.sqrt(self.clipped[rows] / self.resid[rows])
        return scaled @ scaled.T
