"""The bootstrap of a robust fit with selection.

Copies of a row agree perfectly, so a trimmed fit would take them for a tight majority, and a
criterion for fresh evidence. Rows are therefore judged and terms selected on the *distinct* rows
of a resample. Only the final least squares counts each row as often as it was drawn.
Where rows are dependent, whole clusters or stretches of time are drawn.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from ..lts.search import QUICK
from ..regression.problem import AMPLE_ROWS_PER_COLUMN, Regression
from ..regression.refit import RobustFit
from .procedure import Dispatch, Procedure

# A level needs this many rows to outvote two bad ones.
_ROWS_PER_LEVEL = 5
# Rows added to a resample help to judge the others, but set a coefficient only if no drawn row can.
_ADDED_WEIGHT = 0.01


@dataclass(frozen=True)
class Resamples:
    """Shares of resamples that select each term and flag each row, and the coefficients.

    ``params`` is (resamples, active columns of the original fit). It omits the resamples that
    cannot estimate all of those.
    """

    selected: Array
    flagged: Array
    params: Array
    count: int

    def percentiles(self, alpha: float) -> Array:
        """The lower and the upper limit of each active coefficient, as two rows."""
        if 2 * len(self.params) < self.count:
            raise ValueError(
                f"Only {len(self.params):,} of {self.count:,} resamples can estimate every "
                "coefficient, since some rest on very few rows. Use a smaller model, or method='t'."
            )
        return np.quantile(self.params, [alpha / 2, 1 - alpha / 2], axis=0, method="weibull")


def draw_rows(flagged: Array, counts: Array | None, rng: np.random.Generator) -> Array:
    """Draw flagged and kept rows apart, so that no resample is far more contaminated.

    Returns the times that each row is drawn, over the number of rows that it stands for.
    """
    drawn = np.zeros(len(flagged))
    for rows in (np.flatnonzero(flagged), np.flatnonzero(~flagged)):
        if len(rows) and counts is None:
            drawn += np.bincount(rng.choice(rows, len(rows)), minlength=len(flagged))
        elif len(rows) and counts is not None:
            total = counts[rows].sum()
            drawn[rows] = rng.multinomial(int(total), counts[rows] / total) / counts[rows]
    return drawn


def draw_clusters(clusters: Sequence[Array], rng: np.random.Generator) -> Array:
    """Draw whole clusters. In two ways a row counts as the product of both (Owen, 2007)."""
    drawn = np.ones(len(clusters[0]))
    for codes in clusters:
        count = int(codes.max()) + 1
        drawn *= np.bincount(rng.integers(count, size=count), minlength=count)[codes]
    return drawn


def top_up(present: Array, codes: Array, least: int, rng: np.random.Generator) -> None:
    """Mark further rows at random, until each level has ``least`` rows or all of its own."""
    lacking = least - np.bincount(codes, present)
    spare = rng.permutation(np.flatnonzero(~present & (lacking[codes] > 0)))
    spare = spare[np.argsort(codes[spare], kind="stable")]
    levels = codes[spare]
    present[spare[np.arange(len(spare)) - levels.searchsorted(levels) < lacking[levels]]] = True


@dataclass(frozen=True)
class _Resampler:
    model: Regression
    procedure: Procedure
    original: RobustFit
    order: Array
    quotas: Sequence[tuple[Array, int]]
    clusters: Sequence[Array]
    seed: int

    def __call__(self, number: int) -> tuple[Array, RobustFit, Array]:
        rng = np.random.default_rng([self.seed, number])
        # Drawing in the order of the rows' content makes their order in the data irrelevant.
        if self.clusters:
            counts = draw_clusters(self.clusters, rng)[self.order]
        else:
            copies = None if self.model.counts is None else self.model.counts[self.order]
            counts = draw_rows(self.original.flagged[self.order], copies, rng)
        present = counts > 0
        for codes, least in self.quotas:
            top_up(present, codes, least, rng)
        rows = self.order[present]
        problem = self.procedure.prepare(self.model.take(rows))
        fit = self.procedure.fit(problem, effort=QUICK)  # one miss among many matters little
        weights = np.maximum(counts[present], _ADDED_WEIGHT) * ~fit.flagged
        columns = np.flatnonzero(fit.active[self.procedure.layout(problem).basis.columns])
        params = self.procedure.refit(problem, columns, weights)
        return rows, fit, params[self.original.active]


def resample(
    model: Regression,
    procedure: Procedure,
    original: RobustFit,
    count: int,
    seed: int,
    dispatch: Dispatch,
    stretches: Array | None = None,
) -> Resamples:
    """Repeat the fit on ``count`` resamples. ``stretches`` numbers the blocks of a time series."""
    problem = procedure.layout(procedure.prepare(model))
    n, order = problem.n, problem.order
    # Enough distinct rows to reweight the same model about as well as the original did.
    enough = math.ceil(AMPLE_ROWS_PER_COLUMN * problem.size) if problem.narrow else 3
    if not original.sparse_start:
        enough = max(enough, 2 * problem.size)
    fewest = 3 if original.sparse_start else max(3, problem.size + 1)
    groups = (*problem.groups, *procedure.strata(model))
    quotas = [(codes[order].astype(np.intp), _ROWS_PER_LEVEL) for codes in groups]
    quotas.append((np.zeros(n, np.intp), max(fewest, min(enough, int(0.85 * n)))))
    del problem
    clusters = procedure.clusters(model) if stretches is None else [stretches]
    task = _Resampler(model, procedure, original, order, quotas, clusters, seed)

    def any_in_term(columns: Array) -> Array:
        return np.diff(np.cumsum(np.r_[0, columns])[model.bounds]) > 0

    selected, estimable = np.zeros((2, len(model.bounds) - 1))
    flagged, drawn = np.zeros((2, n))
    params = []
    for rows, fit, coefs in dispatch.map(task, range(count)):
        selected += any_in_term(fit.active)
        estimable += any_in_term(~fit.aliased)
        flagged[rows] += fit.flagged
        drawn[rows] += 1
        if not (fit.aliased & original.active).any():
            params.append(coefs)
    return Resamples(
        selected=selected / np.maximum(estimable, 1),
        flagged=flagged / np.where(drawn > 0, drawn, np.nan),
        params=np.reshape(params, (len(params), int(original.active.sum()))),
        count=count,
    )
