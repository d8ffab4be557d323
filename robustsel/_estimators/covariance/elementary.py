"""Elementary estimators of a moment, and their use on a covariance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..._parallel import Workers
from ..._records import saved_as
from ..._solvers.spectral import SymmetricNuclear
from ..._solvers.superposition import Superposition, superposition
from ..._typing import Array
from ...norms import L1, Group, Norm, Nuclear
from .elementary_tuning import loss_curves, tuned_penalties
from .held_out import Folds, binary_unit
from .moments import Moments, shrunk
from .repair import is_definite, repaired, tuned_repair
from .structures import structure_norms


def elementary(
    moment: Array, norms: Sequence[Norm], lams: Array, symmetric: bool = False
) -> Superposition:
    """Split a moment into one part per norm.

    A problem that is known or found to be ``symmetric`` gets symmetric parts.
    """
    unit = binary_unit(moment)
    target, lams = moment / unit, lams / unit
    symmetric = symmetric or _is_symmetric(target, norms)
    if symmetric:
        norms = [SymmetricNuclear() if isinstance(norm, Nuclear) else norm for norm in norms]
    if not lams.all() or not target.any():
        # A penalty of 0 allows no residual, and its part takes everything at no cost.
        parts = tuple(target * (k == lams.argmin()) for k in range(len(norms)))
        found = Superposition(parts, 0.0, 0.0, 0.0, 0)
    elif len(norms) == 1 and isinstance(norms[0], L1 | Group | Nuclear):
        part = norms[0]._prox(target, lams[0])
        found = Superposition((part,), float(lams[0] * norms[0]._value(part)), 0.0, 0.0, 0)
    else:
        found = superposition(target, norms, lams)
    parts = tuple(((part + part.T) / 2 if symmetric else part) * unit for part in found.parts)
    return replace(found, parts=parts, objective=found.objective * unit * unit)


def _is_symmetric(target: Array, norms: Sequence[Norm]) -> bool:
    """Whether the target, and what each norm does to an irregular matrix, are symmetric."""
    if target.ndim != 2 or not np.array_equal(target, target.T):
        return False
    sizes = np.sqrt(np.arange(2.0, len(target) + 2))
    probe = np.add.outer(sizes, sizes)
    polars = (norm._polar(probe) for norm in norms if hasattr(norm, "labels") or type(norm) is L1)
    return all(np.allclose(polar, polar.T, rtol=1e-10, atol=0) for polar in polars)


@dataclass(frozen=True)
class ElementaryOptions:
    """``lams`` holds NaN for a penalty that is tuned, and the last two are None if they are."""

    structures: tuple[str, ...]
    lams: Array
    group_norm: float
    shrinkage: float | None
    floor: float | None


@saved_as("ElementaryFit")
@dataclass(frozen=True)
class ElementaryFit:
    """``lowest`` is the least eigenvalue of the shrunk correlations, if raised to ``floor``."""

    structures: tuple[str, ...]
    lams: Array
    tuned: Array
    group_norm: float
    solution: Superposition
    covariance: Array
    lowest: float | None
    shrinkage: float
    floor: float


def elementary_covariance(
    moments: Moments, options: ElementaryOptions, workers: Workers
) -> ElementaryFit:
    norms = structure_norms(options.structures, moments, options.group_norm)
    lams, tuned, floor = options.lams, np.isnan(options.lams), options.floor
    shrinkage = options.shrinkage
    folds = Folds(moments, workers) if tuned.any() else None
    if folds:
        lams = tuned_penalties(folds, norms, lams)

    def solved(lams: Array) -> tuple[Superposition, Array]:
        solution = elementary(moments.matrix, [*norms.values()], lams, symmetric=True)
        return solution, np.sum(solution.parts, axis=0)

    solution, total = solved(lams)
    # A low-rank estimate is singular on purpose, and given penalties ask for the estimator itself.
    if (
        floor is None
        and options.structures != ("lowrank",)
        and (folds or (moments.standardize and not is_definite(shrunk(total, shrinkage or 0.0))))
    ):
        folds = folds or Folds(moments, workers)
        repair = tuned_repair(folds, [*norms.values()], lams, tuned, shrinkage, total)
        if repair.lams is not lams:
            solution, total = solved(repair.lams)
        lams, shrinkage, floor = repair.lams, repair.shrinkage, repair.floor
    del folds
    covariance, lowest = repaired(total, shrinkage or 0.0, floor or 0.0)
    return ElementaryFit(
        structures=options.structures, lams=lams, tuned=tuned, group_norm=options.group_norm,
        solution=solution, covariance=covariance, lowest=lowest, shrinkage=shrinkage or 0.0,
        floor=floor if floor and lowest is not None else 0.0,
    )  # fmt: skip


def penalty_curves(
    moments: Moments, fit: ElementaryFit, workers: Workers
) -> list[tuple[Array, Array]]:
    """The held-out error around each of a fit's penalties."""
    norms = structure_norms(fit.structures, moments, fit.group_norm)
    return loss_curves(Folds(moments, workers), norms, fit.lams)
