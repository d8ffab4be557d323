"""The fixed effects of a finished fit, and its columns with the effects removed."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._typing import Array
from .demeaning import Absorber
from .panel import comparable_rows, count_effects, renumbered

_MOST_CELLS = 2_000_000


@dataclass(frozen=True)
class Projection:
    """Some (columns, rows) regressed on the factors, over the kept rows.

    ``effects`` holds a (columns, levels) array for each factor. The first carries the constant,
    and each other is 0 in its first level. ``totals`` holds each level's kept weight.
    """

    within: Array
    effects: list[Array]
    totals: list[Array]
    converged: bool

    def fitted(self, codes: Sequence[Array]) -> Array:
        """The (columns, rows) that the effects give rows in the coded levels."""
        return np.sum([own[:, rows] for own, rows in zip(self.effects, codes, strict=True)], axis=0)

    def variances(self, codes: Sequence[Array]) -> Array:
        """The variance of such rows' effects, over that of an error of weight 1.

        It is exact for one factor and for a balanced panel.
        """
        own = [1 / totals[rows] for totals, rows in zip(self.totals, codes, strict=True)]
        return np.sum(own, axis=0) - (len(own) - 1) / self.totals[0].sum()


def project(
    columns: Array, factors: Sequence[Array], weights: Array | None, kept: Array
) -> Projection:
    absorber = Absorber(factors)
    weights = kept if weights is None else weights * kept
    # A shift keeps the digits of a column far from 0, and a flagged row may hold anything.
    center = np.median(columns[:, np.flatnonzero(kept)[:: 1 + len(kept) // 1000]], axis=1)[:, None]
    with np.errstate(over="ignore", invalid="ignore"):
        shifted = np.subtract(columns, center, order="C")
        unit = np.array([np.abs(row).max(where=kept, initial=1e-300) for row in shifted])[:, None]
        shifted /= unit
        np.fmax(np.fmin(shifted, 1e100, out=shifted), -1e100, out=shifted)
        found = absorber.demean(shifted, weights, overwrite=True)
        np.multiply(found.columns, unit, out=found.columns)
    first, *others = (part.T * unit for part in absorber.split(found.effects.T))
    first = first + center + sum(part[:, :1] for part in others)
    return Projection(
        within=found.columns,
        effects=[first, *(part - part[:, :1] for part in others)],
        totals=absorber.split(found.totals),
        converged=found.converged,
    )


def effect_leverages(factors: Sequence[Array], weights: Array) -> Array:
    """Each row's leverage on the effects: exact while the later factors' indicators are few."""
    first, *later = sorted(map(renumbered, factors), key=lambda codes: -codes.max())
    slack = 1 - weights / np.bincount(first, weights)[first]
    if not later or len(first) * count_effects(later) > _MOST_CELLS:
        for codes in later:
            slack *= 1 - weights / np.bincount(codes, weights)[codes]
        return 1 - slack
    indicators = np.vstack([np.arange(codes.max() + 1)[:, None] == codes for codes in later])
    within = Absorber([first]).demean(indicators, weights).columns * np.sqrt(weights)
    inverse = np.linalg.pinv(within @ within.T, 1e-10, hermitian=True)
    return 1 - slack + np.einsum("ji,ji->i", inverse @ within, within)


@dataclass(frozen=True)
class Absorption:
    """The kept ``rows`` that are not singletons, and how many ``effects`` they have."""

    rows: Array
    effects: int


def absorption(factors: Sequence[Array], kept: Array, counts: Array | None) -> Absorption:
    rows = comparable_rows(factors, kept if counts is None else kept * counts)
    return Absorption(rows=rows, effects=count_effects([codes[rows] for codes in factors]))


def nested_effects(factors: Sequence[Array], clusters: Sequence[Array]) -> int:
    """Count the effects of the factors whose levels each lie within one cluster.

    The count of clusters allows for them already, so as in fixest they cost clustered errors no
    degrees of freedom.
    """
    count = 0
    for codes in factors:
        for cluster in clusters:
            own = np.zeros(codes.max() + 1, cluster.dtype)
            own[codes] = cluster
            if np.array_equal(own[codes], cluster):
                count += count_effects([codes]) - 1
                break
    return count


def connected_sets(one: Array, other: Array, kept: Array) -> tuple[Array, Array]:
    """Number the levels of two factors by the set that chains of kept rows connect them in.

    The sum of two effects is determined only within one set.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first = int(one.max()) + 1
    size = first + int(other.max()) + 1
    one, other = one[kept], other[kept]
    graph = coo_array((np.ones(len(one), bool), (one, other + first)), shape=(size, size))
    sets = connected_components(graph, directed=False)[1]
    return sets[:first], sets[first:]
