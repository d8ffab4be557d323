"""The selector's saddle problem on a working set: splitting, finished by Newton's method."""

import numpy as np

from .._kernels.reflect import Saddle, displacement, prox_jacobians, reflect
from .._typing import Array

_ROUNDS = 600
_CALL_FLOPS = 2e9  # between returns to Python, where Ctrl-C is seen
_NEWTON_COLUMNS = 700


class SaddleSolver:
    """``X`` is (columns, rows), and ``point`` holds the primal and the dual start."""

    def __init__(
        self, X: Array, c: Array, lam: float, k: int, weights: Array, point: Array
    ) -> None:
        size, n = X.shape
        if size <= n:
            values, vectors = np.linalg.eigh(X @ X.T / n)
            vectors = vectors.T.copy()
        else:
            values, left = np.linalg.eigh(X.T @ X / n)
            kept = values > 1e-14 * values[-1]
            values, vectors = values[kept], (left[:, kept] / np.sqrt(n * values[kept])).T @ X.T
        self.point = point
        self.gram = X @ X.T / n if size <= _NEWTON_COLUMNS else None
        self.slopes = (point[::-1] @ vectors.T * values) @ vectors
        self.slopes[1] = c - self.slopes[1]
        typical, slope = values.sum() / size, weights[0] if len(weights) else k**-0.5
        balance = np.abs(c).max() / slope
        steps = np.array([balance, 1 / balance]) / typical
        self.w = point + steps[:, None] * self.slopes
        orders = np.argsort(-np.abs(self.w), axis=1)
        self.saddle = Saddle(vectors, values, c, lam, k, weights, orders, steps)
        self.first_steps = steps.copy()
        self.anchor, self.progress = np.empty(point.shape), np.zeros(4)

    def solve(self, tolerance: float) -> tuple[Array, bool]:
        """Iterate until the step is this small beside the slopes. Says whether it got there."""
        saddle, size = self.saddle, len(self.saddle.c)
        flops = 8.0 * size * (len(saddle.values) + 50)
        most = 30
        for _ in range(_ROUNDS):
            reflect(saddle, self.w, self.anchor, self.progress, most)
            point, length = self._measure(self.w)
            slopes = (self.w - point) / saddle.steps[:, None]
            goal = tolerance * np.sqrt(np.min(saddle.steps * np.sum(slopes**2, axis=1)))
            if length > goal and self.gram is not None and most >= size:
                point, length = self._newton(self.gram, point, length, goal)
            if length <= goal:
                return point, True
            self._rebalance(point)
            most = int(min(most * 1.3, 5000, max(_CALL_FLOPS / flops, size)))
        return point, False

    def _measure(self, w: Array) -> tuple[Array, float]:
        point, step = np.empty((2, *w.shape))
        return point, displacement(self.saddle, w, point, step)

    def _rebalance(self, point: Array) -> None:
        """Move each step size towards the ratio of how far its point and its slope have moved."""
        steps = self.saddle.steps
        slopes = (self.w - point) / steps[:, None]
        moved = np.linalg.norm([point - self.point, slopes - self.slopes], axis=2)
        self.point, self.slopes = point, slopes
        if moved.all():
            change = np.clip(np.sqrt(moved[0] / moved[1] / steps), 0.25, 4.0)
            if np.abs(np.log(change)).max() > 0.2:
                steps[:] = np.clip(steps * change, 1e-8 * self.first_steps, 1e8 * self.first_steps)
                self.w = point + steps[:, None] * slopes
                self.progress[0] = 0

    def _newton(self, gram: Array, point: Array, length: float, goal: float) -> tuple[Array, float]:
        """Seek the w whose slopes match the linear terms, and keep it if its step is shorter."""
        saddle, size = self.saddle, len(gram)
        tau, sigma = saddle.steps
        w, trial, last = self.w, point, np.inf
        jacobians, system = np.empty((2, size, size)), np.empty((2 * size, 2 * size))
        for attempt in range(12):
            prox_jacobians(saddle, w, jacobians)
            error = w - trial
            error[0] -= tau * (gram @ trial[1])
            error[1] += sigma * (gram @ trial[0] - saddle.c)
            system[:size, :size], system[size:, size:] = -jacobians
            system[:size, size:] = -tau * (gram @ jacobians[1].T)
            system[size:, :size] = sigma * (gram @ jacobians[0].T)
            system.flat[:: 2 * size + 1] += 1 + 1e-7
            w = w - np.linalg.solve(system, error.ravel()).reshape(2, size)
            trial, shorter = self._measure(w)
            if shorter < 0.5 * length:
                self.w, point, length, self.progress[0] = w, trial, shorter, 0
            if length <= goal or not shorter < 100 * length or (attempt > 1 and shorter > last):
                break
            last = shorter
        return point, length
