"""Expand the right side of a formula into model terms, by R's rules."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain, combinations
from math import comb

from ..exceptions import FormulaError
from .limits import check_margins, check_size
from .syntax import DOT, Node, label

Term = tuple[Node, ...]
_TermSet = dict[frozenset[Node], None]  # an ordered set


@dataclass(frozen=True)
class Expansion:
    """The terms in R's order, and the variables that the formula spells out."""

    terms: tuple[Term, ...]
    intercept: bool
    offsets: tuple[Node, ...]
    typed: tuple[Node, ...]


def expand_terms(right: Node, dot: Callable[[], list[Node]], n_rows: int = 1) -> Expansion:
    """Expand ``right``; ``dot`` lists the variables that a dot stands for."""
    if right == DOT:
        check_size(n_rows, len(variables := dot()))
        return Expansion(tuple(zip(variables)), True, (), ())
    expander = _Expander(dot, n_rows)
    expanded = expander.expand(right)
    check_margins(
        sum(min(2 ** len(members), len(expanded)) for members in expanded if len(members) > 1)
    )
    terms: list[Term] = []
    offsets: list[Node] = []
    typed_offsets = set(filter(_is_offset, expander.typed))
    for members in sorted(expanded, key=len):
        term = tuple(
            sorted(members, key=expander.order.__getitem__) if len(members) > 1 else members
        )
        if typed_offsets.isdisjoint(members):
            terms.append(term)
        elif len(term) == 1:
            offsets.append(term[0])
        else:
            raise FormulaError("An offset cannot be part of an interaction. Add it with '+'.")
    if lost := typed_offsets.difference(offsets):
        raise FormulaError(
            f"{label(lost.pop())} cannot be removed with '-'. To subtract x, write + offset(-x)."
        )
    return Expansion(tuple(terms), expander.intercept, tuple(offsets), tuple(expander.typed))


def _is_offset(variable: Node) -> bool:
    return variable[:2] == ("call", ("name", "offset"))


def _together(terms: Iterable[frozenset[Node]]) -> _TermSet:
    return {frozenset(chain.from_iterable(terms)): None}


class _Expander:
    def __init__(self, dot: Callable[[], list[Node]], n_rows: int) -> None:
        self.dot = dot
        self.n_rows = n_rows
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
                # Each factor of a*b*c doubles the terms, so count them before making any.
                crossed = {
                    part for operator, part in links if operator == "*" and part[0] == "name"
                }
                check_size(self.n_rows, 2 ** len(crossed))
                check_margins(3 ** len(crossed))
                terms = self.expand(first, adding)
                for operator, operand in links:
                    terms = self.combine(terms, operator, operand, adding)
                    check_size(self.n_rows, len(terms))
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
            return self.interact(left, right)
        if operator == "*":
            return left | right | self.interact(left, right)
        if operator == "/":
            return left | self.interact(_together(left), right)
        return self.interact(left, _together(right))

    def interact(self, left: _TermSet, right: _TermSet) -> _TermSet:
        # .:. gives each pair twice, so the product can be double the count.
        check_size(
            self.n_rows, len(left) * len(right) // (1 if left.keys().isdisjoint(right) else 2)
        )
        return {a | b: None for a in left for b in right}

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
        if all(len(term) == 1 for term in base):
            counts = {k: comb(len(base), k) for k in range(1, min(order, 64) + 1)}
            check_size(self.n_rows, sum(counts.values()))
            check_margins(sum(count * 2**k for k, count in counts.items()))
            variables = list(chain.from_iterable(base))
            picks = sorted(pick for k in counts for pick in combinations(range(len(base)), k))
            return {frozenset(variables[j] for j in pick): None for pick in picks}
        terms = base
        for _ in range(order - 1):
            before, terms = len(terms), self.interact(base, terms)
            if len(terms) == before:
                break
        return terms
