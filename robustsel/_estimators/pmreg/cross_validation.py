"""Choose the penalty on the coefficients, its ridge share and the refit, for prediction."""

from dataclasses import dataclass

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..outliers.copies import judged_rows
from ..outliers.partition import fixed_partition
from ..regression.folds import training_masks
from ..regression.selection import select_terms
from .objective import NO_SHIFTS, ShiftModel

_L1_RATIOS = (1.0, 0.1, 0.0)
_GRID = 24
# Small samples are split again, until about this many rows have been held out.
_HELD_OUT_ROWS, _MOST_SPLITS = 400, 4
_MOST_RIDGE_COLUMNS = 500  # a pure ridge keeps every column, and needs their Gram matrix


@dataclass(frozen=True)
class Setting:
    lam: float
    l1_ratio: float
    refit: bool


def cv_grid(model: ShiftModel, l1_ratio: float) -> Array:
    """Falling penalties, from a nearly empty model to a nearly unpenalised one."""
    if l1_ratio > 0:
        return model.lam_grid(NO_SHIFTS, _GRID) / l1_ratio
    ridges = model.problem.n * np.geomspace(30, 1e-8, 2 * _GRID)
    return ridges / (model.ridge.max() or 1.0)


def held_out_losses(
    model: ShiftModel, grids: dict[float, Array], rng: np.random.Generator, workers: Workers
) -> dict[float, Array]:
    """For each share's penalties, the squared errors as (shrunken or refitted, penalties, rows).

    Only kept rows take part. The weights come from each training set, so that they leak nothing.
    """
    rows = judged_rows(model.problem)
    kept = rows.problem.order[rows.gather(model.start.kept)[rows.problem.order]]
    problem = rows.problem.take(kept, np.arange(len(kept)))
    share = rows.problem.n / model.problem.n
    splits = min(_MOST_SPLITS, -(-_HELD_OUT_ROWS // problem.n))
    losses = {ratio: np.zeros((2, len(lams), problem.n)) for ratio, lams in grids.items()}
    for training in (mask for _ in range(splits) for mask in training_masks(problem, rng)):
        part = problem.take(training.nonzero()[0], np.arange(np.count_nonzero(training)))
        everything, blocks = np.ones(part.n, bool), None
        if not model.start.blocks.all() or part.n <= part.size:
            blocks = select_terms(part, everything, part.penalty == 0)
        start, held = fixed_partition(part, everything, blocks), problem.data[:, ~training]
        for ratio, lams in grids.items():
            fold = ShiftModel(part, start, model.adaptive, False, ratio)
            coefs = np.empty((2, len(lams), part.size))
            for k, lam in enumerate(lams):
                point = fold.solve(share * lam, NO_SHIFTS)
                crowded = len(part.columns_of(point.blocks)) >= part.n
                coefs[:, k] = point.coef, point.coef if crowded else fold.refit(point).coef
            losses[ratio][:, :, ~training] += (held[-1] - coefs @ held[:-1]) ** 2
        workers.tick("cross-validating")
    return {ratio: each / (splits * model.variance) for ratio, each in losses.items()}


def best_setting(
    model: ShiftModel,
    lam: float | None,
    l1_ratio: float | None,
    refit: bool | None,
    rng: np.random.Generator,
    workers: Workers,
) -> Setting:
    """Tune whichever of the three is None."""
    ratios = [l1_ratio] if l1_ratio is not None else list(_L1_RATIOS)
    if l1_ratio is None and (refit or model.problem.size > _MOST_RIDGE_COLUMNS):
        ratios.remove(0.0)
    grids = {ratio: cv_grid(model, ratio) if lam is None else np.array([lam]) for ratio in ratios}
    settings, rows = [], []
    for ratio, losses in held_out_losses(model, grids, rng, workers).items():
        for refitted in (True, False) if refit is None else (refit,):
            if refit is not None or ratio == ratios[0] or not refitted:
                settings += [Setting(float(each), ratio, refitted) for each in grids[ratio]]
                rows.append(losses[int(refitted)])
    table = np.vstack(rows)
    return settings[int(table.mean(axis=1).round(9).argmin())]
