"""The parametric simplex method for the l1 Dantzig selector, which follows its exact path.

With H = X'X / n, a basis pairs the nonzero coefficients (side 0) with as many tight constraints
(side 1). ``inverse`` is that of H[tight, nonzero], so it is indexed [nonzero, tight].
"""

from typing import NamedTuple, cast

import numpy as np

from .._typing import Array
from .compile import kernel

# Smaller pivots are taken for zeros, which ties and twin columns produce.
_PIVOT, _ROUNDING = 1e-9, 1e-11
# Not plain ints, for each of which numba would compile the helpers again.
_PRIMAL, _DUAL = cast(int, np.intp(0)), cast(int, np.intp(1))


class SimplexBasis(NamedTuple):
    """Per side and place: the column, its sign, its value (primal or dual) and its row of H.

    ``slacks`` holds H times the dual vector, and then X'r / n. ``marks`` flags each side's members.
    """

    members: Array
    signs: Array
    values: Array
    rows: Array
    marks: Array
    slacks: Array
    inverse: Array


@kernel
def _enter(
    basis: SimplexBasis, side: int, place: int, column: int, X: Array, is_gram: bool
) -> None:
    basis.members[side, place], basis.values[side, place] = column, 0.0
    basis.signs[side, place] = 1.0 if basis.slacks[side, column] > 0 else -1.0
    basis.marks[side, column] = True
    row, source = basis.rows[side, place], X[column]
    for j in range(len(row)):
        if is_gram:
            row[j] = source[j]
        else:
            other, total = X[j], 0.0
            for i in range(len(source)):
                total += other[i] * source[i]
            row[j] = total / len(source)


@kernel
def _fill_hole(basis: SimplexBasis, side: int, place: int, last: int) -> None:
    basis.members[side, place] = basis.members[side, last]
    basis.signs[side, place] = basis.signs[side, last]
    basis.values[side, place] = basis.values[side, last]
    for j in range(basis.rows.shape[2]):
        basis.rows[side, place, j] = basis.rows[side, last, j]


@kernel
def _advance(
    basis: SimplexBasis,
    side: int,
    size: int,
    direction: Array,
    bound: float,
    longest: float,
    rates: Array,
) -> tuple[float, int, int]:
    """Move one side's values until one is zero, or a slack of the other side meets its bound.

    The primal bound falls as the step grows. Returns the step and the place or column that ends it.
    """
    slacks, marks = basis.slacks[1 - side], basis.marks[1 - side]
    shrink, sense = (1.0, -1.0) if side == 0 else (0.0, 1.0)
    step, place, column, largest = longest, -1, -1, 0.0
    for j in range(len(rates)):
        rates[j] = 0.0
    for a in range(size):
        row, weight = basis.rows[side, a], sense * direction[a]
        for j in range(len(rates)):
            rates[j] += weight * row[j]
        largest = max(largest, abs(weight) * row[basis.members[side, a]])
    for a in range(size):
        fall = -basis.signs[side, a] * direction[a]
        room = max(basis.signs[side, a] * basis.values[side, a], 0.0)
        if (
            fall * basis.rows[side, a, basis.members[side, a]] > _ROUNDING * largest
            and room < step * fall
        ):
            step, place = room / fall, a
    for j in range(len(rates)):
        if not marks[j]:
            for sign in (-1.0, 1.0):
                closing, room = shrink + sign * rates[j], max(bound - sign * slacks[j], 0.0)
                if closing > _PIVOT * shrink + _ROUNDING * largest and room < step * closing:
                    step, place, column = room / closing, -1, j
    if step < np.inf:
        for a in range(size):
            basis.values[side, a] += step * direction[a]
        for j in range(len(rates)):
            slacks[j] += step * rates[j]
    return step, place, column


@kernel
def pivot(
    basis: SimplexBasis, X: Array, is_gram: bool, size: int, lam: float, target: float, most: int
) -> tuple[int, float, bool]:
    """Lower ``lam`` towards ``target`` by at most ``most`` pivots.

    ``X`` is (columns, rows), or H itself. Returns the basis's size, the new ``lam``, and whether
    the method can go on.
    """
    inverse, capacity = basis.inverse, len(basis.inverse)
    direction, rates = np.empty(capacity), np.empty(len(X))
    for _ in range(most):
        for a in range(size):
            total = 0.0
            for b in range(size):
                total += inverse[a, b] * basis.signs[1, b]
            direction[a] = total
        step, leaving, tight = _advance(basis, _PRIMAL, size, direction, lam, lam - target, rates)
        if leaving < 0 and tight < 0:
            return size, target, True
        lam -= step
        if tight < 0:
            basis.marks[0, basis.members[0, leaving]] = False
        elif size == capacity:
            return size, lam, False
        else:
            # A new constraint comes with an artificial coefficient, which is the one to leave.
            _enter(basis, _DUAL, size, tight, X, is_gram)
            for b in range(size):
                inverse[size, b] = inverse[b, size] = 0.0
            for a in range(size):
                weight = basis.rows[0, a, tight]
                for b in range(size):
                    inverse[size, b] -= weight * inverse[a, b]
            inverse[size, size], basis.signs[0, size] = 1.0, -basis.signs[1, size]
            leaving, size = size, size + 1

        for b in range(size):
            direction[b] = -basis.signs[0, leaving] * inverse[leaving, b]
        step, loose, entering = _advance(basis, _DUAL, size, direction, 1.0, np.inf, rates)
        if step == np.inf:
            return size - (tight >= 0), lam, False
        if entering >= 0:
            _enter(basis, _PRIMAL, leaving, entering, X, is_gram)
            for b in range(size):
                rates[b] = basis.rows[0, leaving, basis.members[1, b]]
        for a in range(size):
            total = 0.0 if entering >= 0 else inverse[a, loose]
            for b in range(size if entering >= 0 else 0):
                total += inverse[a, b] * rates[b]
            direction[a] = total
        pivot_row = inverse[leaving]
        for b in range(size):
            pivot_row[b] /= direction[leaving]
        for a in range(size):
            if a != leaving:
                row, weight = inverse[a], direction[a]
                for b in range(size):
                    row[b] -= weight * pivot_row[b]
        if entering < 0:
            size -= 1
            basis.marks[1, basis.members[1, loose]] = False
            _fill_hole(basis, _PRIMAL, leaving, size)
            _fill_hole(basis, _DUAL, loose, size)
            for b in range(size + 1):
                inverse[leaving, b] = inverse[size, b]
            for a in range(size):
                inverse[a, loose] = inverse[a, size]
    return size, lam, True
