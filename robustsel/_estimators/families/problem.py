"""A generalised linear model in working form, and its least-squares problem at a given fit."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import cast

import numpy as np

from ..._typing import Array
from ..distances.mahalanobis import squared_distances
from ..regression.problem import TERM_MARGIN, Problem, Regression, prepare
from ..shared.scaling import CELL_LIMIT
from .outcome import Outcome

# The precision of a prior under which the slopes of a separated subset stay finite: its standard
# deviation is 5 for one standard deviation of a column, about that of Gelman and others (2008).
_WEAK_RIDGE = 0.04
_ROWS_PER_COLUMN, _ALWAYS_NARROW = 4, 10
_ABSURD_GAP = 40.0  # from the median, as a log ratio: the other rows are then lost to rounding
_CORE_SHARE, _REMOTE_TAIL = 0.6, 0.025


@dataclass(frozen=True, kw_only=True)
class FamilyModel(Regression):
    """The input of the estimator. The ``outcome`` takes the place of the response and weights."""

    outcome: Outcome

    def take(self, rows: Array) -> "FamilyModel":
        return replace(cast(FamilyModel, super().take(rows)), outcome=self.outcome.take(rows))


def smallest(values: Array, share: float) -> Array:
    """Mark the given share of the values, smallest first, with all that tie."""
    rank = min(int(share * len(values)), len(values) - 1)
    return values <= np.partition(values, rank)[rank] * (1 + 1e-9)


@dataclass(frozen=True)
class FamilyProblem:
    """``pilot`` is least squares of the linked response, and holds the working columns.

    That response has been divided by its ``spread``.
    """

    pilot: Problem
    outcome: Outcome
    spread: float

    @property
    def n(self) -> int:
        return self.pilot.n

    @property
    def narrow(self) -> bool:
        """Whether the rows can be judged under the full model."""
        size, rows = self.pilot.size, self.outcome.informative
        return rows >= _ROWS_PER_COLUMN * size or size <= min(_ALWAYS_NARROW, self.n // 2)

    @cached_property
    def absurd(self) -> Array:
        """Marks the rows with a predictor or a response that no fit could accommodate."""
        gaps = np.abs(self.pilot.data[-1])
        return (gaps >= CELL_LIMIT) | (gaps * self.spread > _ABSURD_GAP)

    @cached_property
    def ridge(self) -> Array:
        return _WEAK_RIDGE * (self.pilot.terms >= 0).repeat(self.pilot.sizes)

    @cached_property
    def prices(self) -> Array:
        """BIC's, with counted rows. Least squares charges a margin on top.

        Among few terms they are a little lower still, which predicts real data better and costs
        sparse simulated data little (benchmarks/families.py).
        """
        pilot = self.pilot
        if (rows := round(self.outcome.total)) != self.n:  # prices read only the data's shape
            pilot = replace(pilot, data=np.broadcast_to(0.0, (pilot.size + 1, min(rows, 10**12))))
        prices = pilot.prices - (TERM_MARGIN + 0.5 if self.narrow else 1.0)
        return np.where(pilot.prices > 0, np.maximum(prices, 2.0 * pilot.sizes), 0.0)

    def columns(self, blocks: Array) -> Array:
        """The working columns of the marked blocks, as (columns, rows)."""
        data = self.pilot.data
        return data[:-1] if blocks.all() else data[self.pilot.columns_of(blocks)]

    def numeric(self, blocks: Array) -> Array:
        """The continuous columns of the marked blocks."""
        return self.pilot.data[:-1][self.pilot.continuous & blocks.repeat(self.pilot.sizes)]

    def remoteness(self, blocks: Array) -> Array:
        """Squared distances in the blocks' continuous columns, over the 97.5% point of a Gaussian.

        They come from a few concentration steps. Reweighting would take in a nearby cluster.
        """
        from scipy.special import chdtri

        Z = self.numeric(blocks)
        if not len(Z):
            return np.zeros(self.n)
        squared = np.einsum("ji,ji->i", Z, Z)
        for _ in range(2 if self.n * _CORE_SHARE > 2 * len(Z) + 1 else 0):
            squared = squared_distances(Z.T, np.flatnonzero(smallest(squared, _CORE_SHARE)))[0]
        reach = chdtri(len(Z), _REMOTE_TAIL) / chdtri(len(Z), 0.5)
        return squared / (np.median(squared) * reach + 1e-300)

    def take(self, rows: Array) -> "FamilyProblem":
        """The same problem on rows that are listed in their canonical order."""
        pilot = self.pilot.take(rows, np.arange(len(rows)))
        return FamilyProblem(pilot, self.outcome.take(rows), self.spread)

    def linearized(self, eta: Array, score: Array, curvature: Array) -> Problem:
        """The least-squares problem whose solution is a Newton step from ``eta``.

        Rows without curvature are all zero in it.
        """
        data = self.pilot.data.copy()
        data[-1] = eta - self.outcome.offset + score / np.maximum(curvature, 1e-300)
        data = self.outcome.centered(data, curvature)
        data *= np.sqrt(curvature)
        return replace(self.pilot, data=data, unit=1.0, rounding=1e-9, floor=1e-9)


def pilot_model(model: FamilyModel) -> FamilyModel:
    """Unweighted least squares of the linked response, within the levels of absorbed factors."""
    outcome = model.outcome
    X, linked = model.X, outcome.linked - outcome.offset
    if outcome.levels:
        both = outcome.centered(np.vstack([X.T, linked]), outcome.mass, 1e-11)
        # What rounding leaves of a column that the factors explain is no variation.
        explained = np.ptp(both[:-1], axis=1) <= 1e-6 * np.ptp(X, axis=0) + 1e-12 * np.abs(X[0])
        X, linked = (both[:-1] * ~explained[:, None]).T, both[-1]
    return replace(
        model, X=X, y=linked, weights=None, counts=None, survey_weights=None, absorbed=()
    )


def prepare_family(model: FamilyModel) -> FamilyProblem:
    """Put the model in working form. Coefficients are on the scale of the linear predictor."""
    pilot = prepare(pilot_model(model))
    spread = pilot.basis.y_spread
    pilot = replace(
        pilot,
        penalty=pilot.penalty * spread,
        basis=replace(pilot.basis, y_center=0.0, y_spread=1.0),
    )
    return FamilyProblem(pilot, model.outcome, spread)
