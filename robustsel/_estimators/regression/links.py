"""Links between the linear predictor and the mean response."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._typing import Array


@dataclass(frozen=True)
class Link:
    """The ``mean`` and its derivative, the ``slope``, as functions of the linear predictor."""

    mean: Callable[[Array], Array]
    slope: Callable[[Array], Array]


def _logistic(linear: Array) -> Array:
    return np.exp(-np.logaddexp(0.0, -linear))


LINKS = {
    "identity": Link(mean=np.asarray, slope=np.ones_like),
    "log": Link(mean=np.exp, slope=np.exp),
    "logit": Link(mean=_logistic, slope=lambda linear: _logistic(linear) * _logistic(-linear)),
}
