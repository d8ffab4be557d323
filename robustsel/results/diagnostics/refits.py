"""The part of a result that presents refits: on resamples, at other h, and on spoilt data."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.regression.problem import Regression
from ..._estimators.resampling.bootstrap import Resamples, resample
from ..._estimators.resampling.monitoring import fits_by_h
from ..._estimators.resampling.procedure import Dispatch, Procedure
from ..._estimators.resampling.stress import StressTest
from ..._options import check_choice, check_count, check_h, check_seed
from ..._typing import Array, Seed
from ..base import per_row
from ..inference.intervals import check_number
from ..regression.flags import Flags
from .dispatch import checked_dispatch
from .reports import Monitor, Stability, Stress


def _several(name: str, values: Any) -> list[Any]:
    listed = list(values) if np.ndim(values) else [values]
    if not listed:
        raise ValueError(f"{name} is empty. Give at least one value, or leave it out.")
    return listed


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Refits:
    """The ``procedure`` that made a fit from ``model``, and the ``flags`` that it found."""

    model: Regression
    procedure: Procedure
    flags: Flags
    stress_test: type[StressTest] = StressTest
    stretches: Array | None = None

    def _per_row(self, values: Array, name: str) -> pd.Series:
        return per_row(values, self.flags.design.used, self.flags.design.index, name)

    def _resample(self, count: int, rng: Seed, dispatch: Dispatch) -> Resamples:
        return resample(
            self.model,
            self.procedure,
            self.flags.fit,
            count,
            check_seed(rng),
            dispatch,
            self.stretches,
        )

    def percentiles(
        self, alpha: float, n_resamples: int, rng: Seed, n_jobs: int | None, progress: bool | None
    ) -> Array:
        """The bootstrap's lower and upper limit of each active coefficient, as two rows."""
        count = check_count("n_resamples", n_resamples, int(np.ceil(2 / alpha - 1 - 1e-9)))
        return self._resample(
            count, rng, checked_dispatch("bootstrap", n_jobs, progress)
        ).percentiles(alpha)

    def stability(
        self,
        n_resamples: int = 200,
        *,
        rng: Seed = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Stability:
        """Count how often each term is selected and each row flagged under resampling.

        Each resample repeats the whole fit on the distinct rows of a bootstrap sample, about 63%
        of the data. Tuned penalties are tuned again, and given ones stay. With ``cluster=`` whole
        clusters are drawn, and with ``cov_type="HAC"`` stretches of ``maxlags + 1`` rows.

        Parameters
        ----------
        n_resamples : int
            Number of resamples.
        rng : int or Generator
            Seed of the resamples.
        n_jobs : int, optional
            joblib workers; -1 is all cores. By default one, or what ``joblib.parallel_config``
            says, which may be a Dask cluster. It never changes the answer.
        progress : bool, optional
            Show a progress bar. By default, only after two seconds.

        Returns
        -------
        Stability

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.pmreg("stack.loss ~ .", rs.datasets.load("stackloss"))
        >>> fit.stability(50).terms.idxmax()
        'Air.Flow'
        """
        count = check_count("n_resamples", n_resamples)
        found = self._resample(count, rng, checked_dispatch("stability", n_jobs, progress))
        spec = self.flags.design.spec
        return Stability(
            terms=pd.Series(
                found.selected, pd.Index(spec.term_names, name="term"), name="selected"
            ),
            rows=self._per_row(found.flagged, "flagged"),
            n_resamples=count,
            selected=spec.terms_of(self.flags.active),
            outliers=self.flags.outliers,
        )

    def monitor(
        self, h: Any = None, *, n_jobs: int | None = None, progress: bool | None = None
    ) -> Monitor:
        """Refit at several h, to see whether the coefficients and the flags depend on it.

        Parameters
        ----------
        h : list of int or float, optional
            Numbers or shares of rows. By default, eleven from the highest breakdown to all rows.
        n_jobs, progress
            As in :meth:`stability`.

        Returns
        -------
        Monitor
        """
        dispatch = checked_dispatch("monitor", n_jobs, progress)
        wanted = None if h is None else [check_h(value) for value in _several("h", h)]
        design, original = self.flags.design, self.flags.fit
        sizes, fits = fits_by_h(self.model, self.procedure, original, wanted, dispatch)
        index, terms_of = pd.Index(sizes, name="h"), design.spec.terms_of
        flags = np.column_stack([self._per_row(fit.flagged, "outlier") for fit in fits])
        counts = [(f.scale, len(terms_of(f.active)), int(f.flagged.sum())) for f in fits]
        return Monitor(
            pd.DataFrame(
                np.array([fit.params for fit in fits]), index, pd.Index(design.spec.column_names)
            ),
            pd.DataFrame(flags, design.index, index),
            pd.DataFrame(counts, index, ["scale", "terms", "flagged"]),
            original.h,
        )

    def stress(
        self,
        shares: Any = None,
        *,
        kind: str = "leverage",
        size: float = 10.0,
        repeats: int = 5,
        rng: Seed = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> Stress:
        """Spoil more and more good rows, refit with retuning, and compare with least squares.

        Parameters
        ----------
        shares : list of float, optional
            Shares of all rows to spoil, on top of those that are flagged. By default, eleven from
            none until just over half of the rows are bad.
        kind : {"leverage", "vertical"}
            "vertical" moves only the responses. "leverage" also moves the continuous predictors,
            by five robust standard deviations in a random direction.
        size : float
            How far responses move off the fit, in robust standard deviations of the response.
            A count or an amount is multiplied by it, and a binary label becomes the unlikelier.
        repeats : int
            Random choices of rows at each share.
        rng, n_jobs, progress
            As in :meth:`stability`.

        Returns
        -------
        Stress
        """
        dispatch = checked_dispatch("stress", n_jobs, progress)
        leverage = check_choice("kind", kind, ("leverage", "vertical")) == "leverage"
        repeats = check_count("repeats", repeats)
        if shares is not None:
            shares = [check_number("shares", s, 0, 1, True) for s in _several("shares", shares)]
        test = self.stress_test(
            model=self.model,
            procedure=self.procedure,
            original=self.flags.fit,
            movable=self.flags.distances.columns if leverage else np.empty(0, np.intp),
            size=check_number("size", size, 0, 1e12),
            seed=check_seed(rng),
        )
        counts, curves = test.run(shares, repeats, dispatch)
        return Stress(pd.DataFrame(curves, pd.Index(counts, name="spoilt")), self.flags.breakdown)
