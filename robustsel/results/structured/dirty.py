"""Results of dirtyreg with one task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from ..._estimators.structured.dirty import DirtyFit, DirtyOptions, scaled_to
from ..._estimators.structured.fit import dirty_path
from ..._options import check_penalty
from ..._parallel import working
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import listing
from ...plots.parts import parts_map
from ..path import Path
from ..summary import number, one_line
from .base import StructuredResults, check_lams


def check_pair(lam: Any) -> tuple[float | None, float | None]:
    """Read the two penalties. None is to be tuned, and infinity switches a part off."""
    if lam is None:
        return None, None
    if not isinstance(lam, tuple | list | np.ndarray) or np.array(lam, object).shape != (2,):
        raise ValueError(
            "lam must be a pair (penalty on single effects, penalty on groups), or None to tune "
            f"both, not {lam!r}."
        )
    first, second = (
        value
        if value is None or np.array_equal(value, math.inf)
        else check_penalty(f"lam[{k}]", value)
        for k, value in enumerate(lam)
    )
    if first == second == math.inf:
        raise ValueError("lam switches both parts off. Give one a finite penalty, or None.")
    return first, second


@saved_as("DirtyResults")
@dataclass(frozen=True, repr=False, eq=False)
class DirtyResults(StructuredResults):
    """The result of :func:`robustsel.dirtyreg`."""

    _estimate: DirtyFit
    _options: DirtyOptions
    _PLOTS = ("parts", "path")
    _PART_NAMES: ClassVar[tuple[str, str]] = ("Whole groups", "Single effects")

    @property
    def tuning(self) -> dict[str, Any]:
        return {
            "lam": self._estimate.lam,
            "penalty": self._options.penalty,
            **({} if self._options.gamma is None else {"gamma": self._options.gamma}),
            "group_norm": math.inf if self._options.max_norm else 2,
            **({"criterion": "cv"} if None in self._options.lam else {}),
            **({"pool": True} if self._options.pool else {}),
        }

    def _labelled(self, values: Array) -> Any:
        """Label a (columns, tasks) array."""
        return self._per_column(values[:, 0])

    @property
    def penalized_params(self) -> Any:
        """The minimiser of the objective, which is ``params`` unless tasks were pooled."""
        fit = self._estimate
        return self._labelled(fit.params if fit.penalized is None else fit.penalized)

    @property
    def sparse(self) -> Any:
        """The part of the slopes that acts alone: in one column, and in one task."""
        return self._labelled(self._estimate.sparse).iloc[int(self._design.spec.intercept) :]

    @property
    def grouped(self) -> Any:
        """The part of the slopes that comes in whole groups: the slopes less ``sparse``."""
        return self._labelled(self._estimate.grouped).iloc[int(self._design.spec.intercept) :]

    @property
    def groups(self) -> pd.Series:
        """The name of each slope's group."""
        names = np.array(self._structure.group_names, object)[self._structure.labels]
        return pd.Series(names, self.sparse.index, name="group")

    @property
    def whole_groups(self) -> list[str]:
        """Names of the groups that are in the model as a whole."""
        whole = self._estimate.grouped[int(self._design.spec.intercept) :].any(axis=1)
        return [self._structure.group_names[g] for g in np.unique(self._structure.labels[whole])]

    @property
    def shared(self) -> list[str]:
        """Names of the groups that act in every task, which are the :attr:`whole_groups`."""
        return self.whole_groups

    def tidy(self) -> pd.DataFrame:
        """Return a frame with a row per column of the model, with both parts and the group."""
        fit = self._estimate
        return (
            super()
            .tidy()
            .assign(sparse=fit.sparse[:, 0], grouped=fit.grouped[:, 0], group=self.groups)
        )

    @cached_property
    def path(self) -> Path:
        """Coefficients as both penalties fall at this fit's ratio; ``lam`` is the smaller one.

        The criterion is the cross-validated root mean squared error if both penalties were
        tuned, and otherwise the extended BIC. Tasks are not pooled along the path.
        """
        return self._tuning_path()

    def path_over(self, lams: Sequence[float]) -> Path:
        """Return the :attr:`path` at your own values of the smaller penalty."""
        return self._follow(check_lams(lams))

    def _follow(self, lams: Array | None) -> Path:
        pair = self._estimate.lam
        with working():
            path = dirty_path(self._data, self._options, self._fit, pair, lams)
        return self._labelled_path(path, min(pair))

    def at(self, lam: Any) -> Self:
        """Return the fit at a pair of penalties, or at one ``lam`` of the :attr:`path`.

        A robust fit keeps its outliers.
        """
        if lam is not None and np.ndim(lam) == 0:
            lam = scaled_to(self._estimate.lam, check_penalty("lam", lam))
        return self._with(replace(self._options, lam=check_pair(lam)))

    def plot(self, kind: str = "parts", *, ax: Any = None) -> Any:
        """Draw the fit, and return the Axes.

        Parameters
        ----------
        kind : {"parts", "path"}
            A heat map of the grouped and the sparse part on the penalty's scale, or the
            :attr:`path`. A robust fit of one response also has the diagnostics of ``pmreg``.
        ax : Axes, optional
            Where to draw.
        """
        if kind != "parts":
            return super().plot(kind, ax=ax)
        units = self._estimate.units[int(self._design.spec.intercept) :]
        grouped, sparse = (
            pd.DataFrame(part) / np.where(units > 0, units, 1.0)
            for part in (self.grouped, self.sparse)
        )
        return parts_map(grouped, sparse, self._PART_NAMES, self._structure.standardize, ax)

    def _title(self) -> str:
        kind = "Robust sparse" if self._fit else "Sparse"
        return f"{kind} plus group-sparse regression (dirtyreg)"

    def _sparse_names(self) -> list[str]:
        first = int(self._design.spec.intercept)
        columns = np.flatnonzero(self._estimate.sparse[first:, 0]) + first
        return [self._design.spec.column_names[j] for j in columns]

    def _general_facts(self) -> list[tuple[str, str]]:
        return [fact for fact in super()._facts() if fact[0] != "Tuning"]

    def _facts(self) -> list[tuple[str, str]]:
        pair = "({}, {})".format(*(f"{value:.4g}" for value in self._estimate.lam))
        tuning = ", ".join(f"{k} = {v}" for k, v in {**self.tuning, "lam": pair}.items())
        facts = [*self._general_facts(), ("Tuning", tuning)]
        if self._estimate.top == 1:
            return facts
        parts = zip(self._PART_NAMES, (self.whole_groups, self._sparse_names()), strict=True)
        return facts + [(k, listing(map(one_line, names), 15) or "none") for k, names in parts]

    def _coefficient_cells(self, columns: Array) -> dict[str, list[str]]:
        fit, cells = self._estimate, super()._coefficient_cells(columns)
        for name, part in (("grouped", fit.grouped), ("sparse", fit.sparse)) * (fit.top > 1):
            cells[name] = [number(value) if value else "" for value in part[columns, 0]]
        return cells
