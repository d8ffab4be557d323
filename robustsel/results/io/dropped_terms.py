"""Take the data of dropped terms out of what ``save(data=False)`` writes.

A dropped factor's levels may be people's names. They are in the names of its columns, so all its
columns become one, named after the term.
"""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Design, Spec
from ..._design.absorbed import as_factor
from ..._design.memory import keys_needed
from ..._design.syntax import label
from ..._typing import Array


class DroppedTerms:
    """``spec`` predicts from the ``active`` columns alone, and has the fit's ``columns``."""

    def __init__(self, design: Design, active: Array) -> None:
        spec = design.spec
        kept = set(spec.terms_of(active))
        pairs = zip(spec.terms, spec.term_names, strict=True)
        needed = {variable for term, name in pairs if name in kept for variable in term}
        needed |= {as_factor(v) for factor, _ in design.absorbed for v in factor.variables}
        needed |= set(spec.offsets)
        self.factors = design.factors.keys() - set(map(label, needed))
        self.columns = np.ones(len(active), bool)
        self.renamed: dict[str, str] = {}
        for number, term in enumerate(spec.terms):
            if any(variable in spec.codings and variable not in needed for variable in term):
                start, stop = spec.bounds[number : number + 2]
                self.columns[start + 1 : stop] = False
                self.renamed |= dict.fromkeys(
                    spec.column_names[start:stop], spec.term_names[number]
                )
        self.spec = self._reduced(spec, needed)

    def _reduced(self, spec: Spec, needed: set[Any]) -> Spec:
        keys = keys_needed(needed, spec.memory)
        # A sample holds rows. An empty digest matches no data, so its term is still refused.
        digests = {f"digest of {label(variable)}" for variable in needed}.intersection(spec.memory)
        names = (name for name, kept in zip(spec.column_names, self.columns, strict=True) if kept)
        return replace(
            spec,
            column_names=tuple(self.renamed.get(name, name) for name in names),
            bounds=np.append(0, np.cumsum(self.columns))[spec.bounds],
            codings={node: coding for node, coding in spec.codings.items() if node in needed},
            memory={key: value for key, value in spec.memory.items() if key in keys}
            | dict.fromkeys(sorted(digests), ("", "")),
            functions={key: value for key, value in spec.functions.items() if key in keys},
        )

    def relabel(self, value: Any) -> Any:
        """Merge the dropped factors' rows and columns in a labelled table of estimates."""
        if not self.renamed or not isinstance(value, pd.Series | pd.DataFrame):
            return value
        if isinstance(value, pd.DataFrame) and value.columns.equals(value.index):
            value = self._relabel_rows(value.T).T
        return self._relabel_rows(value)

    def _relabel_rows(self, table: Any) -> Any:
        index = table.index
        hidden = index.get_level_values(-1).isin(list(self.renamed))
        if not hidden.any():
            return table
        if isinstance(table, pd.Series) and table.dtype.kind == "f":
            table = table.mask(hidden & (table != 0))  # one level's estimate is not the term's
        table = table.rename(index=self.renamed, level=index.nlevels - 1)
        return table[~(hidden & table.index.duplicated())]
