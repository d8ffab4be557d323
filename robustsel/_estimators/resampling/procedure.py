"""Repeat a whole fit, tuning included, on other data, and spread many such fits through joblib."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from ..._parallel import Workers, single_threaded_blas, working
from ..._typing import Array
from ..lts.fit import fit_lts
from ..lts.search import THOROUGH, Effort
from ..lts.trimming_size import resolve_h
from ..pmreg.fit import PMOptions, fit_pmreg
from ..regression.problem import Problem, Regression, prepare
from ..regression.refit import RobustFit, least_squares

Result = TypeVar("Result")


@dataclass(frozen=True)
class Procedure:
    """pmreg with its ``options``, or LTS if there are none.

    ``share`` is h over the number of rows, and None for the highest breakdown.
    """

    options: PMOptions | None
    share: float | None
    seed: int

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
        return prepare(model)

    def layout(self, prepared: Any) -> Problem:
        """The columns and the order of the rows in a working form."""
        return prepared

    def strata(self, model: Regression) -> list[Array]:
        """Codes of groups of rows, beside the factors' levels, that every resample must have."""
        return []

    def refit(self, problem: Any, columns: Array, weights: Array) -> Array:
        """The ordinary estimates of some working columns, with each row weighted further."""
        counted = replace(problem, data=problem.data * np.sqrt(weights))
        return problem.basis.params(least_squares(counted, columns, weights > 0)[0])

    def fit(self, problem: Any, h: int | None = None, effort: Effort = THOROUGH) -> RobustFit:
        h = self.size_of(problem, h)
        rng = np.random.default_rng(self.seed)
        if self.options is None:
            return fit_lts(problem, h or self.lowest_h(problem), rng, Workers())[0]
        return fit_pmreg(problem, replace(self.options, h=h), rng, Workers(), effort).final


@dataclass(frozen=True)
class Dispatch:
    """Runs refits on joblib's current backend. Results come in order, whatever the backend."""

    title: str
    n_jobs: int | None
    progress: bool | None

    def map(self, task: Callable[[Any], Result], items: Sequence[Any]) -> Iterator[Result]:
        from joblib import Parallel, delayed

        with working(1, self.progress, self.title) as workers:
            pool = Parallel(self.n_jobs, return_as="generator")
            for done, result in enumerate(pool(delayed(_run)(task, item) for item in items), 1):
                workers.tick(f"{done:,} of {len(items):,} refits")
                yield result


def _run(task: Callable[[Any], Result], item: Any) -> Result:
    # Another process has its own BLAS, whose threads would change the rounding.
    with single_threaded_blas:
        return task(item)
