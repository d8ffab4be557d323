"""Find groups of rows that a gap sets apart. A tail thins out steadily; outliers need not.

A flexible noise model could explain such a group row by row, each time widening a little. So the
group is judged as a whole, by the model of the other rows.
"""

import math
from collections.abc import Sequence

import numpy as np

from ..._kernels.modes import deepest_valley
from ..._typing import Array
from .covariates import Covariates
from .noise import ErrorModel
from .partition import Partition, Reweighting, informative_rows

# A group is suspect if Gaussian errors flag the first share of it, and outlying if the second lies
# beyond this normal score. A larger group than the last is part of the population. See
# benchmarks/flag_constants.py.
SUSPECT_SHARE, OUTLYING_SHARE, OUTLYING_SCORE, LARGEST_GROUP = 0.35, 0.4, 3.09, 0.25
_WELL_PREDICTED = 2.0  # standard deviations
_FEWEST_ROWS = 4  # under Gaussian errors, fewer outliers are left to the score
LEAST_EVIDENCE = -2.0  # a lenient test will do, since the other rows' model must confirm the group


def beyond_valley(
    values: Array, flagged: Array, resolution: float, least: float = 0.0
) -> Array | None:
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
    return (
        values > 0.5 * (ordered[cut] + ordered[cut + 1])
        if evidence > least and ordered[cut] > middle
        else None
    )


def detached_groups(response: Array, flagged: Array, scale: float) -> list[Array]:
    """List the modes beyond a valley, at either end of the responses."""
    ends = (response, -response) if np.count_nonzero(flagged) > 1 else ()
    groups = (beyond_valley(values, flagged, scale, LEAST_EVIDENCE) for values in ends)
    return [group for group in groups if group is not None and group.mean() < LARGEST_GROUP]


def detached_outliers(
    model: Reweighting,
    gaussian: Partition,
    covariates: Covariates,
    noise: ErrorModel | None,
    known: Sequence[Array],
) -> tuple[Array | None, Partition | None]:
    """Return the detached rows that the others' model rejects, and the partition without them.

    ``noise`` is that of the ``gaussian`` partition's kept rows, if it has one. The ``known``
    groups are suspects too.
    """
    problem = model.problem
    scale = math.sqrt(gaussian.rss / max(gaussian.df, 1)) + problem.floor
    groups = detached_groups(problem.data[-1], ~gaussian.kept, scale) + list(known)
    while groups:
        detached = np.logical_or.reduce(groups)
        if np.count_nonzero(~detached) < model.fewest:
            break
        found = model.settle(gaussian.kept & ~detached, covariates, noise, detached=detached)
        beyond = found.scores > OUTLYING_SCORE**2
        outlying = [group for group in groups if beyond[group].mean() > OUTLYING_SHARE]
        if len(outlying) < len(groups):
            groups = outlying
            continue
        # A row that the others cannot predict, as in a level, only shares the group's range. So
        # does one that they predict well, unless it owes that to a spread that grows towards it.
        wrong = beyond | informative_rows(detached, found.leverage * found.typical_leverage)
        if found.noise is None:
            if np.count_nonzero(beyond & detached) < _FEWEST_ROWS:
                break
            typical = math.sqrt(found.rss / max(found.df, 1)) + problem.floor
            wrong &= beyond | (np.abs(found.resid) > _WELL_PREDICTED * typical)
        if (detached & ~wrong).any():
            detached &= wrong
            found = model.settle(found.kept, covariates, found.noise, detached=detached)
        return detached, found
    return None, None
