"""Judge each row against the least-squares fit to the other kept rows, until no flag changes."""

import numpy as np

from .._typing import Array
from .compile import kernel
from .concentrate import choose_smallest
from .linear import cholesky, inverse_root, leverages, residuals, solve, update_gram

# Prices are squared normal scores. The first gives clean data about one false flag in fifteen
# samples; it falls as more rows are flagged, down to the two-sided 0.2% point. Leverage can lower
# it further, to the 1% point.
_BASE_PRICE = 2.5
_LOWEST_PRICE = 9.5
_LOWEST_LEVERAGE_PRICE = 6.6
_FEWEST_PRICED_ROWS = 100  # a false flag costs a smaller sample more, so it must be rarer there
_FREE_ROUNDS = 30


@kernel
def flag_price(n: int, flagged: int, relative_leverage: float) -> float:
    """The squared score that a row must exceed when ``flagged`` other rows are flagged."""
    rarity = max(n, _FEWEST_PRICED_ROWS) / (flagged + 1.0)
    price = max(_LOWEST_PRICE, _BASE_PRICE + 2.0 * np.log(rarity))
    return max(_LOWEST_LEVERAGE_PRICE, price - 2.0 * np.log(max(1.0, relative_leverage)))


@kernel
def total_flag_price(flagged: int, relative_leverage: Array, kept: Array) -> float:
    """Add up the prices of the rows that are not kept."""
    total = 0.0
    for i in range(len(kept)):
        if not kept[i]:
            total += flag_price(len(kept), flagged, relative_leverage[i])
    return total


@kernel
def settle(
    data: Array, kept: Array, floor: float, fewest: int, rounds: int, resid: Array, leverage: Array
) -> tuple[Array, float, bool]:
    """Iterate ``kept`` to a fixed point with at least ``fewest`` rows, in ``rounds`` at most.

    Rows are never judged on a scale below ``floor``. Fills in every row's residual, and its
    leverage against the other kept rows. Returns the coefficients, the kept rows' sum of squares,
    and whether more rows would have been flagged but for ``fewest``.
    """
    size, n = len(data) - 1, len(kept)
    columns = np.arange(size + 1)
    gram, current = np.empty((size + 1, size + 1)), np.zeros(n, np.bool_)
    coef, rss, capped = np.zeros(size), 0.0, False
    free_rounds = _FREE_ROUNDS + 3 * size  # each coefficient may have to win back its rows in turn
    for round_ in range(rounds + 1):
        if update_gram(gram, data, columns, current, kept) == 0:
            break
        upper = cholesky(gram, size)
        coef = solve(upper, gram[size])
        residuals(data, coef, resid)
        leverages(data, columns, inverse_root(upper), leverage)
        rss, count = 0.0, 0
        for i in range(n):
            rss += resid[i] * resid[i] if kept[i] else 0.0
            count += kept[i]
        df = count - size
        typical = max(size, 1) / max(df, 1.0)
        remaining, changes = count, 0
        worst, worst_excess, nearest, nearest_drop = -1, 0.0, -1, np.inf
        for i in range(n):
            inside = current[i]
            room = max(1.0 - leverage[i], 1e-12) if inside else 1.0 + leverage[i]
            if inside:
                leverage[i] /= room
            drop = resid[i] * resid[i] / room if room > 1e-8 else 0.0
            others_df = df - inside
            others_rss = max(rss - drop * inside, floor * floor * others_df)
            excess = -1.0
            if others_df > 0 and drop * others_df > _LOWEST_LEVERAGE_PRICE * others_rss:
                # This turns a t statistic into a squared normal score, almost exactly.
                score = (others_df - 0.5) * np.log1p(drop / others_rss)
                excess = score - flag_price(n, n - count - 1 + inside, leverage[i] / typical)
            if excess > 0.0:
                if inside and room > 0.9:
                    kept[i] = False
                    remaining, changes = remaining - 1, changes + 1
                elif inside and excess > worst_excess:
                    # Rows of high leverage make each other look bad, so they leave one at a time.
                    worst, worst_excess = i, excess
            elif not inside and round_ < free_rounds:  # later rounds only remove, ending any cycle
                remote = leverage[i] > 3.0 * typical
                if not remote or resid[i] * resid[i] * df <= _LOWEST_PRICE * others_rss:
                    kept[i] = True
                    remaining, changes = remaining + 1, changes + 1
                elif drop < nearest_drop:
                    # Only its remoteness excuses this row, so it waits for a better fit.
                    nearest, nearest_drop = i, drop
        if worst >= 0:
            kept[worst] = False
            remaining -= 1
        elif nearest >= 0 and changes == 0:
            kept[nearest] = True
            remaining += 1
        capped = remaining < fewest
        if capped:
            choose_smallest(resid, fewest, kept, np.empty((3, n)))
        if round_ == rounds or (capped and round_ >= _FREE_ROUNDS):
            break
    for i in range(n):
        kept[i] = current[i]
    return coef, rss, capped
