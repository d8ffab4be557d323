"""Repeat a fit at several sizes of the trimmed subset."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from ..._typing import Array
from ..lts.trimming_size import resolve_h
from ..regression.problem import Regression
from ..regression.refit import RobustFit
from .procedure import Dispatch, Procedure


def fits_by_h(
    model: Regression,
    procedure: Procedure,
    original: RobustFit,
    wanted: Sequence[float | None] | None,
    dispatch: Dispatch,
) -> tuple[Array, list[RobustFit]]:
    """Return the sizes and the fits. By default they run from the highest breakdown to all rows."""
    prepared = procedure.prepare(model)
    problem = procedure.layout(prepared)
    if wanted is None:
        grid = np.linspace(procedure.lowest_h(problem), problem.n, 11).round().astype(int)
        sizes = np.union1d(grid, original.h)
    else:
        sizes = np.unique([resolve_h(h, problem, original.sparse_start) for h in wanted])
    return sizes, list(dispatch.map(partial(procedure.fit, prepared), sizes.tolist()))
