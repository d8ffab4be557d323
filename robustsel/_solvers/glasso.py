"""Minimise ``tr(sample @ P) - logdet(P)`` plus a convex penalty off the diagonal of P."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh

from .._kernels.graph import glasso_sweep, label_components, scaled_dirty_prox, scaled_max_prox
from .._kernels.prox import dirty_prox
from .._typing import Array
from .anderson import Anderson
from .definite import cholesky, gaussian_loss, log_determinant

# A tolerance above this asks for a rough solution, which is not worth many steps.
ROUGH = 1e-4
_SWEEPS, _ROUGH_SWEEPS = 5000, 100
_PLAIN_SWEEPS = 15
_PLAIN_SPLITS = 60
_CYCLE = 400
_SPLITS, _ROUGH_SPLITS = 5000, 400
_RELAXATION = 1.7


@dataclass(frozen=True)
class GlassoSolution:
    """A precision matrix, its inverse to within the tolerance, and its grouped part if any."""

    precision: Array
    fitted: Array
    converged: bool
    grouped: Array | None = None

    def rescaled(self, sizes: float | Array) -> "GlassoSolution":
        """The same fit for a sample whose entries are ``sizes`` times these."""
        if np.ndim(sizes) == 0 and sizes == 1:
            return self
        grouped = None if self.grouped is None else self.grouped / sizes
        return GlassoSolution(self.precision / sizes, self.fitted * sizes, self.converged, grouped)


def graphical_lasso(
    sample: Array, weights: Array, start: GlassoSolution | None, tol: float
) -> GlassoSolution:
    """Penalise ``sum(weights * |P|)`` for a correlation matrix, by block ascent on the dual.

    Variables that no entry above its weight connects are separate problems.
    """
    d = len(sample)
    labels = np.full(d, -1)
    label_components(sample, weights, labels)
    if not labels.any():
        return _connected(sample, weights, start, tol)
    precision, fitted, converged = np.eye(d), np.eye(d), True
    for label in np.flatnonzero(np.bincount(labels) > 1):
        members = np.flatnonzero(labels == label)
        block = members[:, None], members
        near = start and GlassoSolution(start.precision[block], start.fitted[block], False)
        part = _connected(sample[block], weights[block], near, tol)
        precision[block], fitted[block] = part.precision, part.fitted
        converged &= part.converged
    return GlassoSolution(precision, fitted, converged)


def _connected(
    sample: Array, weights: Array, start: GlassoSolution | None, tol: float
) -> GlassoSolution:
    d = len(sample)
    if start is None:
        fitted, slopes = np.eye(d), np.zeros((d, d))
    else:
        fitted, slopes = start.fitted, start.precision / -start.precision.diagonal()[:, None]
        np.fill_diagonal(slopes, 0.0)
    fitted = _feasible(sample, weights, fitted)
    residual = np.ones(d) if start is None else 1 / start.precision.diagonal()
    moved, accuracy = 1.0, 1e-3
    mixer = None
    for sweep in range(_ROUGH_SWEEPS if tol > ROUGH else _SWEEPS):
        if sweep == _PLAIN_SWEEPS:  # easy problems end sooner, and are spared the memory
            mixer = Anderson(d * d)
        before = fitted.copy() if mixer else fitted
        # Early regressions need only be as exact as the matrix they use.
        accuracy = max(min(moved / 30, accuracy / 2), 1e-3 * tol)
        moved = glasso_sweep(sample, weights, fitted, slopes, residual, accuracy * residual.min())
        if max(moved, accuracy) <= tol or (moved == np.inf and accuracy <= 1e-3 * tol):
            break
        if moved == np.inf:  # rough regressions have carried the matrix to the brink of singular
            fitted, accuracy = _feasible(sample, weights, np.eye(d)), accuracy / 100
        elif mixer:
            step = fitted - before
            ahead = mixer.advance(before, step, float(np.linalg.norm(step)))
            ahead = sample + np.clip((ahead + ahead.T) / 2 - sample, -weights, weights)
            np.fill_diagonal(ahead, 1.0)
            fitted = max(fitted, ahead, key=_dual_value)
    slopes /= -2 * residual[:, None]
    precision = slopes + slopes.T
    np.fill_diagonal(precision, 1 / residual)
    return GlassoSolution(precision, fitted, moved <= tol)


def _dual_value(fitted: Array) -> float:
    factor = cholesky(fitted)
    return -np.inf if factor is None else log_determinant(factor)


def _feasible(sample: Array, weights: Array, guess: Array) -> Array:
    """A positive definite matrix near ``guess`` and within the weights of the sample.

    The ascent stays positive definite only from such a start.
    """
    offset = guess - sample
    clipped = np.minimum(np.maximum(offset, -weights), weights)
    clipped += sample
    if cholesky(clipped) is not None:
        return clipped
    over = np.abs(offset) > weights
    return sample + (weights[over] / np.abs(offset[over])).min(initial=1.0) * offset


@dataclass(frozen=True)
class EdgeBlocks:
    """The entries above the diagonal, sorted into the blocks that pairs of groups make.

    A block's entry of ``spans`` is the product of the sizes of its two groups. ``order`` is that
    of the norm within a block: 2 or infinity.
    """

    rows: Array
    columns: Array
    bounds: Array
    spans: Array
    order: float

    @classmethod
    def between(cls, labels: Array, order: float) -> "EdgeBlocks":
        rows, columns = np.triu_indices(len(labels), 1)
        one, other = labels[rows], labels[columns]
        block = np.minimum(one, other) * len(labels) + np.maximum(one, other)
        sorter = np.argsort(block, kind="stable")
        _, first, counts = np.unique(block, return_index=True, return_counts=True)
        sizes = np.bincount(labels)
        spans = sizes[one[first]] * sizes[other[first]]
        return cls(
            rows=rows[sorter],
            columns=columns[sorter],
            bounds=np.append(0, np.cumsum(counts)),
            spans=spans,
            order=order,
        )

    def entries(self, matrix: Array) -> Array:
        return matrix[self.rows, self.columns]

    def norms(self, entries: Array) -> Array:
        if self.order == 2:
            return np.sqrt(np.add.reduceat(entries**2, self.bounds[:-1]))
        return np.maximum.reduceat(np.abs(entries), self.bounds[:-1])

    def dual_norms(self, entries: Array) -> Array:
        if self.order == 2:
            return self.norms(entries)
        return np.add.reduceat(np.abs(entries), self.bounds[:-1])

    def matrix(self, entries: Array, diagonal: Array) -> Array:
        out = np.diag(diagonal)
        out[self.rows, self.columns] = out[self.columns, self.rows] = entries
        return out


def dirty_graphical_lasso(
    sample: Array,
    blocks: EdgeBlocks,
    caps: Array,
    radii: Array,
    sizes: Array | None,
    start: GlassoSolution | None,
    tol: float,
) -> GlassoSolution:
    """Penalise ``caps`` on a sparse part and ``radii`` on the blocks of a grouped part, by ADMM.

    The sample holds correlations, and a matrix of ``sizes`` divides the entries in a block's norm.
    Penalties apply in both triangles. It stops at a duality gap of ``tol`` a variable.
    """
    d = len(sample)
    precision = np.eye(d) if start is None else start.precision
    dual = (np.eye(d) if start is None else start.fitted) - sample
    rho = float(np.mean(precision.diagonal())) ** -2
    sparse, grouped = np.zeros((2, len(caps)))
    mixer = None
    for step in range(_ROUGH_SPLITS if tol > ROUGH**2 else _SPLITS):
        values, vectors = eigh(rho * precision - dual - sample, driver="evd", check_finite=False)
        total = np.sqrt(values**2 + 4 * rho) + np.abs(values)
        vectors *= np.sqrt(np.where(values > 0, total / (2 * rho), 2 / total))
        smooth, before = vectors @ vectors.T, precision
        point, move = precision + dual / rho, _RELAXATION * (smooth - precision)
        point = mixer.advance(point, move, float(np.linalg.norm(move))) if mixer else point + move
        point = (point + point.T) / 2
        problem = blocks.entries(point), blocks.bounds, caps / rho, radii / rho
        if sizes is None:
            dirty_prox(*problem, blocks.order != 2, sparse, grouped)
        else:
            prox = scaled_dirty_prox if blocks.order == 2 else scaled_max_prox
            prox(*problem, blocks.entries(sizes), sparse, grouped)
        precision = blocks.matrix(sparse + grouped, point.diagonal())
        dual = rho * (point - precision)
        if step % 4 < 3:
            continue
        # The prox makes the dual feasible, and its product with the precision is the penalty.
        gap = gaussian_loss(sample + dual, precision) - d - _dual_value(sample + dual)
        if gap <= tol * d:
            break
        # The step size adapts first. Later it rests, so that the steps can be extrapolated.
        if step % _CYCLE < _PLAIN_SPLITS:
            mixer = None
            apart = np.linalg.norm(smooth - precision) / np.linalg.norm(precision)
            moved = rho * np.linalg.norm(precision - before) / (np.linalg.norm(dual) or 1.0)
            rho *= float(np.clip(np.sqrt(apart / max(moved, 1e-300)), 0.5, 2))
        elif mixer is None:
            mixer = Anderson(d * d)
    return GlassoSolution(
        precision, sample + dual, gap <= tol * d, blocks.matrix(grouped, np.zeros(d))
    )
