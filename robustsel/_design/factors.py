"""Categorical variables: their levels and their contrasts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, listing

CONTRASTS = ("Treatment", "Sum", "Poly", "Helmert", "Diff")


@dataclass(frozen=True)
class Categories:
    """Values that a formula marks as categorical."""

    values: pd.Series
    levels: list[Any] | None = None
    contrast: Any = None
    reference: Any = None


@dataclass(frozen=True)
class Coding:
    """How a factor's levels become columns. ``contrasts`` is None for treatment coding."""

    levels: tuple[Any, ...]
    suffixes: tuple[str, ...]
    reference: int = 0
    contrasts: Array | None = None

    def column_suffixes(self, full: bool) -> tuple[str, ...]:
        return tuple(f"[{level}]" for level in self.levels) if full else self.suffixes

    def columns(self, codes: Array, full: bool) -> Array:
        """Return a (columns, rows) array, NaN where a code is missing (-1)."""
        levels = np.arange(len(self.levels))
        if full or self.contrasts is None:
            shown = levels if full or len(levels) == 1 else np.delete(levels, self.reference)
            block = (shown[:, None] == codes).astype(float)
        else:
            block = self.contrasts.T[:, codes]
        block[:, codes < 0] = np.nan
        return block

    def codes(self, values: pd.Series, name: str) -> Array:
        """Number each value by its level, and refuse a level that the fit never saw."""
        codes, seen = pd.factorize(values)
        numbers = {level: number for number, level in enumerate(self.levels)}
        found = [_plain(value) for value in seen.tolist()]
        if unseen := [value for value in found if value not in numbers]:
            raise DataError(
                f"{name} has a level that the fit has not seen: {listing(map(repr, unseen))}. "
                f"Its levels are {listing(map(repr, self.levels), 10)}."
            )
        return np.array([*(numbers[value] for value in found), -1], dtype=np.int32)[codes]


def _plain(level: Any) -> Any:
    """Give a level a type that saves and prints well: 2 for 2.0, text for an interval."""
    if isinstance(level, np.generic):
        level = level.item()
    if isinstance(level, float) and level.is_integer():
        return int(level)
    return level if isinstance(level, int | float) else str(level).strip()


def factor(x: Any, levels: Any = None, labels: Any = None) -> Categories:
    marked = x if isinstance(x, Categories) else Categories(pd.Series(x))
    if levels is not None:
        marked = replace(marked, levels=[_plain(level) for level in levels])
    if labels is None:
        return marked
    if marked.levels is None:
        raise ValueError("labels= needs levels=")
    renamed = dict(zip(marked.levels, labels, strict=True))
    return Categories(marked.values.map(lambda v: renamed.get(v, v)), list(map(_plain, labels)))


def patsy_factor(x: Any, contrast: Any = None, levels: Any = None) -> Categories:
    return replace(factor(x, levels), contrast=contrast)


def relevel(x: Any, ref: Any) -> Categories:
    return replace(factor(x), reference=_plain(ref))


def learn_coding(marked: Categories, name: str) -> Coding:
    """Find the levels in use and their contrasts."""
    used = {_plain(value) for value in marked.values.dropna().unique().tolist()}
    if marked.levels is not None:
        if unlisted := used.difference(marked.levels):
            raise DataError(
                f"{name} has values that levels= omits: {listing(sorted(map(str, unlisted)))}."
            )
        order = marked.levels
    elif isinstance(marked.values.dtype, pd.CategoricalDtype):
        order = [_plain(level) for level in marked.values.cat.categories]
    else:
        order = sorted(used, key=lambda level: (isinstance(level, str), level))
    levels = [level for level in dict.fromkeys(order) if level in used]
    if marked.reference is not None:
        first = [level for level in levels if str(level) == str(marked.reference)]
        if not first:
            raise DataError(f"{name} has no level {marked.reference!r}; it has {listing(levels)}.")
        levels = first + [level for level in levels if level not in first]
    if len(levels) == 1:
        # One constant column, which the estimators set aside by name.
        return Coding(tuple(levels), (f"[{levels[0]}]",))
    if marked.contrast is not None:
        return _patsy_coding(marked.contrast, levels, name)
    if all(isinstance(level, bool) for level in levels) and levels == [False, True]:
        return Coding(tuple(levels), ("",))
    return Coding(tuple(levels), tuple(f"[T.{level}]" for level in levels[1:]))


def _patsy_coding(contrast: Any, levels: list[Any], name: str) -> Coding:
    import patsy

    try:
        scheme = contrast() if isinstance(contrast, type) else contrast
        if hasattr(scheme, "code_without_intercept"):
            coded = scheme.code_without_intercept(levels)
        else:
            matrix = np.array(scheme, dtype=float).reshape(len(levels), -1)
            coded = patsy.ContrastMatrix(matrix, [f"[custom{k}]" for k in range(matrix.shape[1])])
    except (patsy.PatsyError, ValueError, TypeError) as error:
        raise DataError(f"Cannot code {name}, with levels {listing(levels)}: {error}") from error
    return Coding(tuple(levels), tuple(coded.column_suffixes), contrasts=coded.matrix)
