"""The families of generalised linear models: link, variance and deviance."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..._typing import Array

# Linear predictors are held within these, so that no variance vanishes and no square overflows.
_LOGIT_LIMIT, _LOG_LIMIT = 36.0, 150.0


@dataclass(frozen=True)
class Family:
    """One family with its link.

    ``mean`` inverts ``link``. ``slope`` (of the mean in the linear predictor) and ``variance`` are
    functions of the mean. ``deviance`` is each row's, and ``derivatives`` gives minus half of its
    first and half of its second derivative in the linear predictor; both take (response, mean).
    ``mean_at`` takes (response, score) and gives the mean at which the first is that score.
    ``ratio`` names an exponentiated coefficient.
    """

    name: str
    link_name: str
    ratio: str
    link: Callable[[Array], Array]
    mean: Callable[[Array], Array]
    slope: Callable[[Array], Array]
    variance: Callable[[Array], Array]
    deviance: Callable[[Array, Array], Array]
    derivatives: Callable[[Array, Array], tuple[Array, Array]]
    mean_at: Callable[[Array, Array], Array]

    def __reduce__(self) -> tuple[Callable[[str], "Family"], tuple[str]]:
        return family_named, (self.name,)


def _expit(eta: Array) -> Array:
    return 1 / (1 + np.exp(-np.minimum(np.maximum(eta, -_LOGIT_LIMIT), _LOGIT_LIMIT)))


def _exp(eta: Array) -> Array:
    return np.exp(np.minimum(np.maximum(eta, -_LOG_LIMIT), _LOG_LIMIT))


def _y_log_ratio(y: Array, mean: Array) -> Array:
    return y * np.log(y / mean + (y == 0))


BINOMIAL = Family(
    name="binomial",
    link_name="logit",
    ratio="odds ratio",
    link=lambda mean: np.log(mean / (1 - mean)),
    mean=_expit,
    slope=lambda mean: mean * (1 - mean),
    variance=lambda mean: mean * (1 - mean),
    deviance=lambda y, mean: 2 * (_y_log_ratio(y, mean) + _y_log_ratio(1 - y, 1 - mean)),
    derivatives=lambda y, mean: (y - mean, mean * (1 - mean)),
    mean_at=np.subtract,
)
POISSON = Family(
    name="poisson",
    link_name="log",
    ratio="rate ratio",
    link=np.log,
    mean=_exp,
    slope=lambda mean: mean,
    variance=lambda mean: mean,
    deviance=lambda y, mean: 2 * (_y_log_ratio(y, mean) - (y - mean)),
    derivatives=lambda y, mean: (y - mean, mean),
    mean_at=np.subtract,
)
GAMMA = Family(
    name="gamma",
    link_name="log",
    ratio="mean ratio",
    link=np.log,
    mean=_exp,
    slope=lambda mean: mean,
    variance=np.square,
    deviance=lambda y, mean: 2 * (y / mean - 1 - np.log(y / mean)),
    derivatives=lambda y, mean: (y / mean - 1, y / mean),
    mean_at=lambda y, score: y / (1 + score),
)
FAMILIES = {family.name: family for family in (BINOMIAL, POISSON, GAMMA)}


def family_named(name: str) -> Family:
    return FAMILIES[name]
