"""Folds for cross-validation."""

from collections.abc import Iterator

import numpy as np

from ..._typing import Array
from .problem import Problem

_FOLDS = 5


def training_masks(problem: Problem, rng: np.random.Generator) -> Iterator[Array]:
    """Yield the training rows of each fold. The order of the input's rows has no effect.

    A cluster stays in one fold. Of two ways of clustering, the coarser counts.
    """
    units = np.empty(problem.n, np.intp)
    units[problem.order] = np.arange(problem.n)
    if problem.clusters:
        codes = min(problem.clusters, key=np.max)
        firsts = np.full(codes.max() + 1, problem.n)
        np.minimum.at(firsts, codes, units)
        units = np.unique(firsts[codes], return_inverse=True)[1]
    count = min(_FOLDS, units.max() + 1)
    folds = rng.permutation(units.max() + 1)[units] % count
    for fold in range(count):
        yield folds != fold


def within_one_error(losses: Array) -> int:
    """From (penalties, rows) losses, largest penalty first, pick the first that ties the best.

    A tie is a mean loss within one standard error of the paired difference.
    """
    gaps = losses - losses[losses.mean(axis=1).argmin()]
    return int(np.argmax(gaps.mean(axis=1) <= gaps.std(axis=1) / np.sqrt(gaps.shape[1])))
