"""Choose the penalties of the dirty graph by the likelihood of held-out rows."""

from collections.abc import Iterator

import numpy as np

from ..._solvers.definite import gaussian_loss
from ..._typing import Array
from ..covariance.held_out import Folds, per_column
from ..covariance.long_tails import PREMIUM, ledoit_wolf
from ..covariance.repair import is_definite
from ..structured.dirty import Pair, scaled_to
from .dirty import TUNING_TOLERANCE, DirtyGraph

_FALL, _DEPTH = 0.75, 2e-4
_PATIENCE = 2
_NEGLIGIBLE = 1e-4  # in log-likelihood a column


def _fold_losses(folds: Folds, fold: int, whole: DirtyGraph, pairs: list[Pair]) -> Iterator[float]:
    training, test = folds.split(fold)
    model = DirtyGraph(training, whole.options, rough=True)
    spreads = folds.moments.scales / folds.moments.units
    inflated = [scaled_to(pair, min(pair) * folds.inflation[fold]) for pair in pairs]
    for fit in model.follow(inflated, TUNING_TOLERANCE):
        if whole.options.refit:
            precision = model.refit(fit, TUNING_TOLERANCE).precision
        else:
            precision = fit.precision * model.sizes
        loss = gaussian_loss(test, model.restored(precision))
        yield per_column(loss + 2 * np.log(training.scales / spreads).sum(), model.d)


def held_out_losses(folds: Folds, model: DirtyGraph, pairs: list[Pair]) -> Iterator[float]:
    """Along a ray, the negative log-likelihood of a held-out row, for each column."""
    each = [_fold_losses(folds, fold, model, pairs) for fold in range(len(folds.tests))]
    for _ in pairs:
        seconds = 1e-8 * model.d**3
        yield float(folds.shares @ folds.workers.map(next, each, seconds, "cross-validation"))


def tuned_by_cv(folds: Folds, model: DirtyGraph) -> tuple[Pair, Array]:
    """Return the best pair, or for long tails a larger one, and the curve of its ray."""
    rays = []
    for pairs in model.rays(_FALL, _DEPTH):
        losses, stalled = [np.inf], 0
        for pair, loss in zip(pairs, held_out_losses(folds, model, pairs), strict=True):
            # Among the first few edges, a lack of progress says nothing about the rest.
            late = min(pair) < model.last_entry
            stalled = 0 if loss < min(losses) - _NEGLIGIBLE else stalled + late
            losses.append(loss)
            if stalled == _PATIENCE:
                break
        rays.append(list(zip(pairs, losses[1:], strict=False)))
    points = min(rays, key=lambda ray: min(loss for _, loss in ray))
    curve = np.array([(min(pair), loss) for pair, loss in points])
    place, (intensity, long_tails) = int(curve[:, 1].argmin()), ledoit_wolf(folds.moments)
    # A penalty guards as well as that shrinkage once the least eigenvalue reaches half of it.
    while long_tails and place and curve[place - 1, 1] <= curve[:, 1].min() + PREMIUM:
        if is_definite(model.solve(points[place][0], TUNING_TOLERANCE).fitted, intensity / 2):
            break
        place -= 1
    return points[place][0], curve
