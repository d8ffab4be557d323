"""Decide which rows are outliers: the reweighting of every trimmed fit.

From each candidate, rows are judged one by one until the verdicts settle. Where candidates
settle differently, the lowest ``merit`` wins: the log of the kept rows' sum of squares, plus a
price for each flagged row and each selected term.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from .._kernels.concentrate import choose_smallest
from .._kernels.judge import settle
from .._kernels.linear import residuals
from .._parallel import Workers
from .._typing import Array
from .problem import Problem
from .screening import screen_terms, selection_price

# With this many spare rows, no subset looks tight by chance.
_AMPLE_DF = 400


@dataclass(frozen=True)
class Verdict:
    """A least-squares fit of the ``blocks`` to the ``kept`` rows that confirms its own flags.

    ``leverage`` is relative to that of a typical kept row. ``capped`` says that half of the rows
    disagree with it, and ``rivals`` counts the rows that a fit of nearly equal merit would swap.
    """

    kept: Array
    blocks: Array
    coef: Array
    resid: Array
    leverage: Array
    rss: float
    df: int
    merit: float
    capped: bool
    rivals: int = 0


def _merit(rss: float, df: int, leverage: Array) -> float:
    """Price the flagged rows so that a group that looks tight by chance does not pay.

    On clean Gaussian data of any shape, one sample in a hundred has a group of k rows that gains
    this price. Rows that stand out in the predictors were suspects already, so they cost less.
    """
    count = len(leverage)
    if not count:
        return math.log(rss)
    discount = 2 * float(np.log((leverage / 2.0).clip(1.0, 10.0)).sum()) / count
    price = max(1.0, 4.6 + 8.5 / math.sqrt(count) - discount)
    return math.log(rss) + price * math.log((df + count + 0.5) / (df + 0.5))


def judge(problem: Problem, kept: Array, blocks: Array | None = None, rounds: int = 200) -> Verdict:
    """Settle the flags from ``kept``, under the given blocks or the full model.

    With no ``rounds``, the flags stay as they are.
    """
    data, n = problem.data, problem.n
    columns = np.arange(problem.size) if blocks is None else problem.columns_of(blocks)
    if len(columns) < problem.size:
        data = data[np.append(columns, problem.size)]
    kept, resid, leverage = kept.copy(), np.empty(n), np.empty(n)
    fewest = min(n, (n + len(columns) + 1) // 2)
    coef = np.zeros(problem.size)
    coef[columns], rss, capped = settle(data, kept, problem.floor, fewest, rounds, resid, leverage)
    df = int(np.count_nonzero(kept)) - len(columns)
    leverage *= max(df, 1) / max(len(columns), 1)
    remote = np.maximum(leverage[~kept], problem.remoteness[~kept])
    merit = _merit(max(rss, problem.floor**2 * max(df, 1)), max(df, 0), remote)
    if blocks is None:
        blocks = np.ones(len(problem.terms), bool)
    else:
        merit += selection_price(problem, blocks, df)
    return Verdict(kept, blocks, coef, resid, leverage, rss, df, merit, capped)


def judge_and_select(problem: Problem, kept: Array, blocks: Array) -> Verdict:
    """Choose the terms and the flags in turn."""
    verdict = judge(problem, kept, screen_terms(problem, kept, blocks))
    for _ in range(10):
        if np.array_equal(verdict.kept, kept):
            break
        kept, blocks = verdict.kept, screen_terms(problem, verdict.kept, verdict.blocks)
        if not np.array_equal(blocks, verdict.blocks):
            verdict = judge(problem, kept, blocks)
    return verdict


def _reopen_weak_levels(problem: Problem, verdict: Verdict) -> Array | None:
    """Where a level has lost half of its rows, keep the majority nearest its median instead."""
    kept = verdict.kept.copy()
    for codes in problem.groups:
        counts = np.bincount(codes)
        for level in np.flatnonzero(
            (2 * np.bincount(codes, verdict.kept) <= counts) & (counts > 1)
        ):
            rows = np.flatnonzero(codes == level)
            distance = np.abs(verdict.resid[rows] - np.median(verdict.resid[rows]))
            kept[rows] = distance <= np.sort(distance)[len(rows) // 2] * (1 + 1e-9)
    return None if np.array_equal(kept, verdict.kept) else kept


def _readmissions(verdict: Verdict) -> Iterable[Array]:
    """Take back the nearest flagged rows, more and more of them."""
    flagged = np.flatnonzero(~verdict.kept)
    flagged = flagged[np.argsort(np.abs(verdict.resid[flagged]))]
    for count in sorted({-(-len(flagged) * share // 6) for share in (1, 3, 6)} - {0}):
        kept = verdict.kept.copy()
        kept[flagged[:count]] = True
        yield kept


def _swapped(one: Verdict, other: Verdict) -> int:
    """Count the rows that each of two verdicts flags and the other keeps; the smaller count."""
    return int(
        min(np.count_nonzero(one.kept > other.kept), np.count_nonzero(one.kept < other.kept))
    )


def _support(verdict: Verdict) -> float:
    """The effective number of kept rows that the coefficients rest on."""
    leverage = verdict.leverage[verdict.kept]
    size = len(leverage) - verdict.df
    shares = leverage / (leverage + max(verdict.df, 1) / max(size, 1))
    return float(shares.sum() ** 2 / (shares @ shares + 1e-300))


def _best(verdicts: list[Verdict]) -> Verdict:
    """The lowest merit wins, unless it rests on far fewer rows than a fit to another majority.

    A plane through one tight cluster and a few other rows has a small sum of squares, but the
    cluster says no more about the slopes than a single row does.
    """
    best = min(verdicts, key=lambda verdict: (verdict.capped, round(verdict.merit, 8)))
    if np.count_nonzero(best.kept) < 0.8 * len(best.kept):
        others = [v for v in verdicts if not v.capped and _swapped(v, best) > 0.2 * len(v.kept)]
        if sounder := [v for v in others if _support(v) > 1.4 * _support(best)]:
            return min(sounder, key=lambda verdict: round(verdict.merit, 8))
    return best


def _resettle(problem: Problem, kept: Array, blocks: Array | None) -> Verdict:
    return judge(problem, kept) if blocks is None else judge_and_select(problem, kept, blocks)


def _improve(problem: Problem, verdicts: list[Verdict], select: bool) -> Verdict:
    """Try the neighbours of the best verdict until none is better. They join ``verdicts``."""
    best = _best(verdicts)
    for _ in range(10):
        trials = list(_readmissions(best)) if best.df < _AMPLE_DF or best.capped else []
        if (reopened := _reopen_weak_levels(problem, best)) is not None:
            trials.append(reopened)
        if np.count_nonzero(best.kept) < 0.75 * problem.n and problem.narrow and not select:
            trials.append(~best.kept)  # so many flagged rows may be the true majority's core
        verdicts += [_resettle(problem, kept, best.blocks if select else None) for kept in trials]
        best, previous = _best(verdicts), best
        if best is previous:
            break
    rivals = [
        _swapped(other, best)
        for other in verdicts
        if best.df * abs(other.merit - best.merit) < 2.0 + np.sqrt(best.df) and not other.capped
    ]
    return replace(best, rivals=max(rivals, default=0))


def _subset_of(problem: Problem, coef: Array, h: int) -> Array:
    resid, subset = np.empty(problem.n), np.empty(problem.n, bool)
    residuals(problem.data, coef, resid)
    choose_smallest(resid, h, subset, np.empty((3, problem.n)))
    return subset


def _vet_rows(problem: Problem, coefs: Array, h: int, select: bool, workers: Workers) -> Verdict:
    wide = not problem.narrow and select

    def from_candidate(coef: Array) -> Verdict:
        blocks = problem.block_norms(coef) > 0 if wide else None
        return _resettle(problem, _subset_of(problem, coef, h), blocks)

    seconds = 0.0 if wide else 1e-9 * len(coefs) * problem.n * problem.size**2
    verdicts = workers.map(from_candidate, list(coefs), seconds, "vetting")
    best = _improve(problem, verdicts, wide)
    if wide or not select or best.df >= _AMPLE_DF:
        return best
    # Needless columns overfit: they hide outliers and invent others. So judge again without them.
    near = sorted(verdicts, key=lambda verdict: round(verdict.merit, 8))
    masks = {v.kept.tobytes(): v.kept for v in [best, *near] if not v.capped or v is best}
    pruned = [judge_and_select(problem, kept, best.blocks) for kept in list(masks.values())[:3]]
    winner = _improve(problem, pruned, True)
    return replace(
        judge(problem, winner.kept, rounds=0), capped=winner.capped, rivals=winner.rivals
    )


def vet(problem: Problem, coefs: Array, h: int, select: bool, workers: Workers) -> Verdict:
    """Reweight from the ``h`` best rows of each candidate fit, and return the best verdict.

    With ``select``, rows are judged under the terms that they support. The verdict is then still
    a fit of the full model, unless the design is too wide for that.
    """
    count = max(1000, 20 * problem.size)
    if 2 * count >= problem.n:
        return _vet_rows(problem, coefs, h, select, workers)
    # The candidates compete on a sample, and only the winner meets all rows.
    sample = problem.sample(count)
    winner = _vet_rows(sample, coefs, h * count // problem.n, select, workers)
    rows = max(h, int((winner.kept.mean() - 0.02) * problem.n))
    verdict = _vet_rows(problem, winner.coef[None], rows, select, workers)
    return replace(verdict, rivals=winner.rivals * problem.n // count)
