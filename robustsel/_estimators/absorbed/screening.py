"""Flag the rows of a regression with fixed effects, and hand the rest to the usual estimators.

By the theorem of Frisch, Waugh and Lovell, least squares and the lasso on the kept rows' demeaned
columns are those with a free indicator for every level.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from numbers import Integral

import numpy as np

from ..._parallel import Workers
from ..._typing import Array
from ...exceptions import DataError, counted
from ..inference.sampling import final_weights
from ..inference.weighted import weighted_refit
from ..lts.search import Effort
from ..outliers.initial import start_from_flags
from ..outliers.partition import Partition
from ..regression.problem import Problem, Regression, prepare
from ..regression.refit import RobustFit, gaussian_trimming
from .effects import absorption, nested_effects, project
from .judging import WithinJudge
from .panel import Panel, count_effects
from .remote import settle_with_remote
from .start import panel_start


@dataclass(frozen=True)
class Screening:
    """The ``flagged`` rows of a model, and the ``columns`` that they were judged under.

    The rest is as in :class:`RobustFit`.
    """

    flagged: Array
    columns: Array
    h: int
    bound: int
    sparse_start: bool
    capped: bool
    disputed: int
    gaussian: bool

    @classmethod
    def of(cls, fit: RobustFit, columns: Array) -> "Screening":
        return cls(
            flagged=fit.flagged,
            columns=columns,
            h=fit.h,
            bound=fit.bound,
            sparse_start=fit.sparse_start,
            capped=fit.capped,
            disputed=fit.disputed,
            gaussian=fit.gaussian,
        )


def checked_share(h: float, n: int) -> float:
    rows = int(h) if isinstance(h, Integral) else math.floor(h * n + 1e-9)
    if not n // 2 <= rows <= n:
        raise ValueError(
            f"h={h!r} asks for {rows:,} rows, but h must be from {n // 2:,} to {n:,} rows here. "
            "Give a number of rows as an int, or a share such as 0.75 as a float."
        )
    return rows / n


def screen(
    model: Regression,
    panel: Panel,
    method: str,
    h: float | None,
    rng: np.random.Generator,
    workers: Workers,
    effort: Effort,
) -> Screening:
    """Start by ``method`` with ``h`` rows, and judge the rows within their levels."""
    n, size, df = len(model.y), int(np.sum(~panel.spanned)), panel.n - count_effects(panel.factors)
    if method == "lts" and df <= size + 1:
        raise DataError(
            f"The fixed effects leave {counted(df, 'degree')} of freedom, too few for LTS with "
            f"{counted(size, 'coefficient')}. Use sparselts or pmreg."
        )
    share = None if h is None else checked_share(h, n)
    start = panel_start(panel, model, method, share, rng, workers, effort)
    judge = WithinJudge(panel.with_columns(start.columns), start.slopes, model.noisy, workers)
    judged = settle_with_remote(judge, start.kept, start.remote)
    # A bad row spoils two differences, or one where every level has two rows.
    copies = np.count_nonzero(panel.places >= 0) / panel.n
    spare = (1 - start.share) * (panel.n - len(panel.sizes[0])) * copies
    return Screening(
        flagged=panel.for_model(~judged.fit.kept),
        columns=start.columns,
        h=round(n * max(start.share if share is None else share, 0.5)),
        bound=1 + int(spare / min(2, panel.sizes[0].max() - 1)),
        sparse_start=start.sparse,
        capped=start.capped,
        disputed=int(start.disputed * n / 2),
        gaussian=judged.gaussian,
    )


class Demeaning:
    """The kept rows of ``model`` as a regression ``within`` that has no fixed effects."""

    def __init__(
        self, model: Regression, panel: Panel, screening: Screening, select: bool = True
    ) -> None:
        self.model, self.panel, self.screening, self.select = model, panel, screening, select
        kept = ~screening.flagged
        found = absorption(model.absorbed, kept, model.counts)
        self.rows, self.effects = found.rows, found.effects
        if np.count_nonzero(self.rows) <= max(self.effects, 1):
            raise DataError(
                "The rows that are not flagged leave no degrees of freedom beside the fixed "
                "effects. Absorb fewer factors, or use more rows."
            )
        part = model.take(np.flatnonzero(self.rows))
        self.factors, everything = part.absorbed, np.ones(len(part.y), bool)
        self.weights = final_weights(part.weights, part.counts, part.survey_weights, everything)
        projection = project(np.vstack([part.X.T, part.y]), part.absorbed, self.weights, everything)
        within, self.converged = projection.within, projection.converged
        within[:-1][panel.spanned] = 0.0
        # Rounding errors where a column is constant within a level would pass for its spread.
        for column, spread in zip(within, panel.spread, strict=True):
            column[np.abs(column) < 1e-9 * spread] = 0.0
        self.within = replace(part, X=within[:-1].T, y=within[-1], groups=(), absorbed=())
        self._prepared: dict[tuple[int, ...], tuple[Problem, Partition]] = {}

    @property
    def empty(self) -> bool:
        """Whether the model has nothing but its fixed effects."""
        return not self.within.X.any()

    def prepared(self, keep: Sequence[int]) -> tuple[Problem, Partition]:
        """The working form with these terms unpenalised, and its start, which flags no row."""
        if (key := tuple(keep)) not in self._prepared:
            problem = prepare(replace(self.within, keep=keep))
            if self.model.standardize:
                # A demeaned indicator is near 0 in most rows, so its MAD is no fair scale.
                X = problem.data[:-1]
                lengths = np.sqrt(np.einsum("ji,ji->j", X, X) / problem.n)[problem.bounds[:-1]]
                fair = np.where(problem.sizes == 1, lengths, 1.0)
                problem = replace(problem, penalty=problem.penalty * fair)
            # Clustered variances allow for unequal spreads, and for the effects within clusters.
            clusters, rows = self.within.clusters, problem.n
            lost = self.effects - nested_effects(self.factors, clusters)
            problem = replace(problem, price_factor=rows / (rows - lost))
            flagged, gaussian = np.zeros(rows, bool), self.screening.gaussian or bool(clusters)
            start = start_from_flags(
                problem, flagged, self.screening.columns, gaussian, self.select
            )
            self._prepared = {key: (problem, start)}
        return self._prepared[key]

    def restore(self, fit: RobustFit | None) -> RobustFit:
        """Report a fit of ``within``, or None for an ``empty`` model, as a fit of all rows."""
        within, screening, size = self.within, self.screening, self.within.X.shape[1]
        fit = None if fit is None else weighted_refit(within, fit)
        params = np.zeros(size) if fit is None else fit.params
        rows = len(within.y) if within.counts is None else int(within.counts.sum())
        df = rows - self.effects - (0 if fit is None else int(np.count_nonzero(fit.active)))
        trimming = gaussian_trimming(self.panel.n, int(np.count_nonzero(screening.flagged)))
        resid = (within.y - within.X @ params) / self.panel.spread[-1]
        squares = resid @ (resid if self.weights is None else resid * self.weights)
        scale = math.sqrt(squares / df / trimming) if df > 0 else math.nan
        return RobustFit(
            params=params,
            active=np.zeros(size, bool) if fit is None else fit.active,
            aliased=np.ones(size, bool) if fit is None else fit.aliased,
            flagged=screening.flagged,
            scale=0.0 if np.abs(resid).max() <= 1e-8 else scale * self.panel.spread[-1],
            df_resid=df,
            refitted=fit is None or fit.refitted,
            trimming=trimming,
            h=screening.h,
            bound=screening.bound,
            sparse_start=screening.sparse_start,
            converged=self.converged and (fit is None or fit.converged),
            capped=screening.capped,
            disputed=screening.disputed,
            ties=self.panel.ties,
            gaussian=screening.gaussian,
        )
