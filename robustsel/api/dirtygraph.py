"""A graph whose precision matrix is sparse plus group-sparse."""

import math
from typing import Any

import numpy as np

from .._estimators.graph.dirty import CONCAVE, DirtyGraphOptions
from .._estimators.graph.dirty_fit import fit_dirty_graph
from .._options import check_choice, check_flag
from .._typing import Seed
from ..results.covariance.dirtygraph import DirtyGraphResults, fit_notes, read_penalties
from .common import announced, caller_env, running
from .moments import read_sample

# The peak memory, in matrices of the fit's width: of one graphical lasso, and by the criterion.
_MATRICES = {"glasso": 7, "ebic": 25, "cv": 50}


def dirtygraph(
    formula: Any = None,
    data: Any = None,
    *,
    lam: float | tuple[float | None, float | None] | None = None,
    penalty: str = "auto",
    gamma: float | None = None,
    criterion: str = "ebic",
    groups: Any = None,
    group_norm: float = 2,
    refit: bool | None = None,
    robust: bool | str = "auto",
    cov: Any = None,
    nobs: int | None = None,
    subset: Any = None,
    missing: str = "auto",
    correlation: str = "pearson",
    standardize: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> DirtyGraphResults:
    r"""Find which columns are related once all others are held fixed.

    The precision matrix is :math:`\Theta = A + B`, a sparse and a group-sparse part that minimise

    .. math:: \operatorname{tr}(\hat\Sigma\Theta) - \log\det\Theta
              + 2 \sum_{i<j} \rho_{\lambda_1}(|A_{ij}|) + 2 \sum_b \rho_{\lambda_2}(\|B_b\|).

    A block :math:`b` holds the entries above the diagonal that join two groups, or that lie within
    one. Without ``groups`` there is no :math:`B`, and the l1 penalty gives the graphical lasso.

    Parameters
    ----------
    formula : str, optional
        A one-sided formula, such as ``"~ . - id"``. Without one, the data may come first, and
        all its columns are used.
    data : DataFrame, dict or array
        A pandas or polars frame, a dict of columns, or an array of rows. It is never changed.
    lam : float or pair of float, optional
        :math:`(\lambda_1, \lambda_2)`, or :math:`\lambda_1` alone for no grouped part. None, for
        the pair or for either one, is tuned by ``criterion``. ``numpy.inf`` switches a part off.
        Without ``groups``, :math:`\lambda_2` has no effect.
    penalty : {"auto", "l1", "scad", "mcp"}
        The function :math:`\rho`. SCAD and MCP do not shrink strong edges, and give the stationary
        point reached from the convex fit. "auto" is the better of l1 and MCP by the extended BIC,
        and l1 for a given ``lam`` or under cross-validation.
    gamma : float, optional
        The multiple of the penalty beyond which MCP (3) or SCAD (3.7) shrinks no more.
    criterion : {"ebic", "cv"}
        The extended BIC gives a sparse graph to read. Five-fold cross-validation gives a denser
        one, under which new rows are more likely.
    groups : dict, optional
        Maps a group's name to its columns. Each column not listed is a group of its own.
    group_norm : {2, numpy.inf}
        The norm within a block. With infinity, a block's entries tend to one size.
    refit : bool, optional
        Estimate the chosen edges again without the penalty. By default, only a fit that is tuned
        by the extended BIC does.
    robust : {"auto", True, False}
        "auto" leaves out rows that are both wild and move the estimate, but keeps long tails and
        subgroups. It is False if nothing is tuned and ``standardize`` is False. True leaves out
        every row that would be remote in Gaussian data.
    cov, nobs : matrix and int, optional
        A covariance or correlation matrix and its number of rows, in place of the data.
    subset : mask, str or list, optional
        Rows to use: a boolean mask, a condition such as ``"age > 30"``, or index labels.
    missing : {"auto", "drop", "raise"}
        "auto" uses incomplete rows too, and assumes that values are missing at random.
    correlation : {"pearson", "rank"}
        "rank" correlates the normal scores of the ranks. It suits ordinal or skewed columns, and
        accepts ordered categoricals.
    standardize : bool
        Penalise on the scale of correlations, so that the graph does not depend on units. With
        False, the objective is exactly as above.
    rng : int or Generator
        Seed of the folds of cross-validation.
    n_jobs : int
        Threads for the folds; -1 is all cores. It never changes the answer.
    progress : bool, optional
        Show a progress bar. By default, only once a fit has run for two seconds.

    Returns
    -------
    DirtyGraphResults
        With ``precision``, ``covariance``, ``edges``, ``sparse``, ``grouped`` and ``stability``.

    Notes
    -----
    The model is that of Corollary 2 in Yang and Lozano (2017). Both parts can be nonzero only if
    :math:`1 < \lambda_2 / \lambda_1 < m`, where the largest group has :math:`m` columns. The block
    between groups of :math:`a` and :math:`b` columns gets the penalty
    :math:`\lambda_1 (\lambda_2 / \lambda_1)^{\log ab / \log m^2}`, so that all blocks mix together.
    Under the l-infinity norm, the ratio can reach :math:`m^2`.

    Examples
    --------
    >>> import robustsel as rs
    >>> chain = rs.datasets.simulate_latent(n=1000, d=5, rank=0).data
    >>> fit = rs.dirtygraph("~ .", chain)
    >>> sorted(fit.edges["source"] + "-" + fit.edges["target"])
    ['x1-x2', 'x2-x3', 'x3-x4', 'x4-x5']
    """
    check_choice("criterion", criterion, ("ebic", "cv"))
    pair = read_penalties(lam, groups is not None)
    by_ebic = None in pair and criterion == "ebic"
    options = DirtyGraphOptions(
        lam=pair,
        penalty=_read_penalty(penalty, gamma, by_ebic),
        gamma=None if gamma is None else float(gamma),
        group_norm=float(check_choice("group_norm", group_norm, (2, math.inf))),
        criterion=criterion,
        refit=by_ebic if refit is None else check_flag("refit", refit),
    )
    plain = not options.tuned and options.penalty == "l1" and groups is None
    with running("dirtygraph", n_jobs, progress) as workers:
        sample = read_sample(
            formula, data, caller_env(), cov=cov, nobs=nobs, subset=subset, missing=missing,
            correlation=correlation, standardize=standardize, robust=robust, rng=rng, groups=groups,
            tuned=options.tuned, matrices=_MATRICES["glasso" if plain else criterion],
        )  # fmt: skip
        fit = fit_dirty_graph(sample.moments, options, workers)
    notes = fit_notes(sample, fit, one_number=np.isscalar(lam))
    return announced(DirtyGraphResults(notes, sample, fit, options))


def _read_penalty(penalty: Any, gamma: Any, by_ebic: bool) -> str:
    check_choice("penalty", penalty, ("auto", "l1", *CONCAVE))
    if penalty == "auto" and not by_ebic:
        penalty = "l1"
    if gamma is not None:
        if penalty == "l1":
            raise ValueError("gamma= belongs to penalty='mcp' or penalty='scad'. Pass one of them.")
        CONCAVE["mcp" if penalty == "auto" else penalty](gamma)  # refuses a bad value
    return penalty
