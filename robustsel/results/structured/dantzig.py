"""Results of dantzig."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from ..._estimators.structured.dantzig import DantzigFit, DantzigOptions
from ..._estimators.structured.fit import dantzig_path
from ..._options import check_penalty
from ..._parallel import working
from ..._records import saved_as
from ..._typing import Array
from ...norms import AtomicNorm
from ..path import Path
from .base import StructuredResults, check_lams


@saved_as("DantzigResults")
@dataclass(frozen=True, repr=False, eq=False)
class DantzigResults(StructuredResults):
    """The result of :func:`robustsel.dantzig`."""

    _estimate: DantzigFit
    _options: DantzigOptions

    @property
    def tuning(self) -> dict[str, Any]:
        fit, options = self._estimate, self._options
        basis: dict[str, Any] = {} if fit.noise is None else {"noise": fit.noise}
        if fit.curve is not None:
            basis["criterion"] = "cv"
        return {"norm": options.norm, "lam": fit.lam, **basis, "refit": options.refit}

    @property
    def penalized_params(self) -> pd.Series:
        """The selector's own coefficients, before any refit."""
        return self._per_column(self._estimate.penalized[:, 0])

    @property
    def gap(self) -> float:
        """The relative duality gap, or the relative excess over ``lam`` if that is larger."""
        return self._estimate.gap

    def bounds(self, *norms: AtomicNorm) -> pd.DataFrame:
        """Evaluate the recovery bounds at the fitted slopes, as a guide to sample size and to k.

        The theory needs the true slopes and an independent Gaussian design, so these figures
        describe how hard the problem is. They are no confidence statement.

        Parameters
        ----------
        *norms
            Norms to compare, such as ``KSupport(k)`` for several k. By default, the fit's own.

        Returns
        -------
        DataFrame
            A row per norm. ``width_estimate`` is about the number of rows that recovery needs, and
            ``width_bound`` the paper's bound on it. ``error_rate`` is ``compatibility_bound``
            times ``ball_width_bound`` over the root of the number of rows: the order of the
            error, in units of the noise.
        """
        theta, rows = self._estimate.theta, {}
        if not theta.any():
            raise ValueError("No predictor is selected, so there are no bounds. Lower lam.")
        for norm in norms or (self._options.norm,):
            if not isinstance(norm, AtomicNorm):
                raise ValueError(f"Bounds exist for L1, KSupport and OWL, not for {norm!r:.60}.")
            factor, ball = norm.compatibility_bound(theta), norm.ball_width_bound(len(theta))
            rows[repr(norm)] = {
                "width_estimate": norm.width_estimate(theta, rng=self._structure.seed),
                "width_bound": norm.width_bound(theta),
                "compatibility_bound": factor,
                "ball_width_bound": ball,
                "error_rate": factor * ball / np.sqrt(self.nobs),
            }
        return pd.DataFrame.from_dict(rows, orient="index")

    @cached_property
    def path(self) -> Path:
        """The selector's coefficients along ``lam``, without a refit.

        The criterion is the cross-validated root mean squared error if that chose ``lam``, and
        otherwise the extended BIC.
        """
        return self._tuning_path()

    def path_over(self, lams: Sequence[float]) -> Path:
        """Return the :attr:`path` at your own values of ``lam``."""
        return self._follow(check_lams(lams))

    def _follow(self, lams: Array | None) -> Path:
        with working():
            path = dantzig_path(self._data, self._options, self._fit, self._estimate.lam, lams)
        return self._labelled_path(path, self._estimate.lam)

    def at(self, lam: float) -> Self:
        """Return the fit at another ``lam``. A robust fit keeps its outliers."""
        return self._with(replace(self._options, lam=check_penalty("lam", lam)))

    def _title(self) -> str:
        return f"{'Robust generalised' if self._fit else 'Generalised'} Dantzig selector (dantzig)"

    def _facts(self) -> list[tuple[str, str]]:
        return [*super()._facts(), ("Duality gap", f"{self.gap:.1g}")]

    def _remarks(self) -> Sequence[str]:
        if self._options.refit:
            return ()
        return ("The coefficients are shrunk towards 0. Pass refit=True for their full size.",)
