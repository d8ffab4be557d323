"""The factors after the bar in ``y ~ x | unit + year``, whose effects get no columns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._records import saved_as
from .._typing import Array
from ..exceptions import DataError, FormulaError, listing
from .evaluate import Evaluator
from .factors import Coding
from .frame import Table, as_frame
from .row_dependence import new_variable
from .spec import Spec
from .syntax import DOT, Node, label
from .terms import Term

_FACTOR: Node = ("name", "factor")


@saved_as("Absorbed")
@dataclass(frozen=True)
class Absorbed:
    """An absorbed factor, which combines one or more ``variables`` that have their own ``values``.

    ``cells`` is (levels, variables), and says which of those values make up each level.
    """

    variables: Term
    values: tuple[tuple[Any, ...], ...]
    cells: Array

    @property
    def name(self) -> str:
        return "^".join(map(label, self.variables))

    @property
    def levels(self) -> pd.Index:
        parts = [
            pd.Index(values, name=label(variable)).take(numbers)
            for variable, values, numbers in zip(
                self.variables, self.values, self.cells.T, strict=True
            )
        ]
        return parts[0] if len(parts) == 1 else pd.MultiIndex.from_arrays(parts)

    def only(self, levels: Array) -> "Absorbed":
        """Keep the marked levels, and nothing of the others."""
        values, cells = [], []
        for own, numbers in zip(self.values, self.cells[levels].T, strict=True):
            used, renumbered = np.unique(numbers, return_inverse=True)
            values.append(tuple(own[k] for k in used.tolist()))
            cells.append(renumbered)
        return replace(self, values=tuple(values), cells=np.column_stack(cells))

    def new_codes(self, data: Any, spec: Spec) -> Array:
        """Number new rows by their level, -1 for a gap, and refuse a level that has no effect."""
        evaluator = Evaluator(Table(as_frame(data)), spec.functions, spec.memory)
        parts = [
            Coding(values, ()).codes(new_variable(evaluator, as_factor(variable)), label(variable))
            for variable, values in zip(self.variables, self.values, strict=True)
        ]
        if len(parts) == 1:
            return parts[0]
        wanted = np.column_stack(parts)
        known = pd.MultiIndex.from_arrays(self.cells.T)
        codes = known.get_indexer(pd.MultiIndex.from_arrays(parts))
        if len(unseen := wanted[(codes < 0) & (wanted >= 0).all(axis=1)]):
            levels = replace(self, cells=np.unique(unseen, axis=0)).levels
            raise DataError(
                f"{self.name} has a level that the fit has not seen: {listing(levels.tolist())}."
            )
        return codes


def as_factor(variable: Node) -> Node:
    """Whatever follows the bar is categorical, be it numbers or dates."""
    return variable if variable[:2] == ("call", _FACTOR) else ("call", _FACTOR, (variable,), ())


def _operands(node: Node, operators: tuple[str, ...]) -> list[Node]:
    if node[0] != "chain" or any(operator not in operators for operator, _ in node[2]):
        return [node]
    parts = (node[1], *(operand for _, operand in node[2]))
    return [each for part in parts for each in _operands(part, operators)]


def split_at_bar(right: Node, allowed: bool) -> tuple[Node, tuple[Term, ...]]:
    """Return the right side's terms, and the variables of each factor after its bar."""
    if right[0] != "chain" or right[2][0][0] != "|":
        return right, ()
    terms, ((_, after), *others) = right[1:]
    if not allowed:
        raise FormulaError(
            "This fit cannot absorb fixed effects after '|'; pmreg, ltsreg and sparselts can. "
            "In a regression, a factor with few levels can be a term, as in 'y ~ x + factor(g)'."
        )
    if others:
        raise FormulaError(
            "A formula has only one '|', as in 'y ~ x | unit + year'. It takes no instruments."
        )
    factors = [tuple(dict.fromkeys(_operands(n, ("^", ":")))) for n in _operands(after, ("+",))]
    for variable in (variable for variables in factors for variable in variables):
        if variable[0] == "index":
            raise FormulaError(
                f"Varying slopes such as {label(variable)} cannot be absorbed. Put the interaction "
                "before the bar, as in 'y ~ x + factor(unit):year | unit'."
            )
        if variable == DOT or variable[0] not in ("name", "call"):
            raise FormulaError(
                f"{label(variable)} cannot follow '|'. Name the factors to absorb, joined by '+', "
                "as in 'y ~ x | unit + year', and write region^year for their combinations."
            )
    return terms, tuple({frozenset(variables): variables for variables in factors}.values())


def absorbed_factors(
    factors: Sequence[Term], values: Mapping[Node, Array], codings: Mapping[Node, Coding]
) -> tuple[tuple[Absorbed, Array], ...]:
    """Describe each factor and code its rows, given the coded variables."""
    found = []
    for variables in factors:
        nodes = list(map(as_factor, variables))
        levels = tuple(codings[node].levels for node in nodes)
        codes, cells = values[nodes[0]], np.arange(len(levels[0]))[:, None]
        for node, own in zip(nodes[1:], levels[1:], strict=True):
            pairs, codes = np.unique(codes * np.int64(len(own)) + values[node], return_inverse=True)
            cells = np.column_stack([cells[pairs // len(own)], pairs % len(own)])
        found.append((Absorbed(variables, levels, cells), codes))
    return tuple(found)
