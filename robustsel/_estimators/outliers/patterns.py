"""Patterns in the residuals and the flags that point to a wrong model, and not to bad rows."""

import math

import numpy as np

from ..._typing import Array

_LEAST_SHARE = 0.04  # of the residual variance; a slighter curve is not worth a spline
_END_SHARE, _AT_END = 0.2, 0.8
_DIVERGENCE = (_AT_END - _END_SHARE) * math.log(_AT_END / _END_SHARE)  # Kullback-Leibler


def strongest_curve(numbers: Array, resid: Array) -> int | None:
    """Find the line of ``numbers`` along which the residuals curve most, if they clearly do.

    Each square gets a sandwich t test, so that unequal spread is not taken for a curve.
    """
    count, n = numbers.shape
    lines = numbers - numbers.sum(axis=1, keepdims=True) / n
    lines /= np.abs(lines).sum(axis=1, keepdims=True) / n + 1e-300
    np.clip(lines, -4.0, 4.0, out=lines)
    lines -= lines.sum(axis=1, keepdims=True) / n
    squares = lines * lines
    lengths = squares.sum(axis=1, keepdims=True) + 1e-300
    squares -= lengths / n + lines * np.einsum("ji,ji->j", squares, lines)[:, None] / lengths
    resid = resid / (np.abs(resid).max() + 1e-300)
    along = (squares @ resid) ** 2
    squares *= squares
    shares = along / ((squares.sum(axis=1) + 1e-6) * (resid @ resid) + 1e-300)
    # The price of a term among so many, and as much again as one term costs.
    clear = along > (squares @ resid**2) * 2 * math.log(count * n)
    best = int((shares * clear).round(9).argmax())
    return best if clear[best] and shares[best] > _LEAST_SHARE else None


def crowded_end(numbers: Array, flagged: Array) -> tuple[int, bool] | None:
    """Find a line with most of the flags in its top or bottom fifth, and say if it is the top."""
    count, k = len(numbers), int(np.count_nonzero(flagged))
    rank = int(_END_SHARE * numbers.shape[1])
    ordered, own = np.sort(numbers, axis=1), numbers[:, flagged]
    ends = np.concatenate([own > ordered[:, -rank - 1, None], own < ordered[:, rank, None]])
    best = int((tallies := ends.sum(axis=1)).argmax())
    chance = 2 * count * math.exp(-k * _DIVERGENCE)  # Chernoff's bound
    return (best % count, best < count) if tallies[best] >= _AT_END * k and chance < 0.05 else None
