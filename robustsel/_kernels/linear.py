"""Least squares on a subset of rows: Gram matrices, Cholesky factors and residuals.

``data`` holds the model's columns and then the response, so one Gram matrix has X'X, X'y and y'y.
"""

import numpy as np

from .._typing import Array
from .compile import kernel

# The ridge makes a singular subset solvable in a way that no recoding of a factor changes, and
# gives the rows that would restore the rank a huge leverage. Columns are on a unit scale.
RIDGE = 1e-10
_PIVOT_FLOOR = 1e-14
CHUNK = 256


@kernel
def _add_product(gram: Array, block: Array, sign: float) -> None:
    product = np.dot(block, block.T)
    for j in range(len(block)):
        for k in range(len(block)):
            gram[j, k] += sign * product[j, k]


@kernel
def add_rows(gram: Array, data: Array, columns: Array, rows: Array, sign: float) -> None:
    """Add ``sign`` times the Gram matrix of the given rows and columns."""
    size = len(columns)
    for first in range(0, len(rows), CHUNK):
        count = min(CHUNK, len(rows) - first)
        block = np.empty((size, count))
        for j in range(size):
            source = data[columns[j]]
            for i in range(count):
                block[j, i] = source[np.uint64(rows[first + i])]
        _add_product(gram, block, sign)


@kernel
def weighted_gram(gram: Array, data: Array, roots: Array) -> None:
    """Write the Gram matrix of all rows, each multiplied by its entry of ``roots``."""
    size = len(data)
    gram.fill(0.0)
    for first in range(0, len(roots), CHUNK):
        piece = roots[first : first + CHUNK]
        block = np.empty((size, len(piece)))
        for j in range(size):
            source = data[j, first : first + CHUNK]
            for i in range(len(piece)):
                block[j, i] = source[i] * piece[i]
        _add_product(gram, block, 1.0)


@kernel
def update_gram(gram: Array, data: Array, columns: Array, current: Array, wanted: Array) -> int:
    """Move a Gram matrix from the ``current`` rows to the ``wanted``; count the differences."""
    n, size = len(wanted), len(columns)
    entering, leaving = np.empty(n + 1, np.int64), np.empty(n + 1, np.int64)
    n_in = n_out = total = 0
    for i in range(n):
        entering[n_in] = leaving[n_out] = i
        n_in += wanted[i] > current[i]
        n_out += wanted[i] < current[i]
        total += wanted[i]
        current[i] = wanted[i]
    changed = n_in + n_out
    rebuild = changed >= total
    if not rebuild:
        add_rows(gram, data, columns, entering[:n_in], 1.0)
        before = np.empty(size)
        for j in range(size):
            before[j] = gram[j, j]
        add_rows(gram, data, columns, leaving[:n_out], -1.0)
        for j in range(size):
            # Removing a wild row cancels every digit of the others.
            rebuild |= gram[j, j] < 1e-3 * before[j]
    if rebuild:
        n_in = 0
        for i in range(n):
            entering[n_in] = i
            n_in += wanted[i]
        gram.fill(0.0)
        add_rows(gram, data, columns, entering[:n_in], 1.0)
    return changed


@kernel
def cholesky(gram: Array, size: int) -> Array:
    """Return the upper factor of the leading ``size`` columns, with the ridge added."""
    upper = np.zeros((size, size))
    for j in range(size):
        row = upper[j, j:]
        source = gram[j, j:size]
        for k in range(len(row)):
            row[k] = source[k]
        for i in range(j):
            above = upper[i, j:]
            weight = above[0]
            for k in range(len(row)):
                row[k] -= weight * above[k]
        pivot, floor = row[0] + RIDGE, _PIVOT_FLOOR * gram[j, j] + 0.5 * RIDGE
        root = np.sqrt(max(pivot, floor))
        scale = 1.0 / root if pivot >= floor else 0.0
        for k in range(len(row)):
            row[k] *= scale
        row[0] = root
    return upper


@kernel
def solve(upper: Array, right: Array) -> Array:
    """Solve ``upper' upper x = right``, using the leading entries of ``right``."""
    size = len(upper)
    x = right[:size].copy()
    for j in range(size):
        value = x[j] = x[j] / upper[j, j]
        row, rest = upper[j, j + 1 :], x[j + 1 :]
        for k in range(len(row)):
            rest[k] -= value * row[k]
    for j in range(size - 1, -1, -1):
        row, rest = upper[j, j + 1 :], x[j + 1 :]
        total = x[j]
        for k in range(len(row)):
            total -= row[k] * rest[k]
        x[j] = total / upper[j, j]
    return x


@kernel
def inverse_root(upper: Array) -> Array:
    """Return the lower triangle ``root`` for which ``root' root`` is the inverse Gram matrix."""
    size = len(upper)
    root = np.zeros((size, size))
    for j in range(size):
        row = root[j]
        row[j] = 1.0
        for i in range(j):
            weight, above = upper[i, j], root[i]
            for k in range(i + 1):
                row[k] -= weight * above[k]
        scale = 1.0 / upper[j, j]
        for k in range(j + 1):
            row[k] *= scale
    return root


@kernel
def residuals(data: Array, coef: Array, out: Array) -> None:
    """Write the response less the fit into ``out``, skipping zero coefficients."""
    n = len(out)
    for first in range(0, n, 8 * CHUNK):
        last = min(n, first + 8 * CHUNK)
        piece, response = out[first:last], data[len(data) - 1, first:last]
        for i in range(len(piece)):
            piece[i] = response[i]
        for j in range(len(coef)):
            weight = coef[j]
            if weight != 0.0:
                column = data[j, first:last]
                for i in range(len(piece)):
                    piece[i] -= weight * column[i]


@kernel
def leverages(data: Array, columns: Array, root: Array, out: Array) -> None:
    """Write ``x' G^-1 x`` for every row, where ``G^-1 = root' root``."""
    size = len(root)
    for first in range(0, len(out), CHUNK):
        piece = out[first : first + CHUNK]
        block = np.empty((size, len(piece)))
        for j in range(size):
            source = data[columns[j], first : first + CHUNK]
            for i in range(len(piece)):
                block[j, i] = source[i]
        whitened = np.dot(root, block)
        piece.fill(0.0)
        for j in range(size):
            for i in range(len(piece)):
                piece[i] += whitened[j, i] * whitened[j, i]


@kernel
def dot(a: Array, b: Array) -> float:
    """Inner product over the length of ``a``."""
    total = 0.0
    for i in range(len(a)):
        total += a[i] * b[i]
    return total
