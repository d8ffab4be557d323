"""Elementary estimators of a moment, and their use on a covariance matrix."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg.lapack import dpotrf

from ..._records import saved_as
from ..._solvers.spectral import SymmetricNuclear
from ..._solvers.superposition import Superposition, superposition
from ..._typing import Array
from ...norms import L1, Group, Norm, Nuclear
from .moments import Moments, as_correlation

STRUCTURES = ("sparse", "group", "lowrank")
_SINGULAR = 1e-10
_FLOORS = (1e-8, 1e-3)


def binary_unit(values: Array) -> float:
    """A power of two near the largest size, by which dividing is exact."""
    return float(np.ldexp(1.0, np.frexp(np.abs(values).max())[1] - 1))


def elementary(moment: Array, norms: Sequence[Norm], lams: Array) -> Superposition:
    """Split a moment into one part per norm. Symmetric problems get symmetric parts."""
    unit = binary_unit(moment)
    target, lams = moment / unit, lams / unit
    symmetric = _is_symmetric(target, norms)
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


def structure_norm(structure: str, moments: Moments) -> Norm:
    """The norm of a structure. Only the nuclear norm charges for the diagonal."""
    if structure == "lowrank":
        return SymmetricNuclear()
    if structure == "sparse":
        return L1(1 - np.eye(moments.p))
    assert moments.groups is not None
    sizes = np.bincount(moments.groups)
    labels = np.add.outer(len(sizes) * moments.groups, moments.groups)
    np.fill_diagonal(labels, len(sizes) ** 2)
    # Noise grows with a block's size, so equal weights would wipe out the small blocks first.
    relative = np.sqrt(sizes / sizes.max()) if moments.standardize else np.ones(len(sizes))
    weights = np.append(np.outer(relative, relative), 0.0)
    return Group(labels, 2, weights[np.unique(labels)])


@saved_as("ElementaryFit")
@dataclass(frozen=True)
class ElementaryFit:
    """``lowest`` is the least eigenvalue of the parts' correlations, if that called for repair."""

    structures: tuple[str, ...]
    lams: Array
    tuned: Array
    solution: Superposition
    covariance: Array
    lowest: float | None


def elementary_covariance(
    moments: Moments, structures: tuple[str, ...], lams: Array, tuned: Array
) -> ElementaryFit:
    solution = elementary(moments.matrix, [structure_norm(s, moments) for s in structures], lams)
    covariance, lowest = np.sum(solution.parts, axis=0), None
    # A low-rank estimate is semidefinite as it stands, and singular on purpose.
    if (moments.standardize or tuned.any()) and structures != ("lowrank",):
        covariance, lowest = _repaired(covariance)
    return ElementaryFit(structures, lams, tuned, solution, covariance, lowest)


def is_definite(covariance: Array) -> bool:
    padded = as_correlation(covariance)
    np.fill_diagonal(padded, 1 - _SINGULAR)
    return not dpotrf(padded.T, overwrite_a=True, clean=False)[1]


def _repaired(covariance: Array) -> tuple[Array, float | None]:
    """Raise the correlations' low eigenvalues to a small floor, and keep the variances."""
    if is_definite(covariance):
        return covariance, None
    values, vectors = np.linalg.eigh(as_correlation(covariance))
    root = vectors * np.sqrt(np.maximum(values, np.clip(-values[0], *_FLOORS)))
    scales = np.sqrt(np.diag(covariance))
    return as_correlation(root @ root.T) * np.outer(scales, scales), float(values[0])
