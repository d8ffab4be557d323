"""The generalised Dantzig selector."""

from typing import Any

import numpy as np

from .._estimators.structured.dantzig import DantzigOptions
from .._options import check_choice, check_flag, check_penalty, check_seed
from .._typing import Seed
from ..exceptions import counted
from ..norms import L1, OWL, AtomicNorm, KSupport
from ..results.structured.dantzig import DantzigResults
from ..results.structured.setup import Structure
from .common import announced, caller_env, regression_design, running, term_numbers
from .structure import check_has_slopes, check_robust, estimate, penalizes_levels

_L1 = L1()


def dantzig(
    formula: str,
    data: Any,
    *,
    norm: AtomicNorm = _L1,
    lam: float | None = None,
    criterion: str = "auto",
    refit: bool = False,
    robust: bool | str = "auto",
    keep: Any = None,
    penalize: str = "auto",
    weights: Any = None,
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
        Chosen by ``criterion`` if None.
    criterion : {"auto", "cv"}
        "auto" is an estimate of the noise level times the simulated 95% quantile of
        :math:`R^*(X'\varepsilon / n)`, so that the true slopes are very likely feasible. "cv" is
        five-fold cross-validation, which predicts better, above all from correlated columns, and
        selects more.
    refit : bool
        Finish with least squares on the selected columns, which removes the shrinkage.
    robust : {"auto", True, False}
        "auto" leaves out the rows that are both wild and move the estimate. True leaves out every
        outlier that the rule of :func:`pmreg` finds, and False none. With given penalties and
        ``standardize=False``, "auto" is False.
    keep : str or list of str, optional
        Terms that are never penalised, with the terms within them.
    penalize : {"auto", "levels", "contrasts"}
        "levels" gives every level of a factor a penalised effect, so that the fit does not depend
        on the reference level. "contrasts" penalises the model's columns as they are. "auto" is
        "levels", except under a weighted ``L1``, or a given ``lam`` with ``standardize=False``.
    weights : str or array, optional
        Inverse variances, as a column's name or a value per row. They are scaled to a mean of 1,
        and multiply each row's part in :math:`X'(y - X\theta)`. A weight of 0 leaves a row out.
    subset : mask, str or list, optional
        Rows to use: a boolean mask, a condition such as ``"age > 30"``, or index labels.
    missing : {"drop", "raise"}
        What to do with incomplete rows.
    standardize : bool
        Divide each column by its standard deviation. With False, the problem is exactly as above.
    rng : int or Generator
        Seed of the simulated quantile, of the folds and of the robust start.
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
        norm=norm,
        lam=None if lam is None else check_penalty("lam", lam),
        refit=check_flag("refit", refit),
        criterion=check_choice("criterion", criterion, ("auto", "cv")),
    )
    standardize = check_flag("standardize", standardize)
    design = regression_design(formula, data, caller_env(), subset, missing, weights)
    check_has_slopes(design)
    slopes = design.X.shape[1] - design.spec.intercept
    _check_norm(norm, slopes)
    exact = not standardize and lam is not None
    by_column = isinstance(norm, L1) and norm.weights is not None
    if by_column and penalize == "levels":
        raise ValueError("The weights of L1 are for contrasts. Pass penalize='contrasts'.")
    structure = Structure(
        labels=np.arange(len(design.spec.terms)).repeat(np.diff(design.spec.bounds)),
        group_names=(),
        task=None,
        standardize=standardize,
        exact=exact,
        robust=check_robust(robust, exact),
        keep=term_numbers("keep", keep, design.spec),
        all_levels=penalizes_levels(penalize, exact or by_column),
        seed=check_seed(rng),
    )
    with running("dantzig", n_jobs, progress) as workers:
        fit = estimate(design, structure, options, workers)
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
