"""The generalised Dantzig selector."""

from typing import Any

import numpy as np

from .._estimators.structured.dantzig import DantzigOptions
from .._options import check_flag, check_penalty, check_seed
from .._typing import Seed
from ..exceptions import counted
from ..norms import L1, OWL, AtomicNorm, KSupport
from ..results.structured.dantzig import DantzigResults
from ..results.structured.setup import Structure
from .common import announced, caller_env, regression_design, running
from .structure import check_has_slopes, estimate

_L1 = L1()


def dantzig(
    formula: str,
    data: Any,
    *,
    norm: AtomicNorm = _L1,
    lam: float | None = None,
    refit: bool = False,
    robust: bool = False,
    subset: Any = None,
    missing: str = "drop",
    standardize: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> DantzigResults:
    r"""Find the simplest slopes whose residuals are as uncorrelated with X as noise would be.

    For a norm :math:`R` with the dual :math:`R^*`, and centred data, the slopes solve

    .. math:: \min_\theta R(\theta) \quad \text{subject to} \quad
              R^*\big(X'(y - X\theta) / n\big) \le \lambda.

    Parameters
    ----------
    formula : str
        An R formula, such as ``"y ~ ."``.
    data : DataFrame or dict
        A pandas or polars frame, or a dict of columns. It is never changed.
    norm : L1, KSupport or OWL
        From :mod:`robustsel.norms`. It acts on the model's columns other than the intercept, so
        each level of a factor counts as a column.
    lam : float, optional
        By default, an estimate of the noise level times the simulated 95% quantile of
        :math:`R^*(X'\varepsilon / n)`, so that the true slopes are very likely feasible.
    refit : bool
        Finish with least squares on the selected columns, which removes the shrinkage.
    robust : bool
        Flag outliers with the start and the adaptive shifts of :func:`pmreg`, and fit the rest.
    subset : mask, str or list, optional
        Rows to use: a boolean mask, a condition such as ``"age > 30"``, or index labels.
    missing : {"drop", "raise"}
        What to do with incomplete rows.
    standardize : bool
        Divide each column by its standard deviation. With False, the problem is exactly as above.
    rng : int or Generator
        Seed of the simulated quantile and of the robust start.
    n_jobs : int
        Threads of the robust start; -1 is all cores. It never changes the answer.
    progress : bool, optional
        Show a progress bar for the robust start. By default, only after two seconds.

    Returns
    -------
    DantzigResults

    Notes
    -----
    The estimator and the bounds in ``DantzigResults.bounds`` are those of Chen and Banerjee
    (2015), whose :math:`\lambda` is :math:`n` times this one.

    Examples
    --------
    >>> import robustsel as rs
    >>> sample = rs.datasets.simulate_sparse(n=100, p=200, s=3)
    >>> fit = rs.dantzig("y ~ .", sample.data, refit=True)
    >>> fit.params[fit.params.abs() > 0.5].index.tolist()
    ['x1', 'x2', 'x3']
    """
    options = DantzigOptions(
        norm, None if lam is None else check_penalty("lam", lam), check_flag("refit", refit)
    )
    robust, standardize = check_flag("robust", robust), check_flag("standardize", standardize)
    design = regression_design(formula, data, caller_env(), subset, missing)
    check_has_slopes(design)
    slopes = design.X.shape[1] - design.spec.intercept
    _check_norm(norm, slopes)
    exact = not standardize and lam is not None
    structure = Structure(np.arange(slopes), (), None, standardize, exact, check_seed(rng))
    with running("dantzig", n_jobs, progress) as workers:
        fit = estimate(design, structure, options, robust, workers)
    return announced(DantzigResults._of(design, structure, options, fit))


def _check_norm(norm: Any, slopes: int) -> None:
    if not isinstance(norm, L1 | KSupport | OWL):
        raise ValueError(
            f"norm must be rs.norms.L1(), KSupport(k) or OWL(weights), not {norm!r:.60}."
        )
    try:
        norm.check_shape((slopes,))
    except ValueError as error:
        columns = counted(slopes, "column")
        raise ValueError(f"The model has {columns} besides the intercept. {error}") from error
    if isinstance(norm, L1) and norm.weights is not None and not norm.weights.all():
        raise ValueError("The selector needs every weight of L1 above 0. Use a small one instead.")
