"""Find the numeric variables that take two values, which split the rows as a boolean does."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from .._typing import Array
from .factors import plain_level
from .spec import Spec
from .syntax import Node, label

Levels = tuple[tuple[Any, ...], Array]

_FIRST_ROWS = 12  # enough to rule out nearly every other column
_PIECE = 2_000_000  # the most cells in a temporary copy


def factors_and_indicators(spec: Spec, X: Array, values: Mapping[Node, Array]) -> dict[str, Levels]:
    """Give the levels and the codes of each such variable, in the order of the terms."""
    found = {node: (coding.levels, values[node]) for node, coding in spec.codings.items()}
    if spec.response_names:
        for column, levels in _two_valued(X.T, spec.bounds[:-1]):
            term = spec.terms[column]
            if len(term) == 1 and term[0] not in values:
                found[term[0]] = levels
        for node in dict.fromkeys(node for term in spec.terms for node in term if node in values):
            if node not in found and values[node].ndim == 1:
                for _, levels in _two_valued(values[node][None], np.arange(1)):
                    found[node] = levels
    if len(found) > len(spec.codings):
        found = {node: found[node] for term in spec.terms for node in term if node in found}
    return {label(node): levels for node, levels in found.items()}


def _extremes(block: Array) -> tuple[Array, Array, Array]:
    """Return each row's least and greatest value, and whether it has no other."""
    low, high = block.min(axis=1), block.max(axis=1)
    return low, high, ((block == low[:, None]) | (block == high[:, None])).all(axis=1)


def _two_valued(columns: Array, chosen: Array) -> Iterator[tuple[int, Levels]]:
    candidates = _extremes(columns[chosen, :_FIRST_ROWS])[2].nonzero()[0]
    step = max(1, _PIECE // columns.shape[1])
    for start in range(0, len(candidates), step):
        numbers = candidates[start : start + step]
        block = columns[chosen[numbers]]
        low, high, only = _extremes(block)
        for k in (only & (low < high)).nonzero()[0].tolist():
            pair = plain_level(low[k]), plain_level(high[k])
            codes = (block[k] == high[k]).view(np.int8)
            yield int(numbers[k]), ((False, True) if pair == (0, 1) else pair, codes)
