"""Refuse data that would fit without complaint but is not what the user takes it for."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, listing
from .columns import DATE_KINDS, DATE_TEXT, holds_levels, kind_of
from .factors import Categories, categorise
from .frame import Table
from .syntax import quote

_SIGN, _MONEY = r"[-+\u2212]?", r"[$\u20ac\u00a3\u00a5]?"
_NUMBER = re.compile(
    rf"[(<>~=']? ?{_SIGN} ?{_MONEY} ?{_SIGN}[.,]?\d[\d.,'\u2019 ]*(?:e{_SIGN}\d+)? ?[-%)]?{_MONEY}"
)
_QUANTITY = re.compile(rf"{_SIGN}\d[\d., ]*[^\W\d][\w/]{{0,7}}")
_DATE = re.compile(rf"{DATE_TEXT.pattern}|\d\d?:\d\d:\d\d(?: .*)?")
_DIGIT = re.compile(r"\d")
_COUNTERS = {"", "index", "level_0", "rownames", "row.names", "...1", "id", "ID", "Id"}
_MOST_CODES = 30  # more distinct numbers than this, held as text, are measurements
_MOST_DOSES = 12  # likewise for numbers with a unit
_LONGEST = 40  # characters that can still be a number or a date


def checked_categories(column: pd.Series, name: str, table: Table, remedy: str) -> Categories:
    """Refuse text that is really numbers, dates or row labels, before it becomes dummies."""
    dtype = column.dtype
    declared = isinstance(dtype, pd.CategoricalDtype)
    if not holds_levels(column):
        if dtype.kind in "mM" or kind_of(column) in (*DATE_KINDS, "period", "time", "timedelta"):
            raise _dates_error(name, remedy)
        if dtype.kind == "c":
            raise DataError(f"Column {name} holds complex numbers. Use its real part or {remedy}.")
    marked = categorise(column)
    cells = [] if declared else list(map(str, marked.levels))
    texts = [" ".join(unicodedata.normalize("NFKC", cell).casefold().split()) for cell in cells]
    if _DIGIT.search("".join(texts)):
        sizes = marked.counts()
        if 2 * sizes[_matches(_DATE, texts)].sum() > sizes.sum():
            raise _dates_error(name, remedy)
        if _are_numbers(texts, sizes):
            raise _numbers_error(column, name, table)
    if len(marked.levels) > 4:
        levels, rows = marked.used(), np.count_nonzero(marked.codes >= 0)
        if len(levels) > max(0.8 * rows, 4):
            raise DataError(
                f"Column {name} has {len(levels):,} different values in {rows:,} rows, such as "
                f"{levels[0]!r}, so it labels the rows. Make it the index, or {remedy}."
            )
    _check_spellings(cells, texts, name)
    return marked


def _matches(pattern: re.Pattern[str], texts: list[str]) -> Array:
    return np.array([len(text) <= _LONGEST and bool(pattern.fullmatch(text)) for text in texts])


def _are_numbers(texts: list[str], sizes: Array) -> bool:
    # A reader would have parsed clean digits, so a few of them were made text on purpose.
    if len(texts) <= min(_MOST_CODES, sizes.sum() / 2) and all(map(str.isdigit, texts)):
        return False
    numbers = _matches(_NUMBER, texts)
    return bool(
        2 * sizes[numbers].sum() > sizes.sum()
        or numbers.sum() > max(len(texts) / 2, 4)
        or _matches(_QUANTITY, texts).sum() > max(0.9 * len(texts), _MOST_DOSES)
    )


def _check_spellings(cells: list[str], texts: list[str], name: str) -> None:
    spellings: dict[str, list[str]] = {}
    for cell, text in zip(cells, texts, strict=True):
        spellings.setdefault(text.rstrip("."), []).append(cell)
    for word, found in spellings.items() if len(spellings) < len(cells) else ():
        # Case carries meaning in short codes and in genotypes such as AaBb.
        ordinary = (c.islower() or c.isupper() or c.istitle() or " " in c for c in found)
        if len(found) > 1 and (len(word) > 2 or word == "no") and all(ordinary):
            raise DataError(
                f"Column {name} spells one level in several ways: {listing(map(repr, found))}. "
                f"Make them agree, or write factor({name}) if they are different levels."
            )


def _numbers_error(column: pd.Series, name: str, table: Table) -> DataError:
    if (header := str(column.name)) in table.positions and quote(header) == name:
        table = table.take(None)  # the cell at fault may be in a row that subset= leaves out
        column = table.series(header)
    present = categorise(column).values.dropna()
    row = int(pd.to_numeric(present, errors="coerce").isna().idxmax())
    return DataError(
        f"Column {name} looks numeric but holds text, such as {present[row]!r} in row "
        f"{table.row_label(row)}. Convert it to numbers (see na_values=, decimal= and "
        f"thousands= in pandas.read_csv), or write factor({name}) if these are categories."
    )


def _dates_error(name: str, remedy: str) -> DataError:
    return DataError(
        f"Column {name} holds dates or times. Convert it to a number, such as days since the "
        f"start, or {remedy}."
    )


def is_padding(name: str, table: Table) -> bool:
    """Whether a column has neither header nor values, as a trailing separator leaves it."""
    return name.startswith("Unnamed: ") and bool(pd.isna(table.column(name)).all())


def refuse_row_numbers(names: Iterable[str], table: Table) -> None:
    """Refuse a saved index among the plain numeric columns that a dot brought in."""
    for name in names:
        if name.startswith("Unnamed: "):
            cause = "has no header, so it looks like saved row numbers"
        elif name in _COUNTERS and _counts_rows(table.column(name)):
            cause = "only numbers the rows"
        else:
            continue
        way_out = f"leave it out with '- {quote(name)}'" if name else "drop it"
        raise DataError(
            f"Column {quote(name)} {cause}. Make it the index (index_col= in pandas.read_csv), "
            f"or {way_out}."
        )


def _counts_rows(values: Array) -> bool:
    return len(values) > 4 and bool(np.all(np.diff(np.sort(values)) == 1))
