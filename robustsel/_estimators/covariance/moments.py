"""The second moments that every covariance and graph fit starts from."""

from dataclasses import dataclass, replace

import numpy as np

from ..._records import saved_as
from ..._typing import Array


@saved_as("Moments")
@dataclass(frozen=True)
class Moments:
    """A sample covariance (centred, divided by ``n``), held as correlations and scales.

    ``scores`` is (rows, columns): the rows behind it in standard units, or None if only a matrix
    was given. Where ``gaps`` marks a missing cell they hold its conditional mean, and ``n`` is
    the number of complete rows that would tell as much. If they are normal scores, ``values``
    holds the rows that were ranked. ``groups`` numbers each column's group from 0.
    """

    correlation: Array
    scales: Array
    n: int
    standardize: bool
    scores: Array | None
    groups: Array | None
    seed: int
    location: Array | None = None
    gaps: Array | None = None
    values: Array | None = None

    @property
    def ranked(self) -> bool:
        return self.values is not None

    @property
    def p(self) -> int:
        return len(self.scales)

    @property
    def covariance(self) -> Array:
        return self.correlation * np.outer(self.scales, self.scales)

    @property
    def matrix(self) -> Array:
        """What the penalties act on: the correlations, or the covariances if not standardised."""
        return self.correlation if self.standardize else self.covariance

    @property
    def units(self) -> Array:
        """The scales that turn ``matrix`` into the covariance."""
        return self.scales if self.standardize else np.ones(self.p)

    def of_columns(self, kept: Array) -> "Moments":
        """The moments of the listed columns, in that order."""

        def part(values: Array | None) -> Array | None:
            return None if values is None else values.take(kept, -1)

        return replace(
            self, correlation=self.correlation.take(kept, 0).take(kept, 1),
            scales=self.scales[kept], scores=part(self.scores), groups=part(self.groups),
            location=part(self.location), gaps=part(self.gaps), values=part(self.values),
        )  # fmt: skip


def standard_scores(X: Array) -> tuple[Array, Array]:
    """Centre and scale the columns without overflow. A constant column gets a scale of 0."""
    high, low = X.max(axis=0), X.min(axis=0)
    size = np.maximum(high, -low)
    # Differences in the last digits, as between 0.3 and 0.1 + 0.2, are no variation.
    varies = high / 2 - low / 2 > 4 * np.finfo(float).eps * size
    unit = np.ldexp(1.0, np.frexp(size)[1] - 1)  # a power of two, so dividing is exact
    scores = X / unit
    scores -= scores.mean(axis=0)
    spread = np.sqrt(np.einsum("ij,ij->j", scores, scores) / len(X))
    scores /= np.where(varies, spread, np.inf)
    return scores, unit * spread * varies


def column_means(X: Array) -> Array:
    """The means, without overflow."""
    return np.full(len(X), 1 / len(X)) @ X


def shrunk(covariance: Array, share: float) -> Array:
    """Move the entries off the diagonal by this share towards 0."""
    if not share:
        return covariance
    matrix = (1 - share) * covariance
    np.fill_diagonal(matrix, covariance.diagonal())
    return matrix


def from_spectrum(values: Array, vectors: Array) -> Array:
    """The correlations of the matrix that has these eigenvalues and eigenvectors."""
    root = vectors * np.sqrt(values)
    return as_correlation(root @ root.T)


def as_correlation(covariance: Array) -> Array:
    """Scale a symmetric matrix to a unit diagonal. A column without variance is uncorrelated."""
    scales = np.sqrt(np.where(np.diag(covariance) > 0, np.diag(covariance), np.inf))
    correlation = covariance / np.outer(scales, scales)
    np.fill_diagonal(correlation, 1.0)
    return correlation
