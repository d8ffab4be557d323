"""Bootstrap the edges of a graph."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..covariance.from_rows import moments_of, with_effective_rows
from ..covariance.held_out import gaussian_root
from ..covariance.moments import Moments, as_correlation
from ..resampling.procedure import Dispatch
from .criterion import partial_correlations
from .dirty import DirtyGraphOptions
from .dirty_fit import DirtyGraphFit, fit_dirty_graph
from .latent import LatentFit, LatentOptions, fit_latent_graph

Procedure = Callable[[Moments], Array]


@dataclass(frozen=True)
class EdgeDraws:
    """The partial correlations, as (resamples, pairs), of the pairs that are ever an edge."""

    rows: Array
    columns: Array
    values: Array


def _dirty_graph(options: DirtyGraphOptions, moments: Moments) -> Array:
    return fit_dirty_graph(moments, options, Workers()).precision


def _latent_graph(options: LatentOptions, moments: Moments) -> Array:
    return fit_latent_graph(moments, options, Workers()).sparse


def dirty_procedure(options: DirtyGraphOptions, fit: DirtyGraphFit) -> Procedure:
    """Cross-validation is not repeated, since copies of one row would fall on both sides of it."""
    if options.criterion == "cv":
        options = replace(options, lam=fit.lam, penalty=fit.penalty)
    return partial(_dirty_graph, options)


def latent_procedure(options: LatentOptions, fit: LatentFit, n_edges: int) -> Procedure:
    """The rank stays, since an edge means something else beside other hidden variables."""
    options = replace(options, rank=fit.loadings.shape[1], shrinkage=fit.shrinkage)
    return partial(
        _latent_graph, replace(options, n_edges=n_edges) if options.criterion == "cv" else options
    )


def _resampled(moments: Moments, rng: np.random.Generator) -> Moments:
    """Draw rows with replacement. Without rows, draw the covariance of Gaussian ones."""
    if moments.scores is None:
        values, vectors = np.linalg.eigh(moments.correlation)
        root = gaussian_root(moments.n - 1, moments.p, rng) @ (vectors * np.sqrt(values.clip(0))).T
        covariance, n = root.T @ root / (moments.n - 1), moments.n
        spreads = np.sqrt(covariance.diagonal())
    else:
        rows = rng.integers(len(moments.scores), size=len(moments.scores))
        X = moments.scores[rows]
        if moments.gaps is not None:
            X[moments.gaps[rows]] = np.nan
        drawn = with_effective_rows(moments_of(X, moments.ranked))
        covariance, spreads, n = drawn.correlation, drawn.scales, drawn.n
    return replace(
        moments, correlation=as_correlation(covariance), n=n, scores=None, gaps=None,
        scales=moments.scales * np.where(spreads > 0, spreads, 1.0),
    )  # fmt: skip


def _edges(matrix: Array) -> tuple[Array, Array]:
    partial_corr = np.triu(partial_correlations(matrix), 1).ravel()
    places = np.flatnonzero(partial_corr)
    return places, partial_corr[places]


def _refit(
    procedure: Procedure, moments: Moments, seed: np.random.SeedSequence
) -> tuple[Array, Array]:
    return _edges(procedure(_resampled(moments, np.random.default_rng(seed))))


def bootstrap_edges(
    procedure: Procedure, moments: Moments, graph: Array, count: int, seed: int, dispatch: Dispatch
) -> EdgeDraws:
    """Repeat the ``procedure`` on resamples. The pairs include the edges of the fit's ``graph``."""
    seeds = np.random.SeedSequence(seed).spawn(count)
    fits = list(dispatch.map(partial(_refit, procedure, moments), seeds))
    pairs = np.unique(np.concatenate([places for places, _ in [_edges(graph), *fits]]))
    values = np.zeros((count, len(pairs)))
    for draw, (places, sizes) in zip(values, fits, strict=True):
        draw[np.searchsorted(pairs, places)] = sizes
    return EdgeDraws(rows=pairs // moments.p, columns=pairs % moments.p, values=values)
