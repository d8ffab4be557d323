"""Take a finished sparse LTS fit up again, to solve it at other penalties with the same flags."""

from dataclasses import dataclass

import numpy as np

from ..._parallel import working
from ..._typing import Array
from ..outliers.initial import recall_start
from ..outliers.partition import Partition
from ..regression.problem import Problem, Regression, prepare
from ..regression.refit import RobustFit
from .fit import RawFit
from .sparse import fit_sparse_lts, lasso_path


@dataclass(frozen=True)
class ResumedSparseLTS:
    """``start_columns`` marks the columns of the model that judged the rows."""

    model: Regression
    fit: RobustFit
    start_columns: Array
    criterion: str
    seed: int

    def _start(self) -> tuple[Problem, Partition]:
        problem = prepare(self.model)
        return problem, recall_start(problem, self.fit, self.start_columns, True)

    def at(self, lam: float) -> tuple[RobustFit, RawFit]:
        with working(-1, None, "sparselts") as workers:
            problem, start = self._start()
            fit, raw, _, _ = fit_sparse_lts(
                problem, self.fit.h, lam, self.criterion, self.seed, workers, start
            )
        return fit, raw

    def along_lam(self) -> tuple[Array, Array, Array]:
        """Return the penalties, and the coefficients and the criterion at each."""
        with working() as workers:
            rng = np.random.default_rng(self.seed)
            path = lasso_path(*self._start(), self.criterion, rng, workers)[0]
        return path.lams, path.params, path.scores
