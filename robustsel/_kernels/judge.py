"""The steps of reweighting: fit the kept rows, score every row, and apply the cutoff."""

import numpy as np

from .._typing import Array
from .compile import kernel
from .concentrate import choose_smallest
from .linear import (
    cholesky,
    inverse_root,
    leverages,
    residuals,
    solve,
    update_gram,
    weighted_gram,
)

# Prices are squared normal scores. The first gives clean data about one false flag in fifteen
# samples; it falls as more rows are flagged, down to the two-sided 0.2% point. Leverage can lower
# it further, to the 1% point.
_BASE_PRICE = 2.5
_LOWEST_PRICE = 9.5
_LOWEST_LEVERAGE_PRICE = 6.6
_FEWEST_PRICED_ROWS = 100  # a false flag costs a smaller sample more, so it must be rarer there
# Rows beyond twice the lowest cutoff say nothing about how common outliers are near it.
_FAR = 4 * _LOWEST_PRICE


@kernel
def flag_price(n: int, flagged: int, relative_leverage: float) -> float:
    """The squared score that a row must exceed when ``flagged`` other rows are flagged."""
    rarity = max(n, _FEWEST_PRICED_ROWS) / (flagged + 1.0)
    price = max(_LOWEST_PRICE, _BASE_PRICE + 2.0 * np.log(rarity))
    return max(_LOWEST_LEVERAGE_PRICE, price - 2.0 * np.log(max(1.0, relative_leverage)))


@kernel
def fit_rows(
    data: Array, kept: Array, roots: Array, gram: Array, counted: Array, out: Array
) -> tuple[Array, Array, float]:
    """Fit the kept rows by least squares, with weights ``roots ** 2`` if there are any.

    ``gram`` is that of the ``counted`` rows, and both are updated. The lines of ``out`` get each
    row's residual, its leverage against the other kept rows, and its error in predicting it from
    them, rescaled to the variance of its own noise. Returns the coefficients, the root of the
    inverse Gram matrix, and the weighted sum of squares.
    """
    size, weighted = len(data) - 1, len(roots) > 0
    columns, resid, leverage, errors = np.arange(size + 1), out[0], out[1], out[2]
    if weighted:
        for i in range(len(kept)):
            errors[i], counted[i] = roots[i] * kept[i], False
        weighted_gram(gram, data, errors)
    else:
        update_gram(gram, data, columns, counted, kept)
    upper = cholesky(gram, size)
    coef, root = solve(upper, gram[size]), inverse_root(upper)
    residuals(data, coef, resid)
    leverages(data, columns, root, leverage)
    rss = 0.0
    for i in range(len(kept)):
        weight = roots[i] * roots[i] if weighted else 1.0
        own = leverage[i] * weight
        room = max(1.0 - own, 1e-12) if kept[i] else 1.0 + own
        leverage[i] = own / room if kept[i] else own
        errors[i] = resid[i] / np.sqrt(room) if room > 1e-8 else 0.0
        rss += resid[i] * resid[i] * weight if kept[i] else 0.0
    return coef, root, rss


@kernel
def gaussian_scores(
    errors: Array, kept: Array, rss: float, df: int, floor: float, out: Array
) -> None:
    """Write each row's exact t statistic against the other kept rows, as a squared normal score."""
    for i in range(len(kept)):
        drop, others_df = errors[i] * errors[i], df - kept[i]
        ratio = drop / max(rss - drop * kept[i], floor * floor * others_df + 1e-300)
        # Wallace's (1959) approximation. Small scores decide nothing, and skip the logarithm.
        out[i] = max(others_df - 0.5, 0.0) * (np.log1p(ratio) if ratio * df > 6.0 else ratio)


@kernel
def apply_cutoff(
    scores: Array, leverage: Array, typical: float, readmit: bool, kept: Array, waiting: Array
) -> tuple[int, int]:
    """Move rows across the cutoff. Counts those moved, and those ``waiting``.

    Rows of high leverage make each other look bad or good, so of those only the clearest case
    moves. The others get their priority in ``waiting``.
    """
    n, near = len(kept), 0
    for i in range(n):
        near += (not kept[i]) and scores[i] < _FAR
    moved, leaving, entering, worst, nearest = 0, 0, 0, 0, 0
    for i in range(n):
        inside, excess, waiting[i] = kept[i], -1.0, 0.0
        if scores[i] > _LOWEST_LEVERAGE_PRICE:
            others = near - ((not inside) and scores[i] < _FAR)
            excess = scores[i] - flag_price(n, others, leverage[i] / typical)
        if inside and excess > 0.0:
            if leverage[i] < 1.0 / 9.0:
                kept[i], moved = False, moved + 1
            else:
                waiting[i], leaving = excess, leaving + 1
                worst = i if leaving == 1 or excess > waiting[worst] else worst
        elif readmit and not inside and excess <= 0.0:
            if leverage[i] <= 3.0 * typical or scores[i] * (1.0 + leverage[i]) <= _LOWEST_PRICE:
                kept[i], moved = True, moved + 1
            else:  # only its remoteness excuses this row, so it waits for a better fit
                waiting[i], entering = -1.0 / (1.0 + scores[i]), entering + 1
                nearest = i if entering == 1 or waiting[i] < waiting[nearest] else nearest
    if leaving:
        kept[worst] = False
        return moved + 1, leaving
    if entering and not moved:
        kept[nearest] = True
        return 1, entering
    return moved, 0


@kernel
def approach(
    data: Array, coefs: Array, counts: Array, floor: float, rounds: int, subsets: Array
) -> None:
    """Take each of the ``subsets`` through up to ``rounds`` of Gaussian reweighting, in place.

    With ``coefs``, each starts as the ``counts`` of rows closest to that fit. A subset that joins
    the path of an earlier one ends as that did. One that would lose half of the rows stops there.
    """
    size, n = len(data) - 1, data.shape[1]
    gram, counted, out = np.empty((size + 1, size + 1)), np.zeros(n, np.bool_), np.empty((5, n))
    before, work = np.empty(n, np.bool_), np.empty((3, n))
    keys, steps = np.empty((len(subsets) * rounds, 2), np.int64), 0
    for start in range(len(subsets)):
        kept = subsets[start]
        if len(coefs):
            residuals(data, coefs[start], out[0])
            choose_smallest(out[0], counts[start], kept, work)
        for _ in range(rounds):
            key, count, source = 0, 0, start
            for i in range(n):
                key, count = key * 1_000_003 + kept[i], count + kept[i]
                before[i] = kept[i]
            for step in range(steps):
                source = keys[step, 1] if keys[step, 0] == key else source
            keys[steps, 0], keys[steps, 1], steps = key, source, steps + 1
            if source != start:
                for i in range(n):
                    kept[i] = subsets[source, i]
                break
            rss, df = fit_rows(data, kept, out[0, :0], gram, counted, out)[2], count - size
            gaussian_scores(out[2], kept, rss, df, floor, out[3])
            if not apply_cutoff(out[3], out[1], max(size, 1) / max(df, 1), n > 0, kept, out[4])[0]:
                break
            count = 0
            for i in range(n):
                count += kept[i]
            if 2 * count < n + size:
                for i in range(n):
                    kept[i] = before[i]
                break
