"""Build a design from a formula and a frame, and decide which rows can be used."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, InvalidValueWarning, Note, counted, listing
from .evaluate import Evaluator
from .factors import Categories, Coding, learn_coding
from .frame import Table, as_frame, check_is_category
from .functions import as_numbers
from .layout import check_size, fully_coded, margins_of, name_columns
from .row_options import option_node, read_subset, read_weights
from .spec import Spec, refuse_infinite
from .syntax import Node, label, parse_formula, quote
from .terms import Expansion, Term, expand_terms


@dataclass(frozen=True)
class Design:
    """The usable rows of a data set, as arrays.

    ``X`` is (rows, columns) and column-major, with the intercept first. ``Y`` has a column per
    response, and none for a one-sided formula. ``used`` marks these rows among the input's, whose
    labels are ``index``. ``factors`` maps each factor's name to its levels and its codes.
    """

    spec: Spec
    X: Array
    Y: Array
    offset: Array | None
    weights: Array | None
    used: Array
    index: pd.Index
    factors: dict[str, tuple[tuple[Any, ...], Array]]
    notes: tuple[Note, ...]

    @property
    def target(self) -> Array:
        """The single response, less the offset."""
        return self.Y[:, 0] if self.offset is None else self.Y[:, 0] - self.offset


def build_design(
    formula: str,
    data: Any,
    env: Mapping[str, Any],
    *,
    subset: Any = None,
    missing: str = "drop",
    weights: Any = None,
    reserved: Sequence[str] = (),
) -> Design:
    """Evaluate ``formula`` on ``data``. A dot skips the ``reserved`` columns."""
    left, right = parse_formula(formula)
    frame = as_frame(data)
    table = Table(frame)
    if not len(frame):
        raise DataError("The data has no rows.")
    responses = _responses(left)
    reader = Evaluator(table, env)
    sources = [*responses, *([option_node(weights, table)] if isinstance(weights, str) else [])]
    taken = {*reserved, *(name for node in sources for name in reader.columns_of(node))}
    expansion = expand_terms(right, lambda: [("name", n) for n in table.names if n not in taken])
    _check_names([*responses, *expansion.typed], table)
    terms, notes = _without_response(expansion.terms, responses)
    check_size(len(frame) if subset is None else 1, len(terms))

    used = np.ones(len(frame), bool) if subset is None else read_subset(subset, table, env).copy()
    if not used.any():
        raise DataError("subset= leaves no rows.")
    row_weights = None if weights is None else read_weights(weights, table, env)
    if row_weights is not None:
        gaps = np.isnan(row_weights) & used
        if missing == "raise" and gaps.any():
            raise DataError(f"weights= is missing in row {table.row_label(int(gaps.argmax()))}.")
        if unweighted := int(np.sum(used & ~(row_weights > 0))):
            notes.append(
                Note(f"{counted(unweighted, 'row')} left out for a zero or missing weight.")
            )
            used &= row_weights > 0
        if not used.any():
            raise DataError("weights= is zero or missing in every row.")

    # Transforms and levels are learnt again once the incomplete rows are gone.
    while True:
        rows = table if used.all() else Table(frame, np.flatnonzero(used))
        variables = _Variables(Evaluator(rows, env), terms, responses, expansion)
        incomplete = variables.incomplete_rows(missing, notes)
        if not incomplete.any():
            break
        used[used] = ~incomplete

    values, codings = variables.coded()
    full = fully_coded(terms, codings, expansion.intercept)
    term_names, column_names, bounds = name_columns(
        terms, values, codings, full, expansion.intercept, rows.size
    )
    spec = Spec(
        formula, tuple(map(label, responses)), expansion.intercept, terms, term_names,
        column_names, bounds, margins_of(terms), expansion.offsets, codings, full,
        variables.evaluator.memory, variables.evaluator.borrowed,
    )  # fmt: skip
    X, Y = spec.matrix(rows, values), variables.stack(responses)
    refuse_infinite(X, column_names, rows)
    return Design(
        spec,
        X,
        Y,
        variables.stack(expansion.offsets).sum(axis=1) if expansion.offsets else None,
        None if row_weights is None else row_weights[used],
        used,
        frame.index,
        {label(node): (coding.levels, values[node]) for node, coding in codings.items()},
        tuple(notes),
    )


def _responses(left: Node | None) -> list[Node]:
    if left is None:
        return []
    if left[:2] == ("call", ("name", "cbind")):
        return [*left[2], *(node for _, node in left[3])]
    return [left]


def _check_names(variables: list[Node], table: Table) -> None:
    for node in variables:
        if node[0] == "name" and node[1] not in table.positions:
            raise table.unknown(node[1])


def _without_response(
    terms: tuple[Term, ...], responses: list[Node]
) -> tuple[tuple[Term, ...], list[Note]]:
    outcome = set(responses)
    kept = tuple(term for term in terms if outcome.isdisjoint(term))
    if len(kept) == len(terms):
        return terms, []
    return kept, [Note("The response also stands on the right side, and was removed from it.")]


class _Variables:
    """The variables of a formula, evaluated on some rows. Plain numeric terms stay in the table."""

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
        self.values = {node: self._read(node) for node in others}
        self._refuse_saved_index()

    def _read(self, node: Node) -> Any:
        if node[0] == "name" and node[1] in self.table.plain:
            return self.table.column(node[1])
        value = self.evaluator.variable(node)
        name = quote(node[1]) if node[0] == "name" else label(node)
        if isinstance(value, pd.Series) and pd.api.types.infer_dtype(value) != "boolean":
            remedy = "leave it out" if node in self.typed else f"leave it out with '- {name}'"
            check_is_category(value, name, self.table, remedy)
        if node not in self.numeric:
            return Categories(value) if isinstance(value, pd.Series) else value
        try:
            return as_numbers(value).reshape(self.table.size)
        except (ValueError, TypeError) as error:
            raise DataError(
                f"{name} must be one numeric column to be a response or offset."
            ) from error

    def _refuse_saved_index(self) -> None:
        for name in self.plain[:1]:
            if re.fullmatch(r"Unnamed: \d+", name) and ("name", name) not in self.typed:
                raise DataError(
                    f"Column {quote(name)} has no header, so it looks like saved row numbers. Read "
                    f"the file with index_col=0, or leave it out with '- {quote(name)}'."
                )

    def _gaps(self) -> dict[Node, Array]:
        gaps = {}
        step = max(1, 2_000_000 // self.table.size)  # bounds the temporary copy
        for first in range(0, len(self.plain), step):
            names = self.plain[first : first + step]
            absent = np.isnan(self.table.numbers(names))
            gaps.update({("name", names[j]): absent[j] for j in np.flatnonzero(absent.any(axis=1))})
        for node, value in self.values.items():
            absent = np.asarray(pd.isna(value.values if isinstance(value, Categories) else value))
            if absent.any():
                gaps[node] = absent.reshape(self.table.size, -1).any(axis=1)
        return gaps

    def incomplete_rows(self, missing: str, notes: list[Note]) -> Array:
        """Mark the rows with a gap, and add to ``notes`` where the gaps are."""
        gaps = self._gaps()
        incomplete = np.zeros(self.table.size, bool)
        for node, absent in gaps.items():
            if missing == "raise":
                raise DataError(
                    f"{label(node)} is missing in row "
                    f"{self.table.row_label(int(absent.argmax()))}. "
                    "Pass missing='drop' to leave such rows out."
                )
            incomplete |= absent
            undefined = absent.copy()
            for name in self.evaluator.columns_of(node):
                undefined &= ~np.asarray(pd.isna(self.table.column(name)))
            if undefined.any():
                text = (
                    f"{label(node)} is undefined in {counted(int(undefined.sum()), 'row')}, such "
                    f"as row {self.table.row_label(int(undefined.argmax()))}; they were left "
                    "out. Check the values, or choose another transform."
                )
                notes.append(Note.warn(InvalidValueWarning, text))
        if gaps:
            worst = sorted(gaps, key=lambda node: -gaps[node].sum())
            where = listing(f"{label(node)} ({gaps[node].sum():,})" for node in worst)
            if incomplete.all():
                raise DataError(
                    f"No complete row is left: values are missing in {where}. "
                    f"Leave out {label(worst[0])}, or fill its gaps."
                )
            count = counted(int(incomplete.sum()), "row")
            notes.append(Note(f"{count} left out for missing values in {where}."))
        return incomplete

    def coded(self) -> tuple[dict[Node, Array], dict[Node, Coding]]:
        """Return numbers or level codes for each variable, and each factor's coding."""
        values, codings = dict(self.values), {}
        for node, value in self.values.items():
            if isinstance(value, Categories):
                codings[node] = learn_coding(value, label(node))
                values[node] = codings[node].codes(value.values, label(node))
        return values, codings

    def stack(self, nodes: Sequence[Node]) -> Array:
        columns = np.array([self.values[node] for node in nodes]).reshape(-1, self.table.size).T
        refuse_infinite(columns, [label(node) for node in nodes], self.table)
        return columns
