"""Categorical variables: their levels and their contrasts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._records import saved_as
from .._typing import Array
from ..exceptions import DataError, listing
from .frame import tidy_text
from .limits import check_size

CONTRASTS = ("Treatment", "Sum", "Poly", "Helmert", "Diff")


@dataclass(frozen=True)
class Categories:
    """Values that a formula marks as categorical."""

    values: pd.Series
    levels: list[Any] | None = None
    contrast: Any = None
    reference: Any = None


@saved_as("Coding")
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
    return level if isinstance(level, int | float) else tidy_text(str(level))


def factor(x: Any, levels: Any = None, labels: Any = None) -> Categories:
    marked = x if isinstance(x, Categories) else Categories(pd.Series(x))
    if levels is not None:
        marked = replace(marked, levels=[_plain(level) for level in levels])
    if labels is None:
        return marked
    if marked.levels is None:
        raise ValueError("labels= needs levels=, so that new data gets the same labels")
    renamed = dict(zip(marked.levels, labels, strict=True))
    values = marked.values.astype(object).map(lambda v: renamed.get(v, v))
    return Categories(values, list(map(_plain, labels)))


def patsy_factor(x: Any, contrast: Any = None, levels: Any = None) -> Categories:
    return replace(factor(x, levels), contrast=contrast)


def relevel(x: Any, ref: Any) -> Categories:
    """As in R, text names a level and a number counts the levels from 1."""
    return replace(factor(x), reference=_plain(ref))


def interaction(*parts: Any, sep: str = ".") -> Categories:
    """One factor with a level for each combination that occurs, the first part varying fastest."""
    factors = [factor(part) for part in parts]
    orders = [{level: k for k, level in enumerate(_levels(f, "interaction"))} for f in factors]
    known = ~np.any([f.values.isna() for f in factors], axis=0)
    rows = list(zip(*(map(_plain, f.values[known]) for f in factors), strict=True))
    names = {row: sep.join(map(str, row)) for row in set(rows)}
    if len(set(names.values())) < len(names):
        raise ValueError("two combinations get the same name, so pass another sep=")
    ranked = sorted(names, key=lambda row: list(map(dict.get, orders, row))[::-1])
    values = np.full(len(known), None, dtype=object)
    values[known] = [names[row] for row in rows]
    return Categories(pd.Series(values), [names[row] for row in ranked])


def _levels(marked: Categories, name: str) -> list[Any]:
    """List the levels in use, with the reference first."""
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
    if (reference := marked.reference) is None:
        return levels
    if type(reference) is int:
        first = [level for k, level in enumerate(dict.fromkeys(order), 1) if k == reference]
    else:
        first = [level for level in levels if str(level) == str(reference)]
    if not used.intersection(first):
        raise DataError(
            f"{name} has no level {reference!r}; it has {listing(levels)}. "
            "Name a level in quotes, because a bare number is its position."
        )
    return first + [level for level in levels if level not in first]


def learn_coding(marked: Categories, name: str) -> Coding:
    """Find the levels in use and their contrasts."""
    levels = _levels(marked, name)
    if len(levels) == 1:
        # One constant column, which the estimators set aside by name.
        return Coding(tuple(levels), (f"[{levels[0]}]",))
    if marked.contrast is not None:
        check_size(len(levels), len(levels))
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
    except (patsy.PatsyError, ValueError, TypeError, IndexError) as error:
        raise DataError(f"Cannot code {name}, with levels {listing(levels)}: {error}") from error
    return Coding(tuple(levels), tuple(coded.column_suffixes), contrasts=coded.matrix)
