"""Turn records of plain data into JSON and arrays, and back.

A JSON list is a tuple, and a JSON object ``{kind: parts}`` is anything else that is no scalar.
Records go by their registered names: see :mod:`robustsel._records`.
"""

import datetime
from collections.abc import Callable, Mapping
from decimal import Decimal
from typing import Any
from uuid import UUID

import numpy as np
import pandas as pd

from ..._design.evaluate import NOT_SAVED
from ..._records import BY_CLASS, BY_NAME, Stored
from ..._typing import Array

_AS_TEXT: dict[type, Callable[[str], Any]] = {
    datetime.date: datetime.date.fromisoformat,
    datetime.time: datetime.time.fromisoformat,
    datetime.datetime: datetime.datetime.fromisoformat,
    Decimal: Decimal,
    UUID: UUID,
    complex: complex,
    type(pd.NA): lambda _: pd.NA,
    type(pd.NaT): lambda _: pd.NaT,
}


def encode(value: Any, arrays: list[Array]) -> Any:
    """Describe ``value`` in JSON's types, and append its arrays to ``arrays``."""
    if value is None or type(value) in (bool, int, float, str):
        return value
    if isinstance(value, tuple):
        return [encode(item, arrays) for item in value]
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        arrays.append(value)
        return {"array": [len(arrays) - 1]}
    kind, *parts = _take_apart(value)
    return {kind: [encode(part, arrays) for part in parts]}


def _take_apart(value: Any) -> tuple[Any, ...]:
    if type(value) in _AS_TEXT:
        return type(value).__name__, str(value)
    if type(value) in BY_CLASS:
        value = BY_CLASS[type(value)].store(value)
    match value:
        case Stored("Spec", state):
            return "record", "Spec", state | {"functions": tuple(state["functions"])}
        case Stored(name, state):
            return "record", name, state
        case list():
            return "list", *value
        case Mapping():
            return "dict", *value.items()
        case bytes():
            return "bytes", value.hex()
        case np.generic():
            return "scalar", np.asarray(value)
        case np.ndarray():
            return "objects", value.shape, *value.flat
        case pd.Timestamp() | pd.Timedelta() | datetime.timedelta() | pd.Period():
            return "label", pd.Index([value])
        case pd.Interval():
            return "interval", value.left, value.right, value.closed
        case pd.Series():
            return "series", pd.Index(value), value.index, value.name
        case pd.DataFrame() if all(dtype == np.float64 for dtype in value.dtypes):
            return "matrix", value.to_numpy(), value.index, value.columns
        case pd.DataFrame():
            return "frame", value.index, value.columns, *(pd.Index(v) for _, v in value.items())
        case pd.Index():
            return "named", tuple(value.names), *_take_index_apart(value)
    raise ValueError(
        f"Cannot save a value of type {type(value).__name__}. If it is a row label, convert the "
        "index to text before fitting, or pass data=False."
    )


def _take_index_apart(index: pd.Index) -> tuple[Any, ...]:
    match index:
        case pd.RangeIndex():
            return "range", index.start, index.stop, index.step
        case pd.MultiIndex():
            return "multi", tuple(index.levels), tuple(map(np.asarray, index.codes))
        case pd.CategoricalIndex():
            return "categorical", np.asarray(index.codes), index.categories, index.ordered
        case pd.DatetimeIndex() if index.tz is not None:
            fixed = index.tz.utcoffset(None)
            # dateutil's zones have no name to save, but pandas can spell them.
            zone = pd._libs.tslibs.timezones.get_timezone(index.tz) if fixed is None else fixed
            return "zoned", index.tz_convert(None).to_numpy(), zone
        case pd.PeriodIndex():
            return "periods", index.asi8, str(index.dtype)
        case pd.IntervalIndex():
            return "intervals", index.left, index.right, index.closed
    if isinstance(index.dtype, np.dtype):
        return "index", index.to_numpy(), str(index.dtype)
    return "index", index.astype(object).to_numpy(na_value=None), _name_of(index.dtype)


def _name_of(dtype: Any) -> str:
    """pandas cannot read the name of every type. Labels of such a type are saved as objects."""
    try:
        pd.api.types.pandas_dtype(str(dtype))
    except (TypeError, NotImplementedError):
        return "object"
    return str(dtype)


def _zoned(instants: Array, zone: Any) -> pd.Index:
    zone = zone if isinstance(zone, str) else datetime.timezone(zone.to_pytimedelta())
    return pd.DatetimeIndex(instants, tz="UTC").tz_convert(zone)


def _frame(index: pd.Index, columns: pd.Index, *values: pd.Index) -> pd.DataFrame:
    return pd.DataFrame(dict(enumerate(values)), index).set_axis(columns, axis=1)


_INDEXES: dict[str, Callable[..., pd.Index]] = {
    "range": pd.RangeIndex,
    "multi": pd.MultiIndex,
    "categorical": lambda *parts: pd.CategoricalIndex(pd.Categorical.from_codes(*parts)),
    "zoned": _zoned,
    "periods": lambda steps, dtype: pd.Index(pd.arrays.PeriodArray(steps, dtype=dtype)),
    "intervals": pd.IntervalIndex.from_arrays,
    "index": lambda values, dtype: pd.Index(values, dtype=dtype, tupleize_cols=False),
}
_BUILDERS: dict[str, Callable[..., Any]] = {
    **{kind.__name__: read for kind, read in _AS_TEXT.items()},
    "record": Stored,
    "list": lambda *items: list(items),
    "dict": lambda *items: dict(items),
    "bytes": bytes.fromhex,
    "scalar": lambda array: array[()],
    "objects": lambda shape, *items: np.fromiter(items, object, len(items)).reshape(shape),
    "label": lambda index: index[0],
    "interval": pd.Interval,
    "series": lambda values, index, name: pd.Series(values, index).rename(name),
    "matrix": pd.DataFrame,
    "frame": _frame,
    "named": lambda names, kind, *parts: _INDEXES[kind](*parts).set_names(list(names)),
}


def decode(node: Any, read_array: Callable[[int], Array]) -> Any:
    """Undo :func:`encode`, but leave each record as it is stored."""
    if isinstance(node, list):
        return tuple(decode(item, read_array) for item in node)
    if not isinstance(node, dict):
        return node
    ((kind, items),) = node.items()
    parts = decode(items, read_array)
    return read_array(*parts) if kind == "array" else _BUILDERS[kind](*parts)


def map_records(value: Any, change: Callable[[Stored], Any]) -> Any:
    """Apply ``change`` to every stored record, the innermost first."""
    match value:
        case Stored(name, state):
            return change(Stored(name, map_records(state, change)))
        case dict():
            return {key: map_records(item, change) for key, item in value.items()}
        case tuple() | list():
            return type(value)(map_records(item, change) for item in value)
    return value


def build(stored: Stored, env: Mapping[str, Any]) -> Any:
    """Make the object of a record. ``env`` supplies the functions that a formula calls."""
    name, state = stored.name, stored.fields
    if name not in BY_NAME:
        raise ValueError(f"it holds a record {name!r} that this version does not know")
    if name == "Spec":
        state = state | {"functions": {key: env.get(key, NOT_SAVED) for key in state["functions"]}}
    return BY_NAME[name].build(state)
