"""The search for a trimmed fit, shared by LTS and sparse LTS.

Many starts take a few concentration steps on a small sample of the rows. The best go on to
ever larger samples, and the last few are polished by exchanging rows.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from ..._kernels.concentrate import concentrate
from ..._kernels.exchange import exchange
from ..._kernels.linear import add_rows, residuals
from ..._parallel import Workers
from ..._typing import Array
from ..regression.problem import Problem
from .subsets import central_starts, elemental_starts, half_space_starts

NO_PENALTY = np.empty(0)
_ROUGH, _CLOSE, _EXACT = 1e-4, 1e-8, 1e-20
_DEPTHS = np.array([1, 2, 4, -2, 8, 1, -4, 3, 14, 1, -7, 2, 1])
_SAMPLE_ROWS, _MOVABLE_ROWS = 300, 400
_CHEAPEST_STEP = 2.5e-6


def universal_penalty(problem: Problem, h: int) -> float:
    """The lasso weight that noise of unit variance in ``h`` rows rarely overcomes."""
    return float(2 * np.sqrt(2 * h * np.log(problem.size + 1)))


@dataclass
class Starts:
    """Trimmed fits in progress, a row each. An empty subset means: start from the coefficients."""

    subsets: Array
    coefs: Array
    objectives: Array

    @classmethod
    def from_subsets(cls, subsets: Array, size: int) -> "Starts":
        return cls(subsets, np.zeros((len(subsets), size)), np.full(len(subsets), np.inf))

    @classmethod
    def from_coefs(cls, coefs: Array, n: int) -> "Starts":
        return cls(np.zeros((len(coefs), n), bool), coefs.copy(), np.full(len(coefs), np.inf))

    def best(self, count: int, within: float = math.inf) -> "Starts":
        """Keep the best few that differ and are ``within`` a multiple of the lowest objective.

        Rounding decides no tie: the earlier start wins.
        """
        levels = np.log(self.objectives + 1e-14).round(9)
        first = dict(zip(levels[::-1].tolist(), range(len(levels) - 1, -1, -1), strict=True))
        lowest = sorted(first)[:count]
        rows = np.array([first[level] for level in lowest if level <= lowest[0] + math.log(within)])
        return Starts(self.subsets.take(rows, 0), self.coefs.take(rows, 0), self.objectives[rows])


@dataclass(frozen=True)
class Trimming:
    """A trimmed objective: ``h`` rows of ``problem``, with any lasso ``weights`` and ``ridge``."""

    problem: Problem
    h: int
    weights: Array
    workers: Workers
    ridge: Array = field(default_factory=lambda: NO_PENALTY)

    def on_sample(self, count: int) -> "Trimming":
        sample = self.problem.sample(count)
        h = max(1, round(self.h * sample.n / self.problem.n))
        return Trimming(
            sample, h, self.weights * (h / self.h), self.workers, self.ridge * (h / self.h)
        )

    @property
    def step_seconds(self) -> float:
        """A rough cost of one step, used only to share out the work."""
        problem = self.problem
        return 2e-6 + 1e-10 * problem.n * (problem.size + 8) * (min(problem.size, 200) / 2 + 10)

    def advance(self, starts: Starts, steps: int, tolerance: float = _ROUGH) -> Starts:
        """Take up to ``steps`` concentration steps from each start, in place."""
        count, cost = len(starts.coefs), self.step_seconds
        # Short calls let Ctrl-C through. Their length depends on the problem alone.
        burst = min(max(int(1.0 / cost), 2), steps)
        seconds = count * min(steps, 8) * cost
        pieces = min(count, max(1, int(seconds / 1e-3)))
        if pieces > 2:
            pieces = min(pieces, max(2 * self.workers.count, int(5 * seconds)))
        weights = self.weights if len(self.weights) else None

        def run(piece: int) -> None:
            rows = slice(piece * count // pieces, (piece + 1) * count // pieces)
            concentrate(
                self.problem.data, self.h, self.problem.bounds, weights, self.ridge,
                starts.subsets[rows], starts.coefs[rows], starts.objectives[rows], burst, tolerance,
            )  # fmt: skip

        for _ in range(max(1, steps // burst)):
            before = starts.objectives.copy()
            self.workers.map(run, range(pieces), seconds, "searching")
            if burst < steps and np.all(starts.objectives >= before * (1 - 1e-12)):
                break
        return starts

    def _exchange(self, coef: Array, subset: Array) -> bool:
        data, n = self.problem.data, self.problem.n
        columns = coef.nonzero()[0] if len(self.weights) else np.arange(len(coef))
        if not 0 < len(columns) < self.h:
            return False
        resid, gram = np.empty(n), np.zeros((len(columns), len(columns)))
        residuals(data, coef, resid)
        add_rows(gram, data, columns, subset.nonzero()[0], 1.0)
        depths = np.minimum(np.maximum(_DEPTHS, -((self.h - len(columns)) // 2)), n - self.h)
        count = max(_MOVABLE_ROWS, 10 * len(columns))
        if n <= count:
            return exchange(data, columns, gram, resid, subset, depths)
        # Only rows near the edge of the subset stand a chance of crossing it.
        sizes = np.abs(resid)
        near = np.argpartition(np.abs(sizes - sizes[subset].max()), count)[:count]
        chosen = subset[near]
        gained = exchange(data.take(near, 1), columns, gram, resid[near], chosen, depths)
        subset[near] = chosen
        return gained

    def exchange_rows(self, starts: Starts) -> Starts:
        """Polish each start by exchanges, and keep what they gain."""
        trial = Starts(starts.subsets.copy(), starts.coefs.copy(), starts.objectives.copy())

        def run(start: int) -> bool:
            return self._exchange(trial.coefs[start], trial.subsets[start])

        seconds = len(trial.coefs) * self.step_seconds
        if not any(self.workers.map(run, range(len(trial.coefs)), seconds, "polishing")):
            return starts
        self.advance(trial, 20, _CLOSE)
        worse = trial.objectives > starts.objectives
        trial.subsets[worse], trial.coefs[worse] = starts.subsets[worse], starts.coefs[worse]
        return Starts(trial.subsets, trial.coefs, np.minimum(trial.objectives, starts.objectives))


@dataclass(frozen=True)
class Effort:
    """How hard to search: the fewest and most ``starts``, how many of them go on, and how many
    enter each round of exchanges. ``all_central`` keeps each central start for reweighting."""

    starts: tuple[int, int]
    finalists: int
    exchanges: tuple[int, ...] = ()
    all_central: bool = True
    sparse: bool = False


THOROUGH = Effort((60, 400), 10, (8, 3, 1))
# Reweighting needs only some start near the good rows, and not the lowest objective.
START = Effort((36, 150), 4)
QUICK = Effort((24, 160), 4)
QUICK_SPARSE = Effort((6, 160), 4, sparse=True)
_WIDE = Effort((8, 200), 5, (3, 1), sparse=True)
_FEW_STARTS = Effort((30, 30), 10, (8, 3, 1), all_central=False)
_FEW_FINALISTS = Effort((30, 30), 5, (3, 1), all_central=False)


def usual_effort(problem: Problem, sparse: bool) -> Effort:
    """With many columns a random start is rarely free of outliers, so few are worth drawing.
    Polishing more of them pays where a sample ranks them poorly, and the optima still differ."""
    if sparse:
        return _WIDE
    if np.count_nonzero(problem.continuous) <= 10:
        return THOROUGH
    return _FEW_STARTS if _SAMPLE_ROWS < problem.n <= 4000 else _FEW_FINALISTS


@dataclass(frozen=True)
class Explored:
    """Coefficients of the most promising starts, best first, and of the central starts."""

    best: Array
    central: Array

    @property
    def alternatives(self) -> Array:
        """The fits worth reweighting: a central one may follow another majority than the best."""
        return np.vstack([self.best[:3], self.central])


def mostly_levels(problem: Problem) -> bool:
    """Whether each step is slow because of hundreds of indicators. Random subsets then miss most
    levels, and leverage cannot hide in those columns."""
    return problem.size > max(100, 4 * int(np.count_nonzero(problem.continuous)))


def explore(trimming: Trimming, rng: np.random.Generator, effort: Effort) -> Explored:
    """Advance many starts a little way, on a small sample of the rows."""
    problem = trimming.problem
    small = trimming.on_sample(600 if effort.sparse else max(_SAMPLE_ROWS, 8 * problem.size))
    sample, (fewest, most) = small.problem, effort.starts
    affordable = int(most * _CHEAPEST_STEP / small.step_seconds)
    count = min(most, max(fewest, affordable))
    if few := mostly_levels(sample) and not effort.sparse:
        count = 3
    n_half = min(10, count // 3, sample.n)
    central = central_starts(sample, small.h, effort.sparse)[:: 5 if few else 1]
    size = min(3 if effort.sparse else sample.size, small.h)
    subsets = np.vstack(
        [
            central,
            half_space_starts(sample, small.h, n_half, effort.sparse, rng),
            elemental_starts(sample.n, size, count - n_half, rng),
        ]
    )
    starts = small.advance(Starts.from_subsets(subsets, problem.size), 3)
    best = small.advance(starts.best(1 if few else effort.finalists), 8).best(effort.finalists)
    spread = Starts(*(part[len(central) : len(central) + n_half] for part in vars(starts).values()))
    alternatives = starts.coefs[: len(central) * effort.all_central]
    return Explored(best.coefs, np.vstack([alternatives, spread.best(2).coefs]))


def refine(trimming: Trimming, coefs: Array, effort: Effort) -> tuple[Array, Array, float]:
    """Take candidates to a local optimum on all rows: its coefficients, subset and objective."""
    problem = trimming.problem
    count, survivors = max(2000, 20 * problem.size), effort.exchanges[0]
    while 2 * count < problem.n:
        stage = trimming.on_sample(count)
        starts = stage.advance(Starts.from_coefs(coefs, stage.problem.n), 3).best(survivors)
        # On so many rows, two fits that are still close will end at the same optimum.
        count, survivors = 6 * count, 2 if count < 50_000 else 1
        coefs = stage.advance(starts, 20).best(survivors).coefs
    starts = Starts.from_coefs(coefs, problem.n)
    if len(coefs) > survivors:
        starts = trimming.advance(starts, 3).best(survivors)
    starts = trimming.advance(starts, 200, _CLOSE)
    if problem.n <= 20_000:
        for count in effort.exchanges:
            starts = trimming.exchange_rows(starts.best(count))
    starts = trimming.advance(starts.best(1), 200, _EXACT)
    return starts.coefs[0], starts.subsets[0], float(starts.objectives[0])
