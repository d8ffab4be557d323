"""A regression in working form: unit scales, no aliased columns, one block per term.

Every robust estimator works in this form, so that units, origins, the coding of factors and
the order of rows and columns cannot change its answer.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from ..._kernels.linear import add_rows
from ..._typing import Array
from ..shared.aliasing import dependent_columns, twin_columns
from ..shared.scaling import CELL_LIMIT, Basis, BlockChange, robust_location_scale
from ..shared.subsampling import evenly_spaced
from .ties import Ties, find_ties

_WILD_CELL, _ABSURD_CELL = 100.0, 1e10  # in robust standard deviations
_ROWS_PER_COLUMN, AMPLE_ROWS_PER_COLUMN = 2.5, 3.5
_ALWAYS_NARROW = 10
TERM_MARGIN = 0.5  # beyond BIC's price; see benchmarks/flag_constants.py


@dataclass(frozen=True)
class Regression:
    """The input of an estimator, in the user's units.

    ``X`` is (rows, columns), with ones first if there is an ``intercept``. Term ``t`` owns the
    columns ``bounds[t]:bounds[t + 1]``. ``margins`` lists the terms within each interaction,
    ``keep`` the terms never penalised, and ``groups`` the level codes of each factor and crossing.
    ``counts`` says how many identical rows each stands for, and ``clusters`` holds each row's
    cluster, numbered from 0, in each way of clustering. ``survey_weights`` have no say in which
    rows are outliers, and ``prepare`` leaves them out. ``absorbed`` holds the codes of fixed
    effects, which only the estimators in ``absorbed`` read. Unless ``noisy``, the errors are taken
    to be Gaussian of one variance. ``l1_ratio`` is the lasso's share of sparse LTS's penalty.
    """

    X: Array
    y: Array
    intercept: bool
    bounds: Array
    margins: Mapping[int, tuple[int, ...]] = field(default_factory=dict)
    keep: Sequence[int] = ()
    groups: Sequence[Array] = ()
    weights: Array | None = None
    standardize: bool = True
    counts: Array | None = None
    clusters: Sequence[Array] = ()
    survey_weights: Array | None = None
    absorbed: Sequence[Array] = ()
    noisy: bool = True
    l1_ratio: float = 1.0

    def take(self, rows: Array) -> "Regression":
        """The same model on some of the rows, which may repeat."""
        return replace(
            self,
            X=self.X.T.take(rows, axis=1).T,
            y=self.y[rows],
            groups=[codes[rows] for codes in self.groups],
            weights=None if self.weights is None else self.weights[rows],
            counts=None if self.counts is None else self.counts[rows],
            clusters=[codes[rows] for codes in self.clusters],
            absorbed=[codes[rows] for codes in self.absorbed],
            survey_weights=None if self.survey_weights is None else self.survey_weights[rows],
        )


@dataclass(frozen=True)
class Problem:
    """The working form. ``data`` is (columns, rows) with the response last, times root weights.

    Block ``b`` owns ``data[bounds[b]:bounds[b + 1]]`` and stands for the term ``terms[b]`` (-1 for
    the intercept). ``penalty`` is each block's lasso weight when the user's ``lam`` is 1, and 0
    for a free block. A working residual times ``unit`` is the user's weighted residual. ``order``
    sorts the rows by their content. Rows are never judged on a scale below ``floor``, and a scale
    below ``rounding`` is an exact fit. ``price_factor`` makes up for the degrees of freedom that
    demeaning has used.
    """

    data: Array
    bounds: Array
    terms: Array
    penalty: Array
    margins: Mapping[int, tuple[int, ...]]
    continuous: Array
    groups: Sequence[Array]
    order: Array
    basis: Basis
    aliased: Array
    ties: Ties
    unit: float
    rounding: float
    floor: float
    root_weights: Array | None
    clusters: Sequence[Array]
    counts: Array | None
    noisy: bool
    standardize: bool
    l1_ratio: float
    price_factor: float = 1.0

    @cached_property
    def n(self) -> int:
        return self.data.shape[1]

    @cached_property
    def size(self) -> int:
        return len(self.data) - 1

    @property
    def narrow(self) -> bool:
        """Whether there are enough rows to judge them by the full model."""
        return _is_narrow(self.n, self.size)

    @property
    def crowded(self) -> bool:
        """Whether there are so few rows a column that the full model can absorb many outliers."""
        return self.size > _ALWAYS_NARROW and self.n < AMPLE_ROWS_PER_COLUMN * self.size

    @cached_property
    def remoteness(self) -> Array:
        """Each row's mean squared distance from the predictors' medians; about 1 if ordinary."""
        X = self.data[:-1]
        return np.einsum("j,ji,ji->i", self.continuous / max(1, self.continuous.sum()), X, X)

    @cached_property
    def sizes(self) -> Array:
        return self.bounds[1:] - self.bounds[:-1]

    @cached_property
    def prices(self) -> Array:
        """The squared score that each block must earn: ``log n`` a column, more among many."""
        per_column = math.log(max(self.n, 3))
        candidates = max(1, int(np.count_nonzero(self.penalty)))
        # The best of p needless columns earns about 2 log p (Foster and George, 1994).
        crowding = max(TERM_MARGIN, 2 * math.log(candidates) + 1 - per_column)
        prices = self.sizes * per_column + crowding
        if (several := self.sizes > 1).any():
            from scipy.special import fdtrc, fdtri

            # A price for each column would drop a factor of many levels on overwhelming evidence,
            # so a p-value a hundredth of what one column needs is always enough.
            df, sizes = max(self.n - self.size, self.n // 2, 1), self.sizes[several]
            level = fdtrc(1, df, per_column + crowding) / 100
            prices[several] = np.minimum(prices[several], sizes * fdtri(sizes, df, 1 - level))
        return np.where(self.penalty > 0, prices * self.price_factor, 0.0)

    @cached_property
    def ridge(self) -> Array:
        """Each column's ridge weight when the user's ``lam`` is 1, and none of it is lasso.

        The penalty is half the squared coefficient. Standardised, it is also divided by the
        response's spread, so that it has the lasso's units.
        """
        weights = 0.5 * (self.penalty * self.unit) ** 2 / self.sizes
        return weights.repeat(self.sizes) / (self.basis.y_spread if self.standardize else 1.0)

    @cached_property
    def block_squares(self) -> Array:
        """Each block's sum of squares in each row. As large as the data, so for wide ones only."""
        squares = self.data[:-1] ** 2
        return (
            squares if len(self.sizes) == self.size else np.add.reduceat(squares, self.bounds[:-1])
        )

    def columns_of(self, blocks: Array) -> Array:
        """List the columns of the blocks marked in a boolean array."""
        return (blocks if len(blocks) == self.size else blocks.repeat(self.sizes)).nonzero()[0]

    def design_columns(self, blocks: Array) -> Array:
        """Mark the user's columns that the marked blocks stand for."""
        marked = np.zeros(len(self.aliased), bool)
        marked[self.basis.columns[self.columns_of(blocks)]] = True
        return marked

    def block_norms(self, vector: Array) -> Array:
        if len(self.sizes) == self.size:
            return np.abs(vector)
        return np.sqrt(np.add.reduceat(vector * vector, self.bounds[:-1]))

    def with_margins(self, blocks: Array) -> Array:
        """Add the free blocks, and the terms within each marked interaction."""
        closed = blocks | (self.penalty == 0)
        for block in np.flatnonzero(closed).tolist() if self.margins else ():
            closed[list(self.margins.get(block, ()))] = True
        return closed

    def sample(self, count: int) -> "Problem":
        """Take ``count`` rows, evenly through ``order``; all of them if that is more than half."""
        rows = self.order if 2 * count >= self.n else evenly_spaced(self.order, count)
        return self.take(rows, np.arange(len(rows)))

    def take(self, rows: Array, order: Array) -> "Problem":
        """The same problem on some of the rows, which ``order`` then sorts by their content."""
        return replace(
            self,
            data=self.data.take(rows, 1),
            groups=[codes[rows] for codes in self.groups],
            clusters=[codes[rows] for codes in self.clusters],
            counts=None,
            order=order,
            root_weights=None if self.root_weights is None else self.root_weights[rows],
        )


