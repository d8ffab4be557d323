"""Least squares with a sparse plus a group-sparse penalty, on a growing working set."""

from dataclasses import dataclass

import numpy as np

from .._kernels import prox
from .._kernels.blocks import Blocks, descend
from .._typing import Array
from ..norms import MCP, SCAD
from .dirty_newton import newton_steps
from .tasks import Tasks

KINDS = {"l1": (prox.L1, 0.0), "mcp": (MCP.kind, MCP.gamma), "scad": (SCAD.kind, SCAD.gamma)}
# The duality gap is at most about twice this share of the objective.
TOLERANCE = 1e-7
_ROUNDS = 300
_NEWTON_FLOPS = 3e7  # about what the Python around Newton's method costs
_CALL_FLOPS = 2e9  # between returns to Python, where Ctrl-C is seen


@dataclass(frozen=True)
class Parts:
    """The two parts of the coefficients, each (columns, tasks)."""

    sparse: Array
    grouped: Array
    converged: bool

    @property
    def coef(self) -> Array:
        return self.sparse + self.grouped


def group_gradients(gradient: Array, bounds: Array, max_norm: bool) -> Array:
    """The dual group norm of each run of rows of a (columns, tasks) array of sizes."""
    total = np.add.reduceat(
        (gradient if max_norm else gradient * gradient).ravel(), bounds[:-1] * gradient.shape[1]
    )
    return total if max_norm else np.sqrt(total)


