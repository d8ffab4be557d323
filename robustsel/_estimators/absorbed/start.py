"""A robust start for a regression with fixed effects.

Differences between rows of one level are free of its effect, so the usual robust start finds the
slopes from them (Aquaro and Cizek 2013). Each level's effect is then the value that most of its
rows agree on, and the rows near it are the first to be kept.
"""

from dataclasses import dataclass

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..lts.search import Effort
from ..lts.trimming_size import resolve_h
from ..outliers.initial import robust_start
from ..regression.problem import Regression, prepare
from ..shared.aliasing import dependent_columns
from .agreement import CUTOFF, agreeing_rows
from .panel import Panel
from .polish import polished_spread, remote_rows, within_distances
from .within import ROUGH

_MOST_PAIRS, _PAIRS_PER_COLUMN = 4000, 40
_STEADY_SHARE = 0.4  # an indicator is equal in at least half of all pairs
_MEDIAN_STEPS = 12


@dataclass(frozen=True)
class PanelStart:
    """The rows to start from, those that are ``remote``, and the columns to judge them under.
    ``slopes`` belongs to those columns.

    ``share`` of the differences were in the trimmed fit, and a share ``disputed`` of them is judged
    otherwise by a nearly equal one.
    """

    slopes: Array
    kept: Array
    remote: Array
    columns: Array
    sparse: bool
    share: float
    capped: bool
    disputed: float


def _pairs(panel: Panel, rng: np.random.Generator) -> tuple[Array, Array]:
    """Chain each level's rows, in an order that is random but follows from their content."""
    mixture = np.sqrt(np.arange(2.0, len(panel.data) + 2)) @ panel.data
    ranks = np.empty(panel.n, np.int64)
    ranks[np.argsort(mixture)] = rng.permutation(panel.n)
    order = np.argsort(panel.factors[0] * panel.n + ranks)
    links = np.flatnonzero(np.diff(panel.factors[0][order]) == 0)
    one, other = order[links], order[links + 1]
    count = max(_MOST_PAIRS, _PAIRS_PER_COLUMN * len(panel.data))
    if len(one) <= 2 * count:
        return one, other
    draws = rng.random(panel.n)[ranks[one]]
    chosen = draws < count / len(one)
    for column in panel.data[:-1]:
        # A rare treatment changes in few pairs, and the sample needs some of them.
        if np.count_nonzero(column[one[chosen]] != column[other[chosen]]) < _PAIRS_PER_COLUMN:
            changes = column[one] != column[other]
            chosen |= changes & (draws * np.count_nonzero(changes) < 2 * _PAIRS_PER_COLUMN)
    return one[chosen], other[chosen]


def _differences(
    panel: Panel, model: Regression, pairs: tuple[Array, Array], wildness: Array
) -> Regression:
    """The regression of the pairs' differences, less effects that wild rows have no part in."""
    one, other = pairs
    data = panel.data
    if panel.crossed:
        weights = panel.weights / np.maximum(1.0, wildness / CUTOFF) ** 2
        data = panel.absorber.demean(data, weights, ROUGH).columns
    differences = data.take(one, 1) - data.take(other, 1)
    differences[np.abs(differences) < 1e-9] = 0.0
    variances = 1 / panel.weights[one] + 1 / panel.weights[other]
    return Regression(
        X=np.vstack([np.ones(len(one)), differences[:-1]]).T,
        y=differences[-1],
        intercept=True,
        bounds=model.bounds + 1,
        margins=model.margins,
        keep=model.keep,
        weights=None if model.weights is None else 1 / variances,
        noisy=False,
    )


def _median_slopes(differences: Regression, slopes: Array, columns: Array, floor: float) -> Array:
    """Estimate the marked columns' slopes again, by median regression.

    A trimmed fit can do without the few pairs in which an indicator changes, and then gives it any
    slope. Bounded columns need no trimming (Maronna and Yohai 2000).
    """
    X, root = (
        differences.X[:, 1:],
        np.sqrt(1.0 if differences.weights is None else differences.weights),
    )
    slopes, bounded = slopes * ~columns, X.T[columns] * root
    independent = ~dependent_columns(bounded @ bounded.T)
    bounded, resid = bounded[independent], (differences.y - X @ slopes) * root
    for _ in range(_MEDIAN_STEPS):
        sizes = np.abs(resid)
        weighted = bounded / np.maximum(sizes, 0.2 * polished_spread(sizes, floor))
        step = np.linalg.lstsq(weighted @ bounded.T, weighted @ resid, rcond=None)[0]
        slopes[np.flatnonzero(columns)[independent]] += step
        resid -= step @ bounded
    return slopes


def panel_start(
    panel: Panel,
    model: Regression,
    method: str,
    share: float | None,
    rng: np.random.Generator,
    workers: Workers,
    effort: Effort,
) -> PanelStart:
    """Start by ``method``, which is "auto", "lts" or "sparselts". ``model`` gives the terms."""
    one, other = pairs = _pairs(panel, rng)
    distances, response_distances = within_distances(panel)
    remote = remote_rows(distances, panel)
    # A bad row spoils two differences, and so many bad leverage points can win a trimmed fit.
    central = ~(remote[one] | remote[other])
    if np.count_nonzero(central) > max(len(one) / 3, 4 * len(panel.data)):
        one, other = one[central], other[central]
    wildness = np.maximum(distances, response_distances)
    differences = _differences(panel, model, (one, other), wildness)
    problem = prepare(differences)
    least = resolve_h(None, problem, method == "sparselts" or not problem.narrow)
    rows = None if share is None else max(least, int(share * problem.n))
    found, h, sparse = robust_start(problem, rows, method, rng, workers, effort)
    columns = (problem.design_columns(found.blocks) | problem.narrow)[1:] & ~panel.spanned
    if not problem.narrow:
        remote = remote_rows(within_distances(panel.with_columns(columns))[0], panel)
    slopes, X = problem.basis.params(found.coef)[1:], panel.data[:-1]
    steady = columns & (np.mean(X.take(one, 1) == X.take(other, 1), axis=1) > _STEADY_SHARE)
    if steady.any():
        slopes = _median_slopes(differences, slopes, steady, panel.floor)
    resid = panel.data[-1] - slopes @ X
    return PanelStart(
        slopes=slopes[columns],
        kept=agreeing_rows(resid, panel, pairs, remote),
        remote=remote,
        columns=columns,
        sparse=sparse,
        share=h / problem.n,
        capped=found.capped,
        disputed=found.disputed / problem.n,
    )
