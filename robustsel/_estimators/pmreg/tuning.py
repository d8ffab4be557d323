"""Choose pmreg's penalties along its path, by the score of the refit or by the published rule."""

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from .objective import Point, ShiftModel

_LAM_STEP = 1.3
_TIE = 1e-6


def tune_by_refit(model: ShiftModel, mu: float, workers: Workers) -> Point:
    """Raise ``lam`` from a generous model until only clearly needed terms are left."""
    lam = (0.7 if model.start.blocks.all() or not model.adaptive else 3.0) * model.lam_unit
    best, lowest, step = None, np.inf, _LAM_STEP
    blocks = None
    for _ in range(300):
        point = model.solve(lam, mu)
        refit = model.refit(point)
        workers.tick("tuning")
        if best is None or refit.score < lowest - _TIE:
            best, lowest = point, refit.score
        if refit.weakest > 2.0 or refit.score > lowest + 10 * model.prices.max():
            break
        step = min(1.1 * step, 2.0) if np.array_equal(blocks, point.blocks) else _LAM_STEP  # type: ignore[arg-type]
        lam, blocks = lam * step, point.blocks
    assert best is not None
    return best


def mu_grid(model: ShiftModel, count: int) -> Array:
    """Falling penalties, from flagging next to nothing to a cutoff of one standard deviation."""
    reach = float(np.max(model.distances * np.abs(model.start.resid))) / model.flag_variance
    return model.mu_unit * np.geomspace(np.clip(1.5 * reach, 30.0, 1e6), 1.0, count)


def tune_by_ebic(model: ShiftModel, lam: float | None, mu: float | None, workers: Workers) -> Point:
    """The published rule: the lowest extended BIC of the penalised fit, over a grid."""
    best, lowest = None, np.inf
    mus = (
        np.union1d(mu_grid(model, 8), model.mu_unit * np.geomspace(30, 1, 14))
        if mu is None
        else [mu]
    )
    lams = model.lam_grid(model.natural_mu, 40)[::-1] / model.l1_ratio if lam is None else [lam]
    for mu_value in mus[::-1]:
        lowest_here = np.inf
        for lam_value in lams:
            point = model.solve(lam_value, mu_value)
            score = model.published_ebic(point)
            if best is None or score < lowest:
                best, lowest = point, score
            lowest_here = min(lowest_here, score)
            if np.isfinite(lowest_here) and score > lowest_here + model.problem.n:
                break
        workers.tick("tuning")
    assert best is not None
    return best
