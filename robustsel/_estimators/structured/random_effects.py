"""A linear mixed model with random coefficients for each task, fitted by REML.

Task ``k`` has ``y = A (c + u_k) + e``. The first columns of ``A`` have common coefficients ``c``,
and any column can have a random one. Variances are relative to that of ``e``.
"""

from dataclasses import dataclass

import numpy as np

from ..._typing import Array

_MOST_ROUNDS = 200
_EM_STEPS = 10  # more change no prediction in benchmarks/structured_real.py
_TOLERANCE = 1e-3  # degrees of freedom
_LARGEST_RATIO = 1e10  # of a variance to its sampling variance; no shrinkage is left to speak of


@dataclass(frozen=True)
class RandomEffects:
    """``deviations`` is (tasks, columns), and ``covariances`` has a matrix for each task.

    ``evidence`` is the squared t statistic that each deviation would have as a fixed effect.
    """

    common: Array
    deviations: Array
    covariances: Array
    evidence: Array


@dataclass(frozen=True)
class _Posterior:
    """``information`` is that in each task about its deviations, with ``common`` estimated."""

    common: Array
    scores: Array
    deviations: Array
    information: Array
    noise: float


class MixedModel:
    """``blocks`` holds each task's (columns, rows) with the response last.

    ``classes`` is (tasks, columns), and numbers the variance of each random coefficient, with -1
    for none. The first ``fixed`` columns are the same variables in every task.
    """

    def __init__(self, blocks: list[Array], fixed: int, classes: Array) -> None:
        size = len(blocks[0])
        self.fixed, self.classes = fixed, classes
        self.rows = sum(block.shape[1] for block in blocks)
        self.roots = np.zeros((len(blocks), size, size))
        for root, block in zip(self.roots, blocks, strict=True):
            root[: block.shape[1]] = np.linalg.qr(block.T, "r")
        self.grams = self.roots[:, :, :-1].swapaxes(1, 2) @ self.roots

    def _posterior(self, covariances: Array) -> _Posterior:
        fixed, size = self.fixed, self.grams.shape[1]
        weighted = np.linalg.solve(np.eye(size) + self.grams[:, :, :-1] @ covariances, self.grams)
        gram, cross = weighted[:, :, :-1], weighted[:, :, :fixed]
        total = weighted[:, :fixed].sum(axis=0)
        units = np.sqrt(np.maximum(total.diagonal(), 1e-300))
        units = np.outer(units, units)
        # The levels of a factor add up to the intercept, so the inverse must be a generalised one.
        inverse = np.linalg.pinv(total[:, :fixed] / units, 1e-10, hermitian=True) / units
        common = inverse @ total[:, -1]
        scores = weighted[:, :, -1] - cross @ common
        deviations = np.einsum("kab,kb->ka", covariances, scores)
        information = gram - cross @ inverse @ cross.swapaxes(1, 2)
        coef = np.hstack([deviations, -np.ones((len(deviations), 1))])
        coef[:, :fixed] += common
        rss = float(np.sum(np.einsum("kab,kb->ka", self.roots, coef) ** 2))
        df = self.rows - np.vdot(inverse, total[:, :fixed]) - np.vdot(covariances, information)
        return _Posterior(
            common=common,
            scores=scores,
            deviations=deviations,
            information=information,
            noise=max(rss / max(df, 1e-3), 1e-28),
        )

    def _by_class(self, values: Array) -> Array:
        random = self.classes >= 0
        return np.bincount(self.classes[random], values[random], self.classes.max(initial=0) + 1)

    def fit(self) -> RandomEffects:
        """Solve the REML equations by the fixed-point iteration of MacKay (1992).

        Each variance is its squared deviations over their degrees of freedom. Unlike EM, this
        reaches a variance of zero quickly. EM steps then add the correlations.
        """
        sizes = np.einsum("kaa->ka", self.grams[:, :, :-1])
        sampling = self._by_class(np.ones(sizes.shape)) / (self._by_class(sizes) + 1e-100)
        variances, previous = 10 * sampling, np.full(len(sampling), np.inf)
        for _ in range(_MOST_ROUNDS):
            own = np.where(self.classes >= 0, variances[self.classes], 0.0)
            covariances = own[:, :, None] * np.eye(own.shape[1])
            state = self._posterior(covariances)
            df = self._by_class(own * np.einsum("kaa->ka", state.information))
            if np.abs(df - previous).max() < _TOLERANCE:
                break
            squares = self._by_class(state.deviations**2) / state.noise
            variances = np.divide(squares, df, out=np.zeros(len(df)), where=df > 1e-12)
            variances, previous = np.minimum(variances, _LARGEST_RATIO * sampling), df
        for _ in range(_EM_STEPS):
            covariances = self._correlated(covariances, state)
            state = self._posterior(covariances)
        information = np.einsum("kaa->ka", state.information)
        shrinkage = 1 - information * np.einsum("kaa->ka", covariances)
        return RandomEffects(
            common=state.common,
            deviations=state.deviations,
            covariances=covariances,
            evidence=state.scores**2 / (state.noise * np.maximum(information * shrinkage, 1e-100)),
        )

    def _correlated(self, covariances: Array, state: _Posterior) -> Array:
        """An EM step for the covariance matrix of the deviations from the common coefficients.

        The correlations get a prior of independence, worth a task for each further column.
        """
        count, own = len(covariances), slice(self.fixed)
        unexplained = covariances - covariances @ state.information @ covariances
        moments = unexplained.sum(axis=0) + state.deviations.T @ state.deviations / state.noise
        moments = (moments + moments.T)[own, own] / (2 * count)
        trust = count / (count + self.fixed - 1)
        covariances = covariances.copy()
        covariances[:, own, own] = trust * moments + (1 - trust) * np.diag(moments.diagonal())
        return covariances
