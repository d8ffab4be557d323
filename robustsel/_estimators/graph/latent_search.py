"""Search for the edges of a latent-variable graph of a given rank."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ..._solvers.definite import inverse, log_determinant
from ..._solvers.latent import LatentIterate, descend, gains, restart, spike_gain
from ..._typing import Array
from .criterion import bounded, edge_price

SMALL = 50  # up to this many variables, S and Z are easily confused, and more starts are cheap
_ROUNDS = 100
_REACH = 3  # what a search can still gain, in multiples of what its next round promises
_WORTH_A_SWAP = 1.5


def most_factors(d: int) -> int:
    """The highest rank that leaves no more parameters than the covariance has entries."""
    return int((2 * d + 1 - np.sqrt(8 * d + 1)) / 2)


def most_edges(d: int, rank: int) -> int:
    """The number of edges at which the parameters are as many as the covariance's entries."""
    return (d - rank) * (d - rank - 1) // 2 - rank


def copied_columns(sparse: Array, loadings: Array) -> Array:
    """The columns that the hidden variables all but determine: Heywood cases."""
    return np.flatnonzero((loadings**2).sum(axis=1) > 0.95 * sparse.diagonal())


def _largest(scores: Array, count: int) -> Array:
    """Flat positions of the ``count`` largest scores, largest first."""
    flat = scores.ravel()
    if count == 0:
        return np.empty(0, np.intp)
    # Nearly all scores are small, and selecting among all would cost more than a fit.
    rows = np.sort(scores.max(axis=1))
    found = np.flatnonzero(flat >= (rows[-count] if count <= len(rows) else 0.0))
    return found[np.argsort(-flat[found], kind="stable")[:count]]


def _upper(scores: Array) -> Array:
    """Rule out all but the entries above the diagonal."""
    np.putmask(scores, np.tri(len(scores), dtype=bool), -1.0)
    return scores


