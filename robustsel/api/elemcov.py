"""Elementary estimators of a covariance matrix, or of any moment."""

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .._estimators.covariance.elementary import ElementaryOptions, elementary, elementary_covariance
from .._estimators.covariance.structures import STRUCTURES
from .._options import check_choice, check_penalty
from .._parallel import single_threaded_blas
from .._typing import Array, Seed
from ..exceptions import ConvergenceWarning
from ..norms import Norm
from ..norms.base import checked_weights, finite_array
from ..results.covariance.elemcov import ElemcovResults, MomentResults, fit_notes, solver_notes
from .common import announced, caller_env, running
from .moments import check_share, read_sample

# The peak memory, in matrices of the fit's width: of a closed form, and of a tuned fit.
_MATRICES_UNTUNED = 9
_MATRICES = {"sparse": 22, "group": 46, "lowrank": 22}
_MATRICES_TO_SPLIT = 28  # more, for the solver of several structures


def elemcov(
    formula: Any = None,
    data: Any = None,
    *,
    structure: str | Sequence[str] = "sparse",
    lam: float | Sequence[float | None] | None = None,
    groups: Mapping[Any, Any] | None = None,
    group_norm: float = 2,
    floor: float | None = None,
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
) -> ElemcovResults:
    r"""Find the simplest covariance matrix that is as near the sample's as noise would leave it.

    With the sample covariance :math:`S`, and a norm :math:`R_\alpha` for each structure, the
    estimate is the sum of the parts that solve

    .. math:: \min \sum_\alpha \lambda_\alpha R_\alpha(\Sigma_\alpha) \quad \text{subject to} \quad
              R_\alpha^*\Big(S - \sum_\beta \Sigma_\beta\Big) \le \lambda_\alpha
              \text{ for each } \alpha.

    Parameters
    ----------
    formula : str, optional
        A one-sided formula, such as ``"~ . - id"``. Without one, the data may come first, and
        all its columns are used.
    data : DataFrame, dict or array
        A pandas or polars frame, a dict of columns, or an array of rows. It is never changed.
    structure : {"sparse", "group", "lowrank"} or a tuple of them
        Few nonzero pairs (the l1 norm off the diagonal), few nonzero blocks (the sum of their
        norms, off the diagonal), or few common factors (the nuclear norm).
    lam : float or tuple, optional
        One penalty per structure. Any left at None is chosen by five-fold cross-validation.
    groups : dict, optional
        For "group": each group's name and its columns. Each pair of groups makes a block, and a
        column that is not listed is a group of its own.
    group_norm : {2, numpy.inf}
        The norm within a block. With infinity, a block's entries tend to one size.
    floor : float, optional
        The least eigenvalue to allow the estimated correlations, from 0 (no repair) to below 1.
        None chooses it by held-out likelihood; at a given ``lam``, only if the estimate is not
        positive definite.
    shrinkage : float, optional
        The share by which the estimated correlations are first moved towards 0. None is chosen
        with ``floor``, and is 0 if that is given.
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
        Fit the correlations and scale back, so that units do not matter. With False and a given
        ``lam``, the problem is exactly as above, and the estimate may be indefinite.
    rng : int or Generator
        Seed of the folds.
    n_jobs : int
        Threads for the folds; -1 is all cores. It never changes the answer.
    progress : bool, optional
        Show a progress bar while tuning. By default, only after two seconds.

    Returns
    -------
    ElemcovResults
        With ``covariance``, ``correlation``, ``precision``, ``components`` and ``score``.

    Notes
    -----
    These are the estimators of Yang, Lozano and Ravikumar (2014). One structure has a closed
    form. Several are solved until the objective is certified to 1e-5.

    Examples
    --------
    >>> import robustsel as rs
    >>> sample = rs.datasets.simulate_covariance(n=200, p=20)
    >>> fit = rs.elemcov("~ .", sample.data, structure=("sparse", "lowrank"), lam=(0.06, 0.4))
    >>> fit
    <ElemcovResults: sparse + lowrank, 20 columns, 200 rows>
    >>> fit.components["lowrank"].shape
    (20, 20)
    """
    structures = _read_structures(structure, groups)
    options = ElementaryOptions(
        structures=structures,
        lams=_read_penalties(lam, structures),
        group_norm=float(check_choice("group_norm", group_norm, (2, np.inf))),
        shrinkage=None if shrinkage is None else check_share("shrinkage", shrinkage),
        floor=None if floor is None else check_share("floor", floor),
    )
    tuned, matrices = (
        bool(np.isnan(options.lams).any()),
        sum(map(_MATRICES.__getitem__, structures)),
    )
    if len(structures) > 1:
        matrices += _MATRICES_TO_SPLIT
    elif not tuned and (floor is not None or not standardize):
        matrices = _MATRICES_UNTUNED
    with running("elemcov", n_jobs, progress) as workers:
        sample = read_sample(
            formula, data, caller_env(), cov=cov, nobs=nobs, subset=subset, missing=missing,
            correlation=correlation, standardize=standardize, robust=robust, rng=rng, tuned=tuned,
            matrices=matrices, groups=groups, keep_twins=True,
        )  # fmt: skip
        fit = elementary_covariance(sample.moments, options, workers)
        results = ElemcovResults((*sample.notes, *fit_notes(fit)), sample, fit)
    return announced(results)