def _is_narrow(n: int, size: int) -> bool:
    return n >= _ROWS_PER_COLUMN * size or size <= min(_ALWAYS_NARROW, n - 1)


def condemn_absurd_rows(data: Array, intercept: bool) -> None:
    """Make a row with an absurd predictor a plain outlier, or it would set that slope alone."""
    predictors = data[intercept:-1]
    absurd = np.flatnonzero(
        (predictors.max(axis=0) > _ABSURD_CELL) | (predictors.min(axis=0) < -_ABSURD_CELL)
    )
    if 4 * len(absurd) <= data.shape[1]:
        predictors[:, absurd] = predictors[:, absurd].clip(-_WILD_CELL, _WILD_CELL)
        data[-1, absurd] = CELL_LIMIT


def prepare(model: Regression) -> Problem:
    """Put a regression in working form."""
    n, p = model.X.shape
    data = np.empty((p + 1, n))
    data[:p], data[p] = model.X.T, model.y
    center, spread, tied, aliased = _standardize(data, model.intercept)
    owner = np.searchsorted(model.bounds, np.arange(p), side="right") - 1
    continuous = ~tied[:p]
    order, ties = _canonical_order(data, continuous, model.y, model.counts)

    # Wild rows would dominate any inner product. Shrinking a row changes no linear dependence.
    bounded = data[:p]
    largest = max(data[:p].max(), -data[:p].min())
    if largest > _ABSURD_CELL:
        condemn_absurd_rows(data, model.intercept)
    if largest > _WILD_CELL and continuous.any():
        peak = np.full(n, _WILD_CELL)
        for j in np.flatnonzero(continuous):
            np.maximum(peak, np.abs(data[j]), out=peak)
        bounded = bounded * (_WILD_CELL / peak)
    narrow = _is_narrow(n, p)
    if not narrow:
        probe = np.empty(n)
        probe[order] = np.sin(np.arange(1.0, n + 1) ** 2)
        fingerprints = np.abs(bounded @ probe)
    if p <= n or (p <= 2 * n and not continuous.any()):
        gram = np.zeros((p, p))
        add_rows(gram, bounded, np.arange(p), np.arange(n), 1.0)
        dependent = dependent_columns(gram)
        aliased |= dependent if p - dependent.sum() < n or p <= n else False
    else:
        aliased |= twin_columns(bounded, fingerprints)

    changes = _orthonormalize(data, bounded if model.standardize else data[:p], model, aliased)
    del bounded
    columns = np.flatnonzero(~aliased)
    if not narrow:
        # Inexact lasso steps depend on the order of the columns, so take it from their content.
        single = np.bincount(owner + 1)[owner + 1] == 1
        key = np.where(single & (owner >= 0), fingerprints, -1.0)
        columns = columns[np.argsort(key[columns], kind="stable")]
    if not len(columns):
        raise ValueError("The model has no intercept and no usable predictor. Add one.")
    groups = list(model.groups)
    if narrow:
        numeric = tied[:p] & ~aliased & (np.bincount(owner + 1)[owner + 1] == 1) & (owner >= 0)
        rough = np.flatnonzero(numeric)
        groups += [(model.X[:, j] != np.median(model.X[:, j])).astype(np.int8) for j in rough]
    if len(columns) < p or not narrow:
        data = data[np.append(columns, p)]

    starts = np.flatnonzero(np.append(True, owner[columns][1:] != owner[columns][:-1]))
    bounds, terms = np.append(starts, len(columns)), owner[columns[starts]]
    block_of = {term: block for block, term in enumerate(terms.tolist())} if model.margins else {}
    margins = {
        block_of[term]: tuple(block_of[part] for part in parts if part in block_of)
        for term, parts in model.margins.items()
        if term in block_of
    }
    typical_weight, root_weights = 1.0, None
    if model.weights is not None:
        typical_weight = float(np.median(model.weights))
        root_weights = np.sqrt(model.weights / typical_weight)
        data *= root_weights

    y_spread = float(spread[p])
    sizes = bounds[1:] - starts
    penalty = np.sqrt(sizes) / (y_spread * typical_weight)
    if not model.standardize:
        penalty /= np.where(
            np.diff(model.bounds, append=0)[terms] > 1, 1.0, spread[columns[starts]]
        )
    penalty[terms < 0] = 0.0
    if len(model.keep):
        kept_terms = {*model.keep, *(m for term in model.keep for m in model.margins.get(term, ()))}
        penalty[np.isin(terms, list(kept_terms))] = 0.0
    origin = max(abs(float(center[p])) / y_spread, float(np.max(np.abs(center[:p]) / spread[:p])))
    rounding = 1e-9 + 16 * np.finfo(float).eps * origin
    basis = Basis(
        columns, center[:p], spread[:p], changes, float(center[p]), y_spread, model.intercept
    )
    return Problem(
        data=data,
        bounds=bounds,
        terms=terms,
        penalty=penalty,
        margins=margins,
        continuous=continuous[columns] & (sizes == 1).repeat(sizes),
        groups=groups,
        order=order,
        basis=basis,
        aliased=aliased,
        ties=ties,
        unit=y_spread * np.sqrt(typical_weight),
        rounding=rounding,
        floor=max(rounding, ties.floor / y_spread),
        root_weights=root_weights,
        clusters=model.clusters,
        counts=model.counts,
        noisy=model.noisy,
        l1_ratio=model.l1_ratio,
        standardize=model.standardize,
    )


