"""Diagnostics that repeat the fit: on resamples, at other h, and on spoilt data."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.lts.trimming_size import resolve_h
from ..._estimators.regression.problem import Regression, prepare
from ..._estimators.resampling.bootstrap import Resamples, resample
from ..._estimators.resampling.procedure import Dispatch, Procedure
from ..._estimators.resampling.stress import StressTest
from ..._options import check_choice, check_count, check_h, check_jobs, check_progress, check_seed
from ..._typing import Seed
from ..inference.estimates import InferenceResults
from ..inference.intervals import check_number
from .reports import Monitor, Stability, Stress


def _dispatch(title: str, n_jobs: Any, progress: Any) -> Dispatch:
    # None is passed on, so that joblib's own configuration decides.
    return Dispatch(title, None if n_jobs is None else check_jobs(n_jobs), check_progress(progress))


def _several(name: str, values: Any) -> list[Any]:
    listed = list(values) if np.ndim(values) else [values]
    if not listed:
        raise ValueError(f"{name} is empty. Give at least one value, or leave it out.")
    return listed


@dataclass(frozen=True, repr=False, eq=False)
class RefittableResults(InferenceResults):
    """A robust regression that can repeat its own procedure on other data."""

    @property
    @abstractmethod
    def _procedure(self) -> Procedure: ...

    @abstractmethod
    def _regression(self) -> Regression: ...

    def _resample(self, count: int, rng: Seed, dispatch: Dispatch) -> Resamples:
        return resample(
            self._regression(), self._procedure, self._fit, count, check_seed(rng), dispatch
        )

    def conf_int(
        self,
        alpha: float = 0.05,
        *,
        method: str = "t",
        n_resamples: int = 200,
        rng: Seed = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> pd.DataFrame:
        """Confidence intervals, in columns 0 and 1; NaN for a dropped term.

        Parameters
        ----------
        alpha : float
            One less the level: 0.05 gives 95% intervals.
        method : {"t", "bootstrap"}
            "t" takes the selected terms and the flagged rows as given. "bootstrap" repeats the
            tuning, flagging and selection on resamples, and widens each t interval to hold the
            percentile interval.
        n_resamples, rng, n_jobs, progress
            For the bootstrap, as in :meth:`stability`.
        """
        limits = super().conf_int(alpha)
        if check_choice("method", method, ("t", "bootstrap")) == "t":
            return limits
        self._require_covariance()
        count = check_count("n_resamples", n_resamples, int(np.ceil(2 / alpha - 1 - 1e-9)))
        draws = self._resample(count, rng, _dispatch("bootstrap", n_jobs, progress)).params
        if 2 * len(draws) < count:
            raise ValueError(
                f"Only {len(draws):,} of {count:,} resamples can estimate every coefficient, since "
                "some rest on very few rows. Use a smaller model, or method='t'."
            )
        lower, upper = np.quantile(draws, [alpha / 2, 1 - alpha / 2], axis=0, method="weibull")
        own = limits.to_numpy()[self._active]
        limits.loc[self._active] = np.c_[np.minimum(own[:, 0], lower), np.maximum(own[:, 1], upper)]
        return limits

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
        of the data. Tuned penalties are tuned again, and given ones stay.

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
        found = self._resample(count, rng, _dispatch("stability", n_jobs, progress))
        names = pd.Index(self._design.spec.term_names, name="term")
        return Stability(
            pd.Series(found.selected, names, name="selected"),
            self._per_row(found.flagged, "flagged"), count, self.selected, self.outliers,
        )  # fmt: skip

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
        dispatch = _dispatch("monitor", n_jobs, progress)
        problem, procedure = prepare(self._regression()), self._procedure
        if h is None:
            grid = np.linspace(procedure.lowest_h(problem), problem.n, 11).round().astype(int)
            sizes = np.union1d(grid, self._fit.h)
        else:
            sparse = self._fit.sparse_start
            sizes = np.unique([resolve_h(check_h(v), problem, sparse) for v in _several("h", h)])
        fits = list(dispatch.map(partial(procedure.fit, problem), sizes.tolist()))
        index, terms_of = pd.Index(sizes, name="h"), self._design.spec.terms_of
        flags = np.column_stack([self._per_row(fit.flagged, "outlier") for fit in fits])
        counts = [(f.scale, len(terms_of(f.active)), int(f.flagged.sum())) for f in fits]
        return Monitor(
            pd.DataFrame(np.array([fit.params for fit in fits]), index, self._column_index),
            pd.DataFrame(flags, self._design.index, index),
            pd.DataFrame(counts, index, ["scale", "terms", "flagged"]),
            self._fit.h,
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
        repeats : int
            Random choices of rows at each share.
        rng, n_jobs, progress
            As in :meth:`stability`.

        Returns
        -------
        Stress
        """
        dispatch, model = _dispatch("stress", n_jobs, progress), self._regression()
        leverage = check_choice("kind", kind, ("leverage", "vertical")) == "leverage"
        repeats, n, flagged = check_count("repeats", repeats), self.nobs, self.breakdown.flagged
        if shares is None:
            wanted = np.linspace(0, max(0.55 - flagged / n, 0.1), 11)
        else:
            wanted = np.array(
                [check_number("shares", s, 0, 1, closed=True) for s in _several("shares", shares)]
            )
        counts = np.unique(np.minimum(np.round(wanted * n), n - flagged).astype(int))
        movable = self._distances.columns if leverage else np.empty(0, np.intp)
        size = check_number("size", size, 0, 1e12)
        test = StressTest(model, self._procedure, self._fit, movable, size, check_seed(rng))
        items = [(count, repeat) for count in counts.tolist() for repeat in range(repeats)]
        bias, plain, caught = np.reshape(list(dispatch.map(test, items)), (-1, repeats, 3)).T
        columns = {
            "share": (counts + flagged) / n,
            "bias": np.median(bias, axis=0),
            "worst_bias": bias.max(axis=0),
            "ols_bias": np.median(plain, axis=0),
            "caught": caught.mean(axis=0),
        }
        return Stress(pd.DataFrame(columns, pd.Index(counts, name="spoilt")), self.breakdown)
