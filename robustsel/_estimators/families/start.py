"""The robust start of a generalised linear model: the cheapest of several settled sets of flags."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from ..._kernels.linear import residuals
from ..._parallel import Workers
from ..._typing import Array
from ..lts.search import NO_PENALTY, QUICK, Trimming, explore
from ..lts.subsets import half_space_starts
from ..outliers.initial import robust_start
from ..shared.subsampling import evenly_spaced
from .flags import KeptFit, RowJudge
from .problem import FamilyProblem, smallest
from .terms import choose_terms

_SAMPLE_ROWS, _SAMPLE_ROWS_PER_COLUMN = 1500, 20
_MOST_ROWS = 0.75
_TAME_CELL, _SCREENED = 2.0, 5  # in robust standard deviations; a number of terms
_NEARLY_EQUAL, _DECISIVE = 4.0, 50.0  # differences in cost


@dataclass(frozen=True)
class FamilyStart:
    """The selected terms, fitted to the kept rows.

    ``judged`` is the fit under which the flags settled, and ``judge`` made it. ``disputed`` counts
    the rows that a nearly equal candidate judges differently.
    """

    selected: KeptFit
    judged: KeptFit
    judge: RowJudge
    disputed: int
    h: int
    sparse: bool


def _subsets(
    problem: FamilyProblem,
    remoteness: Array,
    h: int,
    sparse: bool,
    rng: np.random.Generator,
    workers: Workers,
) -> Iterator[tuple[Array, bool]]:
    """Subsets that may be free of bad rows, and whether their predictors alone chose them."""
    pilot, outcome, share = problem.pilot, problem.outcome, h / problem.n
    central = smallest(remoteness, max(share, _MOST_ROWS))
    yield central, True
    if outcome.binary:
        # Trimming by the residuals would only drop one class, or separate the two.
        yield smallest(remoteness, share), True
        if not sparse and (count := np.count_nonzero(pilot.continuous)):
            cloud = replace(
                pilot, data=pilot.data[:-1][pilot.continuous], continuous=np.ones(count - 1, bool)
            )
            cloud = replace(cloud, data=cloud.data.take(pilot.order, 1))
            for half in half_space_starts(
                cloud, max(h, int(_MOST_ROWS * pilot.n)), 3, not cloud.narrow, rng
            ):
                yield half[np.argsort(pilot.order)], True
        return
    # Where most counts are zero, a trimmed fit finds nothing but the zeros.
    low, linked = outcome.y == 0, pilot.data[-1]
    low[~low] = smallest(linked[~low] - linked.min(), max(share, 0.7))
    yield low & central, False
    if sparse:
        yield robust_start(replace(pilot, noisy=False), h, "sparselts", rng, workers)[0].kept, False
    elif h > pilot.size:
        resid = np.empty(pilot.n)
        coef = explore(Trimming(pilot, h, NO_PENALTY, workers), rng, QUICK).best[0]
        residuals(pilot.data, coef, resid)
        yield np.abs(resid) <= 2.5 * np.partition(np.abs(resid), h - 1)[h - 1] + 1e-9, False


def _usable(
    problem: FamilyProblem, subsets: Iterator[tuple[Array, bool]]
) -> Iterator[tuple[Array, bool]]:
    for kept, suspects in subsets:
        if not kept.all() and all((kept & each).any() for each in problem.outcome.classes):
            yield kept, suspects


def _candidates(
    judge: RowJudge, subsets: Iterator[tuple[Array, bool]], workers: Workers
) -> list[KeptFit]:
    """No flags at all, and the flags that settle from all rows and from each subset."""
    plain = judge.fit(~judge.problem.absurd)
    candidates = [judge.priced(plain), judge.settle(plain.kept, last=plain)]
    for number, (kept, suspects) in enumerate(_usable(judge.problem, subsets)):
        candidates.append(judge.settle(kept, suspects))
        if judge.outcome.binary and number == 0:
            held = judge.settle(kept, suspects, hold=True)
            candidates += [held, judge.settle(held.kept, last=held)]
        workers.tick("reweighting")
    return candidates


def _cheapest(candidates: list[KeptFit]) -> tuple[KeptFit, int]:
    """The first of the cheapest, and the most rows that a nearly equal candidate disputes."""
    best = min(candidates, key=lambda fit: round(fit.cost, 4))

    def differs(fit: KeptFit) -> bool:
        """By more than two standard errors in each coefficient, on average."""
        change = np.minimum(np.abs(fit.solution.eta - best.solution.eta), 1e100)
        return float(best.solution.curvature @ change**2) > 4 * len(best.solution.coef)

    close = (fit for fit in candidates if fit.cost < best.cost + _NEARLY_EQUAL and differs(fit))
    return best, max((int(np.sum(fit.kept != best.kept)) for fit in close), default=0)


def _carry_over(judge: RowJudge, found: KeptFit, sample: RowJudge) -> Array:
    """The rows to keep among all, by a fit to a sample of them."""
    outcome, coef = judge.outcome, found.solution.coef
    eta, nothing = coef @ judge.X + outcome.offset, np.zeros(judge.problem.n)
    solution = replace(found.solution, eta=eta, mean=outcome.family.mean(eta), centered=judge.X)
    surprise = judge.surprise(replace(found, solution=solution, weights=nothing))
    kept = surprise <= np.median(sample.prices(found.kept, found.solution.eta))
    for _ in range(3):
        kept = surprise <= judge.prices(kept, eta)
    return kept


def _full_start(
    problem: FamilyProblem, h: int, rng: np.random.Generator, workers: Workers
) -> FamilyStart:
    """Judge the rows under the full model, and select afterwards."""
    n, pilot = problem.n, problem.pilot
    judge = RowJudge(problem, np.ones(len(pilot.terms), bool))
    enough = _SAMPLE_ROWS_PER_COLUMN * pilot.size * n / max(problem.outcome.informative, 1)
    count = int(max(_SAMPLE_ROWS, enough))
    if 2 * count >= n or problem.outcome.levels:
        subsets = _subsets(problem, judge.remoteness, h, False, rng, workers)
        best, disputed = _cheapest(_candidates(judge, subsets, workers))
    else:
        # The subsets compete on a sample, and only the winner meets all rows.
        rows = evenly_spaced(pilot.order, count)
        sample = RowJudge(problem.take(rows), judge.blocks, judge.remoteness[rows])
        subsets = _subsets(sample.problem, sample.remoteness, h * count // n, False, rng, workers)
        candidates = _candidates(sample, subsets, workers)
        found = _cheapest(candidates)[0]
        eta = found.solution.coef @ judge.X + problem.outcome.offset
        warm = replace(found.solution, eta=eta, mean=problem.outcome.family.mean(eta))
        best = judge.settle(_carry_over(judge, found, sample), last=replace(found, solution=warm))
        disputed = 0
        if not best.kept.all() and found.cost > candidates[0].cost - _DECISIVE:
            plain = judge.priced(judge.fit(~problem.absurd, best))
            best, disputed = _cheapest([plain, best])
    selected = choose_terms(problem, best, judge.remoteness)
    return FamilyStart(
        selected=selected, judged=best, judge=judge, disputed=disputed, h=h, sparse=False
    )


def _screened_remoteness(problem: FamilyProblem) -> Array:
    """Remoteness in the few terms that best tell the classes apart, wild cells aside."""
    pilot, y = problem.pilot, problem.outcome.y
    X = pilot.data[:-1]
    tame = np.where(pilot.continuous[:, None] & (np.abs(X) > _TAME_CELL), 0.0, X)
    strengths = pilot.block_norms(tame @ (y - y.mean())) ** 2 / pilot.sizes
    return problem.remoteness(smallest(strengths.max() - strengths, _SCREENED / len(strengths)))


def _sparse_start(
    problem: FamilyProblem, h: int, rng: np.random.Generator, workers: Workers
) -> FamilyStart:
    """From each subset, choose the terms and the flags in turn."""
    pilot, everything, nowhere = problem.pilot, ~problem.absurd, np.zeros(problem.n)
    judges: dict[bytes, RowJudge] = {}

    def judge_of(blocks: Array) -> RowJudge:
        if (key := blocks.tobytes()) not in judges:
            judges[key] = RowJudge(problem, blocks)
        return judges[key]

    def selected_on(kept: Array) -> KeptFit:
        empty = judge_of(pilot.with_margins(np.zeros(len(pilot.terms), bool)))
        return choose_terms(problem, empty.fit(kept & everything), nowhere)

    # Among many columns, a few wild cells raise the fourth moment and hardly the second.
    squares = pilot.data[:-1][pilot.continuous] ** 2
    subsets = _subsets(problem, np.einsum("ji,ji->i", squares, squares), h, True, rng, workers)
    if problem.outcome.binary:
        subsets = chain(subsets, [(smallest(_screened_remoteness(problem), 0.85), True)])
    plain = selected_on(everything)
    candidates = [judge_of(plain.blocks).priced(plain)]
    for kept, suspects in [(everything, False), *_usable(problem, subsets)]:
        fit = plain if kept is everything else selected_on(kept)
        for round_ in range(5):
            judge = judge_of(fit.blocks)
            settled = judge.settle(fit.kept, suspects and round_ == 0, fit)
            fit = choose_terms(problem, settled, judge.remoteness)
            if np.array_equal(fit.blocks, settled.blocks):
                break
        candidates.append(settled)
        workers.tick("reweighting")
    best, disputed = _cheapest(candidates)
    judge = judge_of(best.blocks)
    return FamilyStart(selected=best, judged=best, judge=judge, disputed=disputed, h=h, sparse=True)


def family_start(
    problem: FamilyProblem, h: int, sparse: bool, rng: np.random.Generator, workers: Workers
) -> FamilyStart:
    """``h`` is the number of rows in the smallest subsets that are tried."""
    return (_sparse_start if sparse else _full_start)(problem, h, rng, workers)
