"""The distribution of a finished fit's errors, in the user's units, for any row."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..._kernels.noise import LEVEL, SHIFT, SKEW, SLOPES, TAIL
from ..._typing import Array
from ..shared.scaling import CELL_LIMIT, robust_location_scale
from ..shared.subsampling import evenly_spaced
from .covariates import covariates_of, scores_and_sizes
from .noise import choose_error_model
from .partition import EDGE_ALLOWANCE

_SAMPLE_ROWS = 20_000


@dataclass(frozen=True)
class Shape:
    """The sinh-arcsinh distribution of errors over their spread."""

    shift: float
    skew: float
    tail: float

    def quantile(self, scores: Array | float) -> Array:
        """The values with these normal scores."""
        return self.shift + np.sinh((np.arcsinh(scores) + self.skew) / self.tail)

    def normal_scores(self, values: Array) -> Array:
        with np.errstate(over="ignore"):
            scores = np.sinh(self.tail * np.arcsinh(values - self.shift) - self.skew)
        bound = math.sqrt(EDGE_ALLOWANCE) * np.abs(values) / self.root_mean_square + 1
        return np.clip(scores, -bound, bound)

    @cached_property
    def _quadrature(self) -> tuple[Array, Array]:
        nodes, weights = np.polynomial.hermite_e.hermegauss(60)
        return self.quantile(nodes), weights / weights.sum()

    @property
    def root_mean_square(self) -> float:
        values, weights = self._quadrature
        return math.sqrt(weights @ values**2)

    def standardised_moment(self, order: int) -> float:
        values, weights = self._quadrature
        centred = values - weights @ values
        return float(weights @ centred**order / (weights @ centred**2) ** (order / 2))


@dataclass(frozen=True)
class ErrorDistribution:
    """A ``shape``, or None for the Gaussian, and a log spread of ``level`` plus other parts.

    Number ``k`` adds ``slopes[:, k]`` times its normal score and that score's centred size. Each
    (group, level) pair in ``levels`` adds its value.
    """

    shape: Shape | None
    level: float
    slopes: Array
    levels: dict[tuple[int, int], float]
    center: Array
    unit: Array
    knots: Array
    reach: float
    parameters: int

    @property
    def numbers(self) -> list[int]:
        """Those that the spread follows."""
        return np.flatnonzero(self.slopes.any(axis=0)).tolist()

    def spreads(self, numbers: Array, members: dict[tuple[int, int], Array]) -> Array:
        """Each row's spread, from all its ``numbers`` and its membership of the ``levels``."""
        used = self.numbers
        scaled = _on_unit_scale(numbers[used], self.center[used], self.unit[used])
        values = np.empty((2 * len(used), numbers.shape[1]))
        scores_and_sizes(np.nan_to_num(scaled), self.knots[used], self.reach, values)
        logs = self.level + self.slopes[:, used].ravel() @ values + 0 * scaled.sum(axis=0)
        for key, value in self.levels.items():
            logs += value * members[key]
        return np.exp(logs)


def _on_unit_scale(numbers: Array, center: Array, unit: Array) -> Array:
    with np.errstate(over="ignore"):
        scaled = (numbers - center[:, None]) / unit[:, None]
    return np.ascontiguousarray(scaled.clip(-CELL_LIMIT, CELL_LIMIT))


def fit_distribution(
    resid: Array, numbers: Array, groups: Sequence[Array], df: int, floor: float
) -> ErrorDistribution | None:
    """Model the kept rows' residuals, or return None if they are Gaussian of one variance.

    ``numbers`` holds the fitted values and then the numeric predictors, a line each.
    """
    scale = float(np.hypot.reduce(resid)) / math.sqrt(max(df, 1))
    errors, share = resid / scale * math.sqrt(len(resid) / max(df, 1)), df / len(resid)
    if len(resid) > _SAMPLE_ROWS:
        rows = evenly_spaced(numbers[0].argsort(), _SAMPLE_ROWS)
        errors, numbers, groups = errors[rows], numbers[:, rows], [codes[rows] for codes in groups]
    center, unit, _ = robust_location_scale(numbers)
    unit[unit == 0] = 1.0
    covariates = covariates_of(_on_unit_scale(numbers, center, unit), groups, floor / scale + 1e-9)
    used = np.ones(len(errors), bool)
    model = choose_error_model(errors, used, covariates, int(share * len(errors)))
    if model is None:
        return None
    theta, slopes, count = model.theta, np.zeros(len(covariates.values)), 2 * len(numbers)
    slopes[model.active] = theta[SLOPES:]
    shape = Shape(float(theta[SHIFT]), float(theta[SKEW]), math.exp(theta[TAIL]))
    return ErrorDistribution(
        shape=shape if model.shaped else None,
        level=float(theta[LEVEL]) + math.log(scale),
        slopes=slopes[:count].reshape(2, -1),
        levels={
            key: float(v) for key, v in zip(covariates.levels, slopes[count:], strict=True) if v
        },
        center=center,
        unit=unit,
        knots=covariates.knots,
        reach=covariates.reach,
        parameters=model.parameters,
    )
