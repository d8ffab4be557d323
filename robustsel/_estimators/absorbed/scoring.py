"""Turn a panel's errors into squared normal scores.

Each level may have a variance of its own. The shared noise model then takes up what is left: a
skew, heavy tails, or a spread that follows the fitted value or a predictor.
"""

import math
from dataclasses import replace

import numpy as np

from ..._kernels.judge import flag_price
from ..._typing import Array
from ..outliers.covariates import Covariates, covariates_of, scores_and_sizes
from ..outliers.gaps import beyond_valley
from ..outliers.noise import ErrorModel, choose_error_model, refit_error_model
from ..outliers.partition import shaped_scores
from ..shared.subsampling import evenly_spaced
from .panel import Panel
from .spread import LevelSpreads, crowded_levels, moderate_by_level, noisy_level_variances, pool
from .within import WithinFit

_SAMPLE_ROWS = 1500  # enough for the noise model's few parameters
_MOST_PREDICTORS = 20
_GROSS_T = 7.0  # one exponential error in 3,000 lies further out
_FLOOR = 0.05  # of a normal score


def _gross(
    fit: WithinFit, shares: Array, sample: Array, tail: Array, levels: LevelSpreads | None
) -> Array:
    """Mark the rows of the ``tail`` that a shape must not explain, each widening it a little.

    They lie beyond a gap in the ``sample``, or far out although their level's spread is allowed
    for. That spread is uncertain, which would blur any gap.
    """
    errors, others, gross = fit.errors[sample], fit.errors[tail], np.zeros(len(tail), bool)
    if levels is not None:
        gross = np.abs(levels.t_statistics(tail, others, shares[tail] > 0)) > _GROSS_T
    scale = math.sqrt(np.mean(errors[shares[sample] > 0] ** 2))
    for side in (1, -1):
        if (group := beyond_valley(side * errors, ~fit.kept[sample], scale)) is not None:
            gross |= side * others >= np.min(side * errors[group])
    return gross


class PanelNoise:
    """Remembers the noise model between rounds. Unless ``noisy``, errors are Gaussian and alike."""

    def __init__(self, panel: Panel, noisy: bool) -> None:
        self.panel, self.noisy, self.gaussian = panel, noisy, True
        self.varying = panel.varying if panel.ties.count > 1 else True
        self.crowded = [np.zeros(len(sizes), bool) for sizes in panel.sizes]
        self.model: ErrorModel | None = None
        self.covariates: Covariates | None = None
        self.fitted: Array = np.empty(0)
        self.sample: Array = np.empty(0, np.intp)

    def note_crowded_levels(self, flagged: Array) -> bool:
        """Mark the levels with more flags than chance gives, and say whether any is new."""
        before = sum(map(np.count_nonzero, self.crowded))
        for codes, crowded in zip(self.panel.factors, self.crowded, strict=True):
            crowded[crowded_levels(flagged, codes)] = self.noisy
        return sum(map(np.count_nonzero, self.crowded)) > before

    def scores(self, fit: WithinFit, trusted: Array | bool) -> Array:
        """Score every row. Only the ``trusted`` among the kept rows describe the noise."""
        panel, scores, moderated = self.panel, fit.errors**2, None
        # Levels that stay at one value, such as 0, say nothing of how much the others vary.
        shares = fit.df_shares * (trusted & self.varying)
        for codes, crowded in zip(panel.factors, self.crowded, strict=True) if self.noisy else ():
            if crowded.any():
                scores /= noisy_level_variances(scores, fit.kept, codes, crowded)[codes]
            floor = 1.0 if moderated else panel.floor
            found = moderate_by_level(scores, shares, codes, len(crowded), floor)
            moderated = moderated or found
        if not moderated:
            pool(scores, shares, panel.floor)
        if self.noisy and scores.max() > _FLOOR:
            self._shape(scores, fit, shares, moderated)
        self.gaussian = not (moderated or self.model or any(map(np.any, self.crowded)))
        return scores

    def _numbers(self, rows: Array) -> Array:
        predictors = self.panel.data[:-1]
        wide = len(predictors) > _MOST_PREDICTORS
        return np.vstack([self.fitted[rows], predictors[: 0 if wide else None, rows]])

    def _shape(
        self, scores: Array, fit: WithinFit, shares: Array, levels: LevelSpreads | None
    ) -> None:
        """Lower the scores that the noise model finds ordinary, in place."""
        panel = self.panel
        if self.covariates is None:
            self.fitted, self.sample = panel.data[-1] - fit.resid, np.arange(panel.n)
            if panel.n > 2 * _SAMPLE_ROWS:
                self.sample = evenly_spaced(np.argsort(self.fitted), _SAMPLE_ROWS)
            self.covariates = covariates_of(self._numbers(self.sample), (), _FLOOR)
        sample, covariates = self.sample, self.covariates
        used, df = shares[sample] > 0, int(shares[sample].sum())

        def signed(rows: Array) -> Array:
            return np.copysign(np.sqrt(scores[rows]), fit.errors[rows])

        self.model = choose_error_model(signed(sample), used, covariates, df, self.model)
        if self.model is None:
            return
        tail = np.flatnonzero(scores > flag_price(panel.n, 0, 1e300))
        tail = tail[~_gross(fit, shares, sample, tail, levels)]
        values = np.empty((len(covariates.values), len(tail)))
        scores_and_sizes(self._numbers(tail), covariates.knots, covariates.reach, values)
        both = replace(covariates, values=np.hstack([covariates.values, values]))
        errors, used = signed(np.append(sample, tail)), np.append(used, np.zeros(len(tail), bool))
        model = refit_error_model(errors, used, both, self.model)
        variance = max(float(np.mean((errors * model.root_weights)[used] ** 2)), _FLOOR**2)
        shaped = shaped_scores(model, errors, model.root_weights, variance, df, _FLOOR)
        scores[tail] = np.fmin(scores[tail], shaped[len(sample) :])
