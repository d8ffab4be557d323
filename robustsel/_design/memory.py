"""What a fit remembers of its formula, so that new data is read as the fitted data was.

The memory is a dict of plain data, which is saved with the fit. Its keys are:

    <name>               a constant or a lookup table of the caller's
    type of <column>     the precision, categories or time zone that the column had
    value of <call>      a summary, such as the mean in ``x - mean(x)``
    state of <call>      what a transform learnt, such as its knots
    sample of <term>     some fitted rows, with what the caller's function gave for them
    digest of <term>     a hash of all fitted rows, for a term that depends on the other rows
"""

import datetime
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from .columns import is_exact, is_narrow
from .syntax import Node, children, label

State = dict[str, Any]  # what one transform learnt

NOT_PLAIN = object()
_SCALARS = (
    type(None), bool, int, float, str, bytes, Decimal, datetime.date, datetime.datetime,
    datetime.time, datetime.timedelta, pd.Timestamp, pd.Timedelta, pd.Period, pd.Interval,
    type(pd.NA), type(pd.NaT),
)  # fmt: skip


def plain_copy(value: Any) -> Any:
    """Copy a value in types that can be saved, or return ``NOT_PLAIN``."""
    if type(value) in _SCALARS:
        return value
    if isinstance(value, np.generic):
        return pd.Index([value])[0] if value.dtype.kind in "mM" else plain_copy(value.item())
    if isinstance(value, np.ndarray) and value.dtype.kind not in "mMO":
        return value.tolist()
    if isinstance(value, np.ndarray) and not value.ndim:
        return plain_copy(value[()])
    if isinstance(value, pd.Series):
        parts = (value.tolist(), value.index.tolist())
        return NOT_PLAIN if plain_copy(parts) is NOT_PLAIN else pd.Series(*parts)
    if isinstance(value, Mapping) and not hasattr(value, "__missing__"):
        pairs = plain_copy(list(value.items()))
        return NOT_PLAIN if pairs is NOT_PLAIN else dict(pairs)
    if type(value) in (list, tuple, set, frozenset, range) or isinstance(
        value, np.ndarray | pd.Index | pd.api.extensions.ExtensionArray
    ):
        items = [plain_copy(item) for item in value]
        if all(item is not NOT_PLAIN for item in items):
            return tuple(items) if isinstance(value, tuple | frozenset) else items
    return NOT_PLAIN


def type_of(column: Any, dtype: Any) -> tuple[Any, ...] | None:
    """Describe whatever in a column's type can change the value of an expression."""
    if is_narrow(column):
        return "precision", column.dtype.name
    if isinstance(column, np.ndarray):
        return ("integer",) if dtype.kind in "iu" else None
    if isinstance(column.dtype, pd.CategoricalDtype):
        categories = plain_copy(column.dtype.categories)
        return None if categories is NOT_PLAIN else ("categories", categories, column.cat.ordered)
    if column.dtype.kind == "M" and (present := column.dropna()).size:
        zone = getattr(present.iloc[0], "tzinfo", None)
        return None if zone is None else ("zone", pd.Timestamp("2000", tz=zone))
    return ("objects",) if column.dtype == object else None


def with_type(column: Any, fitted: tuple[Any, ...] | None) -> Any:
    """Give a column of new data the type that it had in the fit."""
    match fitted:
        case ("precision", name) if isinstance(column, np.ndarray) and not is_exact(column):
            return column.astype(name)
        case ("categories", categories, ordered):
            cells = pd.Series(column).astype(object)
            unseen = cells[~cells.isin(categories)].dropna().unique().tolist()
            # An unseen level has no place in the order.
            return cells.astype(pd.CategoricalDtype(categories + unseen, ordered and not unseen))
        case ("zone", instant) if column.dtype.kind == "M":
            convert = column.dt.tz_localize if column.dt.tz is None else column.dt.tz_convert
            return convert(instant.tz)
        case ("objects",) if isinstance(column.dtype, pd.CategoricalDtype):
            return column.astype(object)
    return column


def keys_needed(nodes: Iterable[Node], memory: Mapping[str, Any]) -> set[str]:
    """Name the entries of the memory, and the caller's functions, that these expressions read."""
    keys: set[str] = set()
    for node in nodes:
        if node[0] == "name":
            name = node[1]
            while name:
                keys |= {name, f"type of {name}"}
                name = "" if name in memory else name.rpartition(".")[0]
        elif (summary := f"value of {label(node)}") in memory:
            keys.add(summary)
        else:
            keys |= {f"state of {label(node)}", *keys_needed(children(node), memory)}
    return keys
