"""Tests and intervals for all pairwise differences at once."""

import numpy as np

from ..._options import check_choice
from ..._typing import Array
from .intervals import t_quantile, two_sided


def adjusted(t: Array, means: int, df: float, alpha: float, method: str) -> tuple[Array, float]:
    """Return the p-values, and the multiple of the standard error that the intervals reach."""
    check_choice("adjust", method, ("tukey", "holm", "bonferroni", "none"))
    plain, pairs = two_sided(t, df), means * (means - 1) // 2
    if method == "none" or pairs <= 1:
        return plain, t_quantile(alpha, df)
    if method == "tukey":
        from scipy.stats import studentized_range

        known, p = np.isfinite(t), np.full(len(t), np.nan)
        p[known] = studentized_range.sf(np.sqrt(2) * np.abs(t[known]), means, df)
        # The quadrature has no digits left in the far tail, where these bounds hold it.
        p = np.clip(p, plain, np.minimum(pairs * plain, 1.0))
        return p, float(studentized_range.isf(alpha, means, df) / np.sqrt(2))
    p = pairs * plain
    if method == "holm":
        order = np.argsort(plain)
        p[order] = np.maximum.accumulate(plain[order] * (pairs - np.arange(len(order))))
    return np.minimum(p, 1.0), t_quantile(alpha / pairs, df)
