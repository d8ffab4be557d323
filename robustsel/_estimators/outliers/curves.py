"""Allow for a curve that the model misses, so that the rows along it are not taken for outliers.

A spline can bend to any remote cluster. So it is tried only where the flagged rows run on from the
kept ones without a gap, in the predictor and in the residuals.
"""

from dataclasses import replace

import numpy as np

from ..._typing import Array
from ..regression.problem import Problem
from .partition import Partition

_KNOT_SHARES = (0.0, 0.3, 0.6, 0.85)
_FEWEST_FLAGS, _FEWEST_DF = 3, 8
# At the end in question, this share of the outermost rows is flagged on one side of the fit.
_END_SHARE = 0.8
# A gap is wider than these, in the robust standard deviations of the predictor and in the nearest
# flagged row's squared score.
_WIDEST_STEP, _NEAREST_SCORE = 0.75, 30.0


def _curving_end(values: Array, partition: Partition, count: int) -> bool:
    """Whether the residuals rise or fall steadily into a run of flags at the top of ``values``."""
    rows = np.argsort(values, kind="stable")[-2 * count :]
    flagged, resid = ~partition.kept[rows], partition.resid[rows]
    outer = max(_FEWEST_FLAGS, count // 2)
    if abs(np.sign(resid[-outer:]) @ flagged[-outer:]) < _END_SHARE * outer:
        return False
    # A cluster or a break is reached in one step, and a curve in many.
    nearest = partition.scores[rows[flagged]].min()
    inner = values[rows[: -outer + 1]]
    return bool(nearest < _NEAREST_SCORE and np.diff(inner).max() < _WIDEST_STEP)


def with_spline(problem: Problem, partition: Partition) -> Problem | None:
    """Add a quadratic spline in a predictor at one end of which the flags gather, if any."""
    flagged = (~partition.kept).nonzero()[0]
    columns = (problem.continuous & (partition.coef != 0)).nonzero()[0]
    if len(flagged) < _FEWEST_FLAGS or partition.df < _FEWEST_DF or not len(columns):
        return None
    roots = np.ones(problem.n) if problem.root_weights is None else problem.root_weights
    medians = np.sort(problem.data.take(flagged, 1)[columns] / roots[flagged])[:, len(flagged) // 2]
    best = int(np.abs(medians).argmax())
    values = problem.data[columns[best]] / roots * np.sign(medians[best])
    if abs(medians[best]) < 0.5 or not _curving_end(values, partition, len(flagged)):
        return None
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
