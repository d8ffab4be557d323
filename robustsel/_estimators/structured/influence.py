"""Decide whether flagged rows are wild enough, and weigh enough, to be left out by default."""

import numpy as np

from ..._typing import Array
from .task_data import TaskData

_WILD = 5.0  # standard deviations
_INFLATION = 0.6  # of the error variance; the error of the slopes then grows by a quarter


def moves_estimate(data: TaskData, scores: Array, flagged: Array, active: Array) -> bool:
    wild = np.where(flagged[:, None] & (np.abs(scores) > _WILD), scores, 0.0)
    return bool((np.sum(wild**2, axis=0) > _INFLATION * np.count_nonzero(~flagged)).any())
