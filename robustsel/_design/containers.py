"""View the tables of other libraries as pandas frames, with every value and type intact."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from ..exceptions import DataError, listing


def as_frame(data: Any) -> pd.DataFrame:
    """View a pandas, polars or Arrow table, named columns or a single row as a pandas frame."""
    if isinstance(data, pd.DataFrame):
        return data
    if isinstance(data, pd.Series):
        return data.to_frame().T
    if isinstance(data, np.ndarray) and data.dtype.names:
        return pd.DataFrame(data)
    if isinstance(data, Mapping):
        return _from_columns(data)
    # The class is asked, because a lazy frame takes any attribute for a column.
    kind = type(data)
    if hasattr(kind, "get_columns"):
        return _from_columns({column.name: column for column in data.get_columns()})
    if hasattr(kind, "column_names") and hasattr(kind, "to_pandas"):
        return _from_arrow(data)
    loaders = [name for name in ("compute", "toPandas", "collect", "df") if hasattr(kind, name)]
    library = _library(data)
    name = kind.__name__ if library in ("builtins", "numpy") else f"a {library} {kind.__name__}"
    raise DataError(
        f"The data must be a pandas or polars DataFrame or a dict of columns, not {name}. "
        + (f"Load it with data.{loaders[0]}()." if loaders else "Wrap it in pandas.DataFrame.")
    )


def _library(value: Any) -> str:
    return type(value).__module__.partition(".")[0]


def _from_columns(columns: Mapping[Any, Any]) -> pd.DataFrame:
    converted = {name: _as_column(column) for name, column in columns.items()}
    try:
        one_row = columns and all(map(pd.api.types.is_scalar, columns.values()))
        return pd.DataFrame(converted, index=[0] if one_row else None)
    except (ValueError, TypeError) as error:
        shapes = listing(f"{name} {np.shape(column)}" for name, column in converted.items())
        raise DataError(f"The columns must be vectors of one length; got {shapes}.") from error


def _as_column(column: Any) -> Any:
    if isinstance(column, list | tuple) and {int} < set(map(type, column)):
        return np.fromiter(column, object, len(column))  # beside a gap, integers would be rounded
    if _library(column) == "polars":
        return _from_polars(column)
    if _library(column) == "pyarrow":
        return column.to_pandas(integer_object_nulls=True).array
    return column


def _from_arrow(table: Any) -> pd.DataFrame:
    # pyarrow cannot read back the names of all the Arrow types that came from pandas.
    columns = (table.schema.pandas_metadata or {}).get("columns", ())
    names = {column["field_name"] for column in columns if "[pyarrow]" in column["numpy_type"]}
    types = {field.type: pd.ArrowDtype(field.type) for field in table.schema if field.name in names}
    # Beside a gap, integers would become floats, which merge the large ones.
    return table.to_pandas(types_mapper=types.get, integer_object_nulls=True)


def _from_polars(column: Any) -> Any:
    """Convert without pyarrow, which polars' own conversion needs."""
    dtype = column.dtype
    kind = type(dtype).__name__
    if kind == "Enum":
        return pd.Categorical(column.to_list(), dtype.categories.to_list(), ordered=True)
    if kind == "Categorical":
        return pd.Categorical(column.to_list())
    if dtype.is_nested() or kind in ("Int128", "UInt128"):
        return np.fromiter(column.to_list(), object, len(column))
    if dtype.is_integer() and column.null_count():
        return pd.arrays.IntegerArray(column.fill_null(0).to_numpy(), column.is_null().to_numpy())
    if kind == "Datetime" and dtype.time_zone:
        return pd.DatetimeIndex(column.to_numpy(), tz="UTC").tz_convert(dtype.time_zone).array
    return column.to_numpy()
