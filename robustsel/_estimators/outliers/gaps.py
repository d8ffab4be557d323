"""Find groups of rows that a gap sets apart. A tail thins out steadily; outliers need not.

A flexible noise model could explain such a group row by row, each time widening a little. So the
group is judged as a whole, by the model of the other rows.
"""

import math

import numpy as np

from ..._kernels.modes import deepest_valley
from ..._typing import Array
from .covariates import Covariates
from .noise import ErrorModel
from .partition import Partition, Reweighting

# A group is suspect if Gaussian errors flag the first share of it, and outlying if the second lies
# beyond this normal score. A larger group than the last is part of the population. See
# benchmarks/flag_constants.py.
SUSPECT_SHARE, OUTLYING_SHARE, OUTLYING_SCORE, LARGEST_GROUP = 0.6, 0.4, 3.09, 0.25


def beyond_valley(values: Array, flagged: Array, resolution: float) -> Array | None:
    """Mark a mostly flagged mode at the upper end of ``values``. A heap of ties counts once."""
    order = values.argsort()
    middle = values[order[len(order) // 2]]
    order = order[np.append(True, np.diff(values[order]) > 1e-9 * resolution)]
    ordered = values[order]
    shares = flagged[order[::-1]].cumsum()[::-1] / np.arange(len(order), 0, -1)
    starts = np.flatnonzero((shares >= SUSPECT_SHARE) & (ordered > middle + resolution))
    if len(starts) < 2:
        return None
    evidence, cut = deepest_valley(ordered, starts, resolution)
    return values > 0.5 * (ordered[cut] + ordered[cut + 1]) if evidence > 0 else None


def detached_groups(response: Array, flagged: Array, scale: float) -> list[Array]:
    """List the modes beyond a valley, at either end of the responses."""
    ends = (response, -response) if np.count_nonzero(flagged) > 1 else ()
    groups = (beyond_valley(values, flagged, scale) for values in ends)
    return [group for group in groups if group is not None and group.mean() < LARGEST_GROUP]


def detached_outliers(
    model: Reweighting, gaussian: Partition, covariates: Covariates, noise: ErrorModel | None
) -> tuple[Array | None, Partition]:
    """Return the detached rows that the others' noise model rejects, and the partition with it.

    ``noise`` is that of the ``gaussian`` partition's kept rows, if it is known.
    """
    problem = model.problem
    scale = math.sqrt(gaussian.rss / max(gaussian.df, 1)) + problem.floor
    groups = detached_groups(problem.data[-1], ~gaussian.kept, scale)
    while groups:
        detached = np.logical_or.reduce(groups)
        if np.count_nonzero(~detached) < model.fewest:
            break
        found = model.settle(gaussian.kept & ~detached, covariates, noise, detached=detached)
        if found.noise is None:
            return detached, found
        beyond = np.abs(found.noise.normal_scores) > OUTLYING_SCORE
        outlying = [group for group in groups if beyond[group].mean() > OUTLYING_SHARE]
        if len(outlying) == len(groups):
            return detached, found
        groups = outlying
    return None, model.settle(gaussian.kept, covariates, noise)
