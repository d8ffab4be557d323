"""Rows of the design at chosen values of some variables: the reference grid, or the data's own."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Spec
from ..._typing import Array
from ...exceptions import ExtrapolationWarning, listing
from ..regression.inputs import Inputs

# A relative step near the cube root of the precision suits a central difference.
STEP = 1e-5


@dataclass(frozen=True)
class Levels:
    """A variable that acts as a factor. ``values`` has a value of its column for each level."""

    name: str
    labels: tuple[Any, ...]
    codes: Array
    values: pd.Series


@dataclass(frozen=True, eq=False)
class Grid:
    """Averages run over the ``kept`` rows, whose ``weights`` sum to 1.

    A design row here has all columns, and then the offset.
    """

    inputs: Inputs
    active: Array
    kept: Array
    weights: Array

    @property
    def spec(self) -> Spec:
        return self.inputs.design.spec

    def columns_of(self, terms: Sequence[int]) -> Array:
        marked = np.zeros(len(self.active), bool)
        for term in terms:
            marked[slice(*self.spec.bounds[term : term + 2])] = True
        return marked

    @cached_property
    def selected(self) -> set[int]:
        owners = np.searchsorted(self.spec.bounds, np.flatnonzero(self.active), side="right") - 1
        return set(owners[owners >= 0].tolist())

    def terms_of(self, name: str) -> list[int]:
        """The selected terms that read a column of the data."""
        return [term for term in self.inputs.terms[name] if term in self.selected]

    def find(self, text: Any) -> str:
        """Find a column of the data by its name, or by that of a term that reads it alone."""
        if isinstance(text, str) and text in self.inputs.terms:
            return text
        if text in self.spec.term_names:
            term = self.spec.terms[self.spec.term_names.index(text)]
            if len(names := self.inputs.sources.read_by(term)) == 1:
                return names[0]
        close = get_close_matches(str(text), list(self.inputs.terms), n=1)
        hint = f"Did you mean {close[0]!r}?" if close else f"They are {listing(self.inputs.terms)}."
        raise ValueError(f"{text!r} is not one of the model's variables. {hint}")

    def levels(self, name: str) -> Levels | None:
        if (factor := self.inputs.factor(name)) is None:
            return None
        firsts = np.unique(factor[2], return_index=True)[1]
        return Levels(*factor, self.inputs.column(name).iloc[firsts].reset_index(drop=True))

    def _needs(self, terms: Sequence[int]) -> list[str]:
        variables = [variable for term in terms for variable in self.spec.terms[term]]
        return self.inputs.sources.read_by([*variables, *self.spec.offsets])

    def _evaluate(self, columns: Mapping[str, Any], terms: Sequence[int]) -> Array:
        frame = pd.DataFrame({k: pd.Series(v).reset_index(drop=True) for k, v in columns.items()})
        with warnings.catch_warnings(action="ignore", category=ExtrapolationWarning):
            X, offset, _ = self.spec.new_rows(frame, self.columns_of(terms))
        return np.column_stack([X, offset])

    def observed(self, name: str, values: Any = None) -> tuple[Array, Array]:
        """Return the columns that a variable moves, and the kept rows with it set to ``values``."""
        terms = self.terms_of(name)
        columns = {each: self.inputs.column(each)[self.kept] for each in self._needs(terms)}
        moved = np.flatnonzero(np.append(self.columns_of(terms) & self.active, True))
        if values is not None:
            columns[name] = values
        return moved, self._evaluate(columns, terms)[:, moved]

    def slopes(self, name: str) -> tuple[Array, Array]:
        """Like :meth:`observed`, for the derivatives by a number, or by a date in days."""
        x = self.inputs.column(name)[self.kept]
        if x.dtype.kind in "mM":
            unit = step = pd.Timedelta(days=1)
        else:
            spread = x.std() or 1.0
            unit, step = 1.0, STEP * x.abs().clip(STEP * spread, spread)
            step = step.clip(lower=1e3 * np.spacing(x.abs()))
        moved, middle = self.observed(name)
        above, below = (
            (self.observed(name, near)[1] - middle) / ((near - x) / unit).to_numpy()[:, None]
            for near in (x + step, x - step)
        )
        # At a jump or at the edge of a function's domain, only the flatter side has a slope.
        flatter = np.where(np.isnan(below) | (np.abs(above) < np.abs(below)), above, below)
        smooth = np.abs(above - below) <= np.abs(flatter)
        return moved, np.where(smooth, (above + below) / 2, flatter)

    def _typical(self, name: str) -> pd.Series:
        if (levels := self.levels(name)) is not None:
            return levels.values
        x = self.inputs.column(name)[self.kept]
        return pd.Series([x.iloc[0] + ((x - x.iloc[0]) * self.weights).sum()])

    def _averaged(self, terms: list[int], focal: Mapping[str, pd.Series]) -> Array:
        """Average some terms equally over the levels of the other factors that they read."""
        count = len(next(iter(focal.values()))) if focal else 1
        others = {name: self._typical(name) for name in self._needs(terms) if name not in focal}
        places = np.indices((count, *map(len, others.values()))).reshape(len(others) + 1, -1)
        columns = {name: values.iloc[places[0]] for name, values in focal.items()}
        columns |= {
            k: v.iloc[rows] for (k, v), rows in zip(others.items(), places[1:], strict=True)
        }
        return self._evaluate(columns, terms).reshape(count, -1, len(self.active) + 1).mean(axis=1)

    def _filled(self, rows: Array, terms: set[int], focal: Mapping[str, pd.Series]) -> Array:
        for term in terms:
            own = np.append(self.columns_of([term]), False)
            rows[:, own] = self._averaged([term], focal)[:, own]
        if self.spec.offsets:
            rows[:, -1] = self._averaged([], focal)[:, -1]
        return rows

    @cached_property
    def center(self) -> Array:
        """The row with each number at its mean, averaged equally over the levels of factors."""
        row = np.zeros((1, len(self.active) + 1))
        row[:, : self.spec.intercept] = 1.0
        return self._filled(row, self.selected, {})[0]

    def reference(self, focal: Mapping[str, pd.Series]) -> Array:
        """Like ``center``, with a row for each of the ``focal`` variables' values."""
        rows = np.tile(self.center, (len(next(iter(focal.values()))), 1))
        return self._filled(rows, {term for name in focal for term in self.terms_of(name)}, focal)

    def estimable(self, rows: Array) -> Array:
        """Mark the rows that do not rest on an empty cell, whose column the fit set aside."""
        aside = self.columns_of(sorted(self.selected)) & ~self.active
        if not aside.any():
            return np.ones(len(rows), bool)
        X = self.inputs.design.X[self.kept]
        unit = np.abs(X).max(axis=0) + 1e-300
        X, rows = X / unit, rows[:, :-1] / np.where(unit > 1e-300, unit, 1.0)
        spanning = np.linalg.lstsq(X[:, self.active], X[:, aside])[0]
        return np.abs(rows[:, aside] - rows[:, self.active] @ spanning).max(axis=1) < 1e-7
