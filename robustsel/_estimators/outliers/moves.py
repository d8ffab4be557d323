"""Subsets of rows, and sets of terms, from which reweighting might reach a better score."""

import math
from collections.abc import Iterator

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..lts.search import Starts, Trimming, universal_penalty
from ..regression.problem import Problem
from .partition import Partition

# With this many spare rows, no subset looks tight by chance.
AMPLE_DF = 400
_SMALL_SAMPLE = 1000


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


def _readmissions(partition: Partition) -> Iterator[Array]:
    """Take back the nearest flagged rows: those short of the widest gap, then more and more."""
    flagged = np.flatnonzero(~partition.kept)
    if not len(flagged):
        return
    sizes = np.abs(partition.errors[flagged]) + 1e-300
    order = np.argsort(sizes)
    doubtful = (partition.noise is None and partition.df < AMPLE_DF) or partition.capped
    counts = {-(-len(flagged) * share // 6) for share in ((1, 3, 6) if doubtful else (3,))}
    if len(flagged) > 1 and doubtful:
        counts.add(1 + int(np.argmax((sizes[order[1:]] / sizes[order[:-1]]).round(8))))
    for count in sorted(counts):
        kept = partition.kept.copy()
        kept[flagged[order[:count]]] = True
        yield kept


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


def other_majority(problem: Problem, partition: Partition) -> Iterator[tuple[Array, Array]]:
    """So many flagged rows may be the core of the true majority."""
    if 4 * np.count_nonzero(~partition.kept) > problem.n and partition.blocks.all():
        yield ~partition.kept, partition.blocks


def moves(problem: Problem, partition: Partition) -> Iterator[tuple[Array, Array]]:
    """Yield kept rows and blocks to start from."""
    kept, blocks = partition.kept, partition.blocks
    if problem.groups:
        reopened = _reopen_weak_levels(problem, partition)
        if not np.array_equal(reopened, kept):
            yield reopened, blocks
    if problem.n <= _SMALL_SAMPLE or partition.df < AMPLE_DF or partition.capped:
        for readmitted in _readmissions(partition):
            yield readmitted, blocks
    if not blocks.all() and (problem.crowded or not problem.narrow):
        yield from _trimmed_again(problem, partition)
        yield from _explained_by_indicator(problem, partition)
