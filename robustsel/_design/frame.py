"""Read the columns of a user's frame as numbers or as categories, or say why they are neither."""

import re
from collections.abc import Mapping
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, FormulaError, listing
from .syntax import quote

_NUMBER_LIKE = re.compile(
    r"[(<>~=']?\s*[-+\u2212]?\s*[$\u20ac\u00a3\u00a5]?\s*[-+\u2212]?[.,]?\d[\d.,'\u2019\s]*"
    r"(?:[eE][-+]?\d+)?\s*[-%$\u20ac\u00a3)]?"
)
_DATE_LIKE = re.compile(r"(?:\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{4})(?:[ T].*)?")
_MAX_TEXT_CODES = 30


def as_frame(data: Any) -> pd.DataFrame:
    """View a pandas or polars frame, or a mapping of columns, as a pandas frame."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, Mapping):
        try:
            return pd.DataFrame(dict(data))
        except ValueError as error:
            shapes = listing(f"{name} {np.shape(column)}" for name, column in data.items())
            raise DataError(f"The columns must be vectors of one length; got {shapes}.") from error
    if hasattr(data, "get_columns"):
        return pd.DataFrame({column.name: column.to_numpy() for column in data.get_columns()})
    raise DataError(
        f"The data must be a DataFrame or a dict of columns, not {type(data).__name__}. "
        "Wrap it in pandas.DataFrame."
    )


class Table:
    """Some rows of a frame, with its columns found by name and never modified."""

    def __init__(self, frame: pd.DataFrame, rows: Array | None = None) -> None:
        self.frame = frame
        self.rows = rows
        self.size = len(frame) if rows is None else len(rows)
        self.names = [str(name) for name in frame.columns.tolist()]
        self.positions = {name: position for position, name in enumerate(self.names)}
        if len(self.positions) < len(self.names):
            names = pd.Index(self.names)
            raise DataError(
                f"More than one column is named {listing(names[names.duplicated()].unique())}. "
                "Give each column its own name."
            )
        kinds = (dtype.kind if isinstance(dtype, np.dtype) else "O" for dtype in frame.dtypes)
        self.plain = {name for name, kind in zip(self.names, kinds, strict=True) if kind in "fiu"}

    def row_label(self, row: int) -> Any:
        position = row if self.rows is None else self.rows[row]
        return self.frame.index[position : position + 1].tolist()[0]

    def numbers(self, names: list[str]) -> Array:
        """Read plain numeric columns in one piece, as a (columns, rows) array."""
        positions = [self.positions[name] for name in names]
        if len(self.plain) == len(self.names) and self.frame.size < 1_000_000:
            block = self.frame.to_numpy(dtype=float).T[positions]
        else:
            block = self.frame.take(positions, axis=1).to_numpy(dtype=float).T
        return block if self.rows is None else block[:, self.rows]

    def column(self, name: str) -> Any:
        """Read a column as a float array if it holds numbers, and otherwise as a Series."""
        if name in self.plain:
            return self.numbers([name])[0]
        column = self.frame.iloc[:, self.positions[name]]
        if self.rows is not None:
            column = column.iloc[self.rows]
        return tidy_column(column.reset_index(drop=True))

    def unknown(self, name: str) -> FormulaError:
        folded = {column.strip().casefold(): column for column in self.names}
        close = get_close_matches(name.casefold(), list(folded), n=1, cutoff=0.4)
        if len(self.names) == 1 and re.search(r"[;\t|,]", self.names[0]):
            hint = f"The only column is {self.names[0]!r}: read the file again with the right sep=."
        elif close:
            hint = f"Did you mean {quote(folded[close[0]])}?"
        else:
            hint = f"The columns are {listing(map(quote, self.names), 8) or 'none'}."
        return FormulaError(f"The data has no column {quote(name)}. {hint}")


def tidy_column(column: pd.Series) -> Any:
    """Turn any numeric column into floats, and strip the padding from text."""
    if isinstance(column.dtype, pd.CategoricalDtype) or column.dtype.kind in "bmMc":
        return column
    if pd.api.types.is_numeric_dtype(column.dtype):
        return column.to_numpy(dtype=float, na_value=np.nan)
    try:
        codes, values = pd.factorize(column)
    except TypeError as error:
        raise DataError(f"Column {column.name} holds lists or other containers.") from error
    cells = [(v.strip() or None) if isinstance(v, str) else v for v in values.tolist()]
    if all(isinstance(v, Real | Decimal | None) and not isinstance(v, bool) for v in cells):
        return np.array([*cells, None], dtype=float)[codes]
    table = np.fromiter([*cells, None], dtype=object, count=len(cells) + 1)
    return pd.Series(table[codes], name=column.name, dtype=object)


def check_is_category(column: pd.Series, name: str, table: Table, remedy: str) -> None:
    """Refuse text that is really numbers, dates or row labels, before it becomes dummies."""
    present = column.dropna()
    declared = isinstance(column.dtype, pd.CategoricalDtype)
    if column.dtype.kind in "mM" or pd.api.types.infer_dtype(present) in (
        "date", "datetime", "period", "time", "timedelta"
    ):  # fmt: skip
        raise _dates_error(name, remedy)
    if column.dtype.kind == "c":
        raise DataError(f"Column {name} holds complex numbers. Use its real part or {remedy}.")
    counts = present.value_counts(sort=False)
    counts = counts[counts > 0]
    if not declared:
        texts = [str(value) for value in counts.index]
        if counts[[bool(_DATE_LIKE.fullmatch(text)) for text in texts]].sum() > len(present) / 2:
            raise _dates_error(name, remedy)
        numeric = np.array([bool(_NUMBER_LIKE.fullmatch(text)) for text in texts], dtype=bool)
        codes = len(texts) <= min(_MAX_TEXT_CODES, len(present) / 2) and all(
            map(str.isdigit, texts)
        )
        if counts[numeric].sum() > len(present) / 2 and not codes:
            unreadable = pd.to_numeric(present, errors="coerce").isna()
            row = int(unreadable.idxmax())
            raise DataError(
                f"Column {name} looks numeric but holds text, such as {present[row]!r} in row "
                f"{table.row_label(row)}. Convert it to numbers (see na_values=, decimal= and "
                f"thousands= in pandas.read_csv), or write factor({name}) if these are categories."
            )
    if len(counts) > max(0.8 * len(present), 4):
        raise DataError(
            f"Column {name} has {len(counts):,} different values in {len(present):,} rows, such as "
            f"{counts.index[0]!r}, so it labels the rows. Make it the index, or {remedy}."
        )


def _dates_error(name: str, remedy: str) -> DataError:
    return DataError(
        f"Column {name} holds dates or times. Convert it to a number, such as days since the "
        f"start, or {remedy}."
    )
