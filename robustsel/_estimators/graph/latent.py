"""Choose the rank of a latent-variable graph (Xu, Ma and Gu, 2017), and fit it."""

from dataclasses import dataclass

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._solvers.latent import LatentIterate, sparse_product
from ..._typing import Array
from ..covariance.held_out import Folds
from ..covariance.moments import Moments, shrunk
from .latent_cv import tuned_by_cv
from .latent_search import SMALL, EdgeSearch, most_factors

_STANDARD_ERRORS = 2.0


@saved_as("LatentOptions")
@dataclass(frozen=True)
class LatentOptions:
    """What is None is tuned."""

    rank: int | None
    n_edges: int | None
    shrinkage: float | None
    criterion: str


@saved_as("LatentFit")
@dataclass(frozen=True)
class LatentFit:
    """The precision ``sparse - loadings @ loadings.T``, and each rank tried on the way.

    ``plausible`` marks the ranks whose criterion is within sampling error of the chosen one's.
    """

    sparse: Array
    loadings: Array
    ridge: float
    shrinkage: float
    converged: bool
    ranks: Array
    edge_counts: Array
    criteria: Array
    plausible: Array


@dataclass(frozen=True)
class _Candidate:
    """A fit without its d x d workspace."""

    criterion: float
    n_edges: int
    pattern: Array
    values: Array
    loadings: Array

    @classmethod
    def of(cls, search: EdgeSearch, point: LatentIterate) -> "_Candidate":
        return cls(
            criterion=search.criterion(point), n_edges=point.n_edges, pattern=point.pattern,
            values=point.values, loadings=point.loadings(),
        )  # fmt: skip

    def _times(self, sample: Array) -> Array:
        """The precision matrix times the sample."""
        product = sparse_product(self.pattern, self.values, sample)
        product -= self.loadings @ (self.loadings.T @ sample)
        return product

    def ties_with(self, other: "_Candidate", search: EdgeSearch) -> bool:
        """Whether another sample could well reverse their order, as in Vuong's (1989) test.

        Two precisions that differ by D give a Gaussian row deviances whose difference has the
        variance ``2 tr(D S D S)``.
        """
        difference = self._times(search.sample) - other._times(search.sample)
        variance = 2 * search.n * np.einsum("ij,ji", difference, difference)
        return bool((self.criterion - other.criterion) ** 2 <= _STANDARD_ERRORS**2 * variance)


class _RankSearch:
    """Keeps the best fit found at each rank."""

    def __init__(self, search: EdgeSearch) -> None:
        self.search = search
        self.most = min(most_factors(search.d), search.n // 4)
        self.tried: dict[int, _Candidate] = {}

    def score(self, point: LatentIterate) -> float:
        criterion = self.search.criterion(point)
        if point.rank not in self.tried or criterion < self.tried[point.rank].criterion:
            self.tried[point.rank] = _Candidate.of(self.search, point)
        return criterion

    def walk(self) -> LatentIterate:
        """Go from a likely rank, or from 0, to one that its neighbours cannot beat."""
        search, score = self.search, self.score
        plain = search.clearest_edges()
        best = search.fit(search.likely_rank(plain, self.most))
        if best.rank > 1:
            best = min(best, search.improve(plain, score(best)), key=score)
        del plain
        order = steps = (-1, 1, -2, 2)[: 4 if search.d <= SMALL else 2]
        score(best)
        while True:
            for step in order:
                if 0 <= best.rank + step <= self.most:
                    point = search.fit(best.rank + step, best)
                    if score(point) < score(best) - 1e-6:
                        best = point
                        # Keep going the same way, and leap if several hidden variables are missing.
                        leap = search.likely_rank(best, self.most) - best.rank if step > 0 else -1
                        order = tuple(dict.fromkeys((leap or 1, *steps)))
                        break
            else:
                return best

    def plausible(self, chosen: int) -> Array:
        """Mark the ranks tried that another sample could well prefer."""
        best, tried = self.tried[chosen], sorted(self.tried.items())
        return np.array([k == chosen or best.ties_with(each, self.search) for k, each in tried])


def _at_rank(search: EdgeSearch, rank: int) -> LatentIterate:
    """With few columns, a factor and edges among its columns can fit about equally well.

    Which of them wins then changes from sample to sample. So the fit that grows from factor
    analysis stands unless another is clearly better.
    """
    best = search.fit(rank)
    if search.d > SMALL or search.n_edges is not None or not rank:
        return best
    grown = search.improve(search.no_edges(rank), np.inf)
    return (
        grown
        if _Candidate.of(search, grown).ties_with(_Candidate.of(search, best), search)
        else best
    )


def fit_latent_graph(moments: Moments, options: LatentOptions, workers: Workers) -> LatentFit:
    """Fit the correlations."""
    rank, n_edges, shrinkage, held_out = options.rank, options.n_edges, options.shrinkage, None
    if options.criterion == "cv" and None in (rank, n_edges, shrinkage):
        held_out = tuned_by_cv(Folds(moments, workers), rank, n_edges, shrinkage)
        rank, n_edges, shrinkage = held_out.chosen
    search = EdgeSearch(
        shrunk(moments.correlation, shrinkage or 0.0), moments.n, n_edges, workers.tick
    )
    ranks = _RankSearch(search)
    best = search.polish(ranks.walk() if rank is None else _at_rank(search, rank))
    ranks.score(best)
    loadings = best.loadings()
    loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(best.rank)])
    if held_out:
        table, plausible = held_out.table, held_out.plausible
    else:
        table = [(k, each.n_edges, each.criterion) for k, each in sorted(ranks.tried.items())]
        plausible = ranks.plausible(best.rank)
    tried, edge_counts, criteria = map(np.array, zip(*table, strict=True))
    return LatentFit(
        sparse=best.sparse(), loadings=loadings, ridge=search.ridge, shrinkage=shrinkage or 0.0,
        converged=best.converged, ranks=tried, edge_counts=edge_counts, criteria=criteria,
        plausible=plausible,
    )  # fmt: skip
