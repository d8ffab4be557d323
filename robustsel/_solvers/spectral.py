"""The nuclear norm of matrices that are symmetric up to rounding."""

import numpy as np
from scipy.linalg.lapack import dgeqrf, dorgqr, dsyevd

from .._typing import Array
from ..norms import Norm, Nuclear

_SPARE = 8


def _shrunk(values: Array, vectors: Array, step: float) -> Array:
    return np.dot(vectors * (values - np.copysign(step, values)), vectors.T)


class SymmetricNuclear(Nuclear):
    """Reads one triangle, so that rounding never forces a singular value decomposition."""

    def _value(self, x: Array) -> float:
        return float(np.abs(np.linalg.eigvalsh(x)).sum())

    def _dual(self, u: Array) -> float:
        return float(np.abs(np.linalg.eigvalsh(u)).max())

    def _prox(self, v: Array, step: float) -> Array:
        values, vectors = np.linalg.eigh(v)
        large = np.abs(values) > step
        return _shrunk(values[large], vectors[:, large], step)


class TrackedNuclear(SymmetricNuclear):
    """An approximate prox for a slowly changing matrix, at a cost of ``p^2 rank``.

    Each call takes one power step from the leading eigenvectors of the last call.
    """

    basis: Array | None = None

    def _prox(self, v: Array, step: float) -> Array:
        if (basis := self.basis) is not None:
            # On matrices this small, NumPy's wrappers would cost more than LAPACK's work.
            basis = dorgqr(*dgeqrf((basis.T @ v).T, overwrite_a=True)[:2], overwrite_a=True)[0]
            values, rotation, _ = dsyevd(basis.T @ v @ basis)
            vectors, rank = basis @ rotation, np.count_nonzero(np.abs(values) > step)
        # Unless some tracked values fall short of the threshold, others may exceed it unseen.
        if basis is None or len(values) - rank < _SPARE // 2:
            values, vectors = np.linalg.eigh(v)
            rank = np.count_nonzero(np.abs(values) > step)
        leading = (-np.abs(values)).argsort()[: rank + _SPARE]
        values, vectors = values[leading], vectors[:, leading]
        self.basis = vectors if 2 * (rank + _SPARE) < len(v) else None
        return _shrunk(values[:rank], vectors[:, :rank], step)


def tracking(norm: Norm) -> Norm:
    """The norm to use for one sequence of nearby prox arguments."""
    return TrackedNuclear() if isinstance(norm, SymmetricNuclear) else norm
