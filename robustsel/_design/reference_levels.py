"""The columns that treatment contrasts omit, written in terms of those that they keep.

A penalty on contrasts alone treats the reference level unlike the others. With these columns
added, every level of a factor and every cell of an interaction has its own.
"""

from collections import Counter
from functools import cache
from itertools import product
from math import prod

import numpy as np

from .factors import Coding
from .spec import Spec
from .syntax import Node

Cell = frozenset[tuple[Node, int]]  # a level of each factor, and a column of each other variable


def _reference(coding: Coding) -> int | None:
    """The omitted level; None for an indicator, or for contrasts with a meaning of their own."""
    if len(coding.levels) == 1 or coding.suffixes == ("",):
        return None
    if coding.contrasts is None:
        return coding.reference
    omitted = int(coding.contrasts.any(axis=1).argmin())
    treatment = np.delete(np.eye(len(coding.levels)), omitted, axis=1)
    return omitted if np.array_equal(coding.contrasts, treatment) else None


def _shown_cells(spec: Spec, references: dict[Node, int]) -> dict[int, dict[Cell, int]]:
    """Map each term that is understood to its cells and their columns."""
    full, cells = set(spec.full), {}
    widths = {
        term[0]: int(width)
        for term, width in zip(spec.terms, np.diff(spec.bounds), strict=True)
        if len(term) == 1
    }
    wanted = {v for term in spec.terms if not references.keys().isdisjoint(term) for v in term}
    for number, term in enumerate(spec.terms):
        if not wanted.issuperset(term):
            continue
        choices = []
        for variable in term:
            if variable in references:
                omitted = -1 if (number, variable) in full else references[variable]
                shown = [k for k in range(len(spec.codings[variable].levels)) if k != omitted]
            elif variable in spec.codings:
                every = (number, variable) in full
                count = len(spec.codings[variable].column_suffixes(every))
                shown = [-1 - k if every else k for k in range(count)]
            else:
                shown = list(range(widths.get(variable, 1)))
            choices.append([(variable, k) for k in shown])
        start, stop = spec.bounds[number : number + 2].tolist()
        if prod(map(len, choices)) == stop - start:  # the first variable varies fastest
            ordered = map(frozenset, product(*reversed(choices)))
            cells[number] = dict(zip(ordered, range(start, stop), strict=True))
    return cells


def omitted_columns(spec: Spec) -> dict[int, list[dict[int, int]]]:
    """For each term, its omitted columns: each maps columns of the design to their multipliers.

    A factor of two levels needs none, since its one contrast only changes sign.
    """
    found = {variable: _reference(coding) for variable, coding in spec.codings.items()}
    references = {variable: level for variable, level in found.items() if level is not None}
    if not references:
        return {}
    by_term = _shown_cells(spec, references)
    columns: dict[Cell, int] = {frozenset(): 0} if spec.intercept else {}
    for cells in by_term.values():
        columns |= cells

    @cache
    def written(cell: Cell) -> dict[int, int] | None:
        """A reference level is the whole less the other levels."""
        if cell in columns:
            return {columns[cell]: 1}
        for variable, level in sorted(cell, key=repr):
            if references.get(variable) == level:
                rest, count = cell - {(variable, level)}, len(spec.codings[variable].levels)
                others = [written(rest | {(variable, k)}) for k in range(count) if k != level]
                if (whole := written(rest)) is not None and None not in others:
                    total = Counter(whole)
                    for other in others:
                        total.subtract(other)
                    return {column: times for column, times in total.items() if times}
        return None

    omitted = {}
    for number, cells in by_term.items():
        term, present = spec.terms[number], {choice for cell in cells for choice in cell}
        if len(term) == 1 and len(cells) == 1:
            continue
        present |= {(v, references[v]) for v in term if v in references}
        choices = [sorted(choice for choice in present if choice[0] == v) for v in term]
        sums = [written(cell) for cell in map(frozenset, product(*choices)) if cell not in cells]
        if sums and None not in sums:
            omitted[number] = [each for each in sums if each is not None]
    return omitted
