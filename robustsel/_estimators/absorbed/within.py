"""Least squares with fixed effects on changing sets of rows, and what it says of every row."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._kernels.levels import studentize
from ..._kernels.linear import add_rows, cholesky, inverse_root, leverages, solve
from ..._typing import Array
from .panel import Panel
from .polish import end_of_tail

ROUGH = 1e-7
_ENOUGH = 3e-3  # of the residuals' size, which is all that a flag can depend on


def rare_chi_squared(df: int) -> float:
    """About the 0.1% point."""
    return df + 3 * math.sqrt(2 * df) + 6


@dataclass(frozen=True)
class WithinFit:
    """The fit of the ``kept`` rows.

    ``errors`` are the residuals at the variance of an error of weight 1, and 0 where the fit must
    pass through a row. ``df_shares`` holds each kept row's share of the degrees of freedom, and
    ``leverage`` that in the slopes against the other kept rows. ``effects`` and ``totals`` (of the
    kept weights) have an entry for each level, as the panel's absorber numbers them.
    """

    kept: Array
    slopes: Array
    resid: Array
    errors: Array
    df_shares: Array
    leverage: Array
    effects: Array
    totals: Array

    @property
    def typical_leverage(self) -> float:
        return max(len(self.slopes), 1) / np.count_nonzero(self.kept)

    @cached_property
    def remote(self) -> Array:
        distances = np.sqrt(self.leverage * np.count_nonzero(self.kept))
        return distances > end_of_tail(distances, math.sqrt(rare_chi_squared(len(self.slopes))))


class WithinFitter:
    """Starts each fit from the last one's demeaned columns and residuals."""

    def __init__(self, panel: Panel, slopes: Array) -> None:
        self.panel, self.slopes = panel, slopes
        self.columns = panel.data.copy()
        self.columns[-1] -= slopes @ panel.data[:-1]
        self.effects = np.zeros((len(panel.data), panel.absorber.bounds[-1]))
        self.tolerance = ROUGH

    def fit(self, kept: Array) -> WithinFit:
        panel, within, size = self.panel, self.columns, len(self.slopes)
        weights = panel.weights * kept
        found = panel.absorber.demean(within, weights, self.tolerance, overwrite=True)
        self.effects += found.effects
        self.tolerance = _ENOUGH
        columns, gram = np.arange(size + 1), np.zeros((size + 1, size + 1))
        scaled = within * panel.root_weights if panel.weighted else within
        add_rows(gram, scaled, columns, np.flatnonzero(kept), 1.0)
        upper, (leverage, errors, shares) = cholesky(gram, size), np.zeros((3, panel.n))
        if size:
            step = solve(upper, gram[size])
            self.slopes = self.slopes + step
            within[-1] -= step @ within[:-1]
            self.effects[-1] -= step @ self.effects[:-1]
            leverages(within, columns, inverse_root(upper), leverage)
        inverse = 1 / np.maximum(found.totals, 1e-30)
        codes, resid = panel.absorber.codes, within[-1].copy()
        studentize(resid, panel.weights, kept, codes, inverse, leverage, errors, shares)
        return WithinFit(
            kept=kept,
            slopes=self.slopes,
            resid=resid,
            errors=errors,
            df_shares=shares,
            leverage=leverage,
            effects=self.effects[-1].copy(),
            totals=found.totals,
        )
