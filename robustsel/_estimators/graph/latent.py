"""Choose the rank of a latent-variable graph (Xu, Ma and Gu, 2017), and fit it."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._records import saved_as
from ..._solvers.latent import LatentIterate
from ..._typing import Array
from .latent_search import SMALL, Search


@saved_as("LatentFit")
@dataclass(frozen=True)
class LatentFit:
    """The precision ``sparse - loadings @ loadings.T``, and each rank tried on the way."""

    sparse: Array
    loadings: Array
    ridge: float
    converged: bool
    ranks: Array
    edge_counts: Array
    criteria: Array


def most_factors(d: int) -> int:
    """The highest rank that leaves no more parameters than the covariance has entries."""
    return int((2 * d + 1 - np.sqrt(8 * d + 1)) / 2)


def _walk_ranks(search: Search) -> tuple[LatentIterate, dict[int, tuple[float, int]]]:
    """Go from a likely rank, or from 0, to one that its neighbours cannot beat.

    Returns that fit, and the best criterion with its number of edges at each rank tried.
    """
    most, reach = min(most_factors(search.d), search.n // 4), 2 if search.d <= SMALL else 1
    tried: dict[int, tuple[float, int]] = {}

    def score(point: LatentIterate) -> float:
        entry = search.criterion(point), point.n_edges
        tried[point.rank] = min(entry, tried.get(point.rank, entry))
        return entry[0]

    plain = search.clearest_edges()
    best = search.fit(search.likely_rank(plain, most))
    if best.rank > 1:
        best = min(best, search.improve(plain, score(best)), key=score)
    del plain
    steps = (-1, 1, -2, 2)[: 2 * reach]
    order = steps
    while True:
        for step in order:
            if 0 <= best.rank + step <= most:
                point = search.fit(best.rank + step, best)
                if score(point) < score(best) - 1e-6:
                    best = point
                    # Keep going the same way, and leap if several hidden variables are missing.
                    leap = search.likely_rank(best, most) - best.rank if step > 0 else -1
                    order = tuple(dict.fromkeys((leap or 1, *steps)))
                    break
        else:
            return best, tried


def fit_latent_graph(
    correlation: Array, n: int, rank: int | None, n_edges: int | None, tick: Callable[[str], None]
) -> LatentFit:
    """Fit a correlation matrix of ``n`` rows. ``rank`` and ``n_edges`` are tuned if None."""
    search = Search(correlation, n, n_edges, tick)
    best, tried = _walk_ranks(search) if rank is None else (search.fit(rank), {})
    best = search.polish(best)
    tried[best.rank] = search.criterion(best), best.n_edges
    criteria, counts = zip(*(tried[k] for k in sorted(tried)), strict=True)
    loadings = best.loadings()
    loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(best.rank)])
    return LatentFit(
        best.sparse(), loadings, search.ridge, best.converged, np.array(sorted(tried)),
        np.array(counts), np.array(criteria),
    )  # fmt: skip
