"""Fit the dirty graph at given or tuned penalties, and trace its path."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array

from ..._parallel import Workers
from ..._records import saved_as
from ..._solvers.definite import cholesky
from ..._solvers.glasso import GlassoSolution
from ..._typing import Array
from ...exceptions import DataError
from ..covariance.held_out import Folds
from ..covariance.moments import Moments
from ..structured.dirty import Pair, scaled_to
from .dirty import TOLERANCE, DirtyGraph, DirtyGraphOptions
from .dirty_cv import held_out_losses, tuned_by_cv
from .dirty_ebic import FALL, scored, tuned_by_ebic

_PATH_POINTS = 20
_PATH_TOLERANCE = 1e-4
_CLEAR_GAIN = 0.1  # in the extended BIC: less is the same graph, refitted to another rounding


@saved_as("DirtyGraphFit")
@dataclass(frozen=True)
class DirtyGraphFit:
    """Matrices are on the scale of the moments' ``matrix``. ``penalized`` is the precision
    before a refit. ``curve`` holds the smaller penalty and the criterion along the chosen ray."""

    lam: Pair
    penalty: str
    precision: Array
    penalized: Array | None
    grouped: Array | None
    ridge: float
    converged: bool
    curve: Array | None


def _tune(
    moments: Moments, options: DirtyGraphOptions, workers: Workers
) -> tuple[DirtyGraph, Pair, GlassoSolution, Array | None]:
    """Return the chosen objective and pair, the exact solution there, and the curve of its ray."""
    first, second = options.lam
    if first is not None and second is not None:
        model = DirtyGraph(moments, options)
        return model, (first, second), model.solve((first, second)), None
    if options.criterion == "cv":
        model = DirtyGraph(moments, options)
        pair, curve = tuned_by_cv(Folds(moments, workers), model)
        return model, pair, model.solve(pair), curve
    least = math.inf
    for penalty in ("l1", "mcp") if options.penalty == "auto" else (options.penalty,):
        model = DirtyGraph(moments, replace(options, penalty=penalty))
        rough = model if model.concave else DirtyGraph(moments, model.options, rough=True)
        point, fit, curve = tuned_by_ebic(model, rough, workers)
        if least == math.inf or point.score < least - _CLEAR_GAIN:
            least, best = point.score, (model, point.pair, fit, curve)
    return best


def fit_dirty_graph(
    moments: Moments, options: DirtyGraphOptions, workers: Workers
) -> DirtyGraphFit:
    model, pair, fit, curve = _tune(moments, options, workers)
    final, grouped, ridge = fit, fit.grouped, model.sample[1]
    if options.refit:
        final, ridge = model.refit(fit, TOLERANCE).rescaled(model.sizes), model.bounded[1]
        grouped = None if grouped is None else np.where(grouped != 0, final.precision, 0.0)
    if cholesky(final.precision) is None:
        raise DataError(
            f"The columns are too nearly collinear for a penalty as small as {min(pair):.3g}. "
            "Raise lam, or leave out columns that others determine."
        )
    return DirtyGraphFit(
        lam=pair,
        penalty=model.options.penalty,
        precision=model.restored(final.precision),
        penalized=model.restored(fit.precision) if options.refit else None,
        grouped=None if grouped is None else model.restored(grouped),
        ridge=ridge,
        converged=fit.converged and final.converged,
        curve=curve if curve is not None and len(curve) > 1 else None,
    )


def dirty_graph_path(
    moments: Moments, options: DirtyGraphOptions, fit: DirtyGraphFit, workers: Workers
) -> tuple[Array, Array, list[csr_array]]:
    """The penalties, criteria and precisions from the empty graph to just past this fit."""
    model, scores = DirtyGraph(moments, replace(options, penalty=fit.penalty)), []
    if fit.curve is not None:
        lams = fit.curve[:, 0]
    else:
        highest, chosen = model.highest(fit.lam), min(fit.lam)
        lowest = min(chosen or highest / 100, highest) * FALL**2
        lams = np.unique(np.append(np.geomspace(lowest, highest, _PATH_POINTS), chosen))[::-1]
    pairs, precisions = [scaled_to(fit.lam, lam) for lam in lams], []
    for pair, point in zip(pairs, model.follow(pairs, _PATH_TOLERANCE), strict=True):
        precisions.append(csr_array(model.restored(point.precision)))
        if fit.curve is None and options.criterion == "ebic":
            scores.append(scored(model, pair, point).score)
    if fit.curve is None and options.criterion == "cv":
        scores = list(held_out_losses(Folds(moments, workers), model, pairs))
    return lams, np.array(scores) if fit.curve is None else fit.curve[:, 1], precisions
