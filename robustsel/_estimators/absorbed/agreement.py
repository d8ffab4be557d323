"""Given robust slopes, find each level's effect as the value that most of its rows agree on."""

import numpy as np

from ..._typing import Array
from ..shared.scaling import MAD_TO_SD
from .panel import Panel
from .polish import (
    THINNING,
    end_of_tail,
    less_middles,
    median_effects,
    ordinary_middles,
    polished_spread,
)
from .within import ROUGH

CUTOFF = 3.0  # robust standard deviations; rows beyond it are judged again later
_NO_RISE = 1.1  # short levels cannot win back their tail later, so only a second mode is left out
_HUBER_STEPS = 3
_SHORT_LEVEL, _FEWEST_LEVELS = 30, 20


def _less_later_effects(resid: Array, panel: Panel) -> Array:
    """Remove the effects after the first factor's, as Huber's regression finds them.

    Medians alone stall where few rows connect the levels, as with workers and firms.
    """
    resid = resid - median_effects(resid, panel)
    left, absorber = less_middles(resid, panel), panel.absorber
    for _ in range(_HUBER_STEPS):
        sizes = np.abs(left) * panel.root_weights
        weights = panel.weights / np.maximum(1.0, sizes / polished_spread(sizes, panel.floor))
        found = absorber.demean(left[None], weights, ROUGH)
        left, resid = found.columns[0], resid - found.effects[0][absorber.codes[1:]].sum(axis=0)
    return resid


def _commonest(values: Array, codes: Array, reach: float, usual: float, limits: Array) -> Array:
    """Locate each level's value with the most others within ``reach``, then the nearest ``usual``.

    A value within the ``limits`` overturns a majority of one beyond them.
    """
    order = np.lexsort((values, codes))
    values, codes = values[order], codes[order]
    votes = 1.5 * ((limits[0] <= values) & (values <= limits[1]))
    for lag in range(1, _SHORT_LEVEL):
        agree = (codes[lag:] == codes[:-lag]) & (values[lag:] - values[:-lag] <= reach)
        if not agree.any():
            break
        votes[lag:] += agree
        votes[:-lag] += agree
    ranking = np.lexsort((np.abs(values - usual), -votes, codes))
    return order[ranking[np.unique(codes[ranking], return_index=True)[1]]]


def _error_scale(resid: Array, panel: Panel, pairs: tuple[Array, Array]) -> float:
    one, other = pairs
    if panel.ties.count > 1 and (varying := panel.varying[one]).any():
        one, other = one[varying], other[varying]
    variances = 1 / panel.weights[one] + 1 / panel.weights[other]
    gaps, scale = np.abs(resid[one] - resid[other]) / np.sqrt(variances), np.inf
    for _ in range(5):  # a bad row spoils two differences, so their median alone is too large
        scale = MAD_TO_SD * float(np.median(gaps[gaps <= CUTOFF * scale]))
    return max(scale, panel.floor)


def agreeing_rows(resid: Array, panel: Panel, pairs: tuple[Array, Array], remote: Array) -> Array:
    """Mark the rows near their level's effect, given residuals that still hold the effects.

    A row that sets an effect is struck from ``remote``.
    """
    if panel.crossed:
        resid = _less_later_effects(resid, panel)
    codes, sizes = panel.factors[0], panel.sizes[0]
    reach = CUTOFF * _error_scale(resid, panel, pairs)
    centers, usual = ordinary_middles(resid, panel)

    def near() -> Array:
        return (np.abs(resid - centers[codes]) * panel.root_weights <= reach) & ~remote

    counts = np.bincount(codes, near())
    # Two of three rows can be bad in the same way. They then imply an effect unlike any that the
    # levels without dissent have.
    unanimous, limits = centers[counts == sizes], np.array([-np.inf, np.inf])
    if len(unanimous) >= _FEWEST_LEVELS:
        limits = np.quantile(unanimous, [0.01, 0.99]) + reach * np.array([-1, 1])
    unusual = (centers < limits[0]) | (centers > limits[1])
    divided = (2 * counts <= sizes + unusual) & (sizes <= _SHORT_LEVEL) | (counts == 0)
    if len(rows := np.flatnonzero(divided[codes] & (unusual[codes] | ~remote))):
        chosen = rows[_commonest(resid[rows], codes[rows], reach, usual, limits)]
        centers[codes[chosen]], remote[chosen] = resid[chosen], False
    sizes = np.abs(resid - centers[codes]) * panel.root_weights
    # Without their tail, the kept rows would show too little of any skew or unequal spread.
    fall = _NO_RISE if panel.short else THINNING
    return (sizes <= end_of_tail(sizes[~remote], reach, fall)) & ~remote
