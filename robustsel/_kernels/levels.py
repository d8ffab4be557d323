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
