"""The final least squares of a fit whose rows have counts or survey weights."""

import math
from dataclasses import replace

import numpy as np

from ..._typing import Array
from ..regression.problem import Regression, prepare
from ..regression.refit import RobustFit, least_squares
from .sampling import final_weights


def population_model(model: Regression, kept: Array) -> Regression:
    """Fold the counts or the survey weights into the weights."""
    weights = final_weights(model.weights, model.counts, model.survey_weights, kept)
    return replace(model, weights=weights, counts=None, survey_weights=None)


def refit_columns(model: Regression, fit: RobustFit, active: Array) -> RobustFit:
    """Fit the ``active`` columns to the rows that ``fit`` kept, under all kinds of weights."""
    kept = ~fit.flagged
    problem = prepare(population_model(model, kept))
    active = active & ~problem.aliased
    columns = np.flatnonzero(active[problem.basis.columns])
    coef = least_squares(problem, columns, kept)[0]
    resid = (problem.data[-1] - coef @ problem.data[:-1])[kept]
    df = int(len(resid) if model.counts is None else model.counts[kept].sum()) - len(columns)
    scale = math.sqrt(resid @ resid / df / fit.trimming) if df > 0 else math.nan
    return replace(
        fit,
        params=problem.basis.params(coef),
        active=active,
        scale=0.0 if scale <= problem.rounding else scale * problem.unit,
        df_resid=df,
    )


def weighted_refit(model: Regression, fit: RobustFit) -> RobustFit:
    """Make a fit's estimates those of the population. Its flags stay.

    A fit with fixed effects has been through this already, on its demeaned rows.
    """
    if (
        not fit.refitted
        or model.absorbed
        or (model.counts is None and model.survey_weights is None)
    ):
        return fit
    return refit_columns(model, fit, fit.active)
