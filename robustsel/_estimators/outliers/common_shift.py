"""Find rows that share one shift, in a design too crowded for trimmed fits to find them.

An indicator of the shifted rows is one more column, so every row helps to estimate the slopes.
Its entries are flipped greedily, to lower the objective of a ridge regression.
"""

import numpy as np

from ..._typing import Array
from ..regression.problem import Problem

MOST_ROWS = 300  # each step takes time in the square of the rows
_RIDGE = 0.02  # for each row, on unit scales: enough to keep needless columns from fitting noise
_FIRST_SHARES = (0.1, 0.25)
_WILD_CELL = 10.0


def shifted_groups(problem: Problem) -> Array:
    """Return the best two local optima, as a mask of rows each."""
    X, y, n = problem.data[:-1].clip(-_WILD_CELL, _WILD_CELL), problem.data[-1], problem.n
    residual_maker = np.linalg.inv(np.eye(n) + X.T @ X / (_RIDGE * n))
    resid, diagonal = residual_maker @ y, residual_maker.diagonal()
    ranks = resid.round(9).argsort().argsort()
    shifted = np.array([end for s in _FIRST_SHARES for end in (ranks < s * n, ranks >= n - s * n)])
    lines, highest = np.arange(len(shifted)), np.zeros(len(shifted))
    for _ in range(n):
        signs, applied = 1.0 - 2.0 * shifted, shifted @ residual_maker
        along = (shifted @ resid)[:, None] + signs * resid
        lengths = (applied * shifted).sum(axis=1)[:, None] + 2 * signs * applied + diagonal
        minority = 2 * (shifted.sum(axis=1)[:, None] + signs) < n
        gains = along**2 / (np.abs(lengths) + 1e-9) * minority
        best = gains.argmax(axis=1)
        if not (better := gains[lines, best] > highest * (1 + 1e-9)).any():
            break
        highest = np.maximum(highest, gains[lines, best])
        shifted[lines[better], best[better]] ^= True
    return shifted[np.argsort(-highest, kind="stable")[:2]]
