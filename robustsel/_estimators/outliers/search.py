"""Decide which rows are outliers: search for the partition with the best score.

Only partitions that confirm themselves compete. Each trimmed fit leads to one, and the moves of
:mod:`.moves` lead from the best so far to others.
"""

import math
from dataclasses import replace

import numpy as np

from ..._kernels.concentrate import choose_smallest
from ..._kernels.linear import residuals
from ..._parallel import Workers
from ..._typing import Array
from ..regression.problem import Problem
from ..regression.selection import select_terms
from .common_shift import MOST_ROWS, shifted_groups
from .covariates import Covariates, spread_covariates
from .curves import with_spline
from .gaps import detached_outliers
from .moves import moves, other_majority
from .noise import ErrorModel, choose_error_model
from .partition import Partition, Reweighting, fixed_partition
from .score import score

# Candidates compete on the smaller sample, and the noise model's parts are chosen on the larger.
_SAMPLE_ROWS = (500, 20_000)
_MOST_STEPS, _LEADERS = 10, 2
# With more degrees of freedom for each column, needless terms hardly blur the residuals.
_DF_PER_COLUMN = 4
_WHOLE_GROUP = 0.9
_LARGE_SAMPLE = 2000  # a smaller sample of it has already decided on the majority
_OTHER_MAJORITY = 0.2  # of the rows, flagged in exchange
# So many flags, and such a share of them, within this squared score may be a tail.
_TAIL_ROWS, _TAIL_SHARE, _TAIL_SCORE = 3, 0.15, 30.0


def _key(kept: Array, blocks: Array) -> bytes:
    return kept.tobytes() + blocks.tobytes()


def _at_stake(best: Partition, other: Partition, lead: float) -> int:
    """Count the rows in dispute with a partition that scores worse by ``lead``.

    A few further flags put nothing at stake, but an exchange does, or a quarter of the rows.
    """
    n, root = len(best.kept), math.sqrt(max(best.df, 1))
    own, others = (
        int(np.count_nonzero(rows)) for rows in (other.kept > best.kept, other.kept < best.kept)
    )
    # The scores of two separate groups of rows differ by chance, with a standard error of 2 * root.
    if lead > 2 + root * (4 if 5 * min(own, others) > n else 1):
        return 0
    return max(own, others) if 4 * max(own, others) > n else min(own, others)


