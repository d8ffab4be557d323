"""A graph with hidden variables."""

from dataclasses import replace
from typing import Any

from .._estimators.covariance.moments import Moments
from .._estimators.graph.criterion import count_edges
from .._estimators.graph.latent import LatentFit, LatentOptions, fit_latent_graph
from .._estimators.graph.latent_search import copied_columns, most_edges
from .._options import check_choice, check_count
from .._typing import Seed
from ..exceptions import AmbiguousFitWarning, Note, listing
from ..results.covariance.graph import solver_notes
from ..results.covariance.latentgraph import LatentGraphResults
from .common import announced, caller_env, running
from .moments import check_share, read_sample

_MATRICES = {"ebic": 15, "cv": 35}  # the peak memory, in matrices of the fit's width


def latentgraph(
    formula: Any = None,
    data: Any = None,
    *,
    rank: int | None = None,
    n_edges: int | None = None,
    criterion: str = "ebic",
    shrinkage: float | None = None,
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
) -> LatentGraphResults:
    r"""Find the graph among the columns that remains once hidden common causes are allowed for.

    The precision matrix is :math:`\Omega = S - ZZ^T`, which minimises

    .. math:: \operatorname{tr}(\hat\Sigma\Omega) - \log\det\Omega

    over symmetric :math:`S` with at most ``n_edges`` entries above the diagonal, and :math:`Z` with
    ``rank`` columns. The problem is not convex, and the fit is the best local optimum found.

    Parameters
    ----------
    formula : str, optional
        A one-sided formula, such as ``"~ . - id"``. Without one, the data may come first, and
        all its columns are used.
    data : DataFrame, dict or array
        A pandas or polars frame, a dict of columns, or an array of rows. It is never changed.
    rank : int, optional
        Number of hidden variables. None is tuned by ``criterion``.
    n_edges : int, optional
        Number of edges. None is tuned likewise.
    criterion : {"ebic", "cv"}
        The extended BIC gives a small model to read. Five-fold cross-validation gives a larger
        one, under which new rows are more likely.
    shrinkage : float, optional
        The share by which the sample correlations are first moved towards 0. None is 0 under the
        extended BIC, and is tuned under cross-validation.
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
        Neither the objective nor the search depends on units, so this matters only to ``robust``.
    rng : int or Generator
        Seed of the folds of cross-validation.
    n_jobs : int
        Threads for the folds; -1 is all cores. It never changes the answer.
    progress : bool, optional
        Show a progress bar. By default, only once a fit has run for two seconds.

    Returns
    -------
    LatentGraphResults
        With ``precision``, ``covariance``, ``edges``, ``sparse``, ``lowrank`` and ``rank``. The
        edges are those of ``sparse``. ``factor_loadings`` and ``factor_scores`` describe the
        hidden variables.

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
    options = LatentOptions(
        rank=None if rank is None else check_count("rank", rank, 0),
        n_edges=None if n_edges is None else check_count("n_edges", n_edges, 0),
        shrinkage=None if shrinkage is None else check_share("shrinkage", shrinkage),
        criterion=check_choice("criterion", criterion, ("ebic", "cv")),
    )
    with running("latentgraph", n_jobs, progress) as workers:
        sample = read_sample(
            formula, data, caller_env(), cov=cov, nobs=nobs, subset=subset, missing=missing,
            correlation=correlation, standardize=standardize, robust=robust, rng=rng,
            tuned=None in (rank, n_edges),
            matrices=_MATRICES[criterion],
        )  # fmt: skip
        # The estimator works on correlations either way.
        moments = replace(sample.moments, standardize=True)
        _check_size(moments, rank or 0, n_edges or 0)
        fit = fit_latent_graph(moments, options, workers)
    notes = (*sample.notes, *_notes(fit, sample.names))
    return announced(LatentGraphResults(notes, replace(sample, moments=moments), fit, options))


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
    if rank and count_edges(fit.sparse) > most_edges(d, rank):
        text = (
            "The model has more parameters than the covariance has entries, so other splits into "
            "edges and hidden variables fit as well. Lower rank or n_edges."
        )
        notes.append(Note.warn(AmbiguousFitWarning, text))
    if len(ranks := fit.ranks[fit.plausible]) > 1:
        text = (
            f"The rank is not determined: ranks {listing(ranks, 10)} fit equally well within "
            "sampling error, so another sample may choose another. Give rank= if you know it."
        )
        notes.append(Note(text))
    if len(copies := copied_columns(fit.sparse, fit.loadings)):
        text = (
            f"A hidden variable is nearly a copy of {listing(names[j] for j in copies)}, and may "
            "stand for a hub in the graph. Such a column's entries of sparse and lowrank are "
            "poorly determined, though their difference is not."
        )
        notes.append(Note(text))
    return notes
