"""The constrained superposition of structures, and its penalised neighbour.

With one part per norm, and the residual ``E = target - sum(parts)``, the problem is

    minimise sum(lam * norm(part))  subject to  norm.dual(E) <= lam for every norm.

Douglas-Rachford splitting gives each norm its part and its own copy of E. An l1 norm needs
neither, since its prox and its box join the coupling of the others in closed form. That takes a
third of the iterations of one copy per term. Any U inside all the dual balls, split as
``sum(W)``, bounds the optimum below by ``<U, target> - sum(lam * norm(W))``.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._records import saved_as
from .._typing import Array
from ..norms import L1, Norm
from .anderson import Anderson
from .spectral import tracking

GAP = 4e-6
VIOLATION = 1e-5
_ITERATIONS = 5000
_FIRST_STRIDES = (0.4, 1.0)  # of the parts, and of the copies
_EPOCH = 60


@saved_as("Superposition")
@dataclass(frozen=True)
class Superposition:
    """``gap`` is the objective's certified relative error, ``violation`` the constraints'."""

    parts: tuple[Array, ...]
    objective: float
    gap: float
    violation: float
    iterations: int

    @property
    def converged(self) -> bool:
        return self.gap <= GAP and self.violation <= VIOLATION


def first_parts(target: Array, norms: Sequence[Norm], lams: Array) -> list[Array]:
    """Start with the one structure that explains the target most cheaply."""
    alone = [norm._prox(target, lam) for norm, lam in zip(norms, lams, strict=True)]
    # The penalised objective of a lone prox is (||target||^2 - ||prox||^2) / 2.
    best = np.argmax([np.vdot(part, part) for part in alone])
    return [part * (k == best) for k, part in enumerate(alone)]


def penalized_parts(
    target: Array, norms: Sequence[Norm], lams: Array, start: Sequence[Array], tolerance: float,
    sweeps: int,
) -> list[Array]:  # fmt: skip
    """Minimise ``||E||^2 / 2 + sum(lam * norm(part))`` by sweeps over the parts, with momentum.

    The sweeps end once they move the parts by less than ``tolerance`` times the residual.
    """
    # The first part is minimised out, which makes this FISTA when there are two.
    parts, ahead, run = list(start), list(start[1:]), 0
    for _ in range(sweeps):
        residual = target - sum(ahead[1:], ahead[0])
        parts[0] = norms[0]._prox(residual, lams[0])
        residual -= parts[0]
        moves, length, turn = [], 0.0, 0.0
        for k, guess in enumerate(ahead, 1):
            part = norms[k]._prox(residual + guess, lams[k])
            step = part - guess
            residual -= step
            moves.append(part - parts[k])
            parts[k] = part
            length, turn = length + np.vdot(step, step), turn + np.vdot(step, moves[-1])
        if length <= tolerance**2 * np.vdot(residual, residual):
            break
        run = run + 1 if turn > 0 else 0
        ahead = [part + run / (run + 3) * move for part, move in zip(parts[1:], moves, strict=True)]
    return parts


def penalized_sum(target: Array, norms: Sequence[Norm], lams: Array) -> Array:
    """The sum of the penalised problem's parts, roughly."""
    if len(norms) == 1:
        return norms[0]._prox(target, lams[0])
    movers = list(map(tracking, norms))
    start = first_parts(target, movers, lams)
    return np.sum(penalized_parts(target, movers, lams, start, 5e-3, 100), axis=0)


