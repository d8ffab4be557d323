"""Repeat a whole fit, tuning included, on other data, and spread many such fits through joblib."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np

from ..._parallel import Workers, single_threaded_blas, working
from ..._typing import Array
from ..inference.double_selection import fit_adjusted
from ..inference.weighted import population_model, weighted_refit
from ..lts.fit import fit_lts
from ..lts.search import THOROUGH, Effort
from ..lts.trimming_size import resolve_h
from ..pmreg.fit import PMOptions
from ..regression.problem import Problem, Regression, prepare
from ..regression.refit import RobustFit, least_squares

Result = TypeVar("Result")
_BATCH = 10  # refits for each worker between two reports of progress


@dataclass(frozen=True)
class Procedure:
    """pmreg with its ``options``, or LTS if there are none.

    ``share`` is h over the number of rows, and None for the highest breakdown. ``relatives`` are
    as in :func:`fit_adjusted`.
    """

    options: PMOptions | None
    share: float | None
    seed: int
    relatives: Mapping[int, Collection[int]] = field(default_factory=dict, kw_only=True)

    def lowest_h(self, problem: Problem) -> int:
        """The h of highest breakdown."""
        start = "lts" if self.options is None else self.options.start
        return resolve_h(
            None, problem, start == "sparselts" or (start == "auto" and not problem.narrow)
        )

    def size_of(self, problem: Problem, h: int | None) -> int | None:
        """The given h, or else that of the original fit's share."""
        if h is None and self.share is not None:
            return max(self.lowest_h(problem), round(self.share * problem.n))
        return h

    def prepare(self, model: Regression) -> Any:
        """The working form that ``fit`` and ``refit`` take."""
        return model, prepare(model)

    def layout(self, prepared: Any) -> Problem:
        """The columns and the order of the rows in a working form."""
        return prepared[1]

    def strata(self, model: Regression) -> list[Array]:
        """Codes of groups of rows, beside the factors' levels, that every resample must have."""
        return []

    def clusters(self, model: Regression) -> Sequence[Array]:
        """The codes of the groups of rows that are drawn whole."""
        return model.clusters

    def refit(self, prepared: Any, columns: Array, weights: Array) -> Array:
        """The ordinary estimates of some working columns, with each row weighted further."""
        model, problem = prepared
        if model.counts is not None or model.survey_weights is not None:
            problem = prepare(population_model(model, weights > 0))
        counted = replace(problem, data=problem.data * np.sqrt(weights))
        return problem.basis.params(least_squares(counted, columns, weights > 0)[0])

    def fit(self, prepared: Any, h: int | None = None, effort: Effort = THOROUGH) -> RobustFit:
        model, problem = prepared
        h, workers = self.size_of(problem, h), Workers()
        if self.options is None:
            rng = np.random.default_rng(self.seed)
            fit, _ = fit_lts(problem, h or self.lowest_h(problem), rng, workers)
            return weighted_refit(model, fit)
        options = replace(self.options, h=h)
        found, _ = fit_adjusted(model, options, self.relatives, self.seed, workers, effort, problem)
        return found.final


@dataclass(frozen=True)
class Dispatch:
    """Runs refits on joblib's current backend. Results come in order, whatever the backend."""

    title: str
    n_jobs: int | None
    progress: bool | None

    def map(self, task: Callable[[Any], Result], items: Sequence[Any]) -> Iterator[Result]:
        from joblib import Parallel, delayed, effective_n_jobs

        # Not every backend can return its results as they come, so they come in batches.
        size = _BATCH * effective_n_jobs(self.n_jobs)
        with working(1, self.progress, self.title) as workers, Parallel(self.n_jobs) as pool:
            for first in range(0, len(items), size):
                yield from pool(delayed(_run)(task, item) for item in items[first : first + size])
                workers.tick(f"{min(first + size, len(items)):,} of {len(items):,} refits")


def _run(task: Callable[[Any], Result], item: Any) -> Result:
    # Another process has its own BLAS, whose threads would change the rounding.
    with single_threaded_blas:
        return task(item)