class DirtySolver:
    """Solves at penalties of one ratio, each time from the last convex solution.

    Group ``g`` owns the columns ``bounds[g]:bounds[g + 1]`` in every task. Groups join the working
    set when they break the optimality conditions, and stay, so that a path computes each inner
    product once. Past twice as many columns as rows it keeps the columns and no Gram matrix.

    The order of the sweeps decides which stationary point a concave fit reaches. So groups, and
    the columns within them, join strongest first, and their order in the input has no effect.
    """

    def __init__(self, tasks: Tasks, bounds: Array, max_norm: bool) -> None:
        self.tasks, self.bounds, self.max_norm = tasks, bounds, max_norm
        self.sizes = bounds[1:] - bounds[:-1]
        self.groups = self.columns = np.empty(0, np.intp)
        self.edges = np.zeros(1, np.intp)
        self.curvature, self.squares = np.empty(0), np.empty(0)
        self.chosen = [np.empty((0, X.shape[1])) for X in tasks.X]
        self.rows, self.factored = np.empty((len(tasks.X), 0, 0)), False
        self.convex = np.zeros((2, 0, tasks.count))
        self.gradient = tasks.correlations
        self.rounding = 1e-13 * float(np.abs(self.gradient).max(initial=0.0))

    def solve(
        self,
        lam: float,
        radii: Array,
        penalty: str = "l1",
        tolerance: float = TOLERANCE,
        gamma: float | None = None,
    ) -> Parts:
        """Minimise with ``lam`` on each sparse entry and ``radii`` on the groups.

        An infinite penalty switches its part off. A concave fit starts from the convex one.
        """
        entries = self.sizes * self.tasks.count
        least = min(lam, float((radii / (entries if self.max_norm else np.sqrt(entries))).min()))
        limit = max(tolerance * least, self.rounding)
        self.convex, self.gradient, converged = self._minimise(
            self.convex, lam, radii, KINDS["l1"], limit
        )
        parts = self.convex
        if penalty != "l1":
            kind, usual = KINDS[penalty]
            parts, _, converged = self._minimise(parts, lam, radii, (kind, gamma or usual), limit)
        full = np.zeros((2, *self.gradient.shape))
        full[:, self.columns[: parts.shape[1]]] = parts
        return Parts(full[0], full[1], converged)

    def _minimise(
        self, parts: Array, lam: float, radii: Array, penalty: tuple[int, float], limit: float
    ) -> tuple[Array, Array, bool]:
        gradient, solved, count = self.gradient, False, self.tasks.count
        while True:
            excess = np.abs(gradient)
            excess = np.maximum(
                np.maximum.reduceat(excess.ravel(), self.bounds[:-1] * count) - lam,
                group_gradients(excess, self.bounds, self.max_norm) - radii,
            )
            excess[self.groups] = 0.0
            late = np.flatnonzero(excess > limit)
            if not len(late) and (solved or not len(self.groups)):
                return parts, gradient, True
            room = max(20, len(self.groups) // 2)
            if len(late) > room:
                late = late[np.argpartition(-excess[late], room)[:room]]
            if len(late):
                self._admit(late[np.argsort(-excess[late], kind="stable")])
            length = self.rows.shape[2] if self.factored else len(self.columns)
            blocks = Blocks(
                rows=self.rows,
                length=length,
                factored=self.factored,
                tasks=count,
                bounds=self.edges,
                squares=self.squares,
                curvature=self.curvature,
                lam=lam,
                radii=radii[self.groups],
                max_norm=self.max_norm,
                kind=penalty[0],
                gamma=penalty[1],
            )
            start = np.zeros((2, len(self.columns), count))
            start[:, : parts.shape[1]] = parts
            parts, solved = self._descend(blocks, start, limit)
            if len(self.groups) < len(self.sizes):
                gradient = self.tasks.correlate(
                    self.tasks.residuals(parts[0] + parts[1], self.chosen)
                )
            if not solved:
                return parts, gradient, False

    def _descend(self, blocks: Blocks, parts: Array, limit: float) -> tuple[Array, bool]:
        """Sweep, and try Newton's method whenever the sweeps have cost as much as it would."""
        flops, spent, budget = 2.0 * blocks.bounds[-1] * (blocks.length + 50), 0.0, _NEWTON_FLOPS
        for _ in range(_ROUNDS):
            point, most = self._point(parts), max(50, int(min(budget, _CALL_FLOPS) / flops))
            sweeps = descend(blocks, point, limit, most)
            parts = point[: parts.size].reshape(parts.shape)
            if sweeps < most:
                return parts, True
            spent, budget = spent + most * flops, _NEWTON_FLOPS + np.count_nonzero(parts) ** 3.0
            if spent >= budget / 2:
                parts, spent = newton_steps(blocks, parts, self._point), 0.0
        return parts, False

    def _point(self, parts: Array) -> Array:
        """Append the state, computed afresh so that rounding cannot build up."""
        coef, size = parts[0] + parts[1], parts.shape[1]
        if self.factored:
            state = np.zeros((self.tasks.count, self.rows.shape[2]))
            residuals = [row for R in self.tasks.residuals(coef, self.chosen) for row in R]
            for row, resid in zip(state, residuals, strict=True):
                row[: len(resid)] = resid / np.sqrt(self.tasks.n)
        else:
            by_design = coef.T.reshape(len(self.rows), -1, size) @ self.rows[:, :size, :size]
            state = self.tasks.correlations[self.columns].T - by_design.reshape(-1, size)
        return np.concatenate((parts.ravel(), state.ravel()))

    def _admit(self, groups: Array) -> None:
        tasks, sizes, old = self.tasks, self.sizes[groups], len(self.columns)
        ends = np.cumsum(sizes)
        columns = np.arange(ends[-1]) + (self.bounds[groups] + sizes - ends).repeat(sizes)
        if len(columns) > len(groups):
            strengths = np.abs(tasks.correlations[columns]).sum(axis=1)
            columns = columns[np.lexsort((-strengths, ends.repeat(sizes)))]
        self.groups = np.concatenate((self.groups, groups))
        self.columns = np.concatenate((self.columns, columns))
        self.edges = np.concatenate((self.edges, (old + ends) * tasks.count))
        new = [X[columns] for X in tasks.X]
        self.chosen = [np.concatenate(pair) for pair in zip(self.chosen, new, strict=True)]
        size, longest = len(self.columns), max(X.shape[1] for X in new)
        self.factored = size > 2 * longest
        if self.factored:
            self.rows = np.zeros((len(new), size, longest))
            for rows, X in zip(self.rows, self.chosen, strict=True):
                rows[:, : X.shape[1]] = X / np.sqrt(tasks.n)
        else:
            if size > self.rows.shape[1]:
                room = min(size + size // 2, len(self.gradient))
                rows, self.rows = self.rows, np.empty((len(new), room, room))
                self.rows[:, :old, :old] = rows[:, :old, :old]
            for rows, X, chosen in zip(self.rows, new, self.chosen, strict=True):
                rows[old:size, :size] = X @ chosen.T / tasks.n
                rows[:old, old:size] = rows[old:size, :old].T
        squares = np.array([np.einsum("ji,ji->j", X, X) for X in new]).T / tasks.n
        self.squares = np.append(self.squares, squares.repeat(tasks.count // len(new), axis=1))
        curvature = squares.max(axis=1)[ends - 1]
        for size in set(sizes.tolist()) - {1}:
            which = np.flatnonzero(sizes == size)
            for X in new:
                stack = X[ends[which, None] - 1 - np.arange(size)]
                stack = stack if size <= X.shape[1] else stack.swapaxes(1, 2)
                largest = np.linalg.eigvalsh(stack @ stack.swapaxes(1, 2))[:, -1] / tasks.n
                curvature[which] = np.maximum(curvature[which], largest)
        self.curvature = np.concatenate((self.curvature, curvature))
