"""Expand the right side of a formula into model terms, by R's rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from math import comb

from ..exceptions import FormulaError
from .syntax import DOT, Node, label

Term = tuple[Node, ...]
_TermSet = dict[frozenset[Node], None]  # an ordered set

MAX_TERMS = 1_000_000


@dataclass(frozen=True)
class Expansion:
    """The terms in R's order, and the variables that the formula spells out."""

    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Node, ...]
    typed: tuple[Node, ...]


def expand_terms(right: Node, dot: Callable[[], list[Node]]) -> Expansion:
    """Expand ``right``; ``dot`` lists the variables that a dot stands for."""
    if right == DOT:
        return Expansion(tuple((variable,) for variable in dot()), True, (), ())
    expander = _Expander(dot)
    terms: list[Term] = []
    offsets: list[Node] = []
    for members in sorted(expander.expand(right), key=len):
        term = tuple(sorted(members, key=expander.order.__getitem__))
        if not any(variable[:2] == ("call", ("name", "offset")) for variable in term):
            terms.append(term)
        elif len(term) == 1:
            offsets.append(term[0])
        else:
            raise FormulaError("An offset cannot be part of an interaction. Add it with '+'.")
    return Expansion(tuple(terms), expander.intercept, tuple(offsets), tuple(expander.typed))


def _check_size(count: int) -> None:
    if count > MAX_TERMS:
        size = f"{count:,}" if count < 1e18 else "more than 1e18"
        raise FormulaError(
            f"The formula expands to {size} terms, 8 bytes each for every row; the limit is "
            f"{MAX_TERMS:,} terms. Name the interactions that you want."
        )


def _interact(left: _TermSet, right: _TermSet) -> _TermSet:
    _check_size(len(left) * len(right))
    return {a | b: None for a in left for b in right}


def _together(terms: Iterable[frozenset[Node]]) -> _TermSet:
    return {frozenset(chain.from_iterable(terms)): None}


class _Expander:
    def __init__(self, dot: Callable[[], list[Node]]) -> None:
        self.dot = dot
        self.intercept = True
        self.order: dict[Node, int] = {}
        self.typed: dict[Node, None] = {}

    def expand(self, node: Node, adding: bool = True) -> _TermSet:
        match node:
            case ("constant", 0 | 1 as value):
                self.intercept = bool(value) == adding
                return {}
            case ("constant", value):
                hint = "Quote a name with `backticks`" if isinstance(value, str) else "Use I(...)"
                raise FormulaError(f"{label(node)} is not a model term. {hint}.")
            case ("unary", "+", operand):
                return self.expand(operand, adding)
            case ("unary", "-", operand):
                self.expand(operand, not adding)
                return {}
            case ("chain", first, links):
                terms = self.expand(first, adding)
                for operator, operand in links:
                    terms = self.combine(terms, operator, operand, adding)
                    _check_size(len(terms))
                return terms
            case ("unary", operator, _):
                raise FormulaError(f"'{operator}' is not a formula operator. Put it inside I(...).")
        if node != DOT:
            self.typed[node] = None
        variables = self.dot() if node == DOT else [node]
        for variable in variables:
            self.order.setdefault(variable, len(self.order))
        return {frozenset([variable]): None for variable in variables}

    def combine(self, left: _TermSet, operator: str, operand: Node, adding: bool) -> _TermSet:
        if operator == "^":
            return self.power(left, operand)
        right = self.expand(operand, adding != (operator == "-"))
        if operator == "+":
            left.update(right)
            return left
        if operator == "-":
            for term in right:
                left.pop(term, None)
            return left
        if operator not in (":", "*", "/", "%in%"):
            hint = "Random effects are not supported" if operator == "|" else "Put it inside I(...)"
            raise FormulaError(f"'{operator}' is not a formula operator. {hint}.")
        if not left or not right:
            raise FormulaError(f"'{operator}' needs a term on each side. For arithmetic, use I().")
        if operator == ":":
            return _interact(left, right)
        if operator == "*":
            return left | right | _interact(left, right)
        if operator == "/":
            return left | _interact(_together(left), right)
        return _interact(left, _together(right))

    def power(self, base: _TermSet, exponent: Node) -> _TermSet:
        value = exponent[1]
        if (
            exponent[0] != "constant"
            or not isinstance(value, int | float)
            or value < 1
            or value % 1
        ):
            raise FormulaError(
                f"The power in a formula must be a whole number from 1, not {label(exponent)}. "
                "For arithmetic, use I(...)."
            )
        order = int(min(value, len(base)))
        _check_size(sum(comb(len(base), k) for k in range(1, min(order, 64) + 1)))
        terms = base
        for _ in range(order - 1):
            terms = {a | b: None for a in base for b in terms}
        return terms
