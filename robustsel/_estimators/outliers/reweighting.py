"""Decide which rows are outliers: the reweighting of every trimmed fit.

From each candidate, rows are judged one by one until the partitions settle. Where candidates
settle differently they meet in pairs, and the winner then meets its own neighbours.
"""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace

import numpy as np

from ..._kernels.concentrate import choose_smallest
from ..._kernels.linear import residuals
from ..._parallel import Workers
from ..._typing import Array
from ..lts.search import Starts, Trimming, universal_penalty
from ..regression.problem import Problem
from ..regression.selection import select_terms
from .partition import Partition, advantage, judge, judge_and_select, tightness

Judge = Callable[[Problem, Array, Array], Partition]

# With this many spare rows no subset looks tight by chance, and with this few every subset does.
_AMPLE_DF, _SCANT_DF = 400, 5
_SAMPLE_ROWS = 1000


def _reopen_weak_levels(problem: Problem, partition: Partition) -> Array:
    """Where a level has lost half of its rows, keep the majority nearest its median instead."""
    kept = partition.kept.copy()
    for codes in problem.groups:
        counts = np.bincount(codes)
        weak = (2 * np.bincount(codes, partition.kept) <= counts) & (counts > 1)
        for level in np.flatnonzero(weak):
            rows = np.flatnonzero(codes == level)
            distance = np.abs(partition.resid[rows] - np.median(partition.resid[rows]))
            kept[rows] = distance <= np.sort(distance)[len(rows) // 2] * (1 + 1e-9)
    return kept


def _neighbours(problem: Problem, partition: Partition) -> Iterator[Array]:
    """Subsets from which the flags might settle better."""
    if problem.groups:
        reopened = _reopen_weak_levels(problem, partition)
        if not np.array_equal(reopened, partition.kept):
            yield reopened
    flagged = np.flatnonzero(~partition.kept)
    doubtful = partition.df < _AMPLE_DF or partition.capped
    if doubtful or problem.n <= 2 * _SAMPLE_ROWS:
        # Take back the nearest flagged rows: those short of the widest gap, then more and more.
        sizes = np.abs(partition.resid[flagged]) + 1e-300
        order = np.argsort(sizes)
        counts = {-(-len(flagged) * share // 6) for share in ((1, 3, 6) if doubtful else (3,))}
        if doubtful and len(flagged) > 1:
            counts.add(1 + int(np.argmax(sizes[order[1:]] / sizes[order[:-1]])))
        for count in sorted(counts - {0}):
            kept = partition.kept.copy()
            kept[flagged[order[:count]]] = True
            yield kept
    if len(flagged) > 0.25 * problem.n and partition.blocks.all() and problem.n < 10_000:
        yield ~partition.kept  # so many flagged rows may be the core of the true majority


def _trimmed_again(problem: Problem, partition: Partition) -> Iterator[tuple[Array, Array]]:
    """Run sparse LTS with the partition's terms unpenalised: it finds what their shrinkage hid."""
    noise = math.sqrt(partition.rss / max(partition.df, 1)) + problem.floor
    typical = noise * np.sqrt(problem.sizes)
    kept = int(np.count_nonzero(partition.kept))
    for h, share in ((kept, 0.3), (max(int(0.8 * kept), (problem.n + 1) // 2), 0.2)):
        weights, coef = (
            share * universal_penalty(problem, h) * typical * ~partition.blocks,
            partition.coef,
        )
        for _ in range(2):
            # Terms that have grown large are penalised less in their turn.
            relaxed = weights / (1 + 4 * problem.block_norms(coef) / typical)
            found = Starts.from_coefs(coef[None], problem.n)
            coef = Trimming(problem, h, relaxed, Workers()).advance(found, 3).coefs[0]
        yield found.subsets[0], problem.block_norms(coef) > 0


def _explained_by_indicator(
    problem: Problem, partition: Partition
) -> Iterator[tuple[Array, Array]]:
    """Take back the rows of a rare indicator that has more flagged ones than chance would give.

    Its effect cannot be seen in the kept rows, so no selection would find it.
    """
    firsts, flagged = problem.bounds[:-1], ~partition.kept
    unused = ~partition.blocks & (problem.sizes == 1) & ~problem.continuous[firsts]
    if not (unused.any() and flagged.any()):
        return
    from scipy.special import bdtrc

    blocks = unused.nonzero()[0]
    marks = problem.data[firsts[blocks]] != 0
    chances = bdtrc(marks[:, flagged].sum(axis=1) - 1, marks.sum(axis=1), flagged.mean())
    for k in np.argsort(chances, kind="stable")[:3]:
        if chances[k] * len(blocks) < 0.05:
            yield (
                partition.kept | marks[k],
                partition.blocks | (np.arange(len(unused)) == blocks[k]),
            )


class _Contest:
    """The distinct partitions met so far."""

    def __init__(self, problem: Problem, resettle: Judge) -> None:
        self.problem, self.resettle = problem, resettle
        self.partitions: dict[bytes, Partition] = {}

    def _champion(self, entrants: Iterable[Partition]) -> Partition:
        for partition in entrants:
            self.partitions.setdefault(
                partition.kept.tobytes() + partition.blocks.tobytes(), partition
            )
        # Those that flag more rows challenge those that flag fewer. Rounding decides no tie.
        best, *challengers = sorted(
            self.partitions.values(), key=lambda v: -np.count_nonzero(v.kept)
        )
        for challenger in challengers:
            if advantage(self.problem, challenger, best)[0] > 1e-8:
                best = challenger
        return best

    def winner(self, entrants: Iterable[Partition]) -> Partition:
        problem, best = self.problem, self._champion(entrants)
        for _ in range(10):
            starts = [(kept, best.blocks) for kept in _neighbours(problem, best)]
            if not problem.narrow:
                starts += [*_trimmed_again(problem, best), *_explained_by_indicator(problem, best)]
            trials = [self.resettle(problem, kept, blocks) for kept, blocks in starts]
            best, previous = self._champion(trials), best
            if best is previous:
                break
        df = max(best.df, 1)
        comparisons = (
            advantage(problem, best, v) for v in self.partitions.values() if v is not best
        )
        close = [at_stake for lead, at_stake in comparisons if df * lead < 2.0 + math.sqrt(df)]
        return replace(best, disputed=max(close, default=0))


def _rejudge_without_needless_terms(
    problem: Problem, best: Partition, others: list[Partition]
) -> Partition:
    """Needless columns overfit: they hide outliers and invent others.

    The terms are chosen on the kept rows and then held fixed, so that a smaller model cannot win
    by taking outliers back.
    """
    runners_up = [other for other in others if not other.capped and other.kept is not best.kept]
    runners_up.sort(key=lambda other: round(advantage(problem, best, other)[0], 8))
    winner = best
    for _ in range(3):
        blocks = select_terms(problem, winner.kept, best.blocks)
        if np.array_equal(blocks, winner.blocks):
            break
        if tightness(problem, best, judge(problem, best.kept, blocks, rounds=0)) > 6:
            break  # many terms were each too weak to keep, but together they are needed
        entrants = [
            judge(problem, partition.kept, blocks) for partition in [winner, *runners_up[:2]]
        ]
        winner = _Contest(problem, judge).winner(entrants)
        if np.array_equal(winner.kept, best.kept):
            return best
    if winner is best:
        return best
    full = judge(problem, winner.kept, best.blocks, rounds=0)
    return replace(full, capped=winner.capped, disputed=winner.disputed)


def _reweight_rows(
    problem: Problem, coefs: Array, h: int, select: bool, workers: Workers
) -> Partition:
    wide = select and not problem.narrow
    contest = _Contest(problem, judge_and_select if wide else judge)

    def from_candidate(coef: Array) -> Partition:
        resid, subset = np.empty(problem.n), np.empty(problem.n, bool)
        residuals(problem.data, coef, resid)
        choose_smallest(resid, h, subset, np.empty((3, problem.n)))
        blocks = problem.block_norms(coef) > 0 if wide else np.ones(len(problem.terms), bool)
        return contest.resettle(problem, subset, blocks)

    seconds = 0.0 if wide else 1e-9 * len(coefs) * problem.n * problem.size**2
    best = contest.winner(workers.map(from_candidate, list(coefs), seconds, "reweighting"))
    if wide or not select or not _SCANT_DF <= best.df < _AMPLE_DF:
        return best
    return _rejudge_without_needless_terms(problem, best, list(contest.partitions.values()))


def reweight(problem: Problem, coefs: Array, h: int, select: bool, workers: Workers) -> Partition:
    """Reweight from the ``h`` best rows of each candidate fit, and return the best partition.

    With ``select``, rows are judged under the terms that they support. The partition is then still
    a fit of the full model, unless the design is too wide for that.
    """
    count = max(_SAMPLE_ROWS, 20 * problem.size)
    if 2 * count >= problem.n:
        return _reweight_rows(problem, coefs, h, select, workers)
    # The candidates compete on a sample, and only the winner meets all rows.
    winner = _reweight_rows(problem.sample(count), coefs, h * count // problem.n, select, workers)
    rows = max(h, int((winner.kept.mean() - 0.02) * problem.n))
    partition = _reweight_rows(problem, winner.coef[None], rows, select, workers)
    return replace(partition, disputed=winner.disputed * problem.n // count)
