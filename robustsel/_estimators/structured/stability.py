"""Repeat a structured fit on the distinct rows of bootstrap samples.

Copies of a row would sit on both sides of a fold, and so reward fits that follow the noise.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ..resampling.bootstrap import draw_rows, top_up
from ..resampling.procedure import Dispatch
from .fit import Options, fit_structured
from .task_data import TaskData
from .task_form import task_form
from .task_outliers import find_flags

_FEWEST_ROWS = 3  # that a resample keeps of each task and each level


@dataclass(frozen=True, kw_only=True)
class _SelectionResampler:
    """``flagged`` and ``strata`` are in the ``order`` of the rows' content."""

    data: TaskData
    options: Options
    order: Array
    flagged: Array
    strata: Sequence[Array]
    seeds: tuple[int, int]

    def __call__(self, number: int) -> tuple[Array, Array, Array]:
        """Return the rows of a resample, those of them that it flags, and its active columns."""
        rng = np.random.default_rng([self.seeds[1], number])
        present = draw_rows(self.flagged, None, rng) > 0
        for codes in self.strata:
            top_up(present, codes, _FEWEST_ROWS, rng)
        rows, workers = self.order[present], Workers()
        data = self.data.take(rows)
        flags = find_flags(data, self.seeds[0], workers)
        fit = fit_structured(data, self.options, flags, self.seeds[0], workers)
        active = np.count_nonzero(fit.estimate.params, axis=1) > 0
        return rows, rows[flags.flagged] if flags else rows[:0], active


def resample_selection(
    data: TaskData,
    options: Options,
    *,
    flagged: Array,
    factors: Sequence[Array],
    seeds: tuple[int, int],
    count: int,
    dispatch: Dispatch,
) -> tuple[list[Array], Array]:
    """Return each resample's active columns, and the share of its resamples that flag each row.

    The ``seeds`` are those of the fit and of the resamples.
    """
    n, form = len(data.X), task_form(data)
    order = np.concatenate([r[own] for r, own in zip(form.rows, form.row_orders(), strict=True)])
    strata = [*factors, np.zeros(n) if data.codes is None else data.codes]
    resampler = _SelectionResampler(
        data=data,
        options=options,
        order=order,
        flagged=flagged[order],
        strata=[codes[order].astype(np.intp) for codes in strata],
        seeds=seeds,
    )
    active, drawn, left_out = [], np.zeros(n), np.zeros(n)
    for rows, outliers, columns in dispatch.map(resampler, range(count)):
        drawn[rows] += 1
        left_out[outliers] += 1
        active.append(columns)
    return active, left_out / np.where(drawn > 0, drawn, np.nan)
