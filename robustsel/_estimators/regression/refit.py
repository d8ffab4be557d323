"""What every robust regression reports, and the final least-squares fit behind it."""

import math
from dataclasses import dataclass, field

import numpy as np

from ..._kernels.judge import flag_price
from ..._kernels.linear import add_rows, cholesky, inverse_root, residuals, solve
from ..._records import saved_as
from ..._typing import Array
from ..outliers.partition import Partition
from .problem import Problem
from .ties import Ties


@saved_as("RobustFit", disputed="rivals")
@dataclass(frozen=True)
class RobustFit:
    """A robust fit in the user's units.

    ``active`` marks the estimated columns. The coefficients are least squares on the kept rows if
    ``refitted``, and otherwise shrunken. ``trimming`` is the share of the good rows' information
    that flagging leaves. ``bound`` is the number of bad rows at which the guarantee ends.
    ``capped``, ``disputed`` and ``gaussian`` are as in :class:`Partition`.
    """

    params: Array
    active: Array
    aliased: Array
    flagged: Array
    scale: float
    df_resid: int
    refitted: bool
    trimming: float
    h: int
    bound: int
    sparse_start: bool
    converged: bool
    capped: bool
    disputed: int
    ties: Ties
    gaussian: bool = field(default=True, kw_only=True)


def truncated_variance(cutoff: float) -> float:
    """Variance of a standard normal variable, given that it is within ``cutoff``."""
    density = math.exp(-0.5 * cutoff**2) / math.sqrt(2 * math.pi)
    return 1 - 2 * cutoff * density / math.erf(cutoff / math.sqrt(2))


def gaussian_trimming(n: int, flagged: int) -> float:
    """Flagging also removes the tails of the good rows.

    With Gaussian errors, that shrinks both their variance and their information by this factor.
    """
    return truncated_variance(math.sqrt(flag_price(n, flagged, 1.0)))


def least_squares(problem: Problem, columns: Array, kept: Array) -> tuple[Array, Array]:
    """Return the coefficients on the kept rows, and the root of their inverse Gram matrix."""
    data = problem.data
    gram = np.zeros((len(columns) + 1,) * 2)
    add_rows(gram, data, np.append(columns, problem.size), np.flatnonzero(kept), 1.0)
    upper, coef, resid = cholesky(gram, len(columns)), np.zeros(problem.size), np.empty(problem.n)
    coef[columns] = solve(upper, gram[-1])
    # Refinement wins back the digits that a Gram matrix loses to collinearity.
    for _ in range(
        1 if np.min(upper.diagonal() ** 2 / (gram.diagonal()[:-1] + 1), initial=1) > 1e-4 else 4
    ):
        residuals(data, coef, resid)
        coef[columns] += solve(upper, (data[:-1] @ (resid * kept))[columns])
    return coef, inverse_root(upper)


def robust_fit(
    problem: Problem,
    start: Partition,
    h: int,
    sparse_start: bool,
    kept: Array,
    blocks: Array,
    shrunken: Array | None = None,
    converged: bool = True,
) -> RobustFit:
    """Report the least-squares fit of ``blocks`` to the kept rows, or the ``shrunken`` fit."""
    n, columns = problem.n, problem.columns_of(blocks)
    coef = least_squares(problem, columns, kept)[0] if shrunken is None else shrunken
    resid = np.empty(n)
    residuals(problem.data, coef, resid)
    resid = resid[kept]
    df = len(resid) - len(columns)
    trimming = gaussian_trimming(n, n - len(resid))
    scale = math.sqrt(resid @ resid / df / trimming) if df > 0 else math.nan
    scale = 0.0 if scale <= problem.rounding else scale
    active = problem.design_columns(blocks)
    params = problem.basis.params(coef)
    if shrunken is not None:
        active |= params != 0
    bound = n - h + 1 if sparse_start else max(1, min(n - h + 1, (n - problem.size) // 2))
    return RobustFit(
        params=params,
        active=active,
        aliased=problem.aliased,
        flagged=~kept,
        scale=scale * problem.unit,
        df_resid=df,
        refitted=shrunken is None,
        trimming=trimming,
        h=h,
        bound=bound,
        sparse_start=sparse_start,
        converged=converged,
        capped=start.capped,
        disputed=start.disputed,
        ties=problem.ties,
        gaussian=start.gaussian,
    )
