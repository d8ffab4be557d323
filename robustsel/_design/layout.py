"""Lay out the columns of each term: their number, their names and their coding."""

from collections.abc import Mapping
from itertools import combinations, pairwise, product
from math import prod

import numpy as np

from .._typing import Array
from ..exceptions import FormulaError
from .factors import Coding
from .limits import MANY_LEVELS, MAX_FACTOR_WORK, check_size
from .syntax import Node, label, quote
from .terms import Term


def fully_coded(
    terms: tuple[Term, ...], codings: Mapping[Node, Coding], intercept: bool
) -> tuple[tuple[int, Node], ...]:
    """Apply R's rule: a factor takes contrasts only if an earlier term spans what they omit."""
    if not codings:
        return ()
    full = []
    holders: dict[Node, list[frozenset[Node]]] = {}
    has_constant = intercept
    for number, term in enumerate(terms):
        members = frozenset(term)
        for variable in (variable for variable in term if variable in codings):
            rest = members - {variable}
            spanned = not rest or any(
                rest <= other for other in min((holders.get(v, []) for v in rest), key=len)
            )
            if not (spanned and has_constant):
                full.append((number, variable))
            has_constant = True
        for variable in term:
            holders.setdefault(variable, []).append(members)
    return tuple(full)


def _as_power(term: Term) -> tuple[Node, float]:
    """Read ``I(x^k)`` and ``I(x * x)`` as a base and its power. Any other variable has power 1."""
    match term[0]:
        case ("call", ("name", "I"), (("chain", base, (("^", ("constant", int(power))),)),), ()):
            return base, power
        case ("call", ("name", "I"), (("chain", base, rest),), ()) if set(rest) == {("*", base)}:
            return base, 1 + len(rest)
    return term[0], 1


def _lower_powers(terms: tuple[Term, ...]) -> dict[int, tuple[int, ...]]:
    if all(term[0][0] == "name" for term in terms):
        return {}
    powers = {number: _as_power(term) for number, term in enumerate(terms) if len(term) == 1}
    lower = {
        number: tuple(k for k, (other, own) in powers.items() if other == base and 0 < own < power)
        for number, (base, power) in powers.items()
        if power > 1
    }
    return {number: found for number, found in lower.items() if found}


def margins_of(terms: tuple[Term, ...]) -> dict[int, tuple[int, ...]]:
    """Map each interaction to the model's terms that it contains, and a power to the lower ones."""
    margins = _lower_powers(terms)
    if not terms or len(terms[-1]) == 1:
        return margins
    numbers = {term: number for number, term in enumerate(terms)}
    for number, term in enumerate(terms):
        if 2 ** len(term) < len(terms):
            parts = (part for size in range(1, len(term)) for part in combinations(term, size))
        else:
            parts = (other for other in terms if set(other) < set(term))
        if found := [numbers[part] for part in parts if part in numbers]:
            found += [lower for part in found for lower in margins.get(part, ())]
            margins[number] = tuple(dict.fromkeys(found))
    return margins


def name_columns(
    terms: tuple[Term, ...],
    values: Mapping[Node, Array],
    codings: Mapping[Node, Coding],
    full: tuple[tuple[int, Node], ...],
    intercept: bool,
    n_rows: int,
) -> tuple[tuple[str, ...], tuple[str, ...], Array]:
    """Return the names of the terms and of the columns, and each term's first column."""
    every_level = set(full)
    term_names, bounds = [], [int(intercept)]
    suffixes: dict[int, list[tuple[str, ...]]] = {}
    for number, term in enumerate(terms):
        if len(term) == 1 and term[0] not in values:
            term_names.append(term[0][1])
            bounds.append(bounds[-1] + 1)
            continue
        term_names.append(":".join(map(label, term)))
        suffixes[number] = [
            codings[variable].column_suffixes((number, variable) in every_level)
            if variable in codings
            else _numeric_suffixes(values[variable])
            for variable in term
        ]
        bounds.append(bounds[-1] + prod(map(len, suffixes[number])))
    _check_factor_width(terms, codings, bounds, n_rows)
    check_size(n_rows, bounds[-1])
    names = ["Intercept"] * intercept
    for number, name in enumerate(term_names):
        if number not in suffixes:
            names.append(name)
            continue
        labels = [label(variable) for variable in terms[number]]
        for choice in product(*reversed(suffixes[number])):
            names.append(":".join(map(str.__add__, labels, reversed(choice))))
    return _distinct(term_names), _distinct(names), np.array(bounds)


def _check_factor_width(
    terms: tuple[Term, ...], codings: Mapping[Node, Coding], bounds: list[int], n_rows: int
) -> None:
    """Refuse factors with so many columns that a fit would stall, and name the way to fit them."""
    if not codings or bounds[-1] <= MANY_LEVELS:
        return
    widths = {
        term: stop - start
        for term, (start, stop) in zip(terms, pairwise(bounds), strict=True)
        if stop - start > MANY_LEVELS and not codings.keys().isdisjoint(term)
    }
    total = sum(widths.values())
    if total**2 * (n_rows + 4 * total) <= MAX_FACTOR_WORK:
        return
    widest = max(widths, key=widths.__getitem__)
    remedy = "Merge levels, or use fewer interactions."
    if all(variable in codings for variable in widest):
        bare = (v[2][0] if v[0] == "call" and len(v[2]) == 1 else v for v in widest)
        factor = "^".join(quote(v[1]) if v[0] == "name" else label(v) for v in bare)
        remedy = (
            f"Absorb it as a fixed effect instead: 'y ~ x | {factor}' in pmreg, ltsreg or "
            "sparselts. Or merge levels."
        )
    raise FormulaError(
        f"{':'.join(map(label, widest))} needs {widths[widest]:,} columns, which for {n_rows:,} "
        f"rows take {8 * n_rows * widths[widest] / 1e9:,.1f} GB and make a very slow fit. {remedy}"
    )


def _numeric_suffixes(value: Array) -> tuple[str, ...]:
    return ("",) if value.ndim == 1 else tuple(f"[{k}]" for k in range(value.shape[1]))


def _distinct(names: list[str]) -> tuple[str, ...]:
    """Quote a name that is taken already, such as a column called Intercept."""
    if len(set(names)) == len(names):
        return tuple(names)
    seen: dict[str, None] = {}
    for name in names:
        while name in seen:
            name = f"`{name}`"
        seen[name] = None
    return tuple(seen)
