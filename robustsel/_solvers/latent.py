"""Maximum likelihood for a precision matrix ``S - Z Z'`` with a given pattern of S.

For a given S the best Z is known. If ``sample @ S @ u = m u`` with ``u' S u = 1``, each of the
largest ``m > 1`` gives a column ``S u sqrt(1 - 1/m)``, and lowers the loss by ``m - 1 - log m``.
So only the entries of S are searched, by Fisher scoring with conjugate gradients.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, lapack, qr

from .._kernels.graph import edge_gains, pattern_product, pattern_sandwich
from .._typing import Array
from ..exceptions import DataError
from .definite import cholesky, inverse, log_determinant

_SPARE = 2  # extra eigenvectors, which speed up the last wanted one
_DEPTH = 4
_STRONGEST = 1e7  # beyond this eigenvalue, S - Z Z' would lose too many digits
_DAMPING = 1e-3  # the least, which keeps a step finite where S and Z can trade places
_DIRECT = 160  # entries up to which forming the Hessian beats conjugate gradients


class _Inverse:
    """Holds a Cholesky factor until the inverse is first needed, and then the inverse alone."""

    def __init__(self, factor: Array) -> None:
        self.matrix, self.inverted = factor, False

    def __call__(self) -> Array:
        if not self.inverted:
            self.matrix, self.inverted = inverse(self.matrix), True
        return self.matrix


@dataclass(frozen=True)
class LatentIterate:
    """An S with its best Z. ``pattern`` holds rising flat positions in the upper triangle."""

    pattern: Array
    values: Array
    rank: int
    spikes: Array
    vectors: Array
    loss: float
    inverse: _Inverse
    converged: bool = False

    @property
    def n_edges(self) -> int:
        return len(self.pattern) - len(self.vectors)

    @property
    def is_edge(self) -> Array:
        return self.pattern % (len(self.vectors) + 1) != 0

    @property
    def strengths(self) -> Array:
        """The eigenvalue m of each column of Z."""
        return np.maximum(self.spikes[: self.rank], 1.0)

    def sparse(self) -> Array:
        return _dense(self.pattern, self.values, len(self.vectors))

    def loadings(self) -> Array:
        return self.times(self.vectors[:, : self.rank]) * np.sqrt(1 - 1 / self.strengths)

    def times(self, dense: Array) -> Array:
        return sparse_product(self.pattern, self.values, dense)

    def partial_correlations(self) -> Array:
        """The size of each entry of S, once S has a unit diagonal."""
        rows, columns = np.divmod(self.pattern, len(self.vectors))
        roots = np.sqrt(self.values[rows == columns])
        return np.abs(self.values) / (roots[rows] * roots[columns])


def spike_gain(spikes: Array) -> Array:
    """The fall in the loss from a latent variable with each eigenvalue."""
    return spikes - 1 - np.log(spikes)


def _dense(pattern: Array, values: Array, d: int) -> Array:
    rows, columns = np.divmod(pattern, d)
    out = np.zeros((d, d))
    out[rows, columns] = out[columns, rows] = values
    return out


def sparse_product(pattern: Array, values: Array, dense: Array) -> Array:
    out = np.zeros(dense.shape)
    pattern_product(*np.divmod(pattern, len(dense)), values, np.ascontiguousarray(dense), out)
    return out


def evaluate(
    sample: Array, pattern: Array, values: Array, rank: int, guess: Array | None = None
) -> LatentIterate | None:
    """Find the best Z for this S, or return None if S is not positive definite."""
    d = len(sample)
    factor = cholesky(_dense(pattern, values, d))
    if factor is None:
        return None
    width = min(rank + _SPARE, d)
    if rank == 0:
        spikes, vectors = np.empty(0), np.empty((d, 0))
    elif d <= max(40, 2 * _DEPTH * width):
        spikes, vectors = np.linalg.eigh(factor.T @ sample @ factor)
        spikes = spikes[::-1][:width]
        vectors = lapack.dtrtrs(factor, vectors[:, ::-1][:, :width], lower=True, trans=1)[0]
    else:
        spikes, vectors = _leading(sample, pattern, values, width, guess)
    trace = 2 * sample.ravel()[pattern] @ values - values[pattern % (d + 1) == 0].sum()
    loss = trace - log_determinant(factor) - spike_gain(np.maximum(spikes[:rank], 1.0)).sum()
    return LatentIterate(pattern, values, rank, spikes, vectors, float(loss), _Inverse(factor))


def _leading(
    sample: Array, pattern: Array, values: Array, width: int, guess: Array | None
) -> tuple[Array, Array]:
    """Leading eigenpairs of ``sample @ S``, by restarted block Krylov steps from a guess."""
    vectors = np.empty((len(sample), 0)) if guess is None else guess[:, :width]
    missing = width - vectors.shape[1]
    if missing:
        vectors = np.hstack([vectors, np.random.default_rng(0).normal(size=(len(sample), missing))])
    for _ in range(3 if missing else 1):
        powers = [vectors]
        for _ in range(_DEPTH - 1):
            powers.append(sample @ sparse_product(pattern, values, powers[-1]))
        basis = qr(np.hstack(powers), mode="economic", check_finite=False)[0]
        image = sparse_product(pattern, values, basis)
        spikes, mix = eigh(image.T @ (sample @ image), basis.T @ image, check_finite=False)
        vectors = basis @ mix[:, ::-1][:, :width]
    return spikes[::-1][:width], vectors


def _slope_and_metric(
    sample: Array, point: LatentIterate, damping: float = _DAMPING
) -> tuple[Array, Array]:
    """The gradient in S, and the Q for which ``V -> Q V Q`` is the expected Hessian."""
    vectors, strengths = point.vectors[:, : point.rank], point.strengths
    gradient = (vectors * (1 - strengths)) @ vectors.T
    gradient += sample
    gradient -= point.inverse()
    metric = (vectors * ((damping - 1) * (strengths > 1))) @ vectors.T
    metric += point.inverse()
    return gradient, metric


def gains(sample: Array, point: LatentIterate) -> Array:
    """Guess the fall in the loss from each absent edge; zero for the entries of S.

    The plain score understates it when neighbours are strongly correlated, and the score of the
    residuals when they are not, so the larger counts.
    """
    gradient, metric = _slope_and_metric(sample, point)
    out = np.zeros(sample.shape)
    edge_gains(gradient, metric, out)
    del metric
    gradient = point.times(gradient).T.copy()
    edge_gains(point.times(gradient), point.sparse(), out)
    rows, columns = np.divmod(point.pattern, len(sample))
    out[rows, columns] = out[columns, rows] = 0.0
    return out


def _direction(
    sample: Array, point: LatentIterate, counts: Array, damping: float
) -> tuple[Array, Array]:
    """The slope on the pattern, and a rough solution there of ``Q V Q = -slope``.

    ``V -> S V S`` is nearly the inverse map, and so serves as the preconditioner.
    """
    slope, metric = _slope_and_metric(sample, point, damping)
    slope = slope.ravel()[point.pattern]
    rows, columns = np.divmod(point.pattern, len(metric))
    if len(slope) <= _DIRECT:
        left, right = metric[rows], metric[columns]
        hessian = left[:, rows] * right[:, columns] + left[:, columns] * right[:, rows]
        if (factor := cholesky(hessian)) is not None:
            return slope, lapack.dpotrs(factor, -slope, lower=True)[0] * 2 / counts

    def sandwich(outer: Array, values: Array) -> Array:
        out = np.empty(len(values))
        pattern_sandwich(rows, columns, values, outer, out)
        return out

    sparse, step, residual = point.sparse(), np.zeros(len(slope)), -slope
    search = sandwich(sparse, residual)
    size = first = (counts * residual) @ search
    for _ in range(50):
        image = sandwich(metric, search)
        curvature = (counts * search) @ image
        if not curvature > 0:
            break
        step += size / curvature * search
        residual = residual - size / curvature * image
        smoothed = sandwich(sparse, residual)
        size, before = (counts * residual) @ smoothed, size
        if size <= 1e-3 * first:
            break
        search = smoothed + size / before * search
    return slope, step


def descend(sample: Array, point: LatentIterate, tol: float, steps: int) -> LatentIterate:
    """Improve the entries of S until a step promises, or brings, no more than ``tol``."""
    counts, damping = 1.0 + point.is_edge, _DAMPING
    rounding = 1e-14 * (abs(point.loss) + point.values @ (counts * np.sign(point.values)))
    ceiling = max(_STRONGEST, 2 * point.strengths.max(initial=0))
    for _ in range(steps):
        slope, step = _direction(sample, point, counts, damping)
        promise, share = -(counts * slope) @ step, 1.0
        if promise <= tol:
            return replace(point, converged=True)
        while True:
            trial = evaluate(
                sample, point.pattern, point.values + share * step, point.rank, point.vectors
            )
            if (
                trial
                and trial.strengths.max(initial=0) <= ceiling
                and trial.loss <= point.loss - 0.1 * share * promise + rounding
            ):
                break
            share /= 2
            if not share * promise >= rounding / 100:
                return replace(point, converged=True)
        damping = max(damping / 3, _DAMPING) if share == 1 else min(damping / share**2, 0.5)
        point, fall = trial, point.loss - trial.loss
        if fall <= tol:
            return replace(point, converged=True)
    return point


def restart(
    sample: Array, pattern: Array, values: Array, rank: int, guess: Array | None = None
) -> LatentIterate:
    """Evaluate an S with a positive diagonal, shrinking its edges until it is positive definite."""
    for share in (*0.8 ** np.arange(20), 0.0):
        shrunk = values * np.where(pattern % (len(sample) + 1), share, 1.0)
        if point := evaluate(sample, pattern, shrunk, rank, guess):
            return point
    raise DataError("The columns are too nearly collinear. Leave out those that others determine.")
