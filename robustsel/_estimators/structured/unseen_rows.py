"""Find the held-out rows that their training rows cannot predict, as in a level of one row.

Their errors add a constant to the cross-validated loss, which hides the gains of real effects.
"""

import numpy as np

from ..._solvers.tasks import Tasks
from ..._typing import Array
from ..shared.scaling import MAD_TO_SD

_RIDGE = 1e-10
_LEVERAGE = 1e6  # only the ridge gives as much
_MOST_UNSEEN = 0.25
_FAR = 4.5  # standard deviations


def _unseen(train: Array, held: Array, bounds: Array) -> Array:
    """Mark the held-out rows that move a column, or a mix of a group's, that training leaves at 0.

    A reference level has no column, and shows only as such a mix.
    """
    squares = np.einsum("ji,ji->j", train, train)
    totals = squares + np.einsum("ji,ji->j", held, held) + 1e-200
    flat = squares <= _RIDGE * totals
    unseen = (held[flat] ** 2 > _LEVERAGE * _RIDGE * totals[flat, None]).any(axis=0)
    sizes = np.diff(bounds)
    for size in np.unique(sizes[(sizes > 1) & (2 * sizes <= train.shape[1])]):
        columns = bounds[:-1][sizes == size, None] + np.arange(size)
        inside, outside = (X[columns] / np.sqrt(totals[columns, None]) for X in (train, held))
        solved = np.linalg.solve(inside @ inside.swapaxes(1, 2) + _RIDGE * np.eye(size), outside)
        unseen |= (np.einsum("gji,gji->gi", solved, outside) > _LEVERAGE).any(axis=0)
    return unseen


def scored_rows(folds: list[tuple[Tasks, Tasks]], bounds: Array) -> Array:
    """Mark the held-out rows that count in the loss, fold by fold and design by design."""
    designs = [pair for train, held in folds for pair in zip(train.X, held.X, strict=True)]
    unseen = np.concatenate([_unseen(train, held, bounds) for train, held in designs])
    if unseen.mean() > _MOST_UNSEEN:
        # Among many rare columns most rows have one, so only those far out can be spared.
        Y = np.hstack([Y for _, held in folds for Y in held.Y])
        sizes = np.abs(Y - np.median(Y, axis=1, keepdims=True))
        spreads = MAD_TO_SD * np.median(sizes, axis=1, keepdims=True)
        unseen &= ((sizes > _FAR * spreads) & (spreads > 0)).any(axis=0)
    return ~unseen | unseen.all()
