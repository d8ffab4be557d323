"""Leave a local optimum of trimmed squares by exchanging rows.

Concentration ranks rows by residual, and ignores that a row inside the subset has pulled the fit
towards itself. Here rows enter and leave by their exact effect on the objective, ``r^2 / (1 + d)``
and ``r^2 / (1 - d)`` with leverage ``d``. That holds for a lasso too while its signs stay.
"""

import numpy as np

from .._typing import Array
from .compile import kernel
from .linear import cholesky, inverse_root, leverages


@kernel
def exchange(
    data: Array, columns: Array, gram: Array, resid: Array, chosen: Array, depths: Array
) -> bool:
    """For each depth, add that many rows and remove as many; keep the best subset in ``chosen``.

    A negative depth removes first. ``data`` need hold only the rows that may move. ``gram`` and
    ``resid``, which is overwritten, come from the fit to the whole subset. Reports any gain.
    """
    size, n = len(columns), len(resid)
    root = inverse_root(cholesky(gram, size))
    leverage, cross, direction = np.empty(n), np.empty(n), np.empty(size)
    leverages(data, columns, root, leverage)
    inverse = np.dot(root.T.copy(), root)
    side, effect = np.empty(n), np.empty(n)
    for i in range(n):
        side[i] = -1.0 if chosen[i] else 1.0
    change, best = 0.0, 0.0
    for wanted in depths:
        depth = abs(wanted)
        for move in range(2 * depth):
            sign = 1.0 if (move < depth) == (wanted > 0) else -1.0
            for i in range(n):
                room = 1.0 + sign * leverage[i]
                allowed = (side[i] == sign) & (room > 1e-7)
                effect[i] = sign * resid[i] * resid[i] / room if allowed else np.inf
            row, lowest = 0, np.inf
            for i in range(n):
                if effect[i] < lowest:
                    row, lowest = i, effect[i]
            if lowest == np.inf:
                return best < 0.0
            direction.fill(0.0)
            for j in range(size):
                value, line = data[columns[j], row], inverse[j]
                for k in range(size):
                    direction[k] += value * line[k]
            gain = sign / (1.0 + sign * leverage[row])
            cross.fill(0.0)
            for j in range(size):
                value, line, column = direction[j], inverse[j], data[columns[j]]
                for i in range(n):
                    cross[i] += value * column[i]
                for k in range(size):
                    line[k] -= gain * value * direction[k]
            shift = gain * resid[row]
            for i in range(n):
                resid[i] -= shift * cross[i]
                leverage[i] -= gain * cross[i] * cross[i]
            side[row] = -sign
            change += lowest
        if change < best - 1e-12:
            best = change
            for i in range(n):
                chosen[i] = side[i] < 0.0
    return best < 0.0
