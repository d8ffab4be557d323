"""Least trimmed squares, plain and sparse."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from .._estimators.absorbed.trimmed import fit_panel_lts, fit_panel_sparse_lts
from .._estimators.inference.weighted import weighted_refit
from .._estimators.lts.fit import fit_lts
from .._estimators.lts.sparse import fit_sparse_lts
from .._estimators.lts.trimming_size import resolve_h
from .._estimators.regression.problem import prepare
from .._options import check_choice, check_flag, check_h, check_l1_ratio, check_penalty, check_seed
from .._typing import Seed
from ..results.regression.identification import fit_notes
from ..results.regression.inputs import find_sources
from ..results.regression.setup import Setup
from ..results.regression.trimmed import LTSResults, SparseLTSResults
from .absorbed import checked_panel
from .common import announced, caller_env, running, term_numbers
from .identified import identified
from .sampling import sampled_design


def ltsreg(
    formula: str,
    data: Any,
    *,
    h: float | None = None,
    noise: str = "auto",
    weights: Any = None,
    freq_weights: Any = None,
    survey_weights: Any = None,
    cluster: str | Sequence[str] | None = None,
    cov_type: str | None = None,
    maxlags: int | None = None,
    subset: Any = None,
    missing: str = "drop",
    standardize: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> LTSResults:
    r"""Fit least trimmed squares, flag the outliers, and refit without them.

    The raw fit minimises the sum of the ``h`` smallest squared residuals,

    .. math:: \sum_{i=1}^h r^2_{(i)}(b).

    Parameters
    ----------
    formula, data
        As in :func:`pmreg`. There must be more rows than coefficients.
    h : int or float, optional
        Rows in the raw fit, as a count or a share. By default ``(n + p + 1) // 2``, which has
        the highest breakdown.
    noise, weights, freq_weights, survey_weights, cluster, cov_type, maxlags
        As in :func:`pmreg`.
    subset, missing, rng, n_jobs, progress
        As in :func:`pmreg`.
    standardize : bool
        Has no effect on the fit, which has no penalty.

    Returns
    -------
    LTSResults
        The reweighted fit, with the raw one in ``raw``.

    Examples
    --------
    >>> import robustsel as rs
    >>> fit = rs.ltsreg("Y ~ .", rs.datasets.load("hbk"))
    >>> print(fit.breakdown)
    tolerates 34 bad rows of 75; 10 flagged
    """
    share = check_h(h)
    check_choice("noise", noise, ("auto", "normal"))
    design, sampling = sampled_design(
        formula,
        data,
        caller_env(),
        subset=subset,
        missing=missing,
        weights=weights,
        freq_weights=freq_weights,
        survey_weights=survey_weights,
        cluster=cluster,
        cov_type=cov_type,
        maxlags=maxlags,
    )
    standardize, sources = check_flag("standardize", standardize), find_sources(design, data)

    def fit_with(setup: Setup) -> LTSResults:
        model, random = setup.regression(design), np.random.default_rng(setup.seed)
        if design.absorbed:
            panel = checked_panel(design, model, setup)
            fit, raw = fit_panel_lts(model, panel, share, random, workers)
        else:
            problem = prepare(model)
            fit, raw = fit_lts(problem, resolve_h(share, problem, sparse=False), random, workers)
        fit = weighted_refit(model, fit)
        notes = fit_notes(design, fit)
        return LTSResults(notes=notes, _design=design, _fit=fit, _setup=setup, _raw=raw)

    with running("ltsreg", n_jobs, progress) as workers:
        results = identified(
            fit_with, Setup((), standardize, check_seed(rng), sampling, sources, noise=noise)
        )
    return announced(results)


def sparselts(
    formula: str,
    data: Any,
    *,
    h: float = 0.75,
    lam: float | None = None,
    l1_ratio: float = 1.0,
    criterion: str = "bic",
    noise: str = "auto",
    keep: Any = None,
    weights: Any = None,
    freq_weights: Any = None,
    survey_weights: Any = None,
    cluster: str | Sequence[str] | None = None,
    subset: Any = None,
    missing: str = "drop",
    standardize: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> SparseLTSResults:
    r"""Fit sparse least trimmed squares, flag the outliers, and fit the lasso without them.

    The raw fit of Alfons, Croux and Gelper (2013) minimises

    .. math:: \sum_{i=1}^h r^2_{(i)}(b_0, b) + h \lambda \|b\|_1,

    and the reweighted fit is the lasso on the ``m`` rows that are not flagged, with the penalty
    :math:`m \lambda`. There may be more columns than rows.

    Parameters
    ----------
    formula, data
        As in :func:`pmreg`.
    h : int or float
        Rows in the raw fit, as a count or a share.
    lam : float, optional
        The penalty. Tuned if None.
    l1_ratio : float
        The share of the penalty that is lasso. The rest is a ridge, which helps with collinear
        columns: see :doc:`/lts`.
    criterion : {"bic", "cv"}
        How to tune: by BIC, extended when there are many terms, or by five-fold cross-validation.
    noise, keep, weights, freq_weights, survey_weights, cluster
        As in :func:`pmreg`.
    subset, missing, rng, n_jobs, progress
        As in :func:`pmreg`.
    standardize : bool
        Penalise each column on its robust scale. With False the objective is exactly as above.

    Returns
    -------
    SparseLTSResults
        The reweighted fit, with the raw one in ``raw``.

    Examples
    --------
    >>> import robustsel as rs
    >>> sample = rs.datasets.simulate_pmreg(n=80, p=200)
    >>> fit = rs.sparselts("y ~ .", sample.data)
    >>> bool(fit.outliers[sample.outliers].all())
    True
    """
    share = check_h(h)
    check_choice("noise", noise, ("auto", "normal"))
    penalty = None if lam is None else check_penalty("lam", lam)
    check_choice("criterion", criterion, ("bic", "cv"))
    l1_ratio = check_l1_ratio(l1_ratio, lam, criterion)
    design, sampling = sampled_design(
        formula,
        data,
        caller_env(),
        subset=subset,
        missing=missing,
        weights=weights,
        freq_weights=freq_weights,
        survey_weights=survey_weights,
        cluster=cluster,
    )
    terms = term_numbers("keep", keep, design.spec)
    setup = Setup(
        terms,
        check_flag("standardize", standardize),
        check_seed(rng),
        sampling,
        noise=noise,
        l1_ratio=l1_ratio,
    )
    with running("sparselts", n_jobs, progress) as workers:
        model = setup.regression(design)
        if design.absorbed:
            fit, raw, penalty, start_columns = fit_panel_sparse_lts(
                model,
                checked_panel(design, model, setup),
                share,
                penalty,
                criterion,
                setup.seed,
                workers,
            )
        else:
            problem = prepare(model)
            rows = resolve_h(share, problem, sparse=True)
            fit, raw, penalty, partition = fit_sparse_lts(
                problem, rows, penalty, criterion, setup.seed, workers
            )
            start_columns = problem.design_columns(partition.blocks)
    results = SparseLTSResults(
        notes=fit_notes(design, fit),
        _design=design,
        _fit=fit,
        _raw=raw,
        _setup=setup,
        _lam=penalty,
        _criterion=criterion,
        _tuned=lam is None,
        _start_columns=start_columns,
    )
    if sampling.weighted:
        # The flags are found; the lasso and its tuning still have to honour the weights.
        weighted = results.at(results.path.criterion.idxmin() if lam is None else lam)
        results = replace(weighted, _tuned=lam is None)
    return announced(results)
