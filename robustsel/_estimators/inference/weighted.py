"""The final least squares of a fit whose rows have counts or survey weights."""

import math
from dataclasses import replace

import numpy as np

from ..._typing import Array
from ..outliers.initial import start_from_flags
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


def _population_terms(model: Regression, fit: RobustFit) -> Array:
    """Select under the survey weights. With each row a cluster, terms pay their design effects."""
    clusters = model.clusters or [np.arange(len(model.y))]
    problem = prepare(replace(population_model(model, ~fit.flagged), clusters=clusters))
    start = start_from_flags(problem, fit.flagged, fit.active | problem.narrow, True, True)
    assert start.selected is not None
    return problem.design_columns(start.selected)


def weighted_refit(model: Regression, fit: RobustFit, select: bool = False) -> RobustFit:
    """Make a fit's estimates, and with ``select`` its terms, those of the population.

    A fit with fixed effects has been through this already, on its demeaned rows.
    """
    unweighted = model.counts is None and model.survey_weights is None
    if unweighted or model.absorbed or not fit.refitted:
        return fit
    reselect = select and model.survey_weights is not None
    return refit_columns(model, fit, _population_terms(model, fit) if reselect else fit.active)
