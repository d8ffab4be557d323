"""The forms that a column takes while a formula is evaluated.

Numbers are a NumPy array with NaN for a gap: floats of the user's own precision, or Python
integers where float64 would round them. Anything else is a Series, numbered from 0.
"""

import re
import unicodedata
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError

_EXACT = 2.0**53  # float64 holds every integer below this
DATE_KINDS = ("date", "datetime", "datetime64")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
DATE_TEXT = re.compile(
    r"(?:(?P<year_first>\d{4}[-/.]\d\d?[-/.]\d\d?)|(?P<ambiguous>\d\d?[-/.]\d\d?[-/.]\d{4}"
    rf"|\d\d?/\d\d?/\d\d)|\d\d?[- ]{_MONTH}[- ]\d\d(?:\d\d)?|{_MONTH} \d\d?,? \d{{4}})(?:[ t].*)?",
    re.IGNORECASE,
)


def tidy_text(text: str) -> str:
    """Remove what cannot be seen: padding, stray marks and the two spellings of an accent."""
    return unicodedata.normalize("NFC", text.strip().strip("\ufeff\u200b\0").strip())


def _tidy_cells(cells: list[Any]) -> list[Any]:
    return [(tidy_text(cell) or None) if isinstance(cell, str) else cell for cell in cells]


def objects(cells: list[Any]) -> Array:
    return np.fromiter(cells, object, len(cells))


def may_be_rounded(floats: Array) -> bool:
    return bool((np.abs(floats) >= _EXACT).any())


def with_integers(floats: Array, cells: list[Any]) -> Array:
    """Hold each whole number among ``cells`` as a Python integer, and the rest as ``floats``."""
    pairs = zip(floats.tolist(), cells, strict=True)
    return objects([int(cell) if value.is_integer() else value for value, cell in pairs])


def is_narrow(value: Any) -> bool:
    """Whether these are floats of single or half precision."""
    return isinstance(value, np.ndarray) and value.dtype.kind == "f" and value.itemsize < 8


def is_exact(value: Any) -> bool:
    """Whether these are numbers held as Python integers."""
    return isinstance(value, np.ndarray) and value.dtype == object


def float_type(dtype: Any) -> np.dtype:
    """The NumPy float that has a numeric column's own precision."""
    stored = getattr(dtype, "numpy_dtype", getattr(dtype, "subtype", dtype))
    return np.dtype(f"f{min(stored.itemsize, 8)}" if stored.kind == "f" else float)


def is_text(column: pd.Series) -> bool:
    dtype = column.dtype
    if isinstance(dtype, np.dtype):
        return dtype.hasobject and pd.api.types.infer_dtype(column.to_numpy()) == "string"
    return isinstance(dtype, pd.StringDtype)


def holds_levels(column: pd.Series) -> bool:
    """Whether a column is plainly a factor: text, truth values or declared categories."""
    return (
        column.dtype.kind == "b" or isinstance(column.dtype, pd.CategoricalDtype) or is_text(column)
    )


def distinct_cells(column: pd.Series) -> tuple[Array, list[Any]]:
    """Return codes into a list of tidied cells. The code -1 and the cell None are gaps."""
    try:
        plain = isinstance(column.dtype, np.dtype)
        codes, values = pd.factorize(column.to_numpy()) if plain else column.array.factorize()
    except (TypeError, NotImplementedError) as error:
        raise DataError(
            f"Column {column.name} holds lists or other containers. Split it into columns of "
            "single values, or leave it out."
        ) from error
    return codes, _tidy_cells(np.asarray(values, dtype=object).tolist())


def tidy_column(column: pd.Series) -> Any:
    """Give a column its form. Text is tidied, and a blank cell becomes a gap."""
    dtype = column.dtype
    if hasattr(getattr(dtype, "pyarrow_dtype", None), "ordered"):
        return _tidy_categories(_from_dictionary(column))
    if isinstance(dtype, pd.CategoricalDtype):
        return _tidy_categories(column)
    if dtype.kind in "bmMc" or isinstance(dtype, pd.PeriodDtype):
        return column
    if dtype.kind in "fiu":
        floats = column.to_numpy(dtype=float_type(dtype), na_value=np.nan)
        if dtype.kind != "f" and may_be_rounded(floats):
            return with_integers(floats, column.tolist())
        return floats
    codes, cells = distinct_cells(column)
    cells.append(None)
    if all(isinstance(v, Real | Decimal | None) and not isinstance(v, bool) for v in cells):
        floats = np.array(cells, dtype=float)
        return (with_integers(floats, cells) if may_be_rounded(floats) else floats)[codes]
    return pd.Series(objects(cells)[codes], name=column.name, dtype=object)


def _from_dictionary(column: pd.Series) -> pd.Series:
    """An Arrow dictionary declares an order only if it is ordered."""
    values = column.array.__arrow_array__().to_pandas().rename(column.name)
    if values.cat.ordered:
        return values
    return values.cat.reorder_categories(values.cat.categories.sort_values())


def _tidy_categories(column: pd.Series) -> pd.Series:
    given = column.dtype.categories.tolist()
    if (cells := _tidy_cells(given)) == given:
        return column
    numbers, merged = pd.factorize(objects(cells))
    codes = np.append(numbers, -1)[column.array.codes]
    values = pd.Categorical.from_codes(codes, merged, column.dtype.ordered)
    return pd.Series(values, name=column.name)


def kind_of(value: Any) -> str:
    """Name the type of a column's or a constant's cells, as pandas does, ignoring gaps."""
    if isinstance(getattr(value, "dtype", None), pd.CategoricalDtype):
        value = value.dtype.categories
    cells = pd.Series(value if np.ndim(value) else [value]).dropna()
    if cells.dtype.kind == "M" or not len(cells):
        return "datetime64" if len(cells) else "empty"
    return pd.api.types.infer_dtype(cells)


def date_format(value: Any) -> str | None:
    """Tell from its first cell how a text spells dates, or None if it holds none."""
    first = next(iter(value.dropna()), None) if np.ndim(value) else value
    match = DATE_TEXT.fullmatch(first) if isinstance(first, str) else None
    if match and match["year_first"]:
        return "year first"
    return match and ("ambiguous" if match["ambiguous"] else "named month")


def as_instants(value: Any) -> Any:
    """Read dates of any type as pandas holds them. Text must leave no doubt of day and month."""
    values = pd.Series(value if np.ndim(value) else [value])
    if not isinstance(values.array, pd.arrays.DatetimeArray) or not np.ndim(value):
        cells = values.astype(object).where(values.notna())
        for cell in cells.dropna().unique():
            if date_format(cell) == "ambiguous":
                raise ValueError(
                    f"a date written like {cell!r} may have the day or the month first. Write it "
                    "year first, as '2020-01-31', and convert a column with pandas.to_datetime"
                )
        values = pd.to_datetime(cells, format="mixed")
    return values if np.ndim(value) else values.iloc[0]
