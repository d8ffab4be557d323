"""Choose the model of the good rows' errors, by forward selection at BIC's prices."""

import math
from dataclasses import dataclass

import numpy as np

from ..._kernels.noise import LEVEL, SKEW, SLOPES, TAIL, fit_errors, score_tests
from ..._typing import Array
from .covariates import Covariates

# Any departure from Gaussian errors of one variance pays the first of these beyond BIC's price, and
# the second over the number of rows. Else a spread could explain away the outliers of a small
# sample. See benchmarks/flag_constants.py.
DEPARTURE_PRICE, SMALL_SAMPLE_PRICE = 2.0, 400.0
_MOST_COVARIATES = 4
_ROWS_PER_PARAMETER = 10
_STEPS = 25
# Tails are at most as heavy as the exponential's, which has delta = 1/2, since a heavier one
# could explain gross errors. The other limits bound the likelihood at a heap of ties.
HEAVIEST_TAIL, _MOST_SHIFT, _MOST_SKEW = 0.5, 4.0, 1.2
_NONE, _NO_HESSIAN = np.empty(0, np.int64), np.empty((0, 0))


@dataclass(frozen=True)
class ErrorModel:
    """Errors that are not Gaussian of one variance: see :mod:`robustsel._kernels.noise`.

    The spread follows the ``active`` covariates, and the shape is free if ``shaped``. ``loss`` is
    minus twice the log likelihood of the ``count`` rows that it was fitted to, without the
    constant. ``work`` holds every row's log spread, normal score and derivative in the log spread.
    """

    theta: Array
    active: Array
    shaped: bool
    count: int
    loss: float
    price: float
    work: Array
    hessian: Array

    @property
    def plain(self) -> bool:
        return not (self.shaped or len(self.active))

    @property
    def parameters(self) -> int:
        return len(self.active) + 2 * self.shaped

    @property
    def score(self) -> float:
        return self.loss + self.price

    @property
    def normal_scores(self) -> Array:
        return self.work[1]

    @property
    def root_weights(self) -> Array:
        """Each row's inverse spread, relative to that at covariates of 0."""
        return np.exp(self.theta[LEVEL] - self.work[0])


