"""Score residuals when each level has a variance of its own.

The levels' variances are taken as draws from one inverse gamma distribution, which is fitted by
maximum likelihood. A row is then judged by a moderated t statistic (Smyth 2004): a long level
goes by its own other rows, and a short one borrows from the rest.
"""

import math
from dataclasses import dataclass

import numpy as np

from ..._kernels.levels import level_squares, moderate
from ..._typing import Array
from ..shared.subsampling import evenly_spaced

_PRIOR_DFS = np.array([1.3, 2.0, 3.0, 4.5, 7.0, 11.0, 18.0, 30.0, 60.0])[:, None]
_MOST_LEVELS = 500
_QUIETEST = 0.05  # of the median variance, so that levels that hardly vary do not set the prior
# Of the pooled variance. An error that is ordinary in most levels cannot harm the fit, however
# quiet its own level is.
_HARMLESS = 0.25
_CROWDING_LEVEL = 0.2  # levels in a panel that chance alone may mark as crowded
_QUARTILE_RATIO = 1.705  # the upper quartile of absolute Gaussian errors over their median
_NOISIEST = 10.0  # a level that is wider still than the others is taken for gross errors


@dataclass(frozen=True)
class Prior:
    """Each level's variance is ``variance`` times ``df`` over a chi-squared on ``df``."""

    variance: float
    df: float


@dataclass(frozen=True)
class LevelSpreads:
    """Each level's sum of squares and degrees of freedom, with the prior's added."""

    codes: Array
    sums: Array
    dfs: Array
    least: float

    def t_statistics(self, rows: Array, errors: Array, inside: Array) -> Array:
        """Of some ``rows``, whose errors are left out of those sums if they are ``inside``."""
        levels = self.codes[rows]
        others = (self.sums[levels] - errors**2 * inside) / np.maximum(self.dfs[levels] - inside, 1)
        return errors / np.sqrt(np.maximum(others, self.least))


def fit_prior(squares: Array, dfs: Array, floor: float) -> Prior | None:
    """Fit the levels' sums of squares. None if one variance does as well, by BIC."""
    from scipy.special import gammaln

    usable = np.flatnonzero(dfs > 0.25)
    if len(usable) < 2:
        return None
    variances = squares[usable] / dfs[usable]
    price = math.log(dfs.sum())
    if len(usable) > 2 * _MOST_LEVELS:
        chosen = evenly_spaced(np.argsort(variances), _MOST_LEVELS)
        usable, variances = usable[chosen], variances[chosen]
    dfs = dfs[usable]
    least = max(_QUIETEST * float(np.median(variances)), floor**2)
    squares = np.maximum(variances, least) * dfs
    pooled = squares.sum() / dfs.sum()
    squares /= pooled
    sums = _PRIOR_DFS * max(float(np.median(squares / dfs)), 1e-12)
    for _ in range(6):  # Newton's steps in the logarithm of each prior's sum of squares
        shares = sums / (sums + squares)
        pulls = (_PRIOR_DFS + dfs) * shares
        step = (_PRIOR_DFS - pulls).sum(axis=1) / ((pulls * (1 - shares)).sum(axis=1) + 1e-12)
        sums = sums * np.exp(step.clip(-1, 1))[:, None]
    half, both = _PRIOR_DFS / 2, (_PRIOR_DFS + dfs) / 2
    logs = gammaln(both) - gammaln(half) + half * np.log(sums) - both * np.log(sums + squares)
    gains = 2 * logs.sum(axis=1) + (1 + math.log(2)) * dfs.sum()
    if gains[best := int(gains.argmax())] <= price:
        return None
    df = float(_PRIOR_DFS[best, 0])
    return Prior(float(sums[best, 0]) / df * pooled, df)


def pool(squares: Array, shares: Array, floor: float) -> None:
    """Turn squared errors of one variance into scores against the other kept rows, in place.

    ``shares`` is each row's share of the residual degrees of freedom, and 0 unless it is kept.
    """
    sums, dfs = np.array([[squares @ shares], [shares.sum()]])
    moderate(
        squares, shares, np.zeros(len(squares), np.intp), sums, dfs, 0.0, 0.0, floor**2, np.inf
    )


def moderate_by_level(
    squares: Array, shares: Array, codes: Array, count: int, floor: float
) -> LevelSpreads | None:
    """Like :func:`pool`, with a variance for each level, and return those.

    Does nothing unless they differ.
    """
    sums, dfs = np.zeros((2, count))
    level_squares(squares, shares, codes, sums, dfs)
    if (prior := fit_prior(sums, dfs, floor)) is None:
        return None
    pooled = max(sums.sum() / dfs.sum(), floor**2)
    least = max(_HARMLESS * pooled, floor**2)
    moderate(squares, shares, codes, sums, dfs, prior.variance, prior.df, least, pooled / 2)
    return LevelSpreads(codes, prior.df * prior.variance + sums, prior.df + dfs, least)


def crowded_levels(flagged: Array, codes: Array) -> Array:
    """List the levels with more flagged rows than chance would give them."""
    from scipy.special import bdtrc

    sizes, counts = np.bincount(codes), np.bincount(codes, flagged).astype(int)
    levels = np.flatnonzero((counts >= 3) & (4 * counts > sizes) & (sizes >= 5))
    chances = bdtrc(counts[levels] - 1, sizes[levels], flagged.mean())
    return levels[chances * len(sizes) < _CROWDING_LEVEL]


def noisy_level_variances(squares: Array, kept: Array, codes: Array, crowded: Array) -> Array:
    """Each level's relative variance: above 1 for a ``crowded`` one whose errors have no gap.

    The kept rows of such a level would never show its spread, being those that chanced to be close.
    """
    rows = np.flatnonzero(crowded[codes])
    ordered = np.sqrt(squares[rows][np.lexsort((squares[rows], codes[rows]))])
    counts = np.bincount(codes[rows], minlength=len(crowded))[crowded]
    starts = counts.cumsum() - counts
    median, quartile = ordered[starts + (counts - 1) // 2], ordered[starts + 3 * counts // 4]
    usual = math.sqrt(np.median(squares[kept & (squares > 0)]))
    spreads = (median + quartile) / (1 + _QUARTILE_RATIO) / usual
    plausible = (quartile < 2 * _QUARTILE_RATIO * median) & (spreads < _NOISIEST)
    variances = np.ones(len(crowded))
    variances[crowded] = np.where(plausible, np.maximum(spreads, 1.0) ** 2, 1.0)
    return variances


def relative_spreads(resid: Array, kept: Array, codes: Array) -> Array | None:
    """Each level's shrunken spread over the pooled one, or None if the spreads do not differ."""
    unit = np.abs(resid[kept]).max() or 1.0
    sums = np.bincount(codes[kept], (resid[kept] / unit) ** 2, codes.max() + 1)
    dfs = np.maximum(np.bincount(codes, kept) - 1, 0)
    if (prior := fit_prior(sums, dfs, 1e-9)) is None:
        return None
    variances = (prior.df * prior.variance + sums) / (prior.df + dfs)
    return np.sqrt(variances * dfs.sum() / sums.sum())
