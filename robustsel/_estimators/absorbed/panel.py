"""The rows of a regression with fixed effects that can be compared with others."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..._typing import Array
from ...exceptions import DataError, counted
from ..regression.problem import Regression, condemn_absurd_rows
from ..regression.ties import Ties, find_ties
from ..shared.scaling import CELL_LIMIT, robust_location_scale
from .demeaning import Absorber

_FEWEST_DF = 3
_HASH_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)  # Knuth's: 2^64 over the golden ratio
_SPANNED = 1e-6  # of a column's spread: rounding to single precision leaves nearly this much


def comparable_rows(factors: Sequence[Array], counts: Array) -> Array:
    """Mark the rows that count and are no singletons: alone in a level, or left so by others."""
    rows = counts > 0
    while True:
        before = np.count_nonzero(rows)
        for codes in factors:
            if (lone := np.bincount(codes, rows * counts) == 1).any():
                rows &= ~lone[codes]
        if np.count_nonzero(rows) == before:
            return rows


def renumbered(codes: Array) -> Array:
    """Number the levels that occur from 0, in their order."""
    return (np.cumsum(np.bincount(codes) > 0) - 1)[codes]


def count_effects(factors: Sequence[Array]) -> int:
    """The levels that occur, less a reference for each factor after the first, as fixest counts."""
    return sum(int(np.count_nonzero(np.bincount(codes))) - 1 for codes in factors) + 1


@dataclass(frozen=True)
class Panel:
    """A regression's distinct rows, without singletons and on unit scales.

    ``data`` is (columns, rows) with the response last, each over its ``spread``. ``places`` finds
    each of the model's rows here, with -1 for a singleton. The columns that the factors have
    ``spanned`` are 0. ``factors`` has the one with the most levels first, and ``sizes`` counts
    their levels' rows. ``weights`` are inverse variances with a median of 1. No row is judged on a
    scale below ``floor``.
    """

    data: Array
    places: Array
    spanned: Array
    factors: list[Array]
    sizes: list[Array]
    absorber: Absorber
    weights: Array
    spread: Array
    ties: Ties
    floor: float

    @property
    def n(self) -> int:
        return self.data.shape[1]

    @property
    def crossed(self) -> bool:
        return len(self.factors) > 1

    @property
    def short(self) -> bool:
        """Whether a typical level has too few rows to show a spread of its own."""
        return self.n < 4 * len(self.sizes[0])

    @cached_property
    def weighted(self) -> bool:
        return bool(np.ptp(self.weights))

    @cached_property
    def root_weights(self) -> Array:
        return np.sqrt(self.weights)

    @cached_property
    def varying(self) -> Array:
        """Marks the rows of the first factor's levels in which the response ever changes."""
        codes, example = self.factors[0], np.empty(len(self.sizes[0]))
        example[codes] = self.data[-1]
        return (np.bincount(codes, self.data[-1] != example[codes]) > 0)[codes]

    def for_model(self, values: Array) -> Array:
        """Give each of the model's rows its value here, and a singleton 0."""
        return np.append(values, np.zeros(1, values.dtype))[self.places]

    def with_columns(self, columns: Array) -> "Panel":
        return self if columns.all() else replace(self, data=self.data[np.append(columns, True)])


def _first_copies(model: Regression) -> Array:
    """Find each row's first copy. Copies agree perfectly, and would pass for a tight majority."""
    weights = [] if model.weights is None else [model.weights]
    keys = np.zeros(len(model.y), np.uint64)
    for column in (model.y, *model.X.T, *model.absorbed, *weights):
        keys = (keys ^ (column + 0.0).view(np.uint64)) * _HASH_MULTIPLIER
        keys ^= keys >> np.uint64(29)
    _, firsts, copies = np.unique(keys, return_index=True, return_inverse=True)
    return firsts[copies]


def as_panel(model: Regression) -> Panel:
    ties, numbers = find_ties(np.sort(model.y)), np.arange(len(model.y))
    firsts = _first_copies(model) if ties.count > 1 else numbers
    if not (distinct := firsts == numbers).all():
        ties = find_ties(np.sort(model.y[distinct]))
    rows = comparable_rows(model.absorbed, distinct)
    places = np.where(rows, rows.cumsum() - 1, -1)[firsts]
    if not rows.any():
        raise DataError(
            "Every row is alone in a level of the fixed effects, so no two rows can be compared. "
            "Absorb a factor whose levels have several rows."
        )
    model = model if rows.all() else model.take(np.flatnonzero(rows))
    factors = sorted(map(renumbered, model.absorbed), key=lambda codes: -codes.max())
    absorber, n = Absorber(factors), len(model.y)
    if (df := n - count_effects(factors)) < _FEWEST_DF:
        raise DataError(
            f"The fixed effects leave {counted(max(df, 0), 'degree')} of freedom, and a robust fit "
            f"needs at least {_FEWEST_DF}. Absorb fewer factors, or use more rows."
        )
    data = np.empty((model.X.shape[1] + 1, n))
    data[:-1], data[-1] = model.X.T, model.y
    center, spread, _ = robust_location_scale(data)
    spread[spread == 0] = np.maximum(np.abs(center[spread == 0]), 1.0)
    with np.errstate(over="ignore"):
        data -= center[:, None]
        data /= spread[:, None]
    data.clip(-CELL_LIMIT, CELL_LIMIT, out=data)
    spanned = np.array([_is_spanned(column, absorber) for column in data[:-1]], bool)
    data[:-1][spanned] = 0.0
    if len(spanned):
        condemn_absurd_rows(data, False)
    rounding = 1e-9 + 16 * np.finfo(float).eps * float(np.max(np.abs(center) / spread))
    weights = np.ones(n) if model.weights is None else model.weights
    return Panel(
        data=data,
        places=places,
        spanned=spanned,
        factors=factors,
        sizes=[np.bincount(codes) for codes in factors],
        absorber=absorber,
        weights=weights / np.median(weights),
        spread=spread,
        ties=ties,
        floor=max(rounding, ties.floor / spread[-1]),
    )


def _is_spanned(column: Array, absorber: Absorber) -> bool:
    left = absorber.demean(column[None], np.ones(len(column))).columns[0]
    return bool(np.all(np.abs(left) <= _SPANNED * (1 + np.abs(column))))
