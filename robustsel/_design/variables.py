"""Evaluate the variables of a formula once, and find the rows where they have gaps."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, InvalidValueWarning, Note, counted, listing
from .evaluate import Evaluator
from .factors import Categories, Coding, learn_coding
from .functions import as_numbers
from .mistakes import check_is_category, refuse_row_numbers, refuse_totals
from .spec import refuse_infinite
from .syntax import Node, label, quote
from .terms import Expansion, Term


class Variables:
    """The variables of a formula, evaluated on a table. Plain numeric terms stay in the table."""

    def __init__(
        self,
        evaluator: Evaluator,
        terms: tuple[Term, ...],
        responses: list[Node],
        expansion: Expansion,
    ) -> None:
        self.evaluator = evaluator
        self.table = table = evaluator.table
        self.plain: list[str] = []
        others = dict.fromkeys([*responses, *expansion.offsets])
        self.numeric = set(others)
        self.typed = {*expansion.typed, *responses}
        for term in terms:
            if len(term) == 1 and term[0][0] == "name" and term[0][1] in table.plain:
                self.plain.append(term[0][1])
            else:
                others.update(dict.fromkeys(term))
        refuse_row_numbers((n for n in self.plain if ("name", n) not in self.typed), table)
        self.values = {node: self._read(node) for node in others}

    def _read(self, node: Node) -> Any:
        if node[0] == "name" and node[1] in self.table.plain:
            return self.table.column(node[1])
        value = self.evaluator.variable(node)
        if isinstance(value, pd.Series) and pd.api.types.infer_dtype(value) != "boolean":
            remedy = "leave it out" + f" with '- {_typed(node)}'" * (node not in self.typed)
            check_is_category(value, _typed(node), self.table, remedy)
        if node not in self.numeric:
            return Categories(value) if isinstance(value, pd.Series) else value
        try:
            return as_numbers(value).reshape(self.table.size)
        except (ValueError, TypeError) as error:
            raise DataError(
                f"{_typed(node)} must be one numeric column to be a response or offset. Convert "
                "it to numbers; for several responses, write cbind(y1, y2)."
            ) from error

    def _gaps(self) -> dict[Node, Array]:
        gaps = {}
        for node, value in self.values.items():
            is_factor = isinstance(value, Categories)
            absent = value.values.isna().to_numpy() if is_factor else np.isnan(value)
            if absent.any():
                gaps[node] = absent.reshape(self.table.size, -1).any(axis=1)
        for piece, block in self.table.pieces(self.plain):
            if (absent := np.isnan(block)).any():
                names = self.plain[piece]
                gaps |= {("name", names[j]): absent[j] for j in np.flatnonzero(absent.any(axis=1))}
        return gaps

    def drop_incomplete(self, missing: str, notes: list[Note]) -> Array:
        """Drop the rows with a gap, note where the gaps are, and mark the rows that remain.

        With ``missing="keep"``, gaps stay as NaN, and only rows where a transform fails go.
        """
        gaps, complete = self._gaps(), np.ones(self.table.size, bool)
        if missing == "keep":
            gaps = {node: self._undefined(node, absent) for node, absent in gaps.items()}
            gaps = {node: undefined for node, undefined in gaps.items() if undefined.any()}
        if not gaps:
            return complete
        for node, absent in gaps.items():
            undefined = self._undefined(node, absent)
            if missing == "raise":
                row = int(absent.argmax())
                raise DataError(
                    f"{label(node)} is {'undefined' if undefined[row] else 'missing'} in row "
                    f"{self.table.row_label(row)}. Pass missing='drop' to leave such rows out."
                )
            if undefined.any():
                text = (
                    f"{label(node)} is undefined in {counted(int(undefined.sum()), 'row')}, such "
                    f"as row {self.table.row_label(int(undefined.argmax()))}; they were left "
                    "out. Check the values, or choose another transform."
                )
                notes.append(Note.warn(InvalidValueWarning, text))
            complete &= ~absent
        worst = sorted(gaps, key=lambda node: -gaps[node].sum())
        where = listing(f"{label(node)} ({gaps[node].sum():,})" for node in worst)
        if not complete.any():
            raise DataError(
                f"No complete row is left: values are missing or undefined in {where}. "
                f"Leave out {_typed(worst[0])}, or fill its gaps."
            )
        count = counted(int((~complete).sum()), "row")
        notes.append(Note(f"{count} left out for missing values in {where}."))
        self.table.keep(complete)
        for node, value in self.values.items():
            is_factor = isinstance(value, Categories)
            self.values[node] = (
                replace(value, values=value.values[complete]) if is_factor else value[complete]
            )
        return complete

    def _undefined(self, node: Node, absent: Array) -> Array:
        """Mark the gaps that a transform made out of values that were there."""
        if node[0] == "name":
            return np.zeros_like(absent)
        undefined = absent.copy()
        for name in self.evaluator.columns_of(node):
            column = self.table.column(name)
            if name in self.table.plain:
                refuse_infinite(np.where(absent, column, 0), [name], self.table)
            undefined &= ~np.asarray(pd.isna(column))
        return undefined

    def refuse_totals(self) -> None:
        read = [name for node in self.values for name in self.evaluator.columns_of(node)]
        refuse_totals([name for name in read if name in self.table.plain] + self.plain, self.table)

    def coded(self) -> tuple[dict[Node, Array], dict[Node, Coding]]:
        """Return numbers or level codes for each variable, and each factor's coding."""
        values, codings = dict(self.values), {}
        for node, value in self.values.items():
            if isinstance(value, Categories):
                codings[node] = learn_coding(value, label(node))
                values[node] = codings[node].codes(value.values, label(node))
            else:
                # In an interaction, a zero would turn the infinity into a NaN.
                refuse_infinite(value, [label(node)], self.table)
        return values, codings

    def stack(self, nodes: Sequence[Node]) -> Array:
        return np.array([self.values[node] for node in nodes]).reshape(-1, self.table.size).T


def _typed(node: Node) -> str:
    return quote(node[1]) if node[0] == "name" else label(node)
