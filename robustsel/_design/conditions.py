"""Comparisons and logic. A comparison means what it means in the user's own frame."""

import operator
from collections.abc import Callable
from decimal import Decimal
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.types import is_list_like

from .columns import DATE_KINDS, as_instants, date_format, is_narrow, kind_of, objects, tidy_text
from .factors import Categories

_NUMBERS = {"integer", "floating", "mixed-integer-float", "boolean"}
_TIMES = {*DATE_KINDS, "time", "timedelta", "timedelta64", "period"}


def cells_of(x: Any) -> Any:
    return x.values if isinstance(x, Categories) else x


def _operand(x: Any) -> Any:
    """Treat a constant as a cell is treated. Python's numbers take on a column's precision."""
    if isinstance(x, str):
        return tidy_text(x)
    if isinstance(x, Decimal):
        return int(x) if x == x.to_integral_value() else float(x)
    if isinstance(x, np.number | np.bool_) and not isinstance(x, np.timedelta64):
        return x.item()
    return pd.Series(x) if isinstance(x, np.ndarray | list) else cells_of(x)


def _check_kinds(kinds: set[str]) -> None:
    """Unlike things are never equal, and a test that is always false would pass unnoticed."""
    if "string" in kinds and kinds & _NUMBERS:
        raise ValueError("it compares text with a number or a truth value, so check the quotes")
    if kinds & _TIMES and kinds & _NUMBERS:
        raise ValueError("it compares a date or time with a number. Write it as '2020-01-31'")


def _in_one_zone(parts: list[Any]) -> list[Any]:
    """A constant without a time zone is a local time of the column."""
    zones = [part.dt.tz for part in parts if np.ndim(part)]
    return [
        part.tz_localize(zones[0]) if zones and not np.ndim(part) and part.tz is None else part
        for part in parts
    ]


def _are_text_dates(left: Any, right: Any, by_order: bool) -> bool:
    """Dates held as text do not sort as text, and two spellings of a date are not equal as text."""
    if any(getattr(getattr(part, "dtype", None), "ordered", False) for part in (left, right)):
        return False
    dated = [date_format(left) is not None, date_format(right) is not None]
    if by_order or not all(dated):
        return by_order and any(dated)
    return not pd.Series(left).isin(pd.Series(right)).any()  # one match shows one spelling


def _comparable(parts: list[Any], by_order: bool) -> list[Any]:
    kinds = [kind_of(part) for part in parts]
    _check_kinds(set(kinds))
    text_dates = set(kinds) == {"string"} and _are_text_dates(parts[0], parts[1], by_order)
    if text_dates or not set(kinds).isdisjoint(DATE_KINDS):
        return _in_one_zone(list(map(as_instants, parts)))
    if "timedelta" in kinds:
        return [pd.Timedelta(part) if isinstance(part, str) else part for part in parts]
    if "time" in kinds:
        return [pd.Timestamp(part).time() if isinstance(part, str) else part for part in parts]
    if not by_order and all(map(np.ndim, parts)):  # pandas would want the same categories
        return [part.astype(object) if part.dtype == "category" else part for part in parts]
    return parts


def compare(operation: Callable[..., Any], left: Any, right: Any) -> Any:
    """Compare with pandas, so that ordered levels go by their order. A gap gives a gap."""
    parts, by_order = [_operand(left), _operand(right)], operation not in (operator.eq, operator.ne)
    if not by_order and any(isinstance(part, str) and not part for part in parts):
        # Blank text was read as a gap.
        blank = [part == "" if isinstance(part, str) else pd.isna(part) for part in parts]
        return operation(*blank)
    parts = _comparable(parts, by_order)
    if not any(map(np.ndim, parts)):
        return bool(operation(*parts))
    if len({len(part) for part in parts if np.ndim(part)}) > 1:
        raise ValueError("its two sides differ in length. For any of several values, use %in%")
    known = ~reduce(np.logical_or, (np.asarray(pd.isna(part)) for part in parts))
    result = np.zeros(len(known), dtype=bool)
    if known.any():
        result[known] = operation(*(part[known] if np.ndim(part) else part for part in parts))
    return pd.Series(pd.arrays.BooleanArray(result, ~known))


def is_in(x: Any, values: Any) -> pd.Series:
    column, values = pd.Series(cells_of(x)), cells_of(values)
    wanted = [_operand(value) for value in (values if is_list_like(values) else [values])]
    one_of_each = {type(value): value for value in wanted}.values()
    kinds = {kind_of(column), *(kind_of(value) for value in one_of_each if value != "")}
    _check_kinds(kinds)
    text_dates = kinds == {"string"} and _are_text_dates(column, pd.Series(wanted), False)
    if text_dates or not kinds.isdisjoint(DATE_KINDS):
        column, *wanted = _in_one_zone(list(map(as_instants, [column, *wanted])))
    elif kinds & _TIMES:
        tests = (compare(operator.eq, column, value).fillna(False) for value in wanted)
        return reduce(operator.or_, tests, pd.Series(False, column.index))
    elif is_narrow(stored := np.asarray(column)):
        column, wanted = pd.Series(stored, dtype=float), np.array(wanted, stored.dtype).tolist()
    return column.isin(objects(wanted)) | (column.isna() & ("" in wanted))


def _truth(x: Any) -> Any:
    if kind_of(x) == "boolean":
        return pd.Series(x, dtype="boolean") if np.ndim(x) else bool(x)
    if np.ndim(x) and pd.Series(x).dropna().isin([0, 1]).all():
        return compare(operator.ne, x, 0)
    raise ValueError(
        "each side of & and | must be a whole condition. Write k == 1 | k == 2, or k %in% c(1, 2)"
    )


def join(operation: Callable[..., Any], left: Any, right: Any) -> Any:
    return operation(_truth(cells_of(left)), _truth(cells_of(right)))


def negate(x: Any) -> Any:
    return compare(operator.eq, x, 0)
