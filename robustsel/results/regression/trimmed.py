"""Results of LTS and sparse LTS."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.absorbed.trimmed import ResumedPanelSparseLTS
from ..._estimators.inference.sampling import Sampling
from ..._estimators.inference.weighted_lasso import WeightedSparseLTS
from ..._estimators.lts.fit import RawFit
from ..._estimators.lts.resume import ResumedSparseLTS
from ..._estimators.resampling.procedure import Procedure
from ..._options import check_penalty
from ..._records import saved_as
from ..._typing import Array
from ..path import Path
from .identification import fit_notes
from .refitted import RefittedResults
from .robust import RobustResults
from .setup import Setup


@dataclass(frozen=True, eq=False)
class Raw:
    """A trimmed fit before reweighting.

    Attributes
    ----------
    params : Series
        Its coefficients.
    objective : float
        The minimised objective.
    subset : Series
        Marks its ``h`` rows among the input's.
    scale : float
        Its residual standard deviation, corrected for trimming and for small samples.
    """

    params: pd.Series
    objective: float
    subset: pd.Series
    scale: float


def _label_raw(results: RobustResults, raw: RawFit) -> Raw:
    subset = results._per_row(raw.subset, "subset")
    return Raw(results._per_column(raw.params), float(raw.objective), subset, float(raw.scale))


@saved_as("LTSResults")
@dataclass(frozen=True, repr=False, eq=False)
class LTSResults(RefittedResults):
    """The result of :func:`robustsel.ltsreg`."""

    _raw: RawFit

    @property
    def raw(self) -> Raw:
        """The LTS fit before reweighting."""
        return _label_raw(self, self._raw)

    @property
    def tuning(self) -> dict[str, Any]:
        return {"h": self._fit.h}

    @property
    def _procedure(self) -> Procedure:
        n, h = self.nobs, self._fit.h
        highest_breakdown = h <= (n + np.count_nonzero(self._active) + 1) // 2
        return Procedure(None, None if highest_breakdown else h / n, self._setup.seed)

    def _title(self) -> str:
        return "Least trimmed squares, reweighted (ltsreg)"


@saved_as("SparseLTSResults", _start_columns="_vetted_columns")
@dataclass(frozen=True, repr=False, eq=False)
class SparseLTSResults(RobustResults):
    """The result of :func:`robustsel.sparselts`."""

    _raw: RawFit
    _setup: Setup
    _lam: float
    _criterion: str
    _tuned: bool
    _start_columns: Array

    @property
    def raw(self) -> Raw:
        """The sparse LTS fit before reweighting."""
        return _label_raw(self, self._raw)

    @property
    def tuning(self) -> dict[str, Any]:
        criterion = {"criterion": self._criterion} if self._tuned else {}
        share = {"l1_ratio": self._setup.l1_ratio} if self._setup.l1_ratio < 1 else {}
        return {"h": self._fit.h, "lam": self._lam, **share, **criterion}

    @property
    def _sampling(self) -> Sampling:
        return self._setup.sampling

    @property
    def _resumed(self) -> ResumedSparseLTS | WeightedSparseLTS:
        plain = (ResumedPanelSparseLTS if self._design.absorbed else ResumedSparseLTS)(
            model=self._setup.regression(self._design),
            fit=self._fit,
            start_columns=self._start_columns,
            criterion=self._criterion,
            seed=self._setup.seed,
        )
        return WeightedSparseLTS(plain) if self._sampling.weighted else plain

    @cached_property
    def path(self) -> Path:
        """Reweighted coefficients along ``lam``."""
        lams, params, scores = self._resumed.along_lam()
        index = pd.Index(lams, name="lam")
        criterion = pd.Series(scores, index, name=self._criterion)
        return Path(pd.DataFrame(params, index, self._column_index), criterion, self._lam)

    def at(self, lam: float) -> "SparseLTSResults":
        """Return the fit at another penalty, with the same rows flagged."""
        penalty = check_penalty("lam", lam)
        fit, raw = self._resumed.at(penalty)
        notes = fit_notes(self._design, fit)
        return replace(self, notes=notes, _fit=fit, _raw=raw, _lam=penalty, _tuned=False)

    def _title(self) -> str:
        return "Sparse least trimmed squares, reweighted (sparselts)"

    def _remarks(self) -> list[str]:
        return [
            "The lasso shrinks these coefficients, so they have no standard errors; pmreg refits."
        ]
