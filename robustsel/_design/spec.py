"""The recipe that turns a table into model columns, for the fitted data and for new data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from math import inf
from typing import Any

import numpy as np
import pandas as pd

from .._records import saved_as
from .._typing import Array
from ..exceptions import DataError, ExtrapolationWarning, warn_user
from .evaluate import Evaluator
from .factors import Coding
from .frame import Table, as_frame
from .functions import as_numbers
from .row_dependence import new_variable
from .syntax import Node, label
from .terms import Term


@saved_as("Spec")
@dataclass(frozen=True)
class Spec:
    """Everything about a design except its rows. All but ``functions`` is plain data.

    Term ``t`` owns the columns ``bounds[t]:bounds[t + 1]``; the intercept, if there is one, is
    column 0 and no term. ``full`` holds the (term, variable) pairs that get a column for every
    level, and ``margins`` the terms that each interaction contains.
    """

    formula: str
    response_names: tuple[str, ...]
    intercept: bool
    terms: tuple[Term, ...]
    term_names: tuple[str, ...]
    column_names: tuple[str, ...]
    bounds: Array
    margins: dict[int, tuple[int, ...]]
    offsets: tuple[Node, ...]
    codings: dict[Node, Coding]
    full: tuple[tuple[int, Node], ...]
    memory: dict[str, Any]
    functions: Mapping[str, Any] = field(default_factory=dict, compare=False)
    weights_column: str | None = None

    def terms_of(self, columns: Array) -> list[str]:
        """Name the terms that own any of the columns marked in a boolean array."""
        owners = np.searchsorted(self.bounds, np.flatnonzero(columns), side="right") - 1
        return [self.term_names[term] for term in np.unique(owners[owners >= 0])]

    def matrix(
        self, table: Table, values: Mapping[Node, Array], wanted: Array | None = None
    ) -> Array:
        """Build the (rows, columns) matrix, column-major, from numbers and level codes.

        A variable that ``values`` omits is a plain numeric column of the table. Terms that
        are not ``wanted`` are left at zero.
        """
        columns = np.zeros((len(self.column_names), table.size))
        columns[: self.intercept] = 1.0
        full = set(self.full)
        plain_names, plain_columns = [], []
        spans = zip(self.terms, pairwise(self.bounds.tolist()), strict=True)
        for number, (term, (start, stop)) in enumerate(spans):
            if wanted is not None and not wanted[number]:
                continue
            if len(term) == 1 and term[0] not in values:
                plain_names.append(term[0][1])
                plain_columns.append(start)
                continue
            parts = [
                self.codings[variable].columns(values[variable], (number, variable) in full)
                if variable in self.codings
                else np.atleast_2d(values[variable].T)
                for variable in term
            ]
            block = parts[0]
            for part in parts[1:]:
                # As in R, the first variable of an interaction varies fastest.
                with np.errstate(over="ignore", invalid="ignore"):
                    block = (part[:, None] * block).reshape(len(part) * len(block), table.size)
            if len(block) != stop - start:
                raise DataError(
                    f"{self.term_names[number]} gives {len(block)} columns here, but gave "
                    f"{stop - start} in the fit. Make its columns the same for any data."
                )
            columns[start:stop] = block
        for piece, block in table.pieces(plain_names):
            columns[plain_columns[piece]] = block
        return columns.T

    def new_rows(self, data: Any, needed: Array | None = None) -> tuple[Array, Array, pd.Index]:
        """Return the matrix, the offset and the index for new data; gaps give NaN.

        Only the terms that own a ``needed`` column are read.
        """
        table = Table(as_frame(data))
        evaluator = Evaluator(table, self.functions, self.memory)
        wanted = None if needed is None else np.diff(np.cumsum(np.r_[0, needed])[self.bounds]) > 0
        values: dict[Node, Array] = {}
        for number, term in enumerate(self.terms):
            for variable in term if wanted is None or wanted[number] else ():
                plain = variable[0] == "name" and variable[1] in table.plain and len(term) == 1
                if variable not in values and (variable in self.codings or not plain):
                    values[variable] = self._read(evaluator, variable)
        matrix = self.matrix(table, values, wanted)
        offset = sum((self._read(evaluator, node) for node in self.offsets), np.zeros(table.size))
        refuse_infinite(matrix, self.column_names, table)
        for note in evaluator.notes:
            warn_user(note.text, ExtrapolationWarning)
        return matrix, offset, table.frame.index

    def new_weights(self, data: Any) -> Array | None:
        """Read the column that weighted the fit, if new data has it; NaN unless positive."""
        table = Table(as_frame(data))
        if self.weights_column not in table.positions:
            return None
        weights = self._read(Evaluator(table, {}), ("name", self.weights_column))
        return np.where(weights > 0, weights, np.nan)

    @staticmethod
    def codes_of(data: Any, column: str, levels: tuple[Any, ...]) -> Array:
        """Number the rows by the level in a column outside the formula; -1 for a gap."""
        table = Table(as_frame(data))
        if column not in table.positions:
            raise table.unknown(column)
        return Coding(levels, ()).codes(table.series(column), column)

    def _read(self, evaluator: Evaluator, variable: Node) -> Array:
        value = new_variable(evaluator, variable)
        if variable in self.codings:
            return self.codings[variable].codes(value, label(variable))
        try:
            numbers = as_numbers(value)
        except ValueError as error:
            raise DataError(f"{label(variable)} was numeric in the fit, but {error}.") from error
        refuse_infinite(numbers, [label(variable)], evaluator.table)
        return numbers


def refuse_infinite(matrix: Array, names: Any, table: Table) -> None:
    """Raise for the first infinite cell, by row label and column name, or the one name given."""
    # These reductions skip NaN and, unlike isinf, need no array of the matrix's size.
    if matrix.size and (
        np.fmax.reduce(matrix, None) == inf or np.fmin.reduce(matrix, None) == -inf
    ):
        row, column = np.argwhere(np.isinf(matrix).reshape(len(matrix), -1))[0]
        raise DataError(
            f"{names[min(column, len(names) - 1)]} is infinite in row {table.row_label(row)}. "
            "Correct the value, or set it to NaN to leave the row out."
        )
