"""Joint Wald tests."""

import numpy as np
import pandas as pd

from ..._design import Spec
from ..._estimators.inference.sandwich import Covariance
from ..._typing import Array

_ROUNDING = 1e-10


def wald_statistic(covariance: Covariance, matrix: Array, departures: Array) -> tuple[float, int]:
    """Return the chi-squared statistic, and the number of independent equations.

    It is NaN if their covariance is singular, as it is with more equations than clusters.
    """
    rotated = matrix @ covariance.root.T
    lengths = np.linalg.norm(rotated, axis=1)
    lengths[lengths == 0] = 1.0
    left, singular, right = np.linalg.svd(rotated / lengths[:, None], full_matrices=False)
    rank, departures = int(np.sum(singular > _ROUNDING)), departures / lengths
    spanned = left[:, :rank].T @ departures
    if np.linalg.norm(left[:, :rank] @ spanned - departures) > 1e-6 * np.linalg.norm(departures):
        raise ValueError("The equations contradict each other. Remove one of them.")
    meat = right[:rank] @ covariance.meat @ right[:rank].T
    if not rank or not np.isfinite(meat).all():
        return np.nan, rank
    variances, axes = np.linalg.eigh(meat)
    if variances[0] <= _ROUNDING**1.5 * np.abs(covariance.meat).max():
        return np.nan, rank
    return float(np.sum((spanned / singular[:rank] @ axes) ** 2 / variances)), rank


def f_tail(statistic: Array, df_num: Array, df_denom: float) -> Array:
    from scipy.special import chdtrc, fdtrc

    if np.isinf(df_denom):
        return chdtrc(df_num, statistic * df_num)
    return fdtrc(df_num, df_denom, statistic)


def term_tests(
    spec: Spec, params: Array, active: Array, covariance: Covariance, marginal: bool
) -> pd.DataFrame:
    """Test each term. If ``marginal``, the test ignores the terms that contain it."""
    owners = (np.searchsorted(spec.bounds, np.arange(len(params)), side="right") - 1)[active]
    identity, params = np.eye(len(owners)), params[active]
    estimated = covariance.root.any(axis=0)

    def joint(terms: list[int]) -> Array:
        rows = identity[np.isin(owners, terms) & estimated]
        return np.array(wald_statistic(covariance, rows, rows @ params) if len(rows) else (0, 0))

    tests, selected = np.zeros((len(spec.terms), 2)), np.isin(range(len(spec.terms)), owners)
    for term in np.flatnonzero(selected).tolist():
        above = [t for t, parts in spec.margins.items() if term in parts and marginal]
        tests[term] = joint([term, *above]) - joint(above)
    df = tests[:, 1].astype(int)
    statistic = np.maximum(tests[:, 0], 0) / np.where(df > 0, df, np.nan)
    columns = {
        "df": df,
        "df_denom": covariance.df,
        "statistic": statistic,
        "p_value": f_tail(statistic, df, covariance.df),
        "selected": selected,
    }
    return pd.DataFrame(columns, pd.Index(spec.term_names, name="term"))
