"""The columns of the data behind a design's terms, which marginal effects have to vary."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Design, Spec
from ..._design.evaluate import Evaluator
from ..._design.factors import Categories, categorise
from ..._design.frame import Table, as_frame
from ..._design.syntax import Node, label
from ..._records import saved_as
from ..._typing import Array

_MOST_LEVELS = 100  # of a numeric column that is only ever made into factors
_NOT_KEPT = "This fit was saved by version 0.1.0, without the columns behind its terms. Fit again."


@saved_as("Sources")
@dataclass(frozen=True)
class Sources:
    """``reads`` names the columns that each computed variable reads, by the variable's label.

    ``columns`` holds the used rows of those that the design does not hold as they are.
    """

    reads: dict[str, tuple[str, ...]] = field(default_factory=dict)
    columns: dict[str, Any] = field(default_factory=dict)

    def read_by(self, variables: Iterable[Node]) -> list[str]:
        names = (self.reads.get(label(v), ()) if v[0] != "name" else v[1:] for v in variables)
        return list(dict.fromkeys(name for each in names for name in each))


def find_sources(design: Design, data: Any) -> Sources:
    spec = design.spec
    compound = [term for term in spec.terms if len(term) > 1 or term[0][0] != "name"]
    if not compound and not spec.offsets:
        return Sources()
    table, terms = Table(as_frame(data)), set(spec.terms)
    table.keep(design.used)
    evaluator = Evaluator(table, {}, spec.memory)
    variables = dict.fromkeys(v for term in (*compound, spec.offsets) for v in term)
    reads = {label(v): tuple(evaluator.columns_of(v)) for v in variables if v[0] != "name"}
    names = [name for each in reads.values() for name in each]
    names += [v[1] for v in variables if v[0] == "name" and (v,) not in terms]
    present = (name for name in dict.fromkeys(names) if name in table.positions)
    return Sources(reads, {name: _savable(table.exact(name)) for name in present})


def _savable(column: Any) -> Any:
    if isinstance(column, np.ndarray) and not column.dtype.hasobject:
        return column.copy()
    if column.dtype.kind in "bmM":
        return column.copy()
    marked = categorise(column)
    return marked.codes, marked.levels, marked.ordered


def relatives_of(spec: Spec, sources: Sources, keep: Iterable[int]) -> dict[int, tuple[int, ...]]:
    """For each kept term and those within it, list the terms that share a column of the data."""
    kept = sorted({part for term in keep for part in (term, *spec.margins.get(term, ()))})
    if not kept or len(kept) == len(spec.terms):
        return {}
    reads = [set(sources.read_by(term)) for term in spec.terms]
    return {t: tuple(k for k, own in enumerate(reads) if k == t or own & reads[t]) for t in kept}


@dataclass(frozen=True, eq=False)
class Inputs:
    """Reads the data's columns back, for the used rows."""

    design: Design
    sources: Sources

    @cached_property
    def terms(self) -> dict[str, list[int]]:
        """The terms that read each column."""
        terms: dict[str, list[int]] = {}
        for number, term in enumerate(self.design.spec.terms):
            if any(v[0] != "name" and label(v) not in self.sources.reads for v in term):
                raise ValueError(_NOT_KEPT)
            for name in self.sources.read_by(term):
                terms.setdefault(name, []).append(number)
        return terms

    def column(self, name: str) -> pd.Series:
        spec, node = self.design.spec, ("name", name)
        if (held := self.sources.columns.get(name)) is not None:
            return Categories(*held).values if isinstance(held, tuple) else pd.Series(held)
        if node in spec.codings:
            levels, codes = self.design.factors[label(node)]
            return Categories(codes, list(levels)).values
        if (node,) not in spec.terms:
            raise ValueError(_NOT_KEPT)
        return pd.Series(self.design.X[:, spec.bounds[spec.terms.index((node,))]])

    def variables(self, name: str) -> list[Node]:
        """The variables of the formula that read a column."""
        spec = self.design.spec
        found = [*(v for t in self.terms.get(name, ()) for v in spec.terms[t]), *spec.offsets]
        return [v for v in dict.fromkeys(found) if name in self.sources.read_by([v])]

    def factor(self, name: str) -> tuple[str, tuple[Any, ...], Array] | None:
        """The name, the levels and the codes of a column that the model treats as a factor."""
        variables, codings = self.variables(name), self.design.spec.codings
        first = label(variables[0])
        alone = len(variables) == len(self.sources.read_by(variables)) == 1
        if alone and first in self.design.factors:
            return first, *self.design.factors[first]
        column = self.column(name)
        is_number = column.dtype.kind in "fiumM"
        if (
            is_number
            and column.nunique() > 2
            and not (all(v in codings for v in variables) and column.nunique() <= _MOST_LEVELS)
        ):
            return None
        marked = categorise(column)
        marked = marked.with_levels(marked.used())
        return name, tuple(marked.levels), marked.codes
