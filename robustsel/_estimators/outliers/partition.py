"""One settled split into kept and flagged rows, and how two of them compare."""

import math
from dataclasses import dataclass

import numpy as np

from ..._kernels.judge import settle
from ..._kernels.linear import add_rows, cholesky, inverse_root, leverages
from ..._typing import Array
from ..regression.problem import Problem
from ..regression.selection import select_terms, selection_price


@dataclass(frozen=True)
class Partition:
    """A least-squares fit of the ``blocks`` to the ``kept`` rows that confirms its own flags.

    ``leverage`` is relative to that of a typical kept row. ``misfit`` is the log sum of squares,
    plus the price of any terms that were selected. ``capped`` says that half of the rows disagree
    with the fit, and ``disputed`` counts the rows at stake against a nearly equal partition.
    """

    kept: Array
    blocks: Array
    coef: Array
    resid: Array
    leverage: Array
    rss: float
    df: int
    misfit: float
    capped: bool
    disputed: int = 0


def judge(
    problem: Problem, kept: Array, blocks: Array | None = None, rounds: int = 2000
) -> Partition:
    """Settle the flags from ``kept``, under the given blocks or the full model.

    With no ``rounds``, the flags stay as they are.
    """
    data, n = problem.data, problem.n
    blocks = np.ones(len(problem.terms), bool) if blocks is None else blocks
    columns = problem.columns_of(blocks)
    if len(columns) < problem.size:
        data = data[np.append(columns, problem.size)]
    kept, resid, leverage = kept.copy(), np.empty(n), np.empty(n)
    fewest = min(n, (n + len(columns) + 1) // 2)
    coef = np.zeros(problem.size)
    coef[columns], rss, capped = settle(data, kept, problem.floor, fewest, rounds, resid, leverage)
    df = int(np.count_nonzero(kept)) - len(columns)
    leverage *= max(df, 1) / max(len(columns), 1)
    misfit = math.log(max(rss, problem.floor**2 * max(df, 1)))
    if not problem.narrow:
        misfit += selection_price(problem, blocks, df)
    return Partition(kept, blocks, coef, resid, leverage, rss, df, misfit, capped)


def judge_and_select(problem: Problem, kept: Array, blocks: Array) -> Partition:
    """Choose the terms and the flags in turn."""
    partition = judge(problem, kept, select_terms(problem, kept, blocks))
    for _ in range(10):
        if np.array_equal(partition.kept, kept):
            break
        kept, blocks = partition.kept, select_terms(problem, partition.kept, partition.blocks)
        if not np.array_equal(blocks, partition.blocks):
            partition = judge(problem, kept, blocks)
    return partition


def tightness(problem: Problem, one: Partition, other: Partition) -> float:
    """By how many standard errors the log error variance of ``one`` is below that of ``other``."""
    ours, theirs = (max(v.rss / max(v.df, 1), problem.floor**2) for v in (one, other))
    return math.log(theirs / ours) * math.sqrt(max(min(one.df, other.df), 1) / 2)


def _leverage_in_numbers(problem: Problem, partition: Partition, rows: Array) -> Array:
    """The relative leverage of flagged ``rows`` in the continuous predictors alone.

    A level, or a stretch of a spline, has boundless leverage once it is flagged, though nothing
    about its rows is remote.
    """
    used = partition.blocks.repeat(problem.sizes)
    plain = used & (problem.continuous | (problem.terms < 0).repeat(problem.sizes))
    if np.array_equal(plain, used):
        return partition.leverage[rows]
    columns = plain.nonzero()[0]
    gram, leverage = np.zeros((len(columns), len(columns))), np.empty(len(rows))
    add_rows(gram, problem.data, columns, partition.kept.nonzero()[0], 1.0)
    root = inverse_root(cholesky(gram, len(columns)))
    leverages(problem.data.take(rows, 1), columns, root, leverage)
    return leverage * (np.count_nonzero(partition.kept) - len(columns)) / max(len(columns), 1)


def _group_price(problem: Problem, partition: Partition, rows: Array) -> float:
    """What flagging ``rows`` must gain, so that a group that looks tight by chance does not pay.

    The price a row lies above what simulated Gaussian samples gain by chance, which is more for
    a small group and for a small share of the rows.
    Rows that stand out in the predictors were suspects already, so they cost less, but always
    more than a group named in advance would gain: 1 a row, give or take.
    """
    count, df = len(rows), max(partition.df, 0)
    if not count:
        return 0.0
    remote = np.maximum(_leverage_in_numbers(problem, partition, rows), problem.remoteness[rows])
    discount = 2 * float(np.log(np.minimum(np.maximum(remote / 2, 1.0), 200.0)).sum()) / count
    rarity = math.log(1 + np.count_nonzero(partition.kept) / count)
    price = max(4.6 + 8.5 / math.sqrt(count), 1.6 + 3.2 * rarity)
    least = 1.0 + 5.6 / math.sqrt(count)
    return max(least, price - discount) * math.log((df + count + 0.5) / (df + 0.5))


def _support(partition: Partition) -> float:
    """The effective number of kept rows that the coefficients rest on."""
    leverage = partition.leverage[partition.kept]
    size = len(leverage) - partition.df
    shares = leverage / (leverage + max(partition.df, 1) / max(size, 1))
    return float(shares.sum() ** 2 / (shares @ shares + 1e-300))


def advantage(problem: Problem, one: Partition, other: Partition) -> tuple[float, int]:
    """How far ``one`` beats ``other``, and how many rows are at stake between them.

    Each pays for the rows that it alone flags. A few further flags put nothing at stake, but an
    exchange of flags does, and so does a further quarter of the rows.
    """
    if one.capped != other.capped:
        return -math.inf if one.capped else math.inf, 0
    own, others = (other.kept > one.kept).nonzero()[0], (other.kept < one.kept).nonzero()[0]
    swapped = min(len(own), len(others))
    if swapped > 0.2 * problem.n:
        # A plane through one tight cluster and a few other rows has a small sum of squares, but
        # the cluster says no more about the slopes than a single row does.
        ratio = _support(one) / _support(other)
        if not 1 / 1.4 < ratio < 1.4:
            return math.copysign(math.inf, ratio - 1), swapped
    prices = _group_price(problem, other, others) - _group_price(problem, one, own)
    most = max(len(own), len(others))
    return other.misfit - one.misfit + prices, most if 4 * most > problem.n else swapped
