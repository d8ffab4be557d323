"""Means and medians within the levels of factors."""

import numpy as np

from .._typing import Array
from .compile import kernel


@kernel
def sweep(
    values: Array,
    weights: Array,
    codes: Array,
    inverse_totals: Array,
    effects: Array,
    sums: Array,
) -> float:
    """Subtract the later factors' ``effects`` and then the first factor's means, in place.

    ``codes`` is (factors, rows) and numbers the levels of all factors in one run, the first
    factor's first. ``sums`` receives those means, and for each later level the weighted sum of what
    is left. Returns the weighted sum of squares that is left.
    """
    first = codes[0]
    sums.fill(0.0)
    for k in range(1, len(codes)):
        later = codes[k]
        for i in range(len(values)):
            values[i] -= effects[later[i]]
    for i in range(len(values)):
        sums[first[i]] += weights[i] * values[i]
    for level in range(len(inverse_totals)):
        sums[level] *= inverse_totals[level]
    total = 0.0
    for i in range(len(values)):
        values[i] -= sums[first[i]]
        total += weights[i] * values[i] * values[i]
    for k in range(1, len(codes)):
        later = codes[k]
        for i in range(len(values)):
            sums[later[i]] += weights[i] * values[i]
    return total


@kernel
def middle_values(values: Array, codes: Array, ends: Array, lower: Array, upper: Array) -> None:
    """Write each level's two middle values, which are equal in a level of odd size.

    ``ends`` holds the running total of the levels' sizes, none of which is 0.
    """
    grouped, free = np.empty(len(values)), ends.copy()
    for i in range(len(values)):
        free[codes[i]] -= 1
        grouped[free[codes[i]]] = values[i]
    for level in range(len(ends)):
        start, stop = free[level], ends[level]
        middle, left, right = (start + stop) // 2, start, stop - 1
        while left < right:  # Hoare's selection
            a, b, c = grouped[left], grouped[middle], grouped[right]
            pivot, i, j = max(min(a, b), min(max(a, b), c)), left, right
            while i <= j:
                while grouped[i] < pivot:
                    i += 1
                while grouped[j] > pivot:
                    j -= 1
                if i <= j:
                    grouped[i], grouped[j] = grouped[j], grouped[i]
                    i, j = i + 1, j - 1
            left, right = i if j < middle else left, j if middle < i else right
        below = upper[level] = grouped[middle]
        if (stop - start) % 2 == 0:
            below = grouped[start]
            for i in range(start, middle):
                below = max(below, grouped[i])
        lower[level] = below


@kernel
def level_totals(weights: Array, codes: Array, totals: Array) -> None:
    """Add each row's weight to its level of every factor. ``codes`` is as in :func:`sweep`."""
    for k in range(len(codes)):
        own = codes[k]
        for i in range(len(weights)):
            totals[own[i]] += weights[i]


@kernel
def studentize(
    resid: Array,
    weights: Array,
    kept: Array,
    codes: Array,
    inverse_totals: Array,
    leverage: Array,
    errors: Array,
    shares: Array,
) -> None:
    """Write each residual at the variance of its error, and its share of the degrees of freedom.

    ``leverage`` comes in for the slopes at weight 1, and leaves as that against the other kept
    rows. The effects' leverage is exact for one factor and for a balanced panel, and else close.
    """
    for i in range(len(resid)):
        signed, room = -weights[i] if kept[i] else weights[i], 1.0
        for k in range(len(codes)):
            room *= 1.0 + signed * inverse_totals[codes[k, i]]
        own = weights[i] * leverage[i] / max(room, 1e-8) if kept[i] else weights[i] * leverage[i]
        room += signed * leverage[i]
        testable = room > 1e-8
        errors[i] = resid[i] * np.sqrt(weights[i] / room) if testable else 0.0
        shares[i] = room if kept[i] and testable else 0.0
        leverage[i] = own / max(1.0 - own, 1e-12) if kept[i] else own


@kernel
def level_squares(squares: Array, shares: Array, codes: Array, sums: Array, dfs: Array) -> None:
    """Add up each level's residual sum of squares and degrees of freedom."""
    for i in range(len(squares)):
        sums[codes[i]] += squares[i] * shares[i]
        dfs[codes[i]] += shares[i]


@kernel
def moderate(
    squares: Array,
    shares: Array,
    codes: Array,
    sums: Array,
    dfs: Array,
    prior_variance: float,
    prior_df: float,
    least: float,
    usual: float,
) -> None:
    """Turn ``squares`` into squared normal scores, against their level's other rows and a prior.

    No variance is taken to be below ``least``. On few degrees of freedom the t distribution would
    excuse gross errors, so beyond the ``usual`` variance its tail is held to an exponential one.
    """
    for i in range(len(squares)):
        inside = shares[i] > 0.0
        df = prior_df + max(dfs[codes[i]] - inside, 0.0)
        others = prior_df * prior_variance + max(sums[codes[i]] - squares[i] * inside, 0.0)
        square = squares[i]
        ratio = square / max(others, least * df, 1e-300)
        # Pade's approximation spares most rows the logarithm.
        log = ratio * (6.0 + ratio) / (6.0 + 4.0 * ratio) if ratio < 0.5 else np.log1p(ratio)
        squares[i] = max(df - 0.5, 0.0) * log
        if ratio > 1.0:
            squares[i] = max(squares[i], 2.0 * np.sqrt(min(ratio * df, square / usual)) - 2.0)