class _Selection:
    def __init__(
        self, errors: Array, used: Array, covariates: Covariates, df: int, shapes: bool = True
    ) -> None:
        self.shapes = shapes
        self.errors, self.used, self.covariates = errors, used, covariates
        self.count = int(np.count_nonzero(used))
        self.shape_price = 2 * math.log(self.count)
        self.limits = np.array(
            [
                [-_MOST_SHIFT, -_MOST_SKEW, math.log(HEAVIEST_TAIL), math.log(covariates.floor)],
                [_MOST_SHIFT, _MOST_SKEW, 0.0, math.inf],
            ]
        )
        self.departure_price = DEPARTURE_PRICE + SMALL_SAMPLE_PRICE / self.count
        self.room = df // _ROWS_PER_PARAMETER
        self.statistics = np.empty(len(covariates.values))

    def fit(self, theta: Array, active: Array, shaped: bool, steps: int = _STEPS) -> ErrorModel:
        work, hessian = np.empty((3, len(self.errors))), np.empty((len(theta), len(theta)))
        values, used = self.covariates.values, self.used
        loss = fit_errors(
            theta, self.errors, values, active, used, shaped, self.limits, steps, work, hessian
        )
        price = float(self.covariates.prices[active].sum()) + shaped * self.shape_price
        if shaped or len(active):
            price += self.departure_price
        return ErrorModel(
            theta=theta,
            active=active,
            shaped=shaped,
            count=self.count,
            loss=loss,
            price=price,
            work=work,
            hessian=hessian,
        )

    def gaussian(self, slopes: Array, active: Array) -> ErrorModel:
        theta, errors = np.zeros(SLOPES + len(active)), self.errors
        if len(active):
            theta[SLOPES:] = slopes
            errors = errors * np.exp(-slopes @ self.covariates.values[active])
        used = errors[self.used]
        squares = float(used @ used)
        theta[LEVEL] = level = 0.5 * math.log(max(squares / self.count, self.covariates.floor**2))
        if len(active):
            return self.fit(theta, active, False)
        # In closed form, so that Gaussian data compiles no optimiser.
        work = np.empty((3, len(errors)))
        work[0], work[1] = level, errors * math.exp(-level)
        work[2] = 1 - work[1] ** 2
        return ErrorModel(
            theta=theta,
            active=active,
            shaped=False,
            count=self.count,
            loss=squares * math.exp(-2 * level) + 2 * self.count * level,
            price=0.0,
            work=work,
            hessian=_NO_HESSIAN,
        )

    def smaller(self, model: ErrorModel) -> ErrorModel:
        """Drop the part with the least evidence, if that lowers the score."""
        theta, active = model.theta, model.active
        # Each slope's evidence is below its squared size times its curvature.
        evidence = theta[SLOPES:] ** 2 * model.hessian.diagonal()[SLOPES:]
        ratios = evidence / self.covariates.prices[active]
        if len(active) and ratios.min() < 1.5:
            others = np.arange(-SLOPES, len(active)) != ratios.argmin()
            trial = self.fit(theta[others], active[others[SLOPES:]], model.shaped)
            if trial.score < model.score:
                return trial
        # A shape gains at least a tenth of this, for each row.
        if model.shaped and self.count * (theta[SKEW] ** 2 + theta[TAIL] ** 2) < 10 * model.price:
            trial = self.gaussian(theta[SLOPES:], active)
            if trial.score < model.score:
                return trial
        return model

    def larger(self, model: ErrorModel) -> ErrorModel:
        """Add the part that score tests favour most, if that lowers the score."""
        values, prices, active = self.covariates.values, self.covariates.prices, model.active
        misshapen = score_tests(values, self.used, model.work, self.statistics)
        first = self.departure_price * model.plain
        misshapen /= self.shape_price + first
        ratios = (self.statistics / (prices + first)).round(8)  # so that rounding decides no tie
        ratios[active] = 0.0
        best = int(ratios.argmax())
        trials = []
        # A score test can understate the likelihood ratio, the more so from the plain model.
        enough = 0.5 if model.plain else 0.8
        if (
            ratios[best] > enough
            and len(active) < _MOST_COVARIATES
            and model.parameters < self.room
        ):
            theta = np.append(model.theta, 0.0)
            trials.append(self.fit(theta, np.append(active, best), model.shaped))
        if (
            self.shapes
            and misshapen > enough
            and not model.shaped
            and model.parameters + 1 < self.room
        ):
            trials.append(self.fit(model.theta.copy(), active, True))
        return min([model, *trials], key=lambda trial: trial.score)


def choose_error_model(
    errors: Array,
    used: Array,
    covariates: Covariates,
    df: int,
    last: ErrorModel | None = None,
    shapes: bool = True,
) -> ErrorModel | None:
    """Fit the ``used`` errors, which have ``df`` degrees of freedom, starting from the ``last``.

    Without ``shapes``, only the spread is free. Returns None where Gaussian errors of one
    variance score best.
    """
    if df < _ROWS_PER_PARAMETER or not used.any():
        return None
    selection = _Selection(errors, used, covariates, df, shapes)
    if last is None:
        model = selection.gaussian(np.empty(0), _NONE)
    else:
        model = selection.fit(last.theta.copy(), last.active, last.shaped)
        while (trial := selection.smaller(model)) is not model:
            model = trial
    while (trial := selection.larger(model)) is not model:
        model = trial
    return None if model.plain else model


def refit_error_model(
    errors: Array, used: Array, covariates: Covariates, last: ErrorModel, steps: int = _STEPS
) -> ErrorModel:
    """Estimate the same parts again."""
    selection = _Selection(errors, used, covariates, 0)
    return selection.fit(last.theta.copy(), last.active, last.shaped, steps)