class _Search:
    """The partitions met so far. With ``select``, a move may also change the terms."""

    def __init__(self, problem: Problem, select: bool, workers: Workers) -> None:
        self.problem, self.select, self.workers = problem, select, workers
        self.models: dict[bytes, Reweighting] = {}
        self.selections: dict[bytes, Array] = {}
        self.scores: dict[int, tuple[float, Partition]] = {}
        self.found: dict[bytes, Partition] = {}
        self.visited: set[bytes] = set()
        self.covariates: Covariates | None = None
        self.detached: Array | None = None
        self.majority = np.zeros(problem.n, bool)
        self.suspects: list[Array] = []

    def _model(self, blocks: Array) -> Reweighting:
        if (key := blocks.tobytes()) not in self.models:
            self.models[key] = Reweighting(self.problem, blocks)
        return self.models[key]

    def _terms(self, kept: Array, blocks: Array) -> Array:
        if (
            key := kept.tobytes() if self.problem.narrow else _key(kept, blocks)
        ) not in self.selections:
            self.selections[key] = select_terms(self.problem, kept, blocks, thorough=False)
        return self.selections[key]

    def _score(self, partition: Partition) -> float:
        if id(partition) not in self.scores:
            self.scores[id(partition)] = score(self.problem, partition), partition
        return self.scores[id(partition)][0]

    def _ranked(self, partitions: list[Partition]) -> list[Partition]:
        distinct = list({id(partition): partition for partition in partitions}.values())
        if len(distinct) > 1:
            distinct.sort(key=lambda partition: (partition.capped, self._score(partition)))
        return distinct

    def _gaussian(self, kept: Array, blocks: Array, select: bool) -> Partition:
        """Settle the flags under Gaussian errors; with ``select``, in turn with the terms."""
        self.workers.tick("reweighting")
        for _ in range(_MOST_STEPS):
            blocks = self._terms(kept, blocks) if select else blocks
            partition = self._model(blocks).gaussian(kept)
            if not select or np.array_equal(partition.kept, kept):
                break
            kept = partition.kept
        return partition

    def _enter(self, partition: Partition) -> None:
        self.found.setdefault(_key(partition.kept, partition.blocks), partition)

    def _is_new(self, kept: Array, blocks: Array) -> bool:
        count = len(self.visited)
        self.visited.add(_key(kept, blocks))
        return len(self.visited) > count

    def _noise_of(self, gaussian: Partition) -> ErrorModel | None:
        if self.covariates is None:
            return None
        return choose_error_model(
            gaussian.errors, gaussian.informative, self.covariates, gaussian.df
        )

    def _visit_settled(self, gaussian: Partition, noise: ErrorModel | None = None) -> None:
        """Enter a partition of Gaussian errors, or the one that its own noise model leads to."""
        if self._is_new(gaussian.kept, gaussian.blocks):
            noise, detached = noise or self._noise_of(gaussian), self.detached
            if np.count_nonzero(self.majority > gaussian.kept) > _OTHER_MAJORITY * self.problem.n:
                detached = None
            if noise or (detached is not None and (gaussian.kept & detached).any()):
                model = self._model(gaussian.blocks)
                gaussian = model.settle(gaussian.kept, self.covariates, noise, detached=detached)
            self._enter(gaussian)

    def _visit_first(self, first: Partition, covariates: Covariates) -> None:
        """Find the detached groups, which stay flagged in every partition of the same majority."""
        self.covariates, self.majority = covariates, first.kept
        noise = self._noise_of(first)
        self.detached, found = detached_outliers(
            self._model(first.blocks), first, covariates, noise, self.suspects
        )
        if found is not None or noise is None:
            self._is_new(first.kept, first.blocks)
            self._enter(found or first)
        else:
            self._visit_settled(first, noise)

    def _visit(self, kept: Array, blocks: Array, select: bool, noise: ErrorModel | None) -> None:
        if noise is None:
            return self._visit_settled(self._gaussian(kept, blocks, select))
        blocks = self._terms(kept, blocks) if select else blocks
        if self._is_new(kept, blocks):
            self.workers.tick("reweighting")
            model = self._model(blocks)
            self._enter(model.settle(kept, self.covariates, noise, detached=self.detached))

    def _visit_all(self, blocks: Array) -> None:
        """Flags that run on from the kept rows may be the tail that hides a noise model."""
        model, kept = self._model(blocks), np.ones(self.problem.n, bool)
        if (noise := self._noise_of(model.settle(kept, rounds=0))) is not None:
            self._visit(kept, blocks, False, noise)

    def suspect_as(self, earlier: "_Search") -> None:
        """Take the responses as far out as a smaller sample's detached ones for suspects."""
        if earlier.detached is not None:
            theirs = earlier.problem.data[-1][earlier.detached]
            for sign in (1, -1):
                if len(end := sign * theirs[sign * theirs > 0]):
                    self.suspects.append(sign * self.problem.data[-1] >= end.min())

    def starts_from(self, coefs: Array, h: int, dense: bool) -> list[tuple[Array, Array]]:
        """The ``h`` or so rows closest to each fit, with the fit's own terms unless ``dense``."""
        problem = self.problem
        counts = np.clip((problem.n + np.count_nonzero(coefs, axis=1) + 1) // 2, h, problem.n)
        subsets, starts = np.empty((len(coefs), problem.n), bool), []
        if dense:
            blocks = np.ones(len(problem.terms), bool)
            self._model(blocks).approach(subsets, coefs, counts)
            return [(kept, blocks) for kept in {kept.tobytes(): kept for kept in subsets}.values()]
        resid, work = np.empty(problem.n), np.empty((3, problem.n))
        for kept, coef, count in zip(subsets, coefs, counts.tolist(), strict=True):
            residuals(problem.data, coef, resid)
            choose_smallest(resid, count, kept, work)
            starts.append((kept, problem.with_margins(problem.block_norms(coef) > 0)))
        return starts

    def run(
        self, starts: list[tuple[Array, Array]], sources: Array | None, noisy: bool
    ) -> Partition:
        """Search from pairs of kept rows and blocks. The spread may follow the ``sources``."""
        problem = self.problem
        settled = self._ranked([self._gaussian(kept, own, not own.all()) for kept, own in starts])
        if problem.n < _LARGE_SAMPLE:
            others = [
                self._gaussian(*start, False) for start in other_majority(problem, settled[0])
            ]
            settled = self._ranked(settled + others)
        if noisy:
            self._visit_first(settled[0], spread_covariates(problem, settled[0].coef, sources))
        # A noise model changes the order of the leaders, and of the one that keeps most rows.
        fullest = max(settled, key=lambda partition: partition.df + len(partition.root))
        for partition in [*settled[:_LEADERS], fullest]:
            self._visit_settled(partition)
        best, ranked = None, self._ranked(list(self.found.values()))
        for _ in range(_MOST_STEPS):
            if ranked[0] is best:
                break
            best = ranked[0]
            for kept, blocks in moves(problem, best):
                self._visit(kept, blocks, not (problem.narrow or blocks.all()), best.noise)
            near = best.scores[~best.kept] < _TAIL_SCORE
            if best.noise is None and near.sum() >= max(_TAIL_ROWS, _TAIL_SHARE * len(near)):
                self._visit_all(best.blocks)
            for other in (
                ranked[:_LEADERS] if self.select and best.df < _DF_PER_COLUMN * problem.size else ()
            ):
                self._visit(other.kept, other.blocks, True, other.noise)
                if problem.narrow:
                    self._visit(other.kept, np.ones_like(other.blocks), False, other.noise)
            ranked = self._ranked(list(self.found.values()))
        best, *others = ranked
        stakes = (
            _at_stake(best, o, self._score(o) - self._score(best)) for o in others if not o.capped
        )
        return replace(best, disputed=max(stakes, default=0))


def _along_curve(
    problem: Problem, best: Partition, detached: Array | None, workers: Workers
) -> Partition:
    """Take back the flagged rows that a missed curve explains, if that scores better."""
    if not problem.noisy or (curved := with_spline(problem, best)) is None:
        return best
    start = (
        best.kept,
        np.ones(len(curved.terms), bool) if problem.narrow else np.append(best.blocks, True),
    )
    found = _Search(curved, False, workers).run(
        [start, (np.ones(problem.n, bool), start[1])], None, True
    )
    if found.capped or (score(curved, found) > score(problem, best) and not best.capped):
        return best
    # A curve that reaches only part of a detached group has bent to its leverage points.
    if detached is not None and found.kept[detached].mean() < _WHOLE_GROUP:
        return best
    return replace(fixed_partition(problem, found.kept | best.kept, best.blocks), gaussian=False)


def best_partition(
    problem: Problem, coefs: Array, h: int, select: bool, workers: Workers
) -> Partition:
    """Reweight from the ``h`` best rows of each candidate fit, and return the best partition.

    With ``select``, rows may be judged under some of the terms only.
    """
    counts = [max(count, 20 * problem.size) for count in _SAMPLE_ROWS]
    stages = [problem.sample(count) for count in sorted(set(counts)) if 2 * count < problem.n]
    first, *later = [*stages, problem]
    dense = not select or (problem.narrow and not problem.crowded)
    search = _Search(first, select, workers)
    starts = search.starts_from(coefs, h * first.n // problem.n, dense)
    if not dense and first.size < first.n <= MOST_ROWS:
        few = problem.with_margins(np.zeros(len(problem.terms), bool))
        starts += [(~group, few) for group in shifted_groups(first)]
    if select and first.n < _DF_PER_COLUMN * first.size:
        # So many columns can bend a trimmed fit through outliers that the response alone shows.
        few, ranks = problem.with_margins(np.zeros(len(problem.terms), bool)), first.order.argsort()
        starts += [(ranks < 0.85 * first.n, few), (ranks >= 0.15 * first.n, few)]
    best = search.run(starts, None, problem.noisy)
    disputed = best.disputed * problem.n // first.n
    for number, stage in enumerate(later):
        noisy, sources = problem.noisy, None
        if number and noisy:
            assert search.covariates is not None
            noisy = best.noise is not None
            sources = search.covariates.sources[best.noise.active] if best.noise else None
        search, earlier = _Search(stage, select, workers), search
        search.suspect_as(earlier)
        count = int(max(h / problem.n, best.kept.mean()) * stage.n)
        starts = search.starts_from(best.coef[None], count, bool(best.blocks.all()))
        best = search.run(starts, sources, noisy)
    best = replace(best, disputed=disputed)
    return _along_curve(problem, best, search.detached, workers)
