"""Allow for a curve that the model misses, so that the rows along it are not taken for outliers."""

from dataclasses import replace

import numpy as np

from ..regression.problem import Problem
from ..shared.subsampling import evenly_spaced
from .partition import Partition
from .patterns import strongest_curve

# The curve must explain this share of the kept rows' residual variance. A fit through the flagged
# rows proves nothing, since a spline can bend to any remote cluster.
CURVED_SHARE = 0.1
_KNOT_SHARES = (0.0, 0.3, 0.6, 0.85)
_FEWEST_FLAGS, _FEWEST_DF, _SAMPLE_ROWS = 3, 40, 500


def with_spline(problem: Problem, partition: Partition) -> Problem | None:
    """Add a quadratic spline in the predictor along which the kept residuals curve, if any."""
    kept, columns = partition.kept, (problem.continuous & (partition.coef != 0)).nonzero()[0]
    if np.count_nonzero(~kept) < _FEWEST_FLAGS or partition.df < _FEWEST_DF or not len(columns):
        return None
    roots = np.ones(problem.n) if problem.root_weights is None else problem.root_weights
    rows = problem.order[kept[problem.order]]
    rows = evenly_spaced(rows, _SAMPLE_ROWS) if len(rows) > _SAMPLE_ROWS else rows
    numbers = problem.data.take(rows, 1)[columns] / roots[rows]
    best = strongest_curve(numbers, partition.resid[rows], CURVED_SHARE)
    if best is None:
        return None
    values = problem.data[columns[best]] / roots
    knots = np.unique(np.quantile(values, _KNOT_SHARES))
    spline = np.maximum(values - knots[:, None], 0.0) ** 2 * roots
    return replace(
        problem,
        data=np.vstack([problem.data[:-1], spline, problem.data[-1]]),
        bounds=np.append(problem.bounds, problem.size + len(knots)),
        terms=np.append(problem.terms, -1),
        penalty=np.append(problem.penalty, 0.0),
        continuous=np.append(problem.continuous, np.zeros(len(knots), bool)),
    )
