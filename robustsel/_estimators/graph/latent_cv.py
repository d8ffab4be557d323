"""Choose the rank, the edges and the shrinkage of a latent-variable graph by held-out likelihood.

The three run over ladders, and the search steps along one ladder at a time. Each fold starts from
its fit at the best setting so far.
"""

from bisect import bisect
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..._solvers.definite import gaussian_loss
from ..._solvers.latent import LatentIterate
from ..._typing import Array
from ..covariance.held_out import Folds, per_column
from ..covariance.long_tails import PREMIUM, ledoit_wolf
from ..covariance.moments import shrunk
from .latent_search import EdgeSearch, most_edges, most_factors

Setting = tuple[int, int, float]  # rank, edges, shrinkage

_SHRINKAGES = (0.0, 1e-4, 1e-3, 0.003, 0.01, 0.02, 0.04, 0.08, 0.15, 0.25, 0.4, 0.6, 0.8)
_EDGES_PER_COLUMN = (0, 0.125, 0.25, 0.5, 1, 1.5, 2, 3, 4, 6, 8)
_RANK_GROWTH = 1.4
_NEGLIGIBLE = 5e-4  # in log-likelihood a column


@dataclass(frozen=True)
class HeldOutChoice:
    """``table`` has each rank tried, with the edges and the loss of its best setting."""

    chosen: Setting
    table: list[tuple[int, int, float]]
    plausible: Array


class _HeldOut:
    """The loss of each setting in each fold."""

    def __init__(self, folds: Folds) -> None:
        self.folds, self.d = folds, folds.moments.p
        self.losses: dict[Setting, Array] = {}
        self.starts: list[LatentIterate | None] = [None] * len(folds.tests)
        self.best: Setting | None = None

    def loss(self, setting: Setting) -> float:
        return float(self.folds.shares @ self.losses[setting])

    def _fit(self, fold: int, setting: Setting) -> tuple[LatentIterate, float]:
        (rank, edges, shrinkage), (training, test) = setting, self.folds.split(fold)
        search = EdgeSearch(shrunk(training.correlation, shrinkage), training.n, edges, _no_tick)
        start = self.starts[fold]
        point = search.resized(
            search.no_edges(rank) if start is None else search.at_rank(start, rank)
        )
        loadings = point.loadings()
        loss = gaussian_loss(test, point.sparse() - loadings @ loadings.T)
        return point, per_column(loss + 2 * np.log(training.scales).sum(), self.d)

    def _score(self, setting: Setting) -> list[LatentIterate]:
        fits = self.folds.workers.map(
            lambda fold: self._fit(fold, setting), range(len(self.starts)), 5e-9 * self.d**3,
            "cross-validation",
        )  # fmt: skip
        self.losses[setting] = np.array([loss for _, loss in fits])
        return [point for point, _ in fits]

    def improves(self, setting: Setting) -> bool:
        """Try a setting, and make it the best if it clearly is."""
        if setting in self.losses:
            return False
        fits = self._score(setting)
        if self.best and not self.loss(setting) < self.loss(self.best) - _NEGLIGIBLE:
            return False
        self.best, self.starts = setting, [*fits]
        return True

    def shrink_towards(self, intensity: float) -> None:
        """Raise the best setting's shrinkage up to ``intensity``, as far as that costs little."""
        assert self.best is not None
        (rank, edges, first), least = self.best, self.loss(self.best)
        for shrinkage in (each for each in _SHRINKAGES if first < each <= intensity):
            self._score(setting := (rank, edges, shrinkage))
            if self.loss(setting) > least + PREMIUM:
                return
            self.best = setting

    def choice(self) -> HeldOutChoice:
        """A rank is plausible if the folds put its loss within a standard error of the best."""
        assert self.best is not None
        by_rank = {setting[0]: setting for setting in sorted(self.losses, key=self.loss)[::-1]}
        settings = sorted((by_rank | {self.best[0]: self.best}).values())
        with np.errstate(invalid="ignore"):
            excess = np.array([self.losses[each] - self.losses[self.best] for each in settings])
            errors = excess.std(axis=1) / np.sqrt(max(len(self.starts) - 1, 1))
        table = [(each[0], each[1], self.loss(each)) for each in settings]
        return HeldOutChoice(self.best, table, excess.mean(axis=1) <= errors)


def _no_tick(stage: str) -> None:
    """The folds are counted whole."""


def _rank_ladder(most: int) -> list[int]:
    ranks = [0]
    while ranks[-1] < most:
        ranks.append(min(max(ranks[-1] + 1, round(ranks[-1] * _RANK_GROWTH)), most))
    return ranks


def tuned_by_cv(
    folds: Folds, rank: int | None, n_edges: int | None, shrinkage: float | None
) -> HeldOutChoice:
    """Tune those of the three that are None."""
    d, n, held_out = folds.moments.p, folds.moments.n, _HeldOut(folds)
    ranks = _rank_ladder(min(most_factors(d), n // 2)) if rank is None else [rank]
    counts = sorted({round(d * k) for k in _EDGES_PER_COLUMN}) if n_edges is None else [n_edges]
    shrinkages = _SHRINKAGES if shrinkage is None else (shrinkage,)
    sizes = len(ranks), len(counts), len(shrinkages)

    def improves(place: Array) -> bool:
        if not all(0 <= k < size for k, size in zip(place, sizes, strict=True)):
            return False
        k, edges = ranks[place[0]], counts[place[1]]
        edges = min(edges, max(most_edges(d, k), 0)) if n_edges is None else edges
        return held_out.improves((k, edges, shrinkages[place[2]]))

    # Structure does part of the work, so the search starts at half of Ledoit and Wolf's shrinkage.
    intensity, long_tails = ledoit_wolf(folds.moments)
    place = np.array([0, 0, max(bisect(shrinkages, intensity / 2) - 1, 0)])
    improves(place)
    moves = [sign * axis for axis, sign in product(np.eye(3, dtype=int), (1, -1))]
    moves += [
        np.array([-1, 1, 0]),
        np.array([1, -1, 0]),
    ]  # edges and factors stand in for each other
    moved = True
    while moved:
        moved = False
        for move in moves:
            while step := next((k for k in (1, 2) if improves(place + k * move)), 0):
                place, moved = place + step * move, True
    if shrinkage is None and long_tails:
        held_out.shrink_towards(intensity)
    return held_out.choice()
