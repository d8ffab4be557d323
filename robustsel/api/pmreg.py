"""The main fit."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from .._design import Design
from .._estimators.absorbed.pmreg import fit_panel_pmreg
from .._estimators.inference.double_selection import Adjustment, fit_adjusted
from .._estimators.pmreg.fit import PMOptions
from .._options import check_choice, check_flag, check_h, check_l1_ratio, check_penalty, check_seed
from .._parallel import Workers
from .._typing import Seed
from ..results.regression.identification import fit_notes
from ..results.regression.inputs import find_sources
from ..results.regression.pmreg import PMResults
from ..results.regression.setup import Setup
from .absorbed import checked_panel
from .common import announced, caller_env, running, term_numbers
from .families import check_family, family_design, family_results
from .identified import identified
from .sampling import sampled_design


def pmreg(
    formula: str,
    data: Any,
    *,
    family: Any = "gaussian",
    h: float | str = "auto",
    start: str = "auto",
    lam: float | None = None,
    mu: float | None = None,
    adaptive: bool = True,
    l1_ratio: float | None = None,
    refit: bool | None = None,
    criterion: str = "auto",
    noise: str = "auto",
    keep: Any = None,
    double_selection: bool = True,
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
) -> PMResults:
    r"""Fit a regression that resists outliers, names them and selects the variables.

    Each row gets a shift :math:`g_i`, and is an outlier when its shift is not zero. With the
    residuals :math:`r` of a robust start, the fit minimises

    .. math:: \|y - b_0 - Xb - g\|^2 + \lambda \sum_j w_j |b_j| + \mu \sum_i |g_i| / |r_i|,

    and then refits the selected terms to the other rows by least squares. A factor or any other
    term of several columns is selected whole, and an interaction keeps the terms within it.

    Parameters
    ----------
    formula : str
        An R formula, such as ``"y ~ ."`` or ``"log(y) ~ x + factor(g)"``. Factors after a bar, as
        in ``"y ~ x | unit + year"``, are absorbed fixed effects: see :doc:`/panels`.
    data : DataFrame or dict
        A pandas or polars frame, or a dict of columns. It is never changed.
    family : {"gaussian", "binomial", "poisson", "gamma"}
        "binomial" is logistic regression, for 0 and 1, two levels (the second is the event) or
        ``cbind(successes, failures)``. "poisson" is for counts and "gamma" for positive amounts,
        both with the log link. The deviance then takes the place of the sum of squares: see
        :doc:`/families`. statsmodels' family objects with these links are accepted.
    h : "auto", int or float
        Rows in the start's trimmed fit, as a count or a share. "auto" is the highest breakdown.
    start : {"auto", "lts", "sparselts"}
        "auto" is LTS with at least 2.5 rows per coefficient (or at most 10 coefficients), and
        sparse LTS otherwise.
    lam, mu : float, optional
        Penalties on the coefficients and on the shifts. Tuned if None.
    adaptive : bool
        Set :math:`w_j` to one over the start's coefficient, and not to 1.
    l1_ratio : float, optional
        The share of the penalty that is lasso, the rest being ridge. A ridge helps with collinear
        columns. By default 1, or tuned under ``criterion="cv"``.
    refit : bool, optional
        Finish with least squares. Without it the coefficients stay shrunken, and there are no
        standard errors. By default True, or False if ``l1_ratio`` is below 1; under
        ``criterion="cv"``, whichever predicts better.
    criterion : {"auto", "ebic", "cv"}
        How to tune: by the score of the refit, by the paper's extended BIC, or by five-fold
        cross-validation on the kept rows, which is the choice for prediction.
    noise : {"auto", "normal"}
        "auto" judges each row under a fitted spread and shape of the errors, where the data show
        that they are not Gaussian of one variance. ``criterion="ebic"`` implies "normal".
    keep : str or list of str, optional
        Terms that are never penalised, such as a treatment; "." is all of them.
    double_selection : bool
        Also keep the terms that predict a kept term, which could confound its effect (Belloni,
        Chernozhukov and Hansen, 2014). It needs a tuned ``lam`` and ``refit=True``.
    weights : str or array, optional
        Inverse variances, as a column's name or a value per row. A weight of 0 leaves a row out.
    freq_weights : str or array, optional
        How many identical rows each row stands for.
    survey_weights : str or array, optional
        Inverse probabilities of sampling. The coefficients are then those of the population. A
        row's weight has no say in whether it is an outlier.
    cluster : str or list of two str, optional
        Columns whose levels group dependent rows. The standard errors, the selection, the folds
        and the resamples allow for that. A dot in the formula skips these columns.
    cov_type : {None, "HC3", "nonrobust", "HAC"}
        None is a sandwich, which allows for unequal variances: HC3, or clustered if there are
        clusters. With clusters, "HC3" is the more cautious cluster jackknife. "nonrobust" assumes
        one variance. "HAC" also allows for serial correlation, in the order of the rows.
    maxlags : int, optional
        The last lag that "HAC" uses. By default ``floor(4 * (n / 100) ** (2 / 9))``.
    subset : mask, str or list, optional
        Rows to use: a boolean mask, a condition such as ``"age > 30"``, or index labels.
    missing : {"drop", "raise"}
        What to do with incomplete rows.
    standardize : bool
        Penalise each column on its robust scale, and cheapen the shifts of rows that the start
        rejects by their leverage. With False and given penalties, the objective is as above.
    rng : int or Generator
        Seed of the random starts.
    n_jobs : int
        Threads; -1 is all cores. It never changes the answer.
    progress : bool, optional
        Show a progress bar. By default, only once a fit has run for two seconds.

    Returns
    -------
    PMResults
        With a ``family``, it is a :class:`~robustsel.results.FamilyResults`.

    Notes
    -----
    The published estimator of Kong, Bondell and Wu is ``h=0.75, adaptive=False, refit=False,
    criterion="ebic"``.

    Examples
    --------
    >>> import robustsel as rs
    >>> data = rs.datasets.load("stackloss")
    >>> fit = rs.pmreg("stack.loss ~ .", data)
    >>> fit.selected
    ['Air.Flow', 'Water.Temp']
    >>> data[fit.outliers].index.tolist()
    [0, 2, 3, 20]
    """
    family = check_family(family)
    standardize = check_flag("standardize", standardize)
    check_choice("criterion", criterion, ("auto", "ebic", "cv"))
    check_choice("noise", noise, ("auto", "normal"))
    if noise != "auto" and family != "gaussian":
        raise ValueError(f"noise={noise!r} describes Gaussian errors. Leave it out with a family.")
    predicting = criterion == "cv" and lam is None and family == "gaussian"
    share = 1.0 if l1_ratio is None else check_l1_ratio(l1_ratio, lam, criterion)
    options = PMOptions(
        h=check_h(h),
        start=check_choice("start", start, ("auto", "lts", "sparselts")),
        lam=None if lam is None else check_penalty("lam", lam),
        mu=None if mu is None else check_penalty("mu", mu, positive=True),
        adaptive=check_flag("adaptive", adaptive),
        l1_ratio=None if predicting and l1_ratio is None else share,
        refit=share == 1 if refit is None else check_flag("refit", refit),
        tune_refit=predicting and refit is None,
        criterion=criterion,
        guard=criterion != "ebic" and (standardize or mu is None),
    )
    build = partial(
        sampled_design,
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
    if family == "gaussian":
        (design, sampling), response = build(), None
    else:
        design, sampling, response = family_design(build, family)
    adjusted = check_flag("double_selection", double_selection) and options.refit and lam is None
    setup = Setup(
        keep=term_numbers("keep", keep, design.spec),
        standardize=standardize,
        seed=check_seed(rng),
        sampling=sampling,
        sources=find_sources(design, data),
        noise="normal" if criterion == "ebic" else noise,
        adjustment=Adjustment() if adjusted else None,
    )
    with running("pmreg", n_jobs, progress) as workers:
        fit: Callable[[Setup], PMResults] = partial(_gaussian_results, design, options, workers)
        if response is not None:
            fit = partial(family_results, design, response, options, workers)
        results = identified(fit, setup)
    return announced(results)


def _gaussian_results(
    design: Design, options: PMOptions, workers: Workers, setup: Setup
) -> PMResults:
    model, relatives = setup.regression(design), setup.relatives(design)
    if setup.sampling.weighted and not options.refit:
        raise ValueError(
            "freq_weights= and survey_weights= act in the refit, so they need refit=True. For "
            "shrunken coefficients, use sparselts."
        )
    if setup.sampling.weighted or relatives:  # both need least squares, however well it predicts
        options = replace(options, tune_refit=False)
    if design.absorbed:
        panel = checked_panel(design, model, setup)
        fit, adjustment = fit_panel_pmreg(model, panel, options, relatives, setup.seed, workers)
    else:
        fit, adjustment = fit_adjusted(model, options, relatives, setup.seed, workers)
    return PMResults(
        notes=fit_notes(design, fit.final),
        _design=design,
        _fit=fit.final,
        _setup=replace(setup, adjustment=adjustment if relatives else None),
        _penalized=fit.penalized,
        _initial=fit.initial,
        _options=options,
    )
