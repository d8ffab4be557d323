"""Predictions of a generalised linear model, with intervals on the scale of the response."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.families.distributions import Distribution
from ..._estimators.families.family import BINOMIAL, GAMMA
from ..._estimators.families.outcome import Outcome
from ..._typing import Array
from .estimates import Inference
from .intervals import Prediction, t_interval


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FamilyPrediction(Prediction):
    """Intervals are made for the linear predictor and then mapped, so they stay in range."""

    _linear: Prediction
    _rows: Outcome
    _distribution: Distribution

    def conf_int(self, obs: bool = False, alpha: float = 0.05) -> pd.DataFrame:
        """Intervals for the mean, or with ``obs`` for a new response, in columns 0 and 1."""
        linear, family = self._linear, self._rows.family
        errors = linear.se_mean
        if obs:
            # The error of the mean adds to the row's own in squares, and so only in part.
            slope = family.slope(self.predicted_mean.to_numpy())
            errors = (self.se_obs - np.sqrt(self.se_obs**2 - self.se_mean**2)) / slope
        limits = t_interval(linear.predicted_mean, errors, self.df, alpha)
        means = family.mean(limits.to_numpy())
        if obs:
            known = np.flatnonzero(np.isfinite(means).all(axis=1))
            rows = self._rows.take(known)
            for side, level in enumerate((alpha / 2, 1 - alpha / 2)):
                means[known, side] = self._distribution.quantile(rows, means[known, side], level)
        return pd.DataFrame(means, limits.index)


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class FamilyInference(Inference):
    """``outcome`` is the used rows', and ``unit`` is the weight that stands for a size of 1."""

    outcome: Outcome
    distribution: Distribution
    unit: float

    def _noise_variances(self, newdata: Any, mean: pd.Series, weights: Any) -> float:
        return 0.0

    def _sizes(self, newdata: Any, count: int, weights: Any) -> Array:
        if weights is None and newdata is None:
            return self._per_row(self.outcome.size, "size").to_numpy()
        if weights is None and self.outcome.family is GAMMA:
            weights = self.design.spec.new_weights(newdata)
        sizes = np.asarray(self.unit if weights is None else weights, float) / self.unit
        whole = self.outcome.family is not BINOMIAL or np.array_equal(sizes, sizes.round())
        if sizes.shape not in ((), (count,)) or (sizes <= 0).any() or not whole:
            what = "number of trials" if self.outcome.family is BINOMIAL else "positive number"
            raise ValueError(f"weights must be one {what}, or {count:,} of them.")
        return np.broadcast_to(sizes, count)

    def get_prediction(self, newdata: Any = None, *, weights: Any = None) -> Prediction:
        """Predict the mean, with confidence intervals and prediction intervals for good new rows.

        Parameters
        ----------
        newdata : DataFrame or dict, optional
            As in :meth:`predict`.
        weights : float or array, optional
            The trials of a proportion, the exposure of a rate, or the weight of an amount. By
            default the fit's own, and 1 for new rows. They change only the prediction intervals.

        Returns
        -------
        Prediction
        """
        linear, family = super().get_prediction(newdata), self.outcome.family
        mean, count = family.mean(linear.predicted_mean.to_numpy()), len(linear.predicted_mean)
        size = self._sizes(newdata, count, weights)
        rows = Outcome(
            family=family, y=mean, offset=np.zeros(count), size=size, mass=np.ones(count)
        )
        noise = self.distribution.dispersion(rows, mean) * family.variance(mean) / size
        se_mean = linear.se_mean * family.slope(mean)
        return FamilyPrediction(
            predicted_mean=pd.Series(mean, se_mean.index, name=linear.predicted_mean.name),
            se_mean=se_mean,
            se_obs=np.sqrt(se_mean**2 + noise).rename("se_obs"),
            df=linear.df,
            _linear=linear,
            _rows=rows,
            _distribution=self.distribution,
        )