def _shorter(positions: Array) -> Iterator[Array]:
    """A move, and then ever smaller parts of it to try if it fails."""
    while len(positions):
        yield positions
        positions = positions[: (len(positions) + 2) // 4]


class EdgeSearch:
    """Local search over patterns of S. ``n_edges`` is None if the criterion is to choose it."""

    def __init__(
        self, correlation: Array, n: int, n_edges: int | None, tick: Callable[[str], None]
    ) -> None:
        self.sample, factor, self.ridge = bounded(correlation, n)
        self.n, self.d, self.n_edges, self.tick = n, len(correlation), n_edges, tick
        self.least_loss = self.d + log_determinant(factor)
        self.diagonal = np.arange(self.d) * (self.d + 1)
        self.inverse = inverse(factor) if n > 1.5 * self.d and not self.ridge else None
        # Noise alone rarely gives a larger eigenvalue (Davidson and Szarek, 2001).
        noise_spike = (1 + (np.sqrt(self.d) + 2) / np.sqrt(n)) ** 2
        # With many rows, the BIC of d loadings of size 1 / sqrt(d) is the higher price.
        self.rank_price = max(n * float(spike_gain(noise_spike)), self.d * math.log(n / self.d))

    def criterion(self, point: LatentIterate) -> float:
        price = point.rank * self.rank_price + edge_price(point.n_edges, self.d, self.n)
        return self.n * (point.loss - self.least_loss) + price

    def threshold(self, edges: int) -> float:
        """The squared partial correlation at which one more edge pays for itself."""
        before, after = (edge_price(count, self.d, self.n) for count in (edges, edges + 1))
        return -math.expm1((before - after) / self.n) if after < math.inf else math.inf

    def refitted(self, point: LatentIterate) -> LatentIterate:
        """Fit closely enough to compare patterns."""
        self.tick(f"rank {point.rank}")
        misfit = max(point.loss - self.least_loss, 1e-10)
        return descend(self.sample, point, min(0.2 / self.n, 3e-3 * misfit), 25)

    def polish(self, point: LatentIterate) -> LatentIterate:
        """Fit to a small share of the misfit that remains, so that an exact model comes out so."""
        before = math.inf
        while (misfit := min(max(point.loss - self.least_loss, 1e-9), 10.0)) < before / 2:
            point, before = descend(self.sample, point, 1e-8 * misfit, 100), misfit
        # In a Heywood case the optimum lies at infinity, and only the likelihood can settle.
        return point if point.converged else descend(self.sample, point, 1e-4 / self.n, 1000)

    def with_edges(self, point: LatentIterate, new: Array) -> LatentIterate:
        pattern = np.append(point.pattern, new)
        order = np.argsort(pattern)
        values = np.append(point.values, np.zeros(len(new)))
        return self.refitted(replace(point, pattern=pattern[order], values=values[order]))

    def without(self, point: LatentIterate, entries: Array) -> LatentIterate:
        pattern, values = np.delete(point.pattern, entries), np.delete(point.values, entries)
        return self.refitted(restart(self.sample, pattern, values, point.rank, point.vectors))

    def at_rank(self, point: LatentIterate, rank: int) -> LatentIterate:
        return restart(self.sample, point.pattern, point.values, rank, point.vectors)

    def weakest(self, point: LatentIterate) -> tuple[Array, Array]:
        """The edges' places in the pattern and squared partial correlations, weakest first."""
        sizes, entries = point.partial_correlations() ** 2, np.flatnonzero(point.is_edge)
        entries = entries[np.argsort(sizes[entries], kind="stable")]
        return entries, sizes[entries]

    def promising(self, point: LatentIterate, least: float) -> tuple[Array, Array]:
        """Each variable's best absent edge and its gain, best first, if above ``least``.

        Edges at one variable compete to explain the same misfit, so they enter one at a time.
        """
        scores, own = gains(self.sample, point), np.arange(self.d)
        partner = scores.argmax(axis=1)
        new = np.unique(np.minimum(own, partner) * self.d + np.maximum(own, partner))
        sizes = scores.ravel()[new]
        order = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes > least)]
        return new[order], sizes[order]

    def thresholded(self, precision: Array, rank: int, inflation: float = 1.0) -> LatentIterate:
        """Start from the largest entries of a precision matrix, ranked as partial correlations."""
        roots = precision.diagonal() ** -0.5
        scores = _upper((precision * roots * roots[:, None]) ** 2)
        count = self.n_edges
        if count is None:
            # With many rows the low-rank part passes too, so the start is kept sparse.
            count = min(
                int(np.count_nonzero(scores > inflation * self.threshold(self.d))), 2 * self.d
            )
        pattern = np.sort(np.append(self.diagonal, _largest(scores, count)))
        return restart(self.sample, pattern, precision.ravel()[pattern] / inflation, rank)

    def thresholded_inverse(self, rank: int) -> LatentIterate:
        """The published start. The inverse of a sample is too large by a known factor."""
        assert self.inverse is not None
        return self.thresholded(self.inverse, rank, self.n / (self.n - self.d))

    def neighbour(self, point: LatentIterate, rank: int) -> LatentIterate:
        """A start at another rank. A hidden copy of a column first turns back into its edges."""
        sparse, loadings = point.sparse(), point.loadings()
        copies = copied_columns(sparse, loadings)
        if rank >= point.rank or not len(copies):
            return self.at_rank(point, rank)
        links = loadings @ loadings[copies[0]]
        return self.thresholded(sparse - np.outer(links, links / links[copies[0]]), rank)

    def no_edges(self, rank: int) -> LatentIterate:
        """Factor analysis, which needs no inverse."""
        return restart(self.sample, self.diagonal, np.ones(self.d), rank)

    def improve(self, point: LatentIterate, incumbent: float) -> LatentIterate:
        if self.n_edges is None:
            return self.select(self.refitted(point), incumbent)
        return self.swap(self.resized(point))

    def resized(self, point: LatentIterate) -> LatentIterate:
        """Drop the weakest edges, or add the most promising, until there are ``n_edges``."""
        assert self.n_edges is not None
        point = self.refitted(point)
        if point.n_edges > self.n_edges:
            return self.without(point, self.weakest(point)[0][: point.n_edges - self.n_edges])
        while point.n_edges < self.n_edges:
            room = self.n_edges - point.n_edges
            if room > 4 * self.d:
                scores = _upper(gains(self.sample, point))
                scores.ravel()[point.pattern] = -1.0
                new = _largest(scores, room // 2)
            else:
                new = self.promising(point, 0.0)[0][:room]
            if not len(new):
                break
            point = self.with_edges(point, new)
        return point

    def swap(self, point: LatentIterate) -> LatentIterate:
        """Let in absent edges that outdo present ones, refit, and threshold back to size."""
        for _ in range(_ROUNDS if point.n_edges else 0):
            losses = self.weakest(point)[1]
            margin = 0.25 if self.d <= SMALL else _WORTH_A_SWAP
            new, sizes = self.promising(point, max(margin * losses[0], 1e-14))
            count = min(len(new), len(losses))
            for part in _shorter(new[:count][sizes[:count] > margin * losses[:count]]):
                wider = self.with_edges(point, part)
                dropped = self.weakest(wider)[0][: len(part)]
                if np.isin(wider.pattern[dropped], part).all():
                    continue
                trial = self.without(wider, dropped)
                if trial.loss < point.loss:
                    break
            else:
                break
            point = trial
        return point

    def prune(self, point: LatentIterate) -> LatentIterate:
        """Drop weak edges while that lowers the criterion."""
        while True:
            entries, sizes = self.weakest(point)
            weak = entries[sizes < self.threshold(max(point.n_edges - 1, 0))]
            for part in _shorter(weak):
                trial = self.without(point, part)
                if self.criterion(trial) < self.criterion(point):
                    break
            else:
                return point
            point = trial
            if len(part) < len(weak):
                return point

    def select(self, point: LatentIterate, incumbent: float) -> LatentIterate:
        """Add and drop edges while that lowers the criterion, and ``incumbent`` is within reach."""
        point = self.prune(point)
        for _ in range(_ROUNDS):
            # The price of an edge falls as edges are added, so weak ones can pay together.
            new, sizes = self.promising(point, self.threshold(point.n_edges + self.d // 2))
            reach = _REACH * self.n * (sizes - self.threshold(point.n_edges) / 2).clip(0).sum()
            if self.criterion(point) - reach > incumbent:
                break
            passes = [size > self.threshold(point.n_edges + k) for k, size in enumerate(sizes)]
            for part in _shorter(new[: np.flatnonzero(passes).max(initial=-1) + 1]):
                trial = self.prune(self.with_edges(point, part))
                if self.criterion(trial) < self.criterion(point) - 0.5:
                    break
            else:
                break
            point = trial
        return point

    def fit(self, rank: int, near: LatentIterate | None = None) -> LatentIterate:
        """The best pattern found at one rank. The search starts afresh if it had to move far."""
        found, incumbent = [], math.inf if near is None else self.criterion(near)
        if near is not None or self.inverse is not None:
            start = self.thresholded_inverse(rank) if near is None else self.neighbour(near, rank)
            found.append(self.improve(start, incumbent))
            moved = len(np.setxor1d(start.pattern, found[0].pattern, assume_unique=True))
            if self.d > SMALL and (moved <= len(start.pattern) / 4 or near is not None):
                return found[0]
        found.append(self.improve(self.no_edges(rank), incumbent))
        return min(found, key=self.criterion)

    def clearest_edges(self) -> LatentIterate:
        """A quick fit with no hidden variable."""
        if self.inverse is not None:
            return self.refitted(self.thresholded_inverse(0))
        point = self.no_edges(0)
        return self.with_edges(
            point, self.promising(point, self.threshold(self.d))[0][: self.n_edges]
        )

    def likely_rank(self, point: LatentIterate, most: int) -> int:
        """Add the eigenvalues that stand out. Far weaker ones may only be missing edges."""
        extra = 6
        while True:
            wider = self.at_rank(point, min(point.rank + extra, most))
            worth = self.n * spike_gain(wider.strengths[point.rank :])
            count = int(np.count_nonzero(worth > max(self.rank_price, worth.max(initial=0) / 10)))
            if count < extra:
                return point.rank + count
            extra *= 3
