"""Read the columns of a user's frame by name, or say why one is not there."""

import re
from collections.abc import Iterator
from copy import copy
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, FormulaError, listing
from .columns import float_type, may_be_rounded, tidy_column, tidy_text
from .containers import as_frame
from .syntax import quote

__all__ = ["Table", "as_frame"]

_PIECE = 2_000_000  # the most cells in a temporary copy


class Table:
    """Some rows of a frame, with its columns found by name and never modified.

    ``plain`` numbers the columns whose type is numeric, which are read in bulk.
    """

    def __init__(self, frame: pd.DataFrame) -> None:
        self.frame = frame
        self.rows: Array | None = None
        self.size = len(frame)
        self._labels = np.asarray(frame.columns, dtype=object).tolist()
        self.names = list(map(str, self._labels))
        self.positions = {name: position for position, name in enumerate(self.names)}
        if len(self.positions) < len(self.names):
            names = pd.Index(self.names)
            raise DataError(
                f"More than one column is named {listing(names[names.duplicated()].unique())}. "
                "Give each column its own name."
            )
        self.dtypes = dict(zip(self.names, frame.dtypes.tolist(), strict=True))
        numeric = {name: dtype for name, dtype in self.dtypes.items() if dtype.kind in "fiu"}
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

    def take(self, rows: Array | None) -> "Table":
        """Return a table of these of its rows, by position; for None, of all the frame's rows."""
        other = copy(self)
        other.rows = rows if rows is None or self.rows is None else self.rows[rows]
        other.size = len(self.frame if rows is None else rows)
        return other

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

    def series(self, name: str) -> pd.Series:
        """Return a column as the user holds it."""
        position = self.positions[name]
        named = isinstance(self._labels[position], str)  # a lookup by name is twice as fast
        column = self.frame[self._labels[position]] if named else self.frame.iloc[:, position]
        return column if self.rows is None else column.iloc[self.rows]

    def exact(self, name: str) -> Any:
        """Read a column without changing any value, in a form of :mod:`.columns`."""
        if name in self.plain:
            floats, dtype = self.numbers([name])[0], self.dtypes[name]
            if dtype.kind == "f":
                return floats.astype(float_type(dtype), copy=False)
            if not may_be_rounded(floats):
                return floats
        return tidy_column(self.series(name).reset_index(drop=True))

    def column(self, name: str) -> Any:
        """Read a column as a float64 array if it holds numbers, and otherwise as a Series."""
        if name in self.plain:
            return self.numbers([name])[0]
        values = self.exact(name)
        return values.astype(float) if isinstance(values, np.ndarray) else values

    def unknown(self, name: str) -> FormulaError:
        return FormulaError(f"The data has no column {quote(name)}. {self._hint(name)}")

    def _hint(self, name: str) -> str:
        if name in self.frame.index.names:
            return "It is a level of the index: pass data.reset_index()."
        for column in self.names:
            if tidy_text(column) == tidy_text(name):
                return (
                    f"There is {column!a}, which differs in spaces or invisible characters. "
                    f"Rename it: data.rename(columns={{{column!a}: {name!r}}})."
                )
        if len(self.names) == 1 and re.search(r"[;\t|,]", self.names[0]):
            return f"The only column is {self.names[0]!r}: read the file again with the right sep=."
        columns = f"The columns are {listing(map(quote, self.names), 8) or 'none'}."
        unnamed = sum(column.startswith("Unnamed: ") for column in self.names)
        if 2 * unnamed >= len(self.names) > 0:
            return f"{columns} If lines stand above the header, read the file with skiprows=."
        folded = {column.strip().casefold(): column for column in self.names}
        close = get_close_matches(name.casefold(), list(folded), n=1, cutoff=0.4)
        return f"Did you mean {quote(folded[close[0]])}?" if close else columns
