"""LTS and sparse LTS with fixed effects.

The raw fits are those of the demeaned rows, whose effects come from the rows that are not flagged.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from ..._parallel import Workers, working
from ..._typing import Array
from ..lts.fit import RawFit, raw_fit
from ..lts.resume import ResumedSparseLTS
from ..lts.search import NO_PENALTY, THOROUGH, Trimming, refine, usual_effort
from ..lts.sparse import fit_sparse_lts, lasso_path
from ..regression.problem import Regression
from ..regression.refit import RobustFit, robust_fit
from .panel import Panel, as_panel
from .screening import Demeaning, Screening, checked_share, screen


def _subset_size(demeaning: Demeaning, fewest: int) -> int:
    """The ``h`` among the rows that are left, since a singleton is in every subset."""
    singletons = np.count_nonzero(~demeaning.rows & ~demeaning.screening.flagged)
    n = len(demeaning.within.y)
    return min(max(demeaning.screening.h - int(singletons), fewest, n // 2), n)


def _raw_of_all_rows(demeaning: Demeaning, raw: RawFit) -> RawFit:
    subset, n = ~demeaning.screening.flagged, len(raw.subset)
    subset[demeaning.rows] = raw.subset
    return replace(raw, subset=subset, scale=raw.scale * math.sqrt(n / (n - demeaning.effects)))


def _without_terms(demeaning: Demeaning) -> tuple[RobustFit, RawFit]:
    fit, squares = demeaning.restore(None), demeaning.within.y**2
    if demeaning.within.weights is not None:
        squares *= demeaning.within.weights
    subset = np.zeros(len(squares), bool)
    subset[np.argsort(squares, kind="stable")[: _subset_size(demeaning, 1)]] = True
    raw = RawFit(params=fit.params, subset=subset, objective=float(squares @ subset), scale=0.0)
    return fit, replace(_raw_of_all_rows(demeaning, raw), scale=fit.scale)


def fit_panel_lts(
    model: Regression,
    panel: Panel,
    h: float | None,
    rng: np.random.Generator,
    workers: Workers,
) -> tuple[RobustFit, RawFit]:
    screening = screen(model, panel, "lts", h, rng, workers, THOROUGH)
    demeaning = Demeaning(model, panel, replace(screening, columns=~panel.spanned), select=False)
    if demeaning.empty:
        return _without_terms(demeaning)
    problem, start = demeaning.prepared(())
    rows = _subset_size(demeaning, problem.size + 1)
    trimming = Trimming(problem, rows, NO_PENALTY, workers)
    found = refine(trimming, start.coef[None], usual_effort(problem, sparse=False))
    fit = robust_fit(problem, start, rows, False, start.kept, start.blocks)
    raw = raw_fit(problem, *found, problem.size)
    return demeaning.restore(fit), _raw_of_all_rows(demeaning, raw)


def _sparse_fit(
    demeaning: Demeaning, lam: float | None, criterion: str, seed: int, workers: Workers
) -> tuple[RobustFit, RawFit, float]:
    if demeaning.empty:
        return *_without_terms(demeaning), lam or 0.0
    (problem, start), h = demeaning.prepared(demeaning.model.keep), _subset_size(demeaning, 2)
    fit, raw, lam, _ = fit_sparse_lts(problem, h, lam, criterion, seed, workers, start)
    return demeaning.restore(fit), _raw_of_all_rows(demeaning, raw), lam


def fit_panel_sparse_lts(
    model: Regression,
    panel: Panel,
    h: float | None,
    lam: float | None,
    criterion: str,
    seed: int,
    workers: Workers,
) -> tuple[RobustFit, RawFit, float, Array]:
    """Return the fit, the raw fit, the penalty, and the columns that the rows were judged under."""
    rng, n = np.random.default_rng(seed), len(model.y)
    screening = screen(model, panel, "auto", None, rng, workers, THOROUGH)
    rows = screening.h if h is None else round(n * checked_share(h, n))
    screening = replace(screening, h=rows, sparse_start=True)
    demeaning = Demeaning(model, panel, screening)
    return *_sparse_fit(demeaning, lam, criterion, seed, workers), screening.columns


@dataclass(frozen=True)
class ResumedPanelSparseLTS(ResumedSparseLTS):
    def _demeaning(self) -> Demeaning:
        screening = Screening.of(self.fit, self.start_columns)
        return Demeaning(self.model, as_panel(self.model), screening)

    def at(self, lam: float) -> tuple[RobustFit, RawFit]:
        with working(-1, None, "sparselts") as workers:
            return _sparse_fit(self._demeaning(), lam, self.criterion, self.seed, workers)[:2]

    def along_lam(self) -> tuple[Array, Array, Array]:
        with working() as workers:
            demeaning, rng = self._demeaning(), np.random.default_rng(self.seed)
            if demeaning.empty:
                return np.zeros(1), self.fit.params[None], np.full(1, math.nan)
            path = lasso_path(*demeaning.prepared(self.model.keep), self.criterion, rng, workers)[0]
        return path.lams, path.params, path.scores
