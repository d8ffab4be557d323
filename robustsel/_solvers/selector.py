"""The generalised Dantzig selector: the least ``R(theta)`` with ``R*(X'r / n) <= lam``.

Its dual is the largest ``c'v - lam R(v)`` with ``R*(H v) <= 1``, for c = X'y / n and H = X'X / n.
Either solver's answer counts as converged only if that duality gap certifies it.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from .._kernels.simplex import SimplexBasis, pivot
from .._typing import Array
from ..norms import L1, OWL, AtomicNorm, KSupport
from .saddle import SaddleSolver

TOLERANCE = 1e-8
_ROUGH = 1e-2  # enough to see which columns are missing
_ACCEPTED = 1e-6
_PIVOTS_PER_COLUMN = 200
_COLUMNS_PER_PIVOT = 30  # of a basis, for each pivot between two careful refreshes
_ALL_AT_ONCE = 64


@dataclass(frozen=True)
class SelectorSolution:
    """``gap`` is the larger of the relative duality gap and the relative infeasibility."""

    coef: Array
    gap: float

    @property
    def converged(self) -> bool:
        return self.gap <= _ACCEPTED


class Selector(ABC):
    """Solves at any ``lam``, from the last solution. ``X`` is (columns, rows)."""

    def __init__(self, X: Array, y: Array, norm: AtomicNorm) -> None:
        self.X, self.norm, self.c = X, norm, X @ y / len(y)
        self.highest = norm._dual(self.c)
        best = np.abs(self.c).argmax()
        if abs(self.c[best]) <= 1e-15 * (np.abs(X[best]) @ np.abs(y)) / len(y):
            self.highest = 0.0  # y is orthogonal to X, but for rounding

    def solve(self, lam: float) -> SelectorSolution:
        if lam >= self.highest:
            return SelectorSolution(np.zeros(len(self.X)), 0.0)
        return self._solve(lam)

    @abstractmethod
    def _solve(self, lam: float) -> SelectorSolution: ...

    def _slacks(self, point: Array) -> Array:
        """X'r / n at the primal row of ``point``, and H times its dual row."""
        used = np.flatnonzero(point.any(axis=0))
        slacks = (point[:, used] @ self.X[used]) @ self.X.T / self.X.shape[1]
        slacks[0] = self.c - slacks[0]
        return slacks

    def _gap(self, point: Array, slacks: Array, lam: float) -> float:
        reach, dual_reach = self.norm.dual_of_rows(slacks)
        primal, dual_size = self.norm._value(point[0]), self.norm._value(point[1])
        dual = (self.c @ point[1] - lam * dual_size) / max(dual_reach, 1.0)
        rounding = 1e-13 * self.highest
        return float(
            max(
                (reach - lam) / max(lam, rounding / TOLERANCE),
                (primal - dual - rounding * dual_size) / primal if primal else 0.0,
                0.0,
            )
        )


class SimplexSelector(Selector):
    """Follows the piecewise linear path of the l1 selector, exactly."""

    def __init__(self, X: Array, y: Array, weights: Array | None) -> None:
        self.weights = 1.0 if weights is None else weights
        super().__init__(X if weights is None else X / weights[:, None], y, L1())
        p, n = X.shape
        self.source = self.X @ self.X.T / n if p <= n else self.X
        self.lam, self.careful = -np.inf, False

    def _restart(self) -> None:
        p, room = len(self.X), min(self.X.shape) + 1
        self.size, self.lam = 0, self.highest
        self.basis = SimplexBasis(
            members=np.zeros((2, room), np.intp),
            signs=np.zeros((2, room)),
            values=np.zeros((2, room)),
            rows=np.empty((2, room, p)),
            marks=np.zeros((2, p), bool),
            slacks=np.array([np.zeros(p), self.c]),
            inverse=np.empty((room, room)),
        )

    def _solve(self, lam: float) -> SelectorSolution:
        solution = self._follow(lam)
        if not solution.converged and not self.careful:
            # On nearly collinear columns, such as spectra, a few updates spoil the inverse.
            self.lam, self.careful = -np.inf, True
            solution = self._follow(lam)
        return solution

    def _follow(self, lam: float) -> SelectorSolution:
        if lam > self.lam:
            self._restart()
        # The last stretch to 0 is one straight line, on which all constraints close at once.
        target, going = max(lam, 1e-9 * self.highest), True
        most = int(np.clip(2e9 / self.X.size, 20, 200))
        left = most + _PIVOTS_PER_COLUMN * min(self.X.shape)
        while left > 0:
            most = 1 + self.size // _COLUMNS_PER_PIVOT if self.careful else most
            left -= most
            self.size, self.lam, going = pivot(
                self.basis,
                self.source,
                self.source is not self.X,
                self.size,
                self.lam,
                target,
                most,
            )
            if self.lam <= target or not going:
                break
            self._refresh()
        point = self._point()
        if (gap := self._gap(point, self._slacks(point), lam)) > TOLERANCE:
            self.lam = lam if self.lam <= target else self.lam
            self._refresh()
            point = self._point()
            gap = self._gap(point, self._slacks(point), lam)
        if not going or lam < target:
            self.lam = -np.inf
        return SelectorSolution(point[0] / self.weights, gap)

    def _point(self) -> Array:
        point, size = np.zeros((2, len(self.X))), self.size
        point[[[0], [1]], self.basis.members[:, :size]] = self.basis.values[:, :size]
        return point

    def _refresh(self) -> None:
        """Recompute from the basis what the pivots have only updated."""
        basis, size = self.basis, self.size
        tight, rows = basis.members[1, :size], basis.rows[:, :size]
        square = rows[0][:, tight].T
        right = np.column_stack((self.c[tight] - self.lam * basis.signs[1, :size], np.eye(size)))
        try:
            solved = np.linalg.solve(square, right)
            dual = np.linalg.solve(square.T, basis.signs[0, :size])
        except np.linalg.LinAlgError:
            return  # rounding has spoilt the basis, which the duality gap will show
        basis.values[0, :size], basis.inverse[:size, :size] = solved[:, 0], solved[:, 1:]
        basis.values[1, :size], basis.slacks[0] = dual, dual @ rows[1]
        basis.slacks[1] = self.c - basis.values[0, :size] @ rows[0]


