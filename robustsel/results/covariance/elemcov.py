"""The results of elemcov and elem_moment."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.covariance.elementary import ElementaryFit, penalty_curves
from ..._estimators.covariance.moments import as_correlation
from ..._estimators.covariance.repair import is_definite
from ..._options import check_choice
from ..._parallel import working
from ..._records import saved_as
from ..._solvers.definite import cholesky, inverse
from ..._solvers.superposition import Superposition
from ..._typing import Array
from ...exceptions import ConvergenceWarning, DataError, Note, counted
from ...plots.matrices import heat_maps, tuning_curve
from ...plots.style import is_single, panel
from ..summary import Section, number
from .base import CovarianceResults, strongest_pairs

_MAX_PAIRS = 15
_TITLES = {"sparse": "Sparse part", "group": "Group-sparse part", "lowrank": "Low-rank part"}


def solver_notes(solution: Superposition) -> list[Note]:
    if solution.converged:
        return []
    text = (
        f"The solver stopped with a relative error of up to {solution.gap:.1g} in the objective "
        f"and {solution.violation:.1g} in the constraints. Put the columns on one scale, or use "
        "larger penalties."
    )
    return [Note.warn(ConvergenceWarning, text)]


def fit_notes(fit: ElementaryFit) -> list[Note]:
    notes = solver_notes(fit.solution)
    if fit.shrinkage:
        text = f"For a safer inverse, the correlations were shrunk by {100 * fit.shrinkage:.2g}%."
        notes.append(Note(text))
    if fit.lowest is not None:
        text = (
            "The components add up to a matrix that is unfit to invert (its correlations have an "
            f"eigenvalue of {fit.lowest:.2g}). As a repair, covariance has its low eigenvalues "
            f"raised to about {fit.floor:.2g} and its variances kept; components is not repaired."
        )
    elif fit.structures == ("lowrank",):
        text = (
            "A low-rank estimate understates the variances and may have no inverse. "
            "structure=('sparse', 'lowrank') keeps them."
        )
    elif not is_definite(fit.covariance):
        text = (
            "The estimate is not positive definite, and these options leave it so. For a repair, "
            "use standardize=True and floor=None."
        )
    else:
        return notes
    return [*notes, Note(text)]


@dataclass(frozen=True, repr=False, eq=False)
class MomentResults:
    """What :func:`robustsel.elem_moment` returns. NumPy reads it as its ``estimate``.

    Attributes
    ----------
    components : tuple
        One part per norm, each with the shape and the labels of the moment.
    objective : float
        The sum of each penalty times the norm of its part.
    gap, violation : float
        The relative errors of the objective and of the constraints; 0 for a closed form.
    converged : bool
        Whether both are within 1e-5.
    """

    components: tuple[Any, ...]
    objective: float
    gap: float
    violation: float
    converged: bool

    @property
    def estimate(self) -> Any:
        """The sum of the components."""
        return sum(self.components)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.asarray(self.estimate, dtype)

    def __repr__(self) -> str:
        parts = counted(len(self.components), "component")
        return f"<MomentResults: {parts} of shape {self.components[0].shape}>"


class NoInverseError(DataError, AttributeError):
    """The estimate is singular or indefinite, and so has no precision."""


@saved_as("ElemcovResults")
@dataclass(frozen=True, repr=False, eq=False)
class ElemcovResults(CovarianceResults):
    """What :func:`robustsel.elemcov` returns."""

    _fit: ElementaryFit

    @property
    def _covariance(self) -> Array:
        return self._fit.covariance

    @cached_property
    def _precision(self) -> Array:
        factor = cholesky(self._covariance) if is_definite(self._covariance) else None
        if factor is None:
            raise NoInverseError(
                "This estimate is not positive definite, so it has no precision and no score. Fit "
                "it with a floor=, or with the default structure and lam."
            )
        return inverse(factor)

    @property
    def _parts(self) -> dict[str, Array]:
        return dict(zip(self._fit.structures, self._fit.solution.parts, strict=True))

    @property
    def components(self) -> dict[str, pd.DataFrame]:
        """Each structure's part, in the data's units. Unless repaired, they add up to the whole."""
        return {name: self._labelled(part, 1) for name, part in self._parts.items()}

    @property
    def repaired(self) -> bool:
        """Whether ``covariance`` was shrunk, or had its low eigenvalues raised."""
        return self._fit.lowest is not None or self._fit.shrinkage > 0

    @cached_property
    def rank(self) -> int:
        """The rank of the low-rank part, and 0 without one."""
        if "lowrank" not in self._parts:
            return 0
        return int(np.linalg.matrix_rank(self._parts["lowrank"], hermitian=True))

    @property
    def objective(self) -> float:
        """The sum of each penalty times the norm of its part, on the scale that was fitted."""
        return self._fit.solution.objective

    @property
    def converged(self) -> bool:
        return self._fit.solution.converged

    @property
    def tuning(self) -> dict[str, Any]:
        """The options of :func:`elemcov` that give this fit, and the ``criterion`` of ``lam``."""
        structures, lams = self._fit.structures, tuple(self._fit.lams.tolist())
        return {
            "structure": structures[0] if len(lams) == 1 else structures,
            "lam": lams[0] if len(lams) == 1 else lams,
            "shrinkage": self._fit.shrinkage,
            "floor": self._fit.floor,
            "criterion": "cv" if self._fit.tuned.any() else None,
        }

    @cached_property
    def cv_curves(self) -> dict[str, pd.Series]:
        """For each structure, the held-out error around its penalty, with the others fixed."""
        fit = self._fit
        with working() as workers:
            curves = penalty_curves(self._sample.moments, fit, workers)
        return {
            name: pd.Series(errors, pd.Index(lams, name=f"lam ({name})"), name="Held-out error")
            for name, (lams, errors) in zip(fit.structures, curves, strict=True)
        }

    def plot(self, kind: str = "components", *, ax: Any = None) -> Any:
        """Draw the estimate or its tuning.

        Parameters
        ----------
        kind : {"components", "correlation", "tuning"}
            A heat map of each part, one of the estimated correlations, or ``cv_curves``.
        ax : Axes, optional
            Where to draw; one per structure, except for "correlation". Given only one for several
            structures, "components" draws their sum.

        Returns
        -------
        Figure or Axes
            The figure if there are several axes. Nothing is shown.
        """
        check_choice("kind", kind, ("components", "correlation", "tuning"))
        if kind == "correlation":
            return heat_maps({"Estimated correlations": self.correlation}, "Correlation", ax)
        if kind == "components":
            maps = {_TITLES[name]: self._labelled(part) for name, part in self._parts.items()}
            if len(maps) > 1 and is_single(ax):
                maps = {"Sum of the parts": self._labelled(np.sum([*self._parts.values()], axis=0))}
            scale = "Correlation" if self._sample.moments.standardize else "Covariance"
            return heat_maps(maps, scale, ax)
        places = panel(1, len(self._parts), ax)
        for curve, lam, place in zip(self.cv_curves.values(), self._fit.lams, places, strict=True):
            tuning_curve(curve, lam, ax=place)
        return places[0] if len(places) == 1 else places[0].figure

    def _title(self) -> str:
        return "Elementary covariance estimate"

    def _headline(self) -> str:
        return f"{' + '.join(self._parts)}, {super()._headline()}"

    def _described(self, structure: str) -> str:
        moments, nonzero = self._sample.moments, np.triu(self._parts[structure], 1) != 0
        if structure == "lowrank":
            return f"rank {self.rank:,}"
        if structure == "sparse" or moments.groups is None:
            pairs = counted(moments.p * (moments.p - 1) // 2, "pair")
            return f"{nonzero.sum():,} of {pairs} nonzero"
        sizes = np.bincount(moments.groups)
        one, other = (moments.groups[side] for side in np.nonzero(nonzero))
        found = np.unique(np.minimum(one, other) * len(sizes) + np.maximum(one, other))
        blocks = len(sizes) * (len(sizes) - 1) // 2 + int(np.sum(sizes > 1))
        return f"{len(found):,} of {counted(blocks, 'block')} nonzero"

    def _facts(self) -> list[tuple[str, str]]:
        fit, facts = self._fit, super()._facts()
        for name, lam, tuned in zip(fit.structures, fit.lams, fit.tuned, strict=True):
            source = "cross-validated" if tuned else "given"
            facts.append((_TITLES[name], f"{self._described(name)}; lam = {lam:.4g} ({source})"))
        if steps := fit.solution.iterations:
            gap = f"objective within {fit.solution.gap:.1g} of the optimum"
            facts.append(("Solver", f"{counted(steps, 'iteration')}; {gap}"))
        return facts

    def _estimate_sections(self) -> list[Section]:
        names, correlation = self._sample.names, as_correlation(self._covariance)
        total = np.sum(self._fit.solution.parts, axis=0)
        rows, columns = strongest_pairs(np.where(total != 0, correlation, 0.0), _MAX_PAIRS + 1)
        if not len(rows):
            return [Section("Strongest correlations: none", (), ())]
        shown = {"correlation": correlation, "covariance": self.covariance.to_numpy()}
        if len(self._parts) > 1:
            shown |= {name: part.to_numpy() for name, part in self.components.items()}
        cells = [
            (f"{names[i]} - {names[j]}", *(number(matrix[i, j], 3) for matrix in shown.values()))
            for i, j in zip(rows[:_MAX_PAIRS], columns[:_MAX_PAIRS], strict=True)
        ]
        footer = f"The {_MAX_PAIRS} strongest are shown; see correlation." * (
            len(rows) > len(cells)
        )
        return [Section("Strongest correlations", ["", *shown], cells, footer)]
