"""Categorical variables: their levels and their contrasts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from .._records import saved_as
from .._typing import Array
from ..exceptions import DataError, listing
from .columns import distinct_cells, is_narrow, is_text, objects, tidy_column, tidy_text
from .limits import check_size

CONTRASTS = ("Treatment", "Sum", "Poly", "Helmert", "Diff")


@dataclass(frozen=True)
class Categories:
    """A factor's values as codes into its levels, some of which may be unused; -1 is a gap.

    The faults ``unlisted`` (by ``levels=``) and ``reference`` are judged by :func:`learn_coding`,
    on the rows of the fit alone. ``is_text`` marks the result of ``as.character``.
    """

    codes: Array
    levels: list[Any]
    ordered: bool = False
    is_text: bool = False
    contrast: Any = None
    reference: Any = None
    unlisted: frozenset[Any] = frozenset()

    @property
    def values(self) -> pd.Series:
        if self.ordered:
            return pd.Series(pd.Categorical.from_codes(self.codes, self.levels, ordered=True))
        return pd.Series(objects([*self.levels, None])[self.codes], dtype=object)

    def counts(self) -> Array:
        return np.bincount(self.codes + 1, minlength=len(self.levels) + 1)[1:]

    def used(self) -> list[Any]:
        pairs = zip(self.levels, self.counts().tolist(), strict=True)
        return [level for level, count in pairs if count]

    def with_levels(self, levels: list[Any]) -> "Categories":
        return replace(self, codes=_renumber(self.codes, self.levels, levels), levels=levels)


def _renumber(codes: Array, old: list[Any], new: Any) -> Array:
    numbers = {level: number for number, level in enumerate(new)}
    return np.array([*(numbers.get(level, -1) for level in old), -1], np.int32).take(codes)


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
        count = len(self.levels)
        if full or self.contrasts is None:
            omitted = -1 if full or count == 1 else self.reference
            shown = np.array([k for k in range(count) if k != omitted], codes.dtype)
            block = (shown[:, None] == codes).astype(float)
        else:
            block = self.contrasts.T[:, codes]
        if codes.min(initial=0) < 0:
            block[:, codes < 0] = np.nan
        return block

    def codes(self, values: Any, name: str) -> Array:
        """Number each value by its level, and refuse a level that the fit never saw."""
        marked = categorise(values)
        if tuple(marked.levels) == self.levels:
            return marked.codes
        known = set(self.levels)
        nearest = {level: self._nearest(level) for level in marked.used() if level not in known}
        if unseen := [level for level, found in nearest.items() if found is None]:
            raise DataError(
                f"{name} has a level that the fit has not seen: {listing(map(repr, unseen))}. "
                f"Its levels are {listing(map(repr, self.levels), 10)}."
            )
        found = [nearest.get(level, level) for level in marked.levels]
        return _renumber(marked.codes, found, self.levels)

    def _nearest(self, value: Any) -> Any:
        """Find the one level that is the same fraction, stored with another precision."""
        if not isinstance(value, float):
            return None
        fractions = [level for level in self.levels if isinstance(level, float)]
        same = [level for level in fractions if plain_level(level) == value]
        same = same or [level for level in fractions if np.float32(level) == np.float32(value)]
        return same[0] if len(same) == 1 else None


def plain_level(level: Any) -> Any:
    """Give a level a type that saves and prints well: 2 for 2.0, text for an interval."""
    if isinstance(level, float | np.floating):
        if not float(level).is_integer():
            # As in R, numbers that agree in 15 digits are one level.
            level = float(f"{level:.15g}" if isinstance(level, float) else str(level))
        return int(level) if float(level).is_integer() else level
    if isinstance(level, np.generic):
        level = level.item()
    return level if level is None or isinstance(level, int) else tidy_text(str(level)) or None


def level_text(level: Any) -> str:
    return str(level).upper() if isinstance(level, bool) else str(level)


def _plain_levels(values: Any) -> list[Any]:
    if not np.ndim(values):
        return [plain_level(values)]
    # Iterating over an array keeps the precision of its floats; pandas would widen them.
    stored = np.asarray(values) if hasattr(values, "dtype") else None
    return list(map(plain_level, stored if is_narrow(stored) else values))  # type: ignore[arg-type]


def _from_cells(codes: Array, cells: list[Any], declared: bool = False) -> Categories:
    levels = [level for level in dict.fromkeys(cells) if level is not None]
    if not declared:
        levels.sort(key=lambda level: (isinstance(level, str), level))
    return Categories(_renumber(codes, cells, levels), levels)


def categorise(x: Any) -> Categories:
    """Find the levels of any column: those that it declares, or else its values in order."""
    if isinstance(x, Categories):
        return x
    if not (isinstance(x, np.ndarray) and x.ndim == 1 and x.dtype.kind == "f"):
        column = x if isinstance(x, pd.Series) else pd.Series(x)
        if column.dtype.kind == "b" or is_text(column):
            return _from_cells(*distinct_cells(column))
        x = tidy_column(column)
    if isinstance(x.dtype, pd.CategoricalDtype):
        marked = _from_cells(x.array.codes, _plain_levels(x.dtype.categories), declared=True)
        return replace(marked, ordered=True) if x.dtype.ordered else marked
    codes, cells = pd.factorize(x.array if isinstance(x, pd.Series) else x)
    cells = cells.astype(x.dtype) if is_narrow(x) else cells.tolist()
    return _from_cells(codes, list(map(plain_level, cells)))


def as_factor(x: Any) -> Categories:
    return replace(categorise(x), is_text=False)


def factor(x: Any, levels: Any = None, labels: Any = None) -> Categories:
    marked = as_factor(x)
    if levels is None:
        if labels is not None:
            raise ValueError("labels= needs levels=, so that new data gets the same labels")
        return marked.with_levels(marked.used())
    listed = _plain_levels(levels)
    unlisted = sorted(set(marked.used()).difference(listed), key=str)
    names = listed if labels is None else _plain_levels(labels)
    if len(names) != len(listed):
        raise ValueError("it needs one label for each level")
    codes = _renumber(marked.codes, marked.levels, listed + unlisted)
    named = _from_cells(codes, names + unlisted, declared=True)
    return replace(marked, codes=named.codes, levels=named.levels, unlisted=frozenset(unlisted))


def as_character(x: Any) -> Categories:
    """Text, whose levels sort as text: 10 comes before 2."""
    marked = categorise(x)
    return replace(_from_cells(marked.codes, list(map(level_text, marked.levels))), is_text=True)


def patsy_factor(x: Any, contrast: Any = None, levels: Any = None) -> Categories:
    return replace(factor(x, levels), contrast=contrast)


def relevel(x: Any, ref: Any) -> Categories:
    """As in R, text names a level and a number counts the levels from 1."""
    marked, ref = as_factor(x), plain_level(ref)
    if type(ref) is int:
        first = marked.levels[ref - 1 : ref] if ref > 0 else []
    else:
        first = [level for level in marked.levels if str(ref) in (str(level), level_text(level))]
    moved = marked.with_levels(first + [level for level in marked.levels if level not in first])
    return replace(moved, reference=(ref, first))


def interaction(
    *parts: Any, drop: bool = False, sep: str = ".", lex_order: bool = False
) -> Categories:
    """One factor with a level for each combination that occurs, so ``drop`` changes nothing."""
    factors = [categorise(part) for part in parts]
    codes = np.column_stack([each.codes for each in factors])
    known, step = (codes >= 0).all(axis=1), 1 if lex_order else -1
    cells, numbers = np.unique(codes[known, ::step], axis=0, return_inverse=True)
    names = [
        sep.join(str(each.levels[k]) for each, k in zip(factors, cell, strict=True))
        for cell in cells[:, ::step].tolist()
    ]
    if len(set(names)) < len(names):
        raise ValueError("two combinations get the same name, so pass another sep=")
    combined = np.full(len(codes), -1, np.int32)
    combined[known] = numbers.ravel()
    return Categories(combined, names)


def learn_coding(marked: Categories, name: str) -> Coding:
    """Find the levels in use and their contrasts."""
    levels = marked.used()
    if unlisted := marked.unlisted.intersection(levels):
        raise DataError(
            f"{name} has values that levels= omits: {listing(sorted(map(str, unlisted)))}."
        )
    if marked.reference is not None and set(marked.reference[1]).isdisjoint(levels):
        raise DataError(
            f"{name} has no level {marked.reference[0]!r}; it has {listing(levels)}. "
            "Name a level in quotes, because a bare number is its position."
        )
    if len(levels) == 1:
        # One constant column, which the estimators set aside by name.
        return Coding(tuple(levels), (f"[{levels[0]}]",))
    if marked.contrast is not None:
        check_size(len(levels), len(levels))
        return _patsy_coding(marked.contrast, levels, name)
    if levels == [False, True] and all(isinstance(level, bool) for level in levels):
        return Coding(tuple(levels), ("",))
    return Coding(tuple(levels), tuple([f"[T.{level}]" for level in levels[1:]]))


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