def _standardize(data: Array, intercept: bool) -> tuple[Array, Array, Array, Array]:
    """Centre and scale in place. Returns the centres, spreads, and tied and constant columns."""
    center, spread, tied = np.zeros(len(data)), np.ones(len(data)), np.ones(len(data), bool)
    rest = slice(int(intercept), None)
    center[rest], spread[rest], tied[rest] = robust_location_scale(data[rest])
    if not intercept:
        spread = np.hypot(spread, center)
        center[:] = 0.0
    constant = spread == 0
    spread[constant] = np.where(center[constant] != 0, np.abs(center[constant]), 1.0)
    with np.errstate(over="ignore"):
        data -= center[:, None]
        data /= spread[:, None]
    np.clip(data, -CELL_LIMIT, CELL_LIMIT, out=data)
    data[constant] = 0.0
    return center, spread, tied, constant[:-1]


def _canonical_order(
    data: Array, continuous: Array, y: Array, counts: Array | None
) -> tuple[Array, Ties]:
    order = np.argsort(y)
    ties = find_ties(y[order], None if counts is None else counts[order])
    if ties.count > 1:
        distance = np.zeros(len(y))
        columns, step = np.flatnonzero(continuous), max(1, 500_000 // len(y))
        for first in range(0, len(columns), step):
            # Off centre, so that mirror images differ.
            distance += np.abs(data[columns[first : first + step]] + 0.618).sum(axis=0)
        order = np.lexsort((distance.round(6), y))
    return order, ties


def _orthonormalize(
    data: Array, bounded: Array, model: Regression, aliased: Array
) -> tuple[BlockChange, ...]:
    """Give each multi-column term a basis that does not depend on its coding, in place.

    When standardising, an interaction or a power is also made orthogonal to the terms within it.
    """
    margins = model.margins if model.standardize else {}
    several = np.flatnonzero(model.bounds[1:] - model.bounds[:-1] > 1).tolist()
    changes = []
    for term in sorted({*several, *margins}, key=lambda term: (len(margins.get(term, ())), term)):
        spans = [np.arange(*model.bounds[t : t + 2]) for t in (*margins.get(term, ()), term)]
        columns = np.concatenate([np.arange(int(model.intercept)), *spans])
        columns = columns[~aliased[columns]]
        piece = bounded[columns]
        gram = piece @ piece.T
        independent = ~dependent_columns(gram)
        own = (columns >= model.bounds[term]) & (columns < model.bounds[term + 1])
        aliased[columns[own & ~independent]] = True
        if not (own & independent).any():
            continue
        lower = np.linalg.cholesky(gram[np.ix_(independent, independent)] / data.shape[1])
        below = int(np.sum(~own & independent))
        changes.append(
            BlockChange(
                columns[own & independent],
                columns[~own & independent],
                np.linalg.solve(lower[:below, :below].T, lower[below:, :below].T),
                np.linalg.inv(lower[below:, below:]).T,
            )
        )
    for change in reversed(changes):
        remainder = data[change.block] - change.projection.T @ data[change.margins]
        data[change.block] = change.rotation.T @ remainder
    return tuple(changes)
