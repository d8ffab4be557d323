"""The covariance of the slopes beside fixed effects, with the corrections of fixest."""

import numpy as np

from ..._typing import Array
from ..inference.sampling import Sampling
from ..inference.sandwich import Covariance, estimate_covariance, least_squares_scores
from .effects import absorption, effect_leverages, nested_effects


def within_covariance(
    within: Array,
    resid: Array,
    weights: Array | None,
    factors: list[Array],
    sampling: Sampling,
    kept: Array,
    *,
    variance: float,
    df_resid: float,
    trimming: float,
) -> Covariance:
    """``within`` is the demeaned (rows, estimated columns). Singletons count for nothing."""
    found = absorption(factors, kept, sampling.counts)
    rows, absorbed = found.rows, found.effects
    factors = [codes[rows] for codes in factors]
    weights = np.ones(np.count_nonzero(rows)) if weights is None else weights[rows]
    absorbed -= nested_effects(factors, [codes[rows] for codes in sampling.clusters])
    by_row = not sampling.clusters and sampling.cov_type in (None, "HC3")
    return estimate_covariance(
        least_squares_scores(within[rows], resid[rows], weights, False),
        sampling,
        rows,
        variance=variance,
        df_resid=df_resid,
        trimming=trimming if sampling.cov_type == "nonrobust" or not kept.all() else 1.0,
        absorbed=absorbed,
        leverage=effect_leverages(factors, weights) if by_row else 0.0,
    )