def _read_structures(structure: Any, groups: Any) -> tuple[str, ...]:
    listed = structure if isinstance(structure, tuple | list) else [structure]
    structures = tuple(str(check_choice("structure", name, STRUCTURES)) for name in listed)
    if not structures or len(set(structures)) < len(structures):
        raise ValueError(f"structure must name one or more structures once, not {structure!r}.")
    if "group" in structures and groups is None:
        raise ValueError("structure='group' needs groups=, as in {'size': ['height', 'weight']}.")
    if "group" not in structures and groups is not None:
        raise ValueError("groups= has no effect without 'group' in structure=. Add it there.")
    return structures


def _read_penalties(lam: Any, structures: tuple[str, ...]) -> Array:
    """One penalty per structure, with NaN for those to be tuned."""
    if lam is None:
        lam = [None] * len(structures)
    lams = list(lam) if isinstance(lam, tuple | list) or np.ndim(lam) else [lam]
    if len(lams) != len(structures):
        raise ValueError(
            f"lam needs one penalty for each structure, in the order {structures}, not {lam!r}."
        )
    return np.array([np.nan if each is None else check_penalty("lam", each) for each in lams])


def elem_moment(
    moment: Any, norms: Norm | Sequence[Norm], lam: float | Sequence[float]
) -> MomentResults:
    r"""Apply the elementary estimator to any sample moment.

    The estimate is the sum of the parts that solve

    .. math:: \min \sum_\alpha \lambda_\alpha R_\alpha(\mu_\alpha) \quad \text{subject to} \quad
              R_\alpha^*\Big(\hat\mu - \sum_\beta \mu_\beta\Big) \le \lambda_\alpha
              \text{ for each } \alpha.

    Parameters
    ----------
    moment : array, Series or DataFrame
        The sample mean :math:`\hat\mu` of any features, in any shape. Its labels are kept.
    norms : Norm or list of them
        From :mod:`robustsel.norms`. Weights of 0 leave entries unpenalised and unchanged, so
        ``L1(1 - np.eye(p))`` keeps a diagonal.
    lam : float or list
        One penalty per norm.

    Returns
    -------
    MomentResults
        It has ``estimate`` and ``components``. Nothing is standardised or repaired.

    Examples
    --------
    >>> import robustsel as rs
    >>> rs.elem_moment([3, 0.5, -2], rs.norms.L1(), 1).estimate.tolist()
    [2.0, 0.0, -1.0]
    """
    labelled = moment if isinstance(moment, pd.Series | pd.DataFrame) else None
    moment = np.atleast_1d(finite_array("moment", moment))
    norms = list(norms) if isinstance(norms, Sequence) else [norms]
    if not norms or not all(isinstance(norm, Norm) for norm in norms):
        raise ValueError("norms must be one or more norms from rs.norms, such as rs.norms.L1().")
    for norm in norms:
        norm.check_shape(moment.shape)
    lams = np.atleast_1d(checked_weights("lam", lam))
    if lams.shape != (len(norms),):
        raise ValueError(f"lam needs one penalty for each norm, {len(norms)} in all, not {lam!r}.")
    with single_threaded_blas:
        found = elementary(moment, norms, lams)
    for note in solver_notes(found):
        warnings.warn(note.text, ConvergenceWarning, stacklevel=2)
    parts: tuple[Any, ...] = found.parts
    if isinstance(labelled, pd.Series):
        parts = tuple(pd.Series(part, labelled.index, name=labelled.name) for part in parts)
    elif labelled is not None:
        parts = tuple(pd.DataFrame(part, labelled.index, labelled.columns) for part in parts)
    return MomentResults(
        components=parts, objective=found.objective, gap=found.gap, violation=found.violation,
        converged=found.converged,
    )  # fmt: skip
