"""The one score of a choice of flags, terms and noise model. Lower is better.

It approximates minus twice the log posterior probability under this model:

- Good rows follow the regression, with the errors of :mod:`.noise`. The coefficients and the
  scale are integrated out, so a subset gains nothing from the degrees of freedom that it uses up.
- ``s`` terms have a prior probability proportional to ``1 / (s + 1)``, and together they explain
  about ``var(y)``.
- ``k`` outliers have a prior probability proportional to ``1 / (k + 1)``. They are either
  any rows, or more often those that are remote in the predictors.
- An outlier's residual is diffuse, or outliers form a cluster.

With proper priors, a chance group in clean data rarely wins, however hard the search: the mean of
its Bayes factor is 1. ``benchmarks/flag_constants.py`` shows what each constant here trades.
"""

import math

import numpy as np

from ..._kernels.linear import cholesky
from ..._kernels.modes import cluster_gain
from ..._typing import Array
from ..regression.problem import Problem
from .partition import Partition

# The log of a diffuse residual's size is uniform over this width: from 3 to 60 standard deviations.
LOG_RANGE = 3.0
# The most that remoteness multiplies a row's prior odds by, and the most leverage that counts.
MOST_REMOTENESS = 50.0
# Within this many standard deviations the diffuse density falls away, as the square of the size.
GROSS = 8.0
# A cluster of responses is at least this share of the good rows' scale wide, and a cluster of
# residuals at most this share of its distance from the fit.
TIGHTEST_CLUSTER, WIDEST_CLUSTER = 0.25, 0.25
_STRONG_TERMS = 20  # among more columns, the signal is still shared by about this many
_LOG_2PI = math.log(2 * math.pi)


def _log_choose(n: int, k: int) -> float:
    return math.lgamma(n + 1) - math.lgamma(k + 1) - math.lgamma(n - k + 1)


def _kept_rows(problem: Problem, partition: Partition, variance: float) -> float:
    df, noise = max(partition.df, 1), partition.noise
    if noise is None:
        return df * (math.log(variance) + _LOG_2PI) + partition.rss / variance + math.log(df)
    return df * (noise.loss / noise.count + _LOG_2PI) + noise.price + math.log(df)


def _terms(problem: Problem, partition: Partition, variance: float) -> float:
    priced = problem.penalty > 0
    signal = problem.n / min(problem.size, _STRONG_TERMS) + min(variance, 1.0)
    chosen = int(np.count_nonzero(partition.blocks & priced))
    choice = _log_choose(int(np.count_nonzero(priced)), chosen)
    return len(partition.root) * (math.log(signal) + _LOG_2PI + 1) + 2 * (
        choice + math.log(chosen + 1)
    )


def _lost_information(problem: Problem, partition: Partition, rows: Array) -> float:
    """The log determinant of the information in all rows, over that in the kept ones."""
    leverage = partition.leverage[rows] * partition.typical_leverage
    roots = np.sqrt(MOST_REMOTENESS / np.maximum(leverage, MOST_REMOTENESS))
    if partition.noise:
        roots *= partition.noise.root_weights[rows]
    X = problem.data.take(rows, 1).take(problem.columns_of(partition.blocks), 0)
    whitened = partition.root @ (X * roots)
    gram = whitened @ whitened.T if len(whitened) < len(rows) else whitened.T @ whitened
    gram.flat[:: len(gram) + 1] += 1.0
    return 2 * float(np.log(cholesky(gram, len(gram)).diagonal()).sum())


def _choice_of_rows(problem: Problem, partition: Partition, rows: Array) -> float:
    count, remoteness = len(rows), problem.remoteness
    price = 2 * _log_choose(problem.n, count)
    # A flagged level has a huge leverage, though nothing about its rows is remote.
    if np.count_nonzero(problem.continuous) >= problem.size - 1:
        remoteness = np.maximum(remoteness, partition.leverage)
    odds = np.minimum(np.maximum(remoteness, 1.0), MOST_REMOTENESS)
    if odds[rows].sum() * problem.n > odds.sum() * count:
        # Independent draws at these odds, given their count: the saddlepoint approximation.
        odds *= count / odds.sum()
        for _ in range(3):
            shares = odds / (1 + odds)
            expected = shares.sum()
            variance = expected - shares @ shares
            odds *= math.exp(min((count - expected) / variance, 2.0))
        weighted = 2 * (np.log1p(odds).sum() - np.log(odds[rows]).sum())
        price = min(price, weighted - math.log(2 * math.pi * variance))
    return price + 2 * math.log(count + 1)


def _outlying_values(problem: Problem, partition: Partition, rows: Array, scale: float) -> float:
    resid, response = partition.resid[rows], problem.data[-1, rows]
    sizes = np.maximum(np.abs(resid), scale)
    thinning = np.minimum(sizes / (GROSS * scale), 1.0) ** 2
    diffuse, gain = thinning / (2 * LOG_RANGE * sizes), 0.0
    if len(rows) > 2:
        for values, signs in ((resid, 1), (sizes, 2)):
            order = values.argsort()
            gain = max(
                gain, cluster_gain(values[order], signs * diffuse[order], scale, WIDEST_CLUSTER)
            )
        order = response.argsort()
        # Tied responses are a bound or a code, which a continuous density would overrate.
        if np.count_nonzero(np.diff(response[order])) > 0.75 * len(rows):
            least, flat = TIGHTEST_CLUSTER * scale, (diffuse / thinning)[order]
            gain = max(gain, cluster_gain(response[order], flat, least, math.inf))
    return -2 * float(np.log(diffuse).sum()) - gain


def score(problem: Problem, partition: Partition) -> float:
    variance = max(partition.rss / max(partition.df, 1), problem.floor**2)
    total = _kept_rows(problem, partition, variance) + _terms(problem, partition, variance)
    if len(rows := (~partition.kept).nonzero()[0]):
        total += _choice_of_rows(problem, partition, rows)
        total += _outlying_values(problem, partition, rows, math.sqrt(variance))
        total -= _lost_information(problem, partition, rows)
    return round(total, 6)  # so that rounding decides no tie
