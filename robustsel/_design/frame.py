"""Read the columns of a user's frame as numbers or as categories, or say why they are neither."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, FormulaError, listing
from .syntax import quote

_PIECE = 2_000_000  # the most cells in a temporary copy


def as_frame(data: Any) -> pd.DataFrame:
    """View a pandas, polars or Arrow table, named columns or a single row as a pandas frame."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame().T
    if isinstance(data, Mapping):
        try:
            one_row = data and all(map(pd.api.types.is_scalar, data.values()))
            return pd.DataFrame(dict(data), index=[0] if one_row else None)
        except (ValueError, TypeError) as error:
            shapes = listing(f"{name} {np.shape(column)}" for name, column in data.items())
            raise DataError(f"The columns must be vectors of one length; got {shapes}.") from error
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if hasattr(data, "get_columns"):
        return pd.DataFrame({column.name: _from_polars(column) for column in data.get_columns()})
    if hasattr(data, "column_names") and hasattr(data, "to_pandas"):
        return data.to_pandas()
    raise DataError(
        f"The data must be a DataFrame or a dict of columns, not {type(data).__name__}. "
        "Wrap it in pandas.DataFrame."
    )


def _from_polars(column: Any) -> Any:
    """Convert without pyarrow, which polars' own conversion needs."""
    kind = type(column.dtype).__name__
    if kind == "Enum":
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list())
    if kind in ("List", "Array", "Struct"):
        return column.to_list()
    return pd.Categorical(column.to_list()) if kind == "Categorical" else column.to_numpy()


class Table:
    """Some rows of a frame, with its columns found by name and never modified.

    ``plain`` numbers the columns whose type is numeric, which are read in bulk.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.rows: Array | None = None
        self.size = len(frame)
        self.names = [str(name) for name in frame.columns.tolist()]
        self.positions = {name: position for position, name in enumerate(self.names)}
        if len(self.positions) < len(self.names):
            names = pd.Index(self.names)
            raise DataError(
                f"More than one column is named {listing(names[names.duplicated()].unique())}. "
                "Give each column its own name."
            )
        types = zip(self.names, frame.dtypes.tolist(), strict=True)
        numeric = {name: dtype for name, dtype in types if dtype.kind in "fiu"}
        self.plain = {name: number for number, name in enumerate(numeric)}
        kinds = set(numeric.values())
        if not all(getattr(dtype, "isnative", True) for dtype in kinds):
            # pandas 2 cannot select byte-swapped columns.
            self.frame = frame.astype({frame.columns[self.positions[n]]: float for n in numeric})
        nullable = not all(isinstance(dtype, np.dtype) for dtype in kinds)
        self._gap = {"na_value": np.nan} if nullable else {}
        # Each call to pandas costs more than converting a small frame whole.
        self._whole = self._convert(list(numeric)) if len(numeric) * self.size <= _PIECE else None

    def keep(self, chosen: Array) -> None:
        """Narrow the table to those of its rows that a boolean array marks."""
        if not chosen.all():
            self.rows = np.flatnonzero(chosen) if self.rows is None else self.rows[chosen]
            self.size = len(self.rows)

    def row_label(self, row: int) -> Any:
        position = row if self.rows is None else self.rows[row]
        return self.frame.index[position : position + 1].tolist()[0]

    def _convert(self, names: list[str]) -> Array:
        frame = self.frame
        if names != self.names:
            frame = frame.take([self.positions[name] for name in names], axis=1)
        return frame.to_numpy(dtype=float, **self._gap).T

    def numbers(self, names: list[str]) -> Array:
        """Read plain numeric columns as a (columns, rows) array, which may be the user's own."""
        if self._whole is not None:
            block = self._whole.take([self.plain[name] for name in names], axis=0)
        elif len(names) == 1:
            column = self.frame.iloc[:, self.positions[names[0]]]
            block = column.to_numpy(dtype=float, **self._gap)[None]
        else:
            block = self._convert(names)
        return block if self.rows is None else block[:, self.rows]

    def pieces(self, names: list[str]) -> Iterator[tuple[slice, Array]]:
        """Read many plain numeric columns a few at a time, so that no second copy builds up."""
        step = max(1, _PIECE // max(len(self.frame), 1))
        for first in range(0, len(names), step):
            piece = slice(first, first + step)
            yield piece, self.numbers(names[piece])

    def column(self, name: str) -> Any:
        """Read a column as a float array if it holds numbers, and otherwise as a Series."""
        if name in self.plain:
            return self.numbers([name])[0]
        column = self.frame.iloc[:, self.positions[name]]
        if self.rows is not None:
            column = column.iloc[self.rows]
        return tidy_column(column.reset_index(drop=True))

    def unknown(self, name: str) -> FormulaError:
        return FormulaError(f"The data has no column {quote(name)}. {self._hint(name)}")

    def _hint(self, name: str) -> str:
        for column in self.names:
            if tidy_text(column) == tidy_text(name):
                return (
                    f"There is {column!a}, which differs in spaces or invisible characters. "
                    f"Rename it: data.rename(columns={{{column!a}: {name!r}}})."
                )
        if len(self.names) == 1 and re.search(r"[;\t|,]", self.names[0]):
            return f"The only column is {self.names[0]!r}: read the file again with the right sep=."
        columns = f"The columns are {listing(map(quote, self.names), 8) or 'none'}."
        if 2 * sum(column.startswith("Unnamed: ") for column in self.names) >= len(self.names) > 0:
            return f"{columns} If lines stand above the header, read the file with skiprows=."
        folded = {column.strip().casefold(): column for column in self.names}
        close = get_close_matches(name.casefold(), list(folded), n=1, cutoff=0.4)
        return f"Did you mean {quote(folded[close[0]])}?" if close else columns


def tidy_text(text: str) -> str:
    """Remove what cannot be seen: padding, stray marks and the two spellings of an accent."""
    return unicodedata.normalize("NFC", text.strip().strip("\ufeff\u200b\0").strip())


def tidy_column(column: pd.Series) -> Any:
    """Turn any numeric column into floats, and tidy text; a blank cell becomes a gap."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "bmMc":
        return column
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    try:
        codes, values = pd.factorize(column)
    except (TypeError, NotImplementedError) as error:
        raise DataError(
            f"Column {column.name} holds lists or other containers. Split it into columns of "
            "single values, or leave it out."
        ) from error
    cells = [(tidy_text(v) or None) if isinstance(v, str) else v for v in values.tolist()]
    if all(isinstance(v, Real | Decimal | None) and not isinstance(v, bool) for v in cells):
        return np.array([*cells, None], dtype=float)[codes]
    table = np.fromiter([*cells, None], dtype=object, count=len(cells) + 1)
    return pd.Series(table[codes], name=column.name, dtype=object)
