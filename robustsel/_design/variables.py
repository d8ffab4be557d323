"""Evaluate the variables of a formula once, and find the rows where they have gaps."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, InvalidValueWarning, MissingRowsWarning, Note, counted, listing
from .columns import holds_levels
from .evaluate import Evaluator
from .factors import Categories, Coding, learn_coding
from .functions import as_numbers
from .mistakes import checked_categories, refuse_row_numbers
from .row_dependence import fitted_variable
from .spec import refuse_infinite
from .syntax import Node, label, quote
from .terms import Expansion, Term
from .totals import refuse_totals

_LARGE_LOSS = 0.3  # the share of rows whose loss to gaps is announced

# Turns a response that has levels, and its name, into numbers.
LevelReader = Callable[[Categories, str], Array]


class Variables:
    """The variables of a formula, evaluated on a table. Plain numeric terms stay in the table."""

    def __init__(
        self,
        evaluator: Evaluator,
        terms: tuple[Term, ...],
        responses: list[Node],
        expansion: Expansion,
        read_levels: LevelReader | None = None,
    ) -> None:
        self.read_levels = read_levels if len(responses) == 1 else None
        self.evaluator = evaluator
        self.table = table = evaluator.table
        self.plain: list[str] = []
        others = dict.fromkeys([*responses, *expansion.offsets])
        self.numeric = set(others)
        self.responses = set(responses)
        self.typed = {*expansion.typed, *responses}
        for term in terms:
            if len(term) == 1 and term[0][0] == "name" and term[0][1] in table.plain:
                self.plain.append(term[0][1])
            else:
                others.update(dict.fromkeys(term))
        refuse_row_numbers((n for n in self.plain if ("name", n) not in self.typed), table)
        self.values = {node: self._read(node) for node in others}

    def _read(self, node: Node) -> Any:
        table = self.table
        if node[0] == "name" and node[1] in table.plain:
            return table.column(node[1])
        column = table.series(node[1]) if node[0] == "name" else None
        if column is not None and node not in self.numeric and holds_levels(column):
            value = column  # tidying its levels is less work than tidying its cells
        elif node in self.responses:
            value = self.evaluator.variable(node)
        else:
            value = fitted_variable(self.evaluator, node)
        if isinstance(value, np.ndarray):
            value = value.astype(float, copy=False)
        elif isinstance(value, pd.Series):
            remedy = "leave it out" + f" with '- {_typed(node)}'" * (node not in self.typed)
            marked = checked_categories(value, _typed(node), table, remedy)
            as_it_is = node in self.numeric and marked.levels and not self._labelled(node)
            value = value if as_it_is else marked
        if node not in self.numeric:
            return value
        if isinstance(value, Categories) and not value.levels:
            return np.full(table.size, np.nan)
        if isinstance(value, Categories) and self.read_levels and self._labelled(node):
            return self.read_levels(value, _typed(node))
        try:
            return as_numbers(value).reshape(self.table.size)
        except (ValueError, TypeError) as error:
            raise DataError(
                f"{_typed(node)} must be one numeric column to be a response or offset. Convert "
                "it to numbers; for several responses, write cbind(y1, y2)."
            ) from error

    def _labelled(self, node: Node) -> bool:
        return self.read_levels is not None and node in self.responses

    def _gaps(self) -> dict[Node, Array]:
        gaps = {}
        for node, value in self.values.items():
            is_factor = isinstance(value, Categories)
            absent = value.codes < 0 if is_factor else np.isnan(value)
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
            self._refuse_totals(complete)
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
        self._refuse_totals(complete)
        count = counted(int((~complete).sum()), "row")
        notes.append(
            self._loss_note(gaps, complete, f"{count} left out for missing values in {where}.")
        )
        self.table.keep(complete)
        for node, value in self.values.items():
            is_factor = isinstance(value, Categories)
            self.values[node] = (
                replace(value, codes=value.codes[complete]) if is_factor else value[complete]
            )
        return complete

    def _loss_note(self, gaps: dict[Node, Array], complete: Array, text: str) -> Note:
        """Warn of a large loss, and refuse one that comes from a column that nobody asked for."""
        if complete.mean() > 1 - _LARGE_LOSS:
            return Note(text)
        # Wholly empty rows, as a spreadsheet leaves them, are no loss.
        frame, rows = self.table.frame, self.table.rows
        filled = frame.notna().to_numpy().any(axis=1)[slice(None) if rows is None else rows]
        wanted = filled.copy()
        for node in self.typed.intersection(gaps):
            wanted &= ~gaps[node]
        blank = {node: int(np.sum(absent & wanted)) for node, absent in gaps.items()}
        if costly := [node for node, count in blank.items() if 2 * count > wanted.sum()]:
            names = [_typed(node) for node in costly]
            raise DataError(
                f"Column {names[0]} is blank in {blank[costly[0]]:,} of {wanted.sum():,} rows, so "
                f"only {complete.sum():,} would be fitted. Leave it out with "
                f"'- {' - '.join(names[:10])}', or name it in the formula to fit those rows alone."
            )
        if complete.sum() > (1 - _LARGE_LOSS) * filled.sum():
            return Note(text)
        return Note.warn(
            MissingRowsWarning,
            f"{text} Only {complete.sum():,} of {filled.sum():,} are fitted, and they may not be "
            "typical. Fill the gaps, or leave out the columns that have them.",
        )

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

    def _refuse_totals(self, complete: Array) -> None:
        table = self.table
        read: list[str] = []
        for node in self.values:
            read += [node[1]] if node[0] == "name" else self.evaluator.columns_of(node)
        factors = {label(k): v for k, v in self.values.items() if isinstance(v, Categories)}
        refuse_totals([n for n in read if n in table.plain] + self.plain, factors, table, complete)

    def coded(self) -> tuple[dict[Node, Array], dict[Node, Coding]]:
        """Return numbers or level codes for each variable, and each factor's coding."""
        values, codings = dict(self.values), {}
        for node, value in self.values.items():
            if isinstance(value, Categories):
                codings[node] = learn_coding(value, label(node))
                values[node] = codings[node].codes(value, label(node))
            else:
                # In an interaction, a zero would turn the infinity into a NaN.
                refuse_infinite(value, [label(node)], self.table)
        return values, codings

    def stack(self, nodes: Sequence[Node]) -> Array:
        return np.array([self.values[node] for node in nodes]).reshape(-1, self.table.size).T


def _typed(node: Node) -> str:
    return quote(node[1]) if node[0] == "name" else label(node)
