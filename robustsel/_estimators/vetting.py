"""Decide which rows are outliers: the reweighting of every trimmed fit.

From each candidate, rows are judged one by one until the verdicts settle. Where candidates
settle differently, the lowest ``merit`` wins: the log of the kept rows' sum of squares, plus a
price for each flagged row and each selected term.
"""

from collections.abc import Callable, Iterable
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


def _merit(rss: float, n: int, df: int, leverage: Array) -> float:
    """Price each flagged row above what trimming one more row of clean data would gain.

    Chance gains are larger when few degrees of freedom are left. Rows that stand out in the
    predictors were suspects already, so they cost less.
    """
    if not len(leverage):
        return float(np.log(rss))
    rank = np.arange(1.0, len(leverage) + 1)
    left = df + len(leverage) + 1 - rank
    size = n - df - len(leverage)
    discount = 2 * float(np.log((leverage / 2.0).clip(1.0, 12.0)).sum()) / len(leverage)
    prices = np.maximum(5.0, 2.0 + 2 * np.log(n / rank)) + 4.0 * np.sqrt(size / left) - discount
    return float(np.log(rss) + np.sum(prices / left))


def judge(problem: Problem, kept: Array, blocks: Array | None = None) -> Verdict:
    """Settle the flags from ``kept``, under the given blocks or the full model."""
    data, n = problem.data, problem.n
    columns = np.arange(problem.size) if blocks is None else problem.columns_of(blocks)
    if len(columns) < problem.size:
        data = data[np.append(columns, problem.size)]
    kept, resid, leverage = kept.copy(), np.empty(n), np.empty(n)
    fewest = min(n, (n + len(columns) + 1) // 2)
    coef = np.zeros(problem.size)
    coef[columns], rss, capped = settle(data, kept, problem.floor, fewest, resid, leverage)
    df = int(np.count_nonzero(kept)) - len(columns)
    leverage *= max(df, 1) / max(len(columns), 1)
    remote = np.maximum(leverage[~kept], problem.remoteness[~kept])
    merit = _merit(max(rss, problem.floor**2 * max(df, 1)), n, max(df, 0), remote)
    if blocks is None:
        blocks = np.ones(len(problem.terms), bool)
    else:
        merit += selection_price(problem, blocks, df)
    return Verdict(kept, blocks, coef, resid, leverage, rss, df, merit, capped)


def judge_and_select(problem: Problem, kept: Array, blocks: Array) -> Verdict:
    """Choose the terms and the flags in turn, for a design too wide to fit whole."""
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


def _best(verdicts: list[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: (verdict.capped, round(verdict.merit, 8)))


def _improve(
    problem: Problem, verdicts: list[Verdict], resettle: Callable[[Array, Array], Verdict]
) -> Verdict:
    """Try the neighbours of the best verdict until none is better."""
    best = _best(verdicts)
    for _ in range(10):
        trials = list(_readmissions(best)) if best.df < _AMPLE_DF or best.capped else []
        if (reopened := _reopen_weak_levels(problem, best)) is not None:
            trials.append(reopened)
        verdicts += [resettle(kept, best.blocks) for kept in trials]
        best, previous = _best(verdicts), best
        if best is previous:
            break
    rivals = [
        min(np.count_nonzero(other.kept > best.kept), np.count_nonzero(other.kept < best.kept))
        for other in verdicts
        if best.df * (other.merit - best.merit) < 2.0 + np.sqrt(best.df) and not other.capped
    ]
    return replace(best, rivals=int(max(rivals, default=0)))


def _subset_of(problem: Problem, coef: Array, h: int) -> Array:
    resid, subset = np.empty(problem.n), np.empty(problem.n, bool)
    residuals(problem.data, coef, resid)
    choose_smallest(resid, h, subset, np.empty((3, problem.n)))
    return subset


def vet(problem: Problem, coefs: Array, h: int, select: bool, workers: Workers) -> Verdict:
    """Reweight from the ``h`` best rows of each candidate fit, and return the best verdict.

    With ``select`` the terms are chosen too, starting from each candidate's nonzero ones.
    """

    def on(rows: Problem, candidates: Array, kept_share: float) -> Verdict:
        def resettle(kept: Array, blocks: Array) -> Verdict:
            return judge_and_select(rows, kept, blocks) if select else judge(rows, kept)

        def from_candidate(coef: Array) -> Verdict:
            subset = _subset_of(rows, coef, max(1, round(kept_share * rows.n)))
            return resettle(subset, rows.block_norms(coef) > 0)

        seconds = 0.0 if select else 2e-9 * len(candidates) * rows.n * rows.size**2
        return _improve(
            rows, workers.map(from_candidate, list(candidates), seconds, "vetting"), resettle
        )

    count = max(1000, 20 * problem.size)
    if 2 * count >= problem.n:
        return on(problem, coefs, h / problem.n)
    # The candidates compete on a sample, and only the winner meets all rows.
    sample = problem.sample(count)
    winner = on(sample, coefs, h / problem.n)
    share = max(h / problem.n, float(winner.kept.mean()) - 0.05)
    return replace(
        on(problem, winner.coef[None], share), rivals=winner.rivals * problem.n // sample.n
    )
