"""Reweighting: iterate a split into kept and flagged rows until it confirms itself."""

from dataclasses import dataclass

import numpy as np

from ..._kernels.concentrate import choose_smallest
from ..._kernels.judge import apply_cutoff, approach, fit_rows, gaussian_scores
from ..._typing import Array
from ..regression.problem import Problem
from .covariates import Covariates
from .noise import ErrorModel, choose_error_model, refit_error_model

_UNWEIGHTED = np.empty(0)
# Later rounds only remove rows, which ends any cycle.
_FREE_ROUNDS, _MOST_ROUNDS = 60, 120
_FEW_WAITING = 8
_NO_FITS, _NO_COUNTS = np.empty((0, 0)), np.empty(0, np.int64)
_QUICK_ROUNDS, _QUICK_WORK = 30, 10**9  # a longer call would hold up Ctrl-C
# Where errors end at a sharp edge, a row just past it is improbable but harmless. So a score is at
# most this many times the Gaussian one, and a flagged row is at least 2.5 standard deviations out.
EDGE_ALLOWANCE = 1.5


@dataclass(frozen=True)
class Partition:
    """A least-squares fit of the ``blocks`` to the ``kept`` rows, weighted as ``noise`` says.

    ``leverage`` is against the other kept rows, and relative to that of a typical one. ``errors``
    are the residuals at the variance of each row's own noise, and ``scores`` their squared normal
    scores. ``root`` is that of the inverse Gram matrix. ``capped`` says that half of the rows
    disagree with the fit, and ``disputed`` counts those that a nearly equal partition judges
    differently.

    A start is plain least squares, and ``gaussian`` then says whether its flags are those of
    Gaussian errors. It may have ``prices`` of its own for the blocks, and those it ``selected``.
    """

    kept: Array
    blocks: Array
    coef: Array
    root: Array
    resid: Array
    errors: Array
    scores: Array
    leverage: Array
    rss: float
    df: int
    noise: ErrorModel | None
    capped: bool
    disputed: int = 0
    gaussian: bool = True
    prices: Array | None = None
    selected: Array | None = None

    @property
    def typical_leverage(self) -> float:
        return max(len(self.root), 1) / max(self.df, 1)

    @property
    def informative(self) -> Array:
        return informative_rows(self.kept, self.leverage * self.typical_leverage)


def informative_rows(kept: Array, leverage: Array) -> Array:
    """Mark the kept rows whose residuals say something of their noise, unlike a lone level's."""
    return kept & (leverage < 100)


def shaped_scores(
    noise: ErrorModel, errors: Array, roots: Array, variance: float, df: int, floor: float
) -> Array:
    """Squared normal scores under ``noise``, whose own estimates are uncertain as in a t test."""
    squares = np.minimum(noise.normal_scores**2, EDGE_ALLOWANCE * (errors * roots) ** 2 / variance)
    np.minimum(squares, (errors / floor) ** 2, out=squares)
    left = max(df / (1 + noise.parameters), 2.0)
    return (left - 0.5) * np.log1p(squares / left)


