"""Choose the penalties of an elementary covariance by cross-validation in Frobenius norm.

A superposition is scored through its penalised neighbour, whose solution is feasible for it and
nearly optimal, and takes a small share of the time.
"""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..._solvers.spectral import tracking
from ..._solvers.superposition import first_parts, penalized_parts
from ..._typing import Array
from ...norms import L1, Group, Norm
from .held_out import Folds
from .structures import STRUCTURES

_STEPS_PER_DOUBLING = 4
_LOWEST = 2.0**-14  # of the typical penalty
_TOLERANCE, _SWEEPS = 3e-3, 40
_TIE = 1e-5


def _typical_penalty(folds: Folds, structure: str, norm: Norm) -> float:
    """About the size of the sampling noise in one of the structure's atoms."""
    p, groups, share = folds.moments.p, folds.moments.groups, folds.shares[0]
    noise = folds.tests[0] - folds.whole
    np.fill_diagonal(noise, 0.0)
    entry = np.linalg.norm(noise) / p * np.sqrt(share / (1 - share))
    largest = 1 if groups is None else np.bincount(groups).max()
    if isinstance(norm, Group) and norm.order == np.inf:
        largest **= 2  # the dual norm adds up a block's entries
    width = {"sparse": 1.0, "group": 0.7 * largest, "lowrank": 1.2 * np.sqrt(p)}[structure]
    return float(max(entry, 1e-12) * width)


@dataclass
class _Fold:
    norms: list[Norm]
    parts: list[Array]


class HeldOutLoss:
    """The mean squared distance of the fits to each fold's training rows from its held-out rows."""

    def __init__(self, folds: Folds, norms: Mapping[str, Norm]) -> None:
        self.folds, count = folds, len(folds.tests)
        self.states = [_Fold(list(map(tracking, norms.values())), []) for _ in range(count)]
        self.spectra = list(map(self._spectrum, range(count))) if [*norms] == ["lowrank"] else []

    def _spectrum(self, fold: int) -> tuple[Array, Array, float]:
        """In the training eigenvectors, only the diagonal of the loss depends on the penalty."""
        test = self.folds.tests[fold]
        values, vectors = np.linalg.eigh(self.folds.training(fold))
        diagonal = np.einsum("ij,ij->j", vectors, test @ vectors)
        return values, diagonal, np.vdot(test, test) - diagonal @ diagonal

    def _fold_loss(self, fold: int, lams: Array) -> float:
        state, lams = self.states[fold], lams * self.folds.inflation[fold]
        if self.spectra:
            values, diagonal, rest = self.spectra[fold]
            return rest + np.sum((L1()._prox(values, lams[0]) - diagonal) ** 2)
        training = self.folds.training(fold)
        if len(lams) == 1:
            error = state.norms[0]._prox(training, lams[0])
        else:
            start = state.parts or first_parts(training, state.norms, lams)
            state.parts = penalized_parts(training, state.norms, lams, start, _TOLERANCE, _SWEEPS)
            error = sum(state.parts[1:], state.parts[0])
        error -= self.folds.tests[fold]
        return float(np.vdot(error, error))

    def __call__(self, lams: Array) -> float:
        seconds = self.folds.whole.size * (5e-8 if len(lams) == 1 else 1e-7)
        losses = self.folds.workers.map(
            lambda fold: self._fold_loss(fold, lams), range(len(self.states)), seconds,
            "cross-validation",
        )  # fmt: skip
        return float(self.folds.shares @ losses)


def _descend(loss: HeldOutLoss, start: Array, value: float, tuned: Array) -> tuple[Array, float]:
    """Move each tuned penalty, and all at once, in ever smaller ratios while the loss falls."""
    axes = np.eye(len(start), dtype=int)[tuned]
    directions = [*axes, *([axes.sum(axis=0)] if len(axes) > 1 else [])]
    place, seen = np.zeros(len(start), int), {(0,) * len(start)}

    def at(point: Array) -> Array:
        return start * 2.0 ** (point / _STEPS_PER_DOUBLING)

    for stride in (4, 2, 1):
        moved = True
        while moved:
            moved = False
            for move in (sign * stride * way for way in directions for sign in (-1, 1)):
                while tuple(place + move) not in seen and all(at(place + move) >= _LOWEST * start):
                    seen.add(tuple(place + move))
                    if (trial := loss(at(place + move))) >= value * (1 - _TIE):
                        break
                    place, value, moved = place + move, trial, True
    return at(place), value


def _alone(folds: Folds, structure: str, norm: Norm) -> tuple[float, float]:
    """The best penalty for one structure, and its loss. A coarse scan guards against plateaus."""
    loss = HeldOutLoss(folds, {structure: norm})
    scan = _typical_penalty(folds, structure, norm) * 2.0 ** np.array([[3], [2], [1], [0], [-2]])
    values = np.array([loss(lams) for lams in scan])
    best = np.flatnonzero(values <= values.min() * (1 + 1e-12))[-1]
    lams, value = _descend(loss, scan[best], values[best], np.ones(1, bool))
    return lams[0], value


def tuned_penalties(folds: Folds, norms: Mapping[str, Norm], given: Array) -> Array:
    """Fill in the penalties that are NaN in ``given``."""
    # The search runs in one order, however the structures were listed.
    order = np.argsort([STRUCTURES.index(structure) for structure in norms])
    lams = _search(folds, {name: norms[name] for name in STRUCTURES if name in norms}, given[order])
    return lams[np.argsort(order)]


def _search(folds: Folds, norms: Mapping[str, Norm], given: Array) -> Array:
    if len(norms) == 1:
        return np.array([_alone(folds, *each)[0] * folds.unit for each in norms.items()])
    tuned = np.isnan(given)
    starts = [np.array([_typical_penalty(folds, *each) for each in norms.items()])]
    for structure, norm in norms.items():
        # Start also where this structure is at its best, and the others are about to enter.
        lam = _alone(folds, structure, norm)[0]
        residual = folds.whole - norm._prox(folds.whole, lam)
        np.fill_diagonal(residual, 0.0)
        entering = [
            lam if other is norm else 0.8 * other._dual(residual) for other in norms.values()
        ]
        starts.append(np.maximum(entering, _LOWEST * starts[0]))
    starts = [np.where(tuned, start, given / folds.unit) for start in starts]
    loss = HeldOutLoss(folds, norms)
    values = [loss(start) for start in starts]
    best = int(np.argmin(values))
    return _descend(loss, starts[best], values[best], tuned)[0] * folds.unit


def loss_curves(folds: Folds, norms: Mapping[str, Norm], lams: Array) -> list[tuple[Array, Array]]:
    """For each structure, penalties around its own and their root mean squared error per entry."""
    loss, curves = HeldOutLoss(folds, norms), []
    ratios = np.geomspace(4, 0.25, 17 if len(lams) == 1 else 9)
    for k, (structure, norm) in enumerate(norms.items()):
        grid = np.tile(lams / folds.unit, (len(ratios), 1))
        grid[:, k] = ratios * (grid[0, k] or _typical_penalty(folds, structure, norm))
        errors = np.sqrt([loss(point) for point in grid]) / folds.moments.p
        curves.append((grid[:, k] * folds.unit, errors * folds.unit))
    return curves
