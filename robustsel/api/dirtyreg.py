"""Regression whose coefficients are sparse plus group-sparse."""

from typing import Any

import numpy as np

from .._estimators.structured.dirty import DirtyOptions
from .._options import check_choice, check_flag, check_seed
from .._typing import Seed
from ..results.structured.dirty import DirtyResults, check_pair
from ..results.structured.multitask import MultiTaskResults
from ..results.structured.setup import Structure
from .common import announced, caller_env, running
from .structure import check_has_slopes, estimate, read_groups, task_design


def dirtyreg(
    formula: str,
    data: Any,
    *,
    lam: tuple[float | None, float | None] | None = None,
    penalty: str = "mcp",
    group_norm: float = 2,
    groups: Any = None,
    task: str | None = None,
    robust: bool = False,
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
    group_norm : {2, numpy.inf}
        The norm within a group. l-infinity favours effects of equal size.
    groups : dict, optional
        Maps a group's name to its terms or columns. Each term not listed is a group of its own.
    task : str, optional
        The column that names each row's task. Each task gets its own intercept and slopes, and
        :math:`n` is the mean number of rows in a task.
    robust : bool
        Flag outliers with the start and the adaptive shifts of :func:`pmreg`, and fit the rest.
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
        With ``sparse`` and ``grouped``. For several tasks, coefficients have a column per task.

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
    options = DirtyOptions(
        check_pair(lam),
        check_choice("penalty", penalty, ("mcp", "scad", "l1")),
        check_choice("group_norm", group_norm, (2, np.inf)) != 2,
    )
    robust, standardize = check_flag("robust", robust), check_flag("standardize", standardize)
    design, column = task_design(formula, data, caller_env(), subset, missing, task)
    check_has_slopes(design)
    exact = not standardize and None not in options.lam
    structure = Structure(
        *read_groups(groups, design.spec), column, standardize, exact, check_seed(rng)
    )
    kind = MultiTaskResults if column is not None or design.Y.shape[1] > 1 else DirtyResults
    with running("dirtyreg", n_jobs, progress) as workers:
        fit = estimate(design, structure, options, robust, workers)
    return announced(kind._of(design, structure, options, fit))
