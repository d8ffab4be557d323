"""Build a design from a formula and a frame, and decide which rows can be used."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from .._records import saved_as
from .._typing import Array
from ..exceptions import DataError, FormulaError, Note
from .absorbed import Absorbed, absorbed_factors, as_factor, split_at_bar
from .evaluate import Evaluator
from .frame import Table, as_frame
from .indicators import factors_and_indicators
from .layout import fully_coded, margins_of, name_columns
from .mistakes import is_padding
from .row_options import choose_rows
from .spec import Spec, refuse_infinite
from .syntax import Node, label, names_in, parse_formula
from .terms import Term, expand_terms
from .variables import LevelReader, Variables


@saved_as("Design")
@dataclass(frozen=True)
class Design:
    """The usable rows of a data set, as arrays.

    ``X`` is (rows, columns) and column-major, with the intercept first. ``Y`` has a column per
    response, and none for a one-sided formula. ``used`` marks these rows among the input's, whose
    labels are ``index``. ``factors`` maps the name of each factor, and of each numeric
    variable with two values, to its levels and its codes. ``absorbed`` holds each factor after the
    formula's bar with its codes; there is then no intercept.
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
    absorbed: tuple[tuple[Absorbed, Array], ...] = ()

    @property
    def target(self) -> Array:
        """The single response, less the offset."""
        return self.Y[:, 0] if self.offset is None else self.Y[:, 0] - self.offset

    @cached_property
    def cells(self) -> dict[str, tuple[tuple[Any, ...], Array]]:
        """Like ``factors``, for the combinations of levels in each interaction of factors."""
        cells: dict[str, tuple[tuple[Any, ...], Array]] = {}
        for term in self.spec.terms if len(self.factors) > 1 else ():
            if len(names := self.factors_in(term)) > 1:
                levels, codes = zip(*(self.factors[name] for name in names), strict=True)
                combined = np.ravel_multi_index(codes, [len(each) for each in levels])
                _, rows, numbers = np.unique(combined, return_index=True, return_inverse=True)
                parts = (
                    [str(own[k]) for k in c[rows]] for own, c in zip(levels, codes, strict=True)
                )
                cells[":".join(names)] = tuple(map(":".join, zip(*parts, strict=True))), numbers
        return cells

    def factors_in(self, term: Term) -> list[str]:
        """Name the factors among a term's variables."""
        return [name for name in map(label, term) if name in self.factors]


def build_design(
    formula: str,
    data: Any,
    env: Mapping[str, Any],
    *,
    subset: Any = None,
    missing: str = "drop",
    weights: Any = None,
    reserved: Sequence[str] = (),
    absorb: bool = False,
    read_levels: LevelReader | None = None,
) -> Design:
    """Evaluate ``formula`` on ``data``. A dot skips the ``reserved`` columns.

    Fixed effects after a bar are refused unless the caller can ``absorb`` them, and a response
    that has levels unless it can ``read_levels``.
    """
    left, right = parse_formula(formula)
    right, after_bar = split_at_bar(right, absorb)
    grouping = [as_factor(variable) for variables in after_bar for variable in variables]
    table = Table(as_frame(data))
    if not table.size:
        raise DataError("The data has no rows.")
    responses, evaluator = _responses(left), Evaluator(table, env)
    _check_names([*responses, *(v for variables in after_bar for v in variables)], evaluator)
    notes: list[Note] = []
    used, row_weights = choose_rows(table, env, subset, weights, missing, notes)
    table.keep(used)

    taken = {
        *reserved,
        *(name for node in responses + grouping for name in evaluator.columns_of(node)),
    }
    if isinstance(weights, str):
        taken.add(weights)

    def dot() -> list[Node]:
        return [("name", n) for n in table.names if n not in taken and not is_padding(n, table)]

    expansion = expand_terms(right, dot, table.size)
    _check_names(expansion.typed, evaluator)
    terms = _without_response(expansion.terms, responses, notes)
    expansion = replace(expansion, typed=(*expansion.typed, *grouping))
    variables = Variables(evaluator, (*terms, *zip(grouping)), responses, expansion, read_levels)
    used[used] = variables.drop_incomplete(missing, notes)
    values, codings = variables.coded()
    notes += evaluator.notes
    absorbed = absorbed_factors(after_bar, values, codings)
    for node in set(grouping).difference(*terms):
        del values[node], codings[node]

    # The fixed effects span the constant, so factors are coded as beside an intercept.
    intercept = expansion.intercept and not absorbed
    full = fully_coded(terms, codings, intercept or bool(absorbed))
    term_names, column_names, bounds = name_columns(
        terms, values, codings, full, intercept, table.size
    )
    spec = Spec(
        formula, tuple(map(label, responses)), intercept, terms, term_names,
        column_names, bounds, margins_of(terms), expansion.offsets, codings, full,
        evaluator.memory, evaluator.borrowed, weights if isinstance(weights, str) else None,
    )  # fmt: skip
    X = spec.matrix(table, values)
    refuse_infinite(X, column_names, table)
    return Design(
        spec,
        X,
        variables.stack(responses),
        variables.stack(expansion.offsets).sum(axis=1) if expansion.offsets else None,
        None if row_weights is None else row_weights[used],
        used,
        table.frame.index,
        factors_and_indicators(spec, X, values),
        tuple(notes),
        absorbed,
    )


def _responses(left: Node | None) -> list[Node]:
    if left is None:
        return []
    if left[:2] == ("call", ("name", "offset")):
        raise FormulaError("An offset belongs on the right side, as in 'y ~ x + offset(z)'.")
    if left[:2] == ("call", ("name", "cbind")):
        return [*left[2], *(node for _, node in left[3])]
    return [left]


def _check_names(variables: Sequence[Node], evaluator: Evaluator) -> None:
    """Catch a misspelt name, also in a term that the formula only removes."""
    table = evaluator.table
    for node in variables:
        for name in names_in(node, methods=False):
            if name not in table.positions and (node[0] == "name" or not evaluator.knows(name)):
                raise table.unknown(name)


def _without_response(
    terms: tuple[Term, ...], responses: list[Node], notes: list[Note]
) -> tuple[Term, ...]:
    kept = tuple(filter(set(responses).isdisjoint, terms))
    if len(kept) < len(terms):
        notes.append(Note("The response also stands on the right side, and was removed from it."))
    return kept