class SplittingSelector(Selector):
    """Solves on a working set of coefficients and constraints, which grows until the gap closes."""

    def __init__(self, X: Array, y: Array, norm: KSupport | OWL) -> None:
        super().__init__(X, y, norm)
        self.k = norm.k if isinstance(norm, KSupport) else 0
        self.weights: Array = norm.weights if isinstance(norm, OWL) else np.empty(0)
        self.point = np.zeros((2, len(X)))
        self.slacks = np.array([self.c, np.zeros(len(X))])

    def _solve(self, lam: float) -> SelectorSolution:
        inner = max(lam * (1 - TOLERANCE), 1e-14 * self.highest)  # so that the answer is feasible
        chosen: Array = np.asarray(self.point.any(axis=0) | (len(self.X) <= _ALL_AT_ONCE))
        self._admit(chosen, inner)
        tolerance, solver = TOLERANCE if chosen.all() else _ROUGH, None
        while True:
            columns = np.flatnonzero(chosen)
            if solver is None:
                solver = SaddleSolver(
                    self.X[columns], self.c[columns], inner, self.k, self.weights,
                    self.point[:, columns],
                )  # fmt: skip
            self.point[:, columns], solved = solver.solve(tolerance)
            self.slacks = self._slacks(self.point)
            gap = self._gap(self.point, self.slacks, inner)
            if gap <= TOLERANCE:
                break
            if self._admit(chosen, inner):
                solver = None
            elif tolerance < 1e-14 or not solved:
                break
            else:
                tolerance = min(tolerance / 30, TOLERANCE / 10)
        return SelectorSolution(self.point[0].copy(), gap)

    def _admit(self, chosen: Array, lam: float) -> bool:
        """If a proximal step would leave the working set, add the likeliest columns to it."""
        scores, wanted = np.zeros(len(chosen)), np.zeros(len(chosen), bool)
        for side, radius in enumerate((lam, 1.0)):
            other, sizes = self.point[1 - side], np.abs(self.slacks[side])
            target = self.slacks[side] / radius + other / (np.abs(other).max() or 1.0)
            wanted |= self.norm._prox(target, 1.0) != 0
            floor = sizes[other != 0].min() if other.any() else sizes.max()
            np.maximum(scores, sizes / max(floor, 1e-300 + 1e-9 * sizes.max()), out=scores)
        if not (late := np.count_nonzero(wanted > chosen)):
            return False
        scores = np.where(chosen, 0.0, 2 * wanted + 1 + scores / (1 + scores))
        most = max(20, 2 * self.k, np.count_nonzero(chosen) // 2)
        chosen[np.argsort(-scores)[: min(most, 2 * late + 8)]] = True
        return True


def selector(X: Array, y: Array, norm: AtomicNorm) -> Selector:
    """Choose the solver for a norm."""
    if isinstance(norm, L1):
        return SimplexSelector(X, y, norm.weights)
    assert isinstance(norm, KSupport | OWL)
    if norm == KSupport(1):
        return SimplexSelector(X, y, None)
    if isinstance(norm, OWL) and norm.weights[0] == norm.weights[-1]:
        return SimplexSelector(X, y, norm.weights)
    return SplittingSelector(X, y, norm)
