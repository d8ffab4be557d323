"""A graph with hidden variables."""

from dataclasses import replace
from typing import Any

from .._estimators.covariance.moments import Moments
from .._estimators.graph.criterion import count_edges
from .._estimators.graph.latent import LatentFit, fit_latent_graph
from .._estimators.graph.latent_search import copied_columns
from .._options import check_count
from .._typing import Seed
from ..exceptions import AmbiguousFitWarning, Note, listing
from ..results.covariance.graph import solver_notes
from ..results.covariance.latentgraph import LatentGraphResults
from .common import announced, caller_env, running
from .moments import read_sample


def latentgraph(
    formula: str | None = None,
    data: Any = None,
    *,
    rank: int | None = None,
    n_edges: int | None = None,
    robust: bool = False,
    cov: Any = None,
    nobs: int | None = None,
    subset: Any = None,
    missing: str = "drop",
    standardize: bool = True,
    rng: Seed = 0,
    n_jobs: int | None = -1,
    progress: bool | None = None,
) -> LatentGraphResults:
    r"""Find the graph among the columns that remains once hidden common causes are allowed for.

    The precision matrix is :math:`\Omega = S - ZZ^T`, which minimises

    .. math:: \operatorname{tr}(\hat\Sigma\Omega) - \log\det\Omega

    over symmetric :math:`S` with at most ``n_edges`` entries above the diagonal, and :math:`Z` with
    ``rank`` columns. The problem is not convex, and the fit is the best local optimum found.

    Parameters
    ----------
    formula : str
        A one-sided formula, such as ``"~ ."`` or ``"~ . - id"``.
    data : DataFrame or dict
        A pandas or polars frame, or a dict of columns. It is never changed.
    rank : int, optional
        Number of hidden variables. None is tuned by the extended BIC.
    n_edges : int, optional
        Number of edges. None is tuned likewise.
    robust : bool
        Flag outlying rows, and fit the others.
    cov, nobs : matrix and int, optional
        A covariance matrix and its number of rows, in place of the formula and data.
    subset : mask, str or list, optional
        Rows to use: a boolean mask, a condition such as ``"age > 30"``, or index labels.
    missing : {"drop", "raise"}
        What to do with incomplete rows.
    standardize : bool
        It has no effect on the estimates: neither the objective nor the search depends on units.
    rng : int or Generator
        Accepted as by the other fits. Nothing here depends on it.
    n_jobs : int
        Accepted as by the other fits. This one runs on one thread.
    progress : bool, optional
        Show a progress bar. By default, only once a fit has run for two seconds.

    Returns
    -------
    LatentGraphResults
        With ``precision``, ``covariance``, ``edges``, ``sparse``, ``lowrank``, ``loadings`` and
        ``rank``. The edges are those of ``sparse``. ``lowrank`` is ``loadings @ loadings.T``, so
        ``loadings`` are in the inverse of the data's units.

    Notes
    -----
    The model, the start and the alternation of thresholded steps in :math:`S` with steps in
    :math:`Z` are those of Xu, Ma and Gu (2017). Here the low-rank part is subtracted, as hidden
    variables require, the step in :math:`Z` is exact, and that in :math:`S` is preconditioned.

    Examples
    --------
    >>> import robustsel as rs
    >>> sample = rs.datasets.simulate_latent(n=5000, d=30, rank=2)
    >>> rs.latentgraph("~ .", sample.data)
    <LatentGraphResults: rank 2, 29 edges, 30 columns, 5,000 rows>
    """
    rank = None if rank is None else check_count("rank", rank, 0)
    n_edges = None if n_edges is None else check_count("n_edges", n_edges, 0)
    with running("latentgraph", n_jobs, progress) as workers:
        sample = read_sample(
            formula, data, caller_env(), cov=cov, nobs=nobs, subset=subset, missing=missing,
            standardize=standardize, robust=robust, rng=rng,
        )  # fmt: skip
        # The estimator works on correlations either way.
        moments = replace(sample.moments, standardize=True)
        _check_size(moments, rank or 0, n_edges or 0)
        fit = fit_latent_graph(moments.correlation, moments.n, rank, n_edges, workers.tick)
    tuned = tuple(name for name, given in (("rank", rank), ("n_edges", n_edges)) if given is None)
    notes = (*sample.notes, *_notes(fit, sample.names))
    return announced(LatentGraphResults(notes, replace(sample, moments=moments), fit, tuned))


def _check_size(moments: Moments, rank: int, n_edges: int) -> None:
    d, n = moments.p, moments.n
    if rank >= min(d, n - 1):
        raise ValueError(
            f"rank={rank} is too high for {d:,} columns and {n:,} rows. Pass at most "
            f"{min(d, n - 1) - 1}, or None to tune it."
        )
    if n_edges > d * (d - 1) // 2:
        raise ValueError(
            f"n_edges={n_edges} exceeds the {d * (d - 1) // 2:,} pairs of {d:,} columns. Pass "
            "fewer, or None to tune it."
        )


def _notes(fit: LatentFit, names: tuple[str, ...]) -> list[Note]:
    notes = solver_notes(fit.ridge, fit.converged, "Lower rank or n_edges.")
    d, rank = fit.loadings.shape
    if rank and count_edges(fit.sparse) > (d - rank) * (d - rank - 1) // 2 - rank:
        text = (
            "The model has more parameters than the covariance has entries, so other splits into "
            "edges and hidden variables fit as well. Lower rank or n_edges."
        )
        notes.append(Note.warn(AmbiguousFitWarning, text))
    if len(copies := copied_columns(fit.sparse, fit.loadings)):
        text = (
            f"A hidden variable is nearly a copy of {listing(names[j] for j in copies)}, and may "
            "stand for a hub in the graph. Such a column's entries of sparse and lowrank are "
            "poorly determined, though their difference is not."
        )
        notes.append(Note(text))
    return notes
