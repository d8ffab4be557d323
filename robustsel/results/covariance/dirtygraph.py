"""The results of dirtygraph."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.graph.criterion import partial_correlations
from ..._estimators.graph.dirty import DirtyGraphOptions, Given
from ..._estimators.graph.dirty_fit import DirtyGraphFit, dirty_graph_path, fit_dirty_graph
from ..._estimators.graph.stability import Procedure, dirty_procedure
from ..._estimators.structured.dirty import scaled_to
from ..._options import check_choice, check_penalty
from ..._parallel import working
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import Note
from ...plots.matrices import tuning_curve
from ...plots.paths import path_plot
from ..path import Path
from ..structured.dirty import check_pair
from ..summary import number
from .base import strongest_pairs
from .graph import CRITERIA, CURVE_NAMES, GraphResults, solver_notes
from .sample import Sample

_PATH_EDGES = 1000


def read_penalties(lam: Any, grouped: bool) -> Given:
    """Read ``lam``. One number is the penalty on entries, with no grouped part."""
    if lam is not None and not isinstance(lam, tuple | list | np.ndarray):
        return check_penalty("lam", lam), math.inf
    first, second = check_pair(lam)
    if grouped:
        return first, second
    if first == math.inf:
        raise ValueError("lam[0]=inf leaves only the grouped part, which needs groups=. Pass them.")
    return first, math.inf


def fit_notes(sample: Sample, fit: DirtyGraphFit, one_number: bool) -> tuple[Note, ...]:
    """``one_number`` says that ``lam`` was given as such."""
    notes = solver_notes(fit.ridge, fit.converged, "Raise lam, or pass standardize=True.")
    if len(sample.group_names) == len(sample.names):
        notes.append(Note("Every group has one column, so there is no grouped part."))
    elif sample.group_names and one_number:
        text = (
            "One number for lam penalises single entries only, so groups= has no effect. "
            f"Pass a pair, or lam=({fit.lam[0]:g}, None) to tune the penalty on blocks."
        )
        notes.append(Note(text))
    return (*sample.notes, *notes)


@dataclass(frozen=True, repr=False, eq=False)
class EdgePath(Path):
    """Penalised partial correlations along the smaller penalty, at the fit's ratio of the two.

    ``params`` has a column for each of the 1,000 strongest edges at the last penalty.
    """

    def plot(self, kind: str = "params", *, ax: Any = None) -> Any:
        """Draw the edges ("params") or the "criterion" along the penalty, and return the axes."""
        if check_choice("kind", kind, ("params", "criterion")) == "criterion":
            ax = tuning_curve(self.criterion, self.chosen, ax=ax)
        else:
            ax = path_plot(self.params, self.chosen, "Partial correlation", ax)
        # Over a decade or so, the labels of a logarithmic axis run into each other.
        lams = self.params.index[self.params.index > 0]
        ticks = sorted({float(f"{lam:.1g}") for lam in np.geomspace(lams.min(), lams.max(), 5)})
        ax.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
        ax.minorticks_off()
        return ax


@saved_as("DirtyGraphResults")
@dataclass(frozen=True, repr=False, eq=False)
class DirtyGraphResults(GraphResults):
    """A graph whose precision matrix is ``sparse + grouped``."""

    _fit: DirtyGraphFit
    _options: DirtyGraphOptions

    def at(self, lam: Any) -> "DirtyGraphResults":
        """Return the fit at a pair of penalties, or at one ``lam`` of the :attr:`path`.

        One number keeps this fit's ratio of the two. The penalty and the refit are this fit's.
        """
        sample = self._sample
        if lam is not None and np.ndim(lam) == 0:
            lam = scaled_to(self._fit.lam, check_penalty("lam", lam))
        pair = read_penalties(lam, sample.moments.groups is not None)
        options = replace(self._options, lam=pair, penalty=self._fit.penalty)
        with working() as workers:
            fit = fit_dirty_graph(sample.moments, options, workers)
        return DirtyGraphResults(fit_notes(sample, fit, one_number=False), sample, fit, options)

    def _procedure(self) -> Procedure:
        return dirty_procedure(self._options, self._fit)

    @property
    def _precision(self) -> Array:
        return self._fit.precision

    @property
    def _refitted(self) -> bool:
        return self._fit.penalized is not None

    @property
    def converged(self) -> bool:
        """Whether the solver met its optimality conditions."""
        return self._fit.converged

    @property
    def tuning(self) -> dict[str, Any]:
        """The ``lam``, ``penalty`` and other options that give this fit when passed again."""
        fit, options = self._fit, self._options
        tuning = {"lam": fit.lam, "penalty": fit.penalty, "refit": self._refitted}
        if options.gamma is not None and fit.penalty != "l1":
            tuning["gamma"] = options.gamma
        if options.group_norm != 2:
            tuning["group_norm"] = options.group_norm
        return tuning

    @property
    def penalized_precision(self) -> pd.DataFrame:
        """The minimiser of the objective, which is ``precision`` unless that was refitted."""
        penalized = self._fit.penalized
        return self._labelled(self._precision if penalized is None else penalized, -1)

    @property
    def _grouped(self) -> Array:
        grouped = self._fit.grouped
        return np.zeros(self._precision.shape) if grouped is None else grouped

    @property
    def sparse(self) -> pd.DataFrame:
        """The diagonal of ``precision``, and the edges that stand alone."""
        return self._labelled(self._precision - self._grouped, -1)

    @property
    def grouped(self) -> pd.DataFrame:
        """The part of ``precision`` that comes in whole blocks, within or between groups."""
        return self._labelled(self._grouped, -1)

    @cached_property
    def path(self) -> EdgePath:
        """The edges and the criterion along the penalty, computed on first use."""
        fit, names = self._fit, self._sample.names
        with working() as workers:
            lams, scores, precisions = dirty_graph_path(
                self._sample.moments, self._options, fit, workers
            )
        last = partial_correlations(precisions[-1].toarray())
        rows, columns = strongest_pairs(last, _PATH_EDGES)
        values = [partial_correlations(each.toarray())[rows, columns] for each in precisions]
        labels = [f"{names[i]} - {names[j]}" for i, j in zip(rows, columns, strict=True)]
        index = pd.Index(lams, name="lam")
        return EdgePath(
            params=pd.DataFrame(values, index, labels),
            criterion=pd.Series(scores, index, name=CURVE_NAMES[self._options.criterion]),
            chosen=min(fit.lam),
        )

    def _parts(self) -> dict[str, Array]:
        sparse = self._grouped - self._precision
        np.fill_diagonal(sparse, self._precision.diagonal())
        if self._sample.moments.groups is None:
            return {"Sparse part": sparse}
        return {"Sparse part": sparse, "Grouped part": -self._grouped}

    def _tuning_plot(self, ax: Any) -> Any:
        return self.path.plot("criterion", ax=ax)

    def _title(self) -> str:
        plain = self._sample.moments.groups is None
        return "Sparse graphical model" if plain else "Sparse plus group-sparse graphical model"

    def _facts(self) -> list[tuple[str, str]]:
        fit, edges = self._fit, self._edge_count()
        name = fit.penalty if fit.penalty == "l1" else fit.penalty.upper()
        blocks = "blocks" if self._options.group_norm == 2 else "l-infinity blocks"
        sizes = [
            f"{number(lam, 3)} on {part}"
            for lam, part in zip(fit.lam, ("entries", blocks), strict=True)
            if lam < math.inf
        ]
        if self._sample.moments.groups is not None:
            edges += f"; {np.count_nonzero(self._grouped) // 2:,} in whole blocks"
        origin = f"tuned by {CRITERIA[self._options.criterion]}" if self._options.tuned else "given"
        return [
            *super()._facts(),
            ("Penalty", f"{name}, {' and '.join(sizes)} ({origin})"),
            ("Edges", edges),
            ("Estimates", "refitted without the penalty" if self._refitted else "penalised"),
        ]