class Reweighting:
    """Fits one set of blocks to any rows. It remembers where each subset of rows led."""

    def __init__(self, problem: Problem, blocks: Array | None = None) -> None:
        self.problem, self.data = problem, problem.data
        self.blocks = np.ones(len(problem.terms), bool) if blocks is None else blocks
        self.columns = problem.columns_of(self.blocks)
        self.size = len(self.columns)
        if self.size < problem.size:
            self.data = self.data.take([*self.columns.tolist(), -1], 0)
        self.fewest = min(problem.n, (problem.n + self.size + 1) // 2)
        self.gram, self.counted = np.empty((self.size + 1,) * 2), np.zeros(problem.n, bool)
        self.reached: dict[bytes, Partition] = {}

    def approach(self, subsets: Array, coefs: Array = _NO_FITS, counts: Array = _NO_COUNTS) -> None:
        """Take the first rounds from many subsets in one call, in place."""
        work = self.problem.n * self.size**2
        rounds = min(_QUICK_ROUNDS, max(1, _QUICK_WORK // max(work * len(subsets), 1)))
        approach(self.data, coefs, counts, self.problem.floor, rounds, subsets)

    def gaussian(self, kept: Array) -> Partition:
        """Settle the flags under Gaussian errors."""
        if kept.tobytes() not in self.reached:
            kept = kept.copy()
            self.approach(kept[None])
        return self.settle(kept)

    def settle(
        self,
        kept: Array,
        covariates: Covariates | None = None,
        noise: ErrorModel | None = None,
        rounds: int = _MOST_ROUNDS,
        detached: Array | None = None,
    ) -> Partition:
        """Fit, score and flag in turn. With ``covariates``, the noise model is chosen as well.

        The ``detached`` rows stay flagged. With no ``rounds``, the flags stay.
        """
        n, floor, size = self.problem.n, self.problem.floor, self.size
        out, waiting, path = np.empty((4, n)), np.empty(n), []
        resid, leverage, errors, scores = out
        roots = noise.root_weights if noise and len(noise.active) else _UNWEIGHTED
        choose, capped = noise is None, False
        proposed = kept if detached is None else kept & ~detached
        for round_ in range(rounds + 1):
            kept, proposed = proposed, proposed.copy()
            if covariates is None and rounds:
                if (key := kept.tobytes()) in self.reached:
                    partition = self.reached[key]
                    break
                path.append(key)
            coef, root, rss = fit_rows(self.data, kept, roots, self.gram, self.counted, out)
            df = int(np.count_nonzero(kept)) - size
            typical, last = max(size, 1) / max(df, 1), noise
            if covariates is not None and rss > floor**2 * df * 1e-6:
                used = informative_rows(kept, leverage)
                if choose or not used.any():
                    noise = choose_error_model(errors, used, covariates, df, noise)
                elif noise:
                    noise = refit_error_model(errors, used, covariates, noise, steps=1)
            if noise:
                weights = noise.root_weights
                scaled = errors * weights * kept
                variance = max(float(scaled @ scaled) / (df + size), floor**2)
                scores[:] = shaped_scores(noise, errors, weights, variance, df, floor)
                roots = weights if len(noise.active) else _UNWEIGHTED
            elif len(roots):
                roots, scores[:] = _UNWEIGHTED, errors**2 / max(rss / max(df, 1), floor**2)
            else:
                gaussian_scores(errors, kept, rss, df, floor, scores)
            judged = scores
            if detached is not None:
                judged = np.where(detached, np.inf, scores)
            readmit = round_ < _FREE_ROUNDS
            moved, held = apply_cutoff(judged, leverage, typical, readmit, proposed, waiting)
            if held > _FEW_WAITING and size > 4 * _FEW_WAITING:
                self._move_unrelated(root, waiting, kept, proposed)
            capped = int(np.count_nonzero(proposed)) < self.fewest
            if capped:
                choose_smallest(resid, self.fewest, proposed, np.empty((3, n)))
                moved = round_ < _FREE_ROUNDS // 2 and not np.array_equal(proposed, kept)
            parts = (last.parameters if last else 0), (noise.parameters if noise else 0)
            steady = covariates is None or (choose and parts[0] == parts[1])
            if round_ == rounds or (not moved and steady):
                full = np.zeros(self.problem.size)
                full[self.columns] = coef
                leverage /= typical
                partition = Partition(
                    kept=kept, blocks=self.blocks, coef=full, root=root, resid=resid, errors=errors,
                    scores=scores, leverage=leverage, rss=rss, df=df, noise=noise,
                    capped=bool(capped and rounds),
                )  # fmt: skip
                break
            choose = not moved or round_ % 6 == 5
        self.reached |= dict.fromkeys(path, partition)
        return partition

    def _move_unrelated(self, root: Array, waiting: Array, kept: Array, proposed: Array) -> None:
        """Move at once those rows of high leverage whose fitted values are nearly uncorrelated."""
        priority = waiting if waiting.max() > 0 else -waiting
        rows = np.argsort(-priority.round(9), kind="stable")[: min(np.sum(priority > 0), 500)]
        whitened = root @ self.data[:-1, rows]
        whitened /= np.linalg.norm(whitened, axis=0)
        related = np.triu(np.abs(whitened.T @ whitened) > 0.3, 1).any(axis=0)
        proposed[rows[~related]] = ~kept[rows[~related]]


def fixed_partition(problem: Problem, kept: Array, blocks: Array | None = None) -> Partition:
    """Plain least squares on the given rows and blocks."""
    return Reweighting(problem, blocks).settle(kept, rounds=0)
