"""The nuclear norm of matrices that are symmetric up to rounding."""

import numpy as np

from .._typing import Array
from ..norms import Norm, Nuclear

_SPARE = 8


def _shrunk(values: Array, vectors: Array, step: float) -> Array:
    large = np.abs(values) > step
    values, vectors = values[large], vectors[:, large]
    return (vectors * (values - np.copysign(step, values))) @ vectors.T


class SymmetricNuclear(Nuclear):
    """Reads one triangle, so that rounding never forces a singular value decomposition."""

    def _value(self, x: Array) -> float:
        return float(np.abs(np.linalg.eigvalsh(x)).sum())

    def _dual(self, u: Array) -> float:
        return float(np.abs(np.linalg.eigvalsh(u)).max())

    def _prox(self, v: Array, step: float) -> Array:
        return _shrunk(*np.linalg.eigh(v), step)


class TrackedNuclear(SymmetricNuclear):
    """An approximate prox for a slowly changing matrix, at a cost of ``p^2 rank``.

    Each call takes one power step from the leading eigenvectors of the last call.
    """

    basis: Array | None = None

    def _prox(self, v: Array, step: float) -> Array:
        if self.basis is not None:
            basis = np.linalg.qr(v @ self.basis)[0]
            values, rotation = np.linalg.eigh(basis.T @ v @ basis)
            vectors = basis @ rotation
        # Unless some tracked values fall short of the threshold, others may exceed it unseen.
        if self.basis is None or np.sum(np.abs(values) <= step) < _SPARE // 2:
            values, vectors = np.linalg.eigh(v)
        width = int(np.sum(np.abs(values) > step)) + _SPARE
        leading = np.argsort(-np.abs(values))[:width]
        self.basis = vectors[:, leading] if 2 * width < len(v) else None
        return _shrunk(values, vectors, step)


def tracking(norm: Norm) -> Norm:
    """The norm to use for one sequence of nearby prox arguments."""
    return TrackedNuclear() if isinstance(norm, SymmetricNuclear) else norm
