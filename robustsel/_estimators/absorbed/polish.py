"""Remove fixed effects by medians, and find the rows whose predictors then stand out."""

import math

import numpy as np

from ..._kernels.levels import middle_values
from ..._typing import Array
from ..shared.scaling import MAD_TO_SD
from .panel import Panel

_REMOTE = 3.5  # robust standard deviations, which one Gaussian cell in 2,000 exceeds
THINNING = 0.8
_SHELLS = 2 ** (np.arange(-1, 6) / 2)


def level_middles(values: Array, codes: Array, sizes: Array) -> tuple[Array, Array]:
    """The lower and the upper median of each level."""
    lower, upper = np.empty((2, len(sizes)))
    middle_values(values, codes, sizes.cumsum(), lower, upper)
    return lower, upper


def ordinary_middles(values: Array, panel: Panel) -> tuple[Array, float]:
    """A middle value of each level of the first factor, and their median.

    Of two, the one nearer that median is taken, since their mean would follow a wild one.
    """
    lower, upper = level_middles(values, panel.factors[0], panel.sizes[0])
    usual = float(np.median(lower + upper)) / 2
    return np.where(usual - lower < upper - usual, lower, upper), usual


def median_effects(values: Array, panel: Panel) -> Array:
    """Each row's effects of the factors after the first, by one sweep of median polish."""
    later, left = np.zeros(1), values
    for codes, sizes in zip(panel.factors, panel.sizes, strict=True) if panel.crossed else ():
        medians = np.add(*level_middles(left, codes, sizes))[codes] / 2
        later, left = later + medians * (left is not values), left - medians
    return later


def less_middles(values: Array, panel: Panel) -> Array:
    return values - ordinary_middles(values, panel)[0][panel.factors[0]]


def polished_spread(sizes: Array, floor: float) -> float:
    """A robust scale of absolute deviations, not counting those of the medians from themselves."""
    sizes = sizes[sizes > floor]
    return MAD_TO_SD * float(np.median(sizes)) if len(sizes) else floor


def within_distances(panel: Panel) -> tuple[Array, Array]:
    """Each row's robust distance from its levels' centre, in the predictors and in the response."""
    largest, total = np.zeros((2, panel.n))
    for j, column in enumerate(panel.data):
        sizes = np.abs(less_middles(column - median_effects(column, panel), panel))
        sizes /= polished_spread(sizes, 1e-9)
        if j < len(panel.data) - 1:
            np.maximum(largest, sizes, out=largest)
            total += sizes * sizes
    # Many columns can be remote together, though none is alone.
    return np.maximum(largest, np.sqrt(total) - math.sqrt(len(panel.data) - 1)), sizes


def end_of_tail(sizes: Array, cutoff: float, fall: float = THINNING) -> float:
    """Raise ``cutoff``, up to fourfold, for as long as the sizes beyond it thin out.

    Outliers are set apart by a gap, and a heavy tail is not. Each shell must hold under ``fall``
    times the count of the one before.
    """
    edges = cutoff * _SHELLS
    shells = edges.searchsorted(sizes[sizes > edges[0]])
    counts = np.bincount(shells, minlength=len(edges) + 1)[1:-1]
    before, within, after = counts[:-2], counts[1:-1], counts[2:]
    thinning = (within < fall * before) & (after < fall * within) & (within >= 3)
    return float(edges[1 + np.argmin(np.append(thinning, False))])


def remote_rows(distances: Array, panel: Panel) -> Array:
    """Mark the rows with remote predictors: at most a quarter, and never a whole level."""
    codes, sizes = panel.factors[0], panel.sizes[0]
    # A large firm's predictors all vary more. That excuses its rows as far as such firms are usual.
    if (usual := float(np.median(distances))) > 0:
        widths = level_middles(distances, codes, sizes)[0] / usual
        distances = (
            distances / (widths / 2).clip(1.0, max(np.quantile(widths, 0.8), 1.0) ** 2)[codes]
        )
    # In a short level a distance is that between two rows, so the cutoff is wide already.
    remote = distances > (_REMOTE if panel.short else end_of_tail(distances, _REMOTE))
    if 4 * np.count_nonzero(remote) > panel.n:
        remote = distances > np.quantile(distances, 0.75)
    for codes, sizes in zip(panel.factors, panel.sizes, strict=True):
        rows = np.flatnonzero((np.bincount(codes, remote) == sizes)[codes])
        rows = rows[np.argsort(distances[rows])]
        remote[rows[np.unique(codes[rows], return_index=True)[1]]] = False
    return remote