class _Splitting:
    """The state is (2, norms, *shape): a part and a copy of E for each norm but the l1."""

    def __init__(self, target: Array, norms: Sequence[Norm], lams: Array) -> None:
        self.target, self.norms, self.lams = target, norms, lams
        self.l1 = next((k for k, norm in enumerate(norms) if isinstance(norm, L1)), None)
        self.split = [k for k in range(len(norms)) if k != self.l1]
        self.strides = np.array(_FIRST_STRIDES)
        self.anchor: Array | None = None
        self.track_afresh()
        # Where a norm charges nothing, its dual ball allows no residual at all.
        ones = np.ones(target.shape)
        self.free = [norm._prox(ones, 1.0) == 1 for norm in norms]
        caps = np.inf * ones
        if self.l1 is not None:
            caps = lams[self.l1] * norms[self.l1]._polar(ones)
        self.pinned = np.any(self.free, axis=0)
        self.caps = np.where(self.pinned, 0.0, caps)
        self.floors = -self.caps

    def track_afresh(self) -> None:
        """Make the next proxes exact, in case the tracked subspaces have missed a direction."""
        self.movers = [[tracking(self.norms[k]) for k in self.split] for _ in range(2)]

    def start(self) -> Array:
        movers = list(map(tracking, self.norms))
        parts = first_parts(self.target, movers, self.lams)
        if len(parts) > 1:
            parts = penalized_parts(self.target, movers, self.lams, parts, 5e-3, 300)
        residual = self._boxed(self.target - np.sum(parts, axis=0))
        return np.array(
            [
                [parts[k] + self.strides[0] * residual for k in self.split],
                [residual] * len(self.split),
            ]
        )

    def _boxed(self, values: Array) -> Array:
        return np.maximum(np.minimum(values, self.caps, out=values), self.floors, out=values)

    def step(self, state: Array) -> Array:
        """Return the Douglas-Rachford step, and keep what :meth:`certified` needs."""
        self.proxes = proxes = np.empty(state.shape)
        for slot, k in enumerate(self.split):
            proxes[0, slot] = self.movers[0][slot]._prox(
                state[0, slot], self.strides[0] * self.lams[k]
            )
            proxes[1, slot] = self.movers[1][slot]._prox(state[1, slot], self.lams[k])
        count = len(self.split)
        give, slack = count * self.strides[0], self.strides[1] / count
        step = proxes - state
        reflected = proxes + step
        parts, copies = reflected[:, 0] if count == 1 else reflected.sum(axis=1)
        left, copy = self.target - parts, copies * (-1 / count)
        residual = self._boxed(copy + slack * self._boxed((left - copy) * (1 / (give + slack))))
        self.unboxed = (left - residual) * (1 / give)
        self.dual = self._boxed(self.unboxed.copy())
        step[0] += self.strides[0] * self.dual
        step[1] += residual
        return step

    def rebalanced(self, state: Array) -> Array | None:
        """Match the strides to how far the primal and the dual points have moved since last time.

        Small penalties leave the parts far to go in small steps. Return the state of the last
        step under the new strides, or None if the old ones will do.
        """
        primal = np.stack([self.proxes[0], state[1] - self.proxes[1]])
        dual = (state - primal) / self.strides.reshape(2, *[1] * (state.ndim - 1))
        before, self.anchor = self.anchor, np.stack([primal, dual])
        if before is None:
            return None
        moved = np.linalg.norm((self.anchor - before).reshape(2, 2, -1), axis=2) + 1e-14
        factors = np.clip(np.sqrt(moved[0] / moved[1] / self.strides), 0.25, 4)
        if np.abs(np.log2(factors)).max() < 0.7:
            return None
        self.strides = np.clip(self.strides * factors, 1e-3, 1e4)
        return primal + dual * self.strides.reshape(2, *[1] * (state.ndim - 1))

    def certified(self, iterations: int) -> Superposition:
        """The parts of the last step, which have exact zeros and rank, with their errors."""
        entries = (self.unboxed - self.dual) * (len(self.split) * self.strides[0])
        parts = [np.where(self.pinned, 0.0, entries) for _ in self.norms]
        shares = [np.zeros(self.target.shape) for _ in self.norms]
        for slot, k in enumerate(self.split):
            parts[k], shares[k] = (
                self.proxes[0, slot].copy(),
                self.proxes[1, slot] / self.strides[1],
            )
        residual, unshared = self.target - np.sum(parts, axis=0), self.dual - np.sum(shares, axis=0)
        for part, free in zip(parts, self.free, strict=True):
            part[free] += residual[free]
            residual[free] = unshared[free] = 0.0
        shares[self.l1 or 0] += unshared

        objective, price = self._cost(parts), self._cost(shares)
        violation = self._reach(residual) - 1
        lower = max((np.vdot(self.dual, self.target) - price) / self._reach(self.dual), 0.0)
        # To first order, widening the constraints lowers the optimum by violation * price.
        error = max(objective - lower, violation * price)
        gap = error / max(objective, 1e-9 * np.vdot(self.target, self.target))
        return Superposition(tuple(parts), objective, float(gap), violation, iterations)

    def _cost(self, parts: Sequence[Array]) -> float:
        return float(self.lams @ [n._value(x) for n, x in zip(self.norms, parts, strict=True)])

    def _reach(self, u: Array) -> float:
        """By how much ``u`` must be divided to lie in every dual ball."""
        return float(max(1.0, *([norm._dual(u) for norm in self.norms] / self.lams)))


def superposition(target: Array, norms: Sequence[Norm], lams: Array) -> Superposition:
    """Solve the constrained problem for a nonzero target of moderate size and positive ``lams``."""
    splitting = _Splitting(target, norms, lams)
    state = splitting.start()
    mixer = Anderson(state.size)
    # A certificate costs more than a step, so the steps' length predicts when one will pass.
    check_at, due = 1e-4 * np.linalg.norm(state[1]), 50
    for iteration in range(1, _ITERATIONS + 1):
        step = splitting.step(state)
        length = float(np.linalg.norm(step))
        if length <= check_at or iteration in (due, _ITERATIONS):
            found = splitting.certified(iteration)
            if found.converged:
                break
            if iteration == due or length < 1e-12:
                splitting.track_afresh()
            excess = max(found.gap / GAP, found.violation / VIOLATION)
            check_at, due = length * np.clip(1.2 / excess, 0.1, 0.85), iteration + 50
        if iteration % _EPOCH == 0 and (fresh := splitting.rebalanced(state)) is not None:
            state, mixer = fresh, Anderson(state.size)
        else:
            state = mixer.advance(state, step, length)
    return found
