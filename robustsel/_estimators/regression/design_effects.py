"""How much unequal spreads or clusters inflate the apparent evidence for each term.

A term's design effect is the true variance of its estimate over the variance that least squares
assumes (Rao and Scott, 1981). Multiplying its price by that judges it as a sandwich test would.
"""

import numpy as np

from ..._typing import Array
from .problem import Problem


def _own_parts(problem: Problem, kept: Array, blocks: Array, root: Array) -> Array:
    """Each block's columns on the kept rows, made orthogonal to the model's other blocks.

    ``root`` is that of the model's inverse Gram matrix.
    """
    X, inside = problem.data[:-1].compress(kept, axis=1), blocks.repeat(problem.sizes)
    whitened = root @ (X if inside.all() else X[inside])
    if not inside.all():
        X[~inside] -= X[~inside] @ whitened.T @ whitened
    X[inside] = root.T @ whitened
    for block in np.flatnonzero(problem.sizes > 1):
        part = X[problem.bounds[block] : problem.bounds[block + 1]]
        part[:] = np.linalg.qr(part.T)[0].T
    X /= np.sqrt(np.einsum("ji,ji->j", X, X) + 1e-300)[:, None]
    return X


def _clustered_variances(parts: Array, errors: Array, codes: Array, problem: Problem) -> Array:
    """Each column's sandwich variance, with each cluster's score inflated for its leverage."""
    order = np.argsort(codes, kind="stable")
    firsts = np.flatnonzero(np.diff(codes[order], prepend=-1))
    parts = parts[:, order]
    sums = np.add.reduceat(parts * errors[order], firsts, axis=1)
    shares = np.add.reduceat(parts * parts, firsts, axis=1)
    variances = np.sum(sums**2 / np.maximum(1 - shares, 0.05) ** 2, axis=1)
    # With few effective clusters the statistic has a t distribution, whose square at the price
    # exceeds a normal one's by about this factor.
    df = np.maximum(1 / np.sum(shares**2, axis=1) - 1, 2.0)
    level = np.log(max(problem.n, 3)) / df
    return variances * np.expm1(level) / level


def design_effects(
    problem: Problem, kept: Array, blocks: Array, root: Array, errors: Array, spreads: Array | None
) -> Array:
    """Return each block's design effect, at least 1, given a fit of ``blocks`` to the kept rows.

    ``errors`` are its studentised residuals, and ``spreads`` their fitted relative sizes.
    """
    if spreads is None and not problem.clusters:
        return np.ones(len(problem.terms))
    parts, errors = _own_parts(problem, kept, blocks, root), errors[kept]
    effects = np.ones(problem.size)
    if spreads is not None:
        variances = spreads[kept] ** 2
        effects = np.einsum("ji,ji,i->j", parts, parts, variances / variances.mean())
    for codes in problem.clusters:
        clustered = _clustered_variances(parts, errors, codes[kept], problem)
        effects = np.maximum(effects, clustered / (np.mean(errors**2) + 1e-300))
    return np.maximum(np.add.reduceat(effects, problem.bounds[:-1]) / problem.sizes, 1.0)
