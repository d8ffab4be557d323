"""A graph whose precision matrix is sparse plus group-sparse."""

from typing import Any

from .._options import check_choice, check_flag
from .._typing import Seed
from ..results.covariance.dirtygraph import DirtyGraphResults
from .common import announced, caller_env, running
from .moments import read_sample


def dirtygraph(
    formula: str | None = None,
    data: Any = None,
    *,
    lam: float | tuple[float | None, float | None] | None = None,
    penalty: str = "l1",
    groups: Any = None,
    refit: bool | None = None,
    robust: bool = False,
    cov: Any = None,
    nobs: int | None = None,
    subset: Any = None,
    missing: str = "drop",
    standardize: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> DirtyGraphResults:
    r"""Find which columns are related once all others are held fixed.

    The precision matrix is :math:`\Theta = A + B`, a sparse and a group-sparse part that minimise

    .. math:: \operatorname{tr}(\hat\Sigma\Theta) - \log\det\Theta
              + 2 \sum_{i<j} \rho_{\lambda_1}(|A_{ij}|) + 2 \sum_b \rho_{\lambda_2}(\|B_b\|_2).

    A block :math:`b` holds the entries above the diagonal that join two groups, or that lie within
    one. Without ``groups`` there is no :math:`B`, and the l1 penalty gives the graphical lasso.

    Parameters
    ----------
    formula : str
        A one-sided formula, such as ``"~ ."`` or ``"~ . - id"``.
    data : DataFrame or dict
        A pandas or polars frame, or a dict of columns. It is never changed.
    lam : float or pair of float, optional
        :math:`(\lambda_1, \lambda_2)`, or :math:`\lambda_1` alone for no grouped part. None, for
        the pair or for either one, is tuned by the extended BIC. ``numpy.inf`` switches a part off.
        Without ``groups``, :math:`\lambda_2` has no effect.
    penalty : {"l1", "scad", "mcp"}
        The function :math:`\rho`. SCAD and MCP do not shrink strong edges, and give the stationary
        point reached from the convex fit.
    groups : dict, optional
        Maps a group's name to its columns. Each column not listed is a group of its own.
    refit : bool, optional
        Estimate the chosen edges again without the penalty. By default a tuned fit does, and a
        fit at a given ``lam`` does not.
    robust : bool
        Flag outlying rows, and fit the others.
    cov, nobs : matrix and int, optional
        A covariance matrix and its number of rows, in place of the formula and data.
    subset : mask, str or list, optional
        Rows to use: a boolean mask, a condition such as ``"age > 30"``, or index labels.
    missing : {"drop", "raise"}
        What to do with incomplete rows.
    standardize : bool
        Penalise on the scale of correlations, so that the graph does not depend on units. With
        False, the objective is exactly as above.
    rng : int or Generator
        Accepted as by the other fits. Nothing here depends on it.
    n_jobs : int
        Accepted as by the other fits. This one runs on one thread.
    progress : bool, optional
        Show a progress bar. By default, only once a fit has run for two seconds.

    Returns
    -------
    DirtyGraphResults
        With ``precision``, ``covariance``, ``edges``, ``sparse`` and ``grouped``.

    Notes
    -----
    The model is that of Corollary 2 in Yang and Lozano (2017). Both parts can be nonzero only if
    :math:`1 < \lambda_2 / \lambda_1 < m`, where the largest group has :math:`m` columns. The block
    between groups of :math:`a` and :math:`b` columns gets the penalty
    :math:`\lambda_1 (\lambda_2 / \lambda_1)^{\log ab / \log m^2}`, so that all blocks mix together.

    Examples
    --------
    >>> import robustsel as rs
    >>> chain = rs.datasets.simulate_latent(n=1000, d=5, rank=0).data
    >>> fit = rs.dirtygraph("~ .", chain)
    >>> sorted(fit.edges["source"] + "-" + fit.edges["target"])
    ['x1-x2', 'x2-x3', 'x3-x4', 'x4-x5']
    """
    check_choice("penalty", penalty, ("l1", "scad", "mcp"))
    refit = None if refit is None else check_flag("refit", refit)
    with running("dirtygraph", n_jobs, progress) as workers:
        sample = read_sample(
            formula, data, caller_env(), cov=cov, nobs=nobs, subset=subset, missing=missing,
            standardize=standardize, robust=robust, groups=groups, rng=rng,
        )  # fmt: skip
        results = DirtyGraphResults._estimated(sample, lam, penalty, refit, workers)
    return announced(results)
