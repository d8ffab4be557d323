"""Regression whose coefficients are sparse plus group-sparse."""

from typing import Any

import numpy as np

from .._estimators.structured.dirty import DirtyOptions
from .._options import check_choice, check_flag, check_seed
from .._typing import Seed
from ..norms import MCP, SCAD
from ..results.structured.dirty import DirtyResults, check_pair
from ..results.structured.multitask import MultiTaskResults
from ..results.structured.setup import Structure
from .common import announced, caller_env, running, term_numbers
from .structure import (
    check_has_slopes,
    check_robust,
    check_task_sizes,
    estimate,
    penalizes_levels,
    read_groups,
    task_design,
)


def dirtyreg(
    formula: str,
    data: Any,
    *,
    lam: tuple[float | None, float | None] | None = None,
    penalty: str = "mcp",
    gamma: float | None = None,
    group_norm: float = 2,
    groups: Any = None,
    task: str | None = None,
    pool: bool | str = "auto",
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
) -> DirtyResults:
    r"""Fit a regression in which some effects come in whole groups, and others alone.

    The slopes are the sum of a sparse part :math:`\alpha` and a group-sparse part :math:`\beta`,
    which minimise

    .. math:: \frac{\|y - b_0 - X(\alpha + \beta)\|^2}{2n} + \sum_j \rho_{\lambda_1}(|\alpha_j|)
              + \sum_g \rho_{\lambda_2}(\|\beta_g\|).

    With several tasks the losses are added up, and a group holds its columns in every task. The
    grouped part is then what the tasks share, and the sparse part what is private to one.

    Parameters
    ----------
    formula : str
        An R formula. ``"cbind(y1, y2) ~ ."`` fits several responses on the same rows.
    data : DataFrame or dict
        A pandas or polars frame, or a dict of columns. It is never changed.
    lam : pair of float, optional
        :math:`(\lambda_1, \lambda_2)`. None, for the pair or for either one, is tuned by five-fold
        cross-validation. ``numpy.inf`` switches a part off.
    penalty : {"mcp", "scad", "l1"}
        The function :math:`\rho`. "l1" is the convex model. The others do not shrink large
        effects, and give the stationary point reached from the convex fit.
    gamma : float, optional
        An effect beyond ``gamma`` times the penalty is not shrunk. By default 3 for MCP, which
        needs more than 1, and 3.7 for SCAD, which needs more than 2.
    group_norm : {2, numpy.inf}
        The norm within a group. l-infinity favours effects of equal size.
    groups : dict, optional
        Maps a group's name to its terms or columns. Each term not listed is a group of its own.
    task : str, optional
        The column that names each row's task. Each task gets its own intercept and slopes, and
        :math:`n` is the mean number of rows in a task.
    pool : {"auto", True, False}
        With ``task``, refit the selected effects as a linear mixed model, which shrinks each
        task's coefficients towards common ones. "auto" does so unless a penalty is given or
        ``penalty="l1"``.
    robust : {"auto", True, False}
        "auto" leaves out the rows that are both wild and move the estimate. True leaves out every
        outlier that the rule of :func:`pmreg` finds, and False none. With given penalties and
        ``standardize=False``, "auto" is False.
    keep : str or list of str, optional
        Terms that are never penalised, with the terms within them.
    penalize : {"auto", "levels", "contrasts"}
        "levels" gives every level of a factor a penalised effect, so that the fit does not depend
        on the reference level. "contrasts" penalises the model's columns as they are. "auto" is
        "levels", except with given penalties and ``standardize=False``.
    weights : str or array, optional
        Inverse variances, as a column's name or a value per row. They are scaled to a mean of 1,
        and multiply each row's squared error. A weight of 0 leaves a row out.
    subset : mask, str or list, optional
        Rows to use: a boolean mask, a condition such as ``"age > 30"``, or index labels.
    missing : {"drop", "raise"}
        What to do with incomplete rows.
    standardize : bool
        Penalise each column on the scale of its standard deviation, and put the tasks
        on a common noise level. With False, the objective is exactly as above.
    rng : int or Generator
        Seed of the folds and of the robust start.
    n_jobs : int
        Threads; -1 is all cores. It never changes the answer.
    progress : bool, optional
        Show a progress bar. By default, only once a fit has run for two seconds.

    Returns
    -------
    DirtyResults
        With ``sparse`` and ``grouped``. For several tasks, coefficients have a column per task,
        and with ``task`` the fit has ``common``.

    Notes
    -----
    The model is that of Yang and Lozano (2017). Both parts can be nonzero only if
    :math:`1 < \lambda_2 / \lambda_1 < \sqrt m` (or :math:`m`, for l-infinity), where the largest
    group has :math:`m` coefficients. A group of :math:`m_g` gets the penalty
    :math:`\lambda_1 (\lambda_2 / \lambda_1)^{\log m_g / \log m}`, so that all groups mix together.

    Examples
    --------
    >>> import robustsel as rs
    >>> sample = rs.datasets.simulate_tasks(p=20, tasks=4, shared=2, private=1)
    >>> fit = rs.dirtyreg("y ~ .", sample.data, task="task")
    >>> fit.shared
    ['x1', 'x2']
    >>> fit.sparse.loc["x3"].ne(0).tolist()
    [True, False, False, False]
    """
    pair, standardize = check_pair(lam), check_flag("standardize", standardize)
    penalty = check_choice("penalty", penalty, ("mcp", "scad", "l1"))
    options = DirtyOptions(
        lam=pair,
        penalty=penalty,
        max_norm=check_choice("group_norm", group_norm, (2, np.inf)) != 2,
        gamma=_check_gamma(gamma, penalty),
        pool=_check_pool(pool, task, usual=pair == (None, None) and penalty != "l1"),
    )
    design, column = task_design(
        formula, data, caller_env(), subset=subset, missing=missing, weights=weights, task=task
    )
    if column is not None:
        check_task_sizes(column, options.pool)
    check_has_slopes(design)
    labels, group_names = read_groups(groups, design.spec)
    exact = not standardize and None not in pair
    structure = Structure(
        labels=labels,
        group_names=group_names,
        task=column,
        standardize=standardize,
        exact=exact,
        robust=check_robust(robust, exact),
        keep=term_numbers("keep", keep, design.spec),
        all_levels=penalizes_levels(penalize, exact),
        seed=check_seed(rng),
    )
    kind = MultiTaskResults if column is not None or design.Y.shape[1] > 1 else DirtyResults
    with running("dirtyreg", n_jobs, progress) as workers:
        fit = estimate(design, structure, options, workers)
    return announced(kind._of(design, structure, options, fit))


def _check_gamma(gamma: Any, penalty: str) -> float | None:
    if gamma is None:
        return None
    if penalty == "l1":
        raise ValueError("gamma belongs to penalty='mcp' or 'scad'. Leave it out for 'l1'.")
    return float((MCP if penalty == "mcp" else SCAD)(gamma).gamma)


def _check_pool(pool: Any, task: Any, usual: bool) -> bool:
    if isinstance(pool, str):
        check_choice("pool", pool, ("auto", True, False))
        return task is not None and usual
    if check_flag("pool", pool) and task is None:
        raise ValueError("pool=True needs task=, the column that names each row's task.")
    return bool(pool)
