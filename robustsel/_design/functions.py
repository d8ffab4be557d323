"""The operators and R functions that every formula can use."""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .factors import Categories, factor, interaction, patsy_factor, relevel


def _logical(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Make a test whose result is missing wherever an operand is.

    pandas compares, so that ordered levels go by their order and dates by their time.
    """

    def test(*operands: Any) -> Any:
        parts = [x.values if isinstance(x, Categories) else x for x in operands]
        _refuse_mixed(*parts)
        if all(np.ndim(part) == 0 for part in parts):
            return bool(operation(*parts))
        parts = [pd.Series(part) if np.ndim(part) else part for part in parts]
        known = ~reduce(np.logical_or, (np.asarray(pd.isna(part)) for part in parts))
        result = np.zeros(len(known), dtype=bool)
        result[known] = operation(*(part[known] if np.ndim(part) else part for part in parts))
        return pd.Series(pd.arrays.BooleanArray(result, ~known))

    return test


def _refuse_mixed(*operands: Any) -> None:
    """Text never equals a number, and a test that is always false would pass unnoticed."""
    kinds = set()
    for operand in operands:
        values = pd.Series(operand).dropna()
        if len(values):
            kinds.add(pd.api.types.infer_dtype(np.asarray(values)))
    if "string" in kinds and kinds & {"integer", "floating", "boolean"}:
        raise ValueError("it compares text with a number or a truth value, so check the quotes")


def _is_in(x: Any, values: Any) -> pd.Series:
    column = x.values if isinstance(x, Categories) else pd.Series(x)
    _refuse_mixed(column, values)
    return column.isin(np.atleast_1d(values))


def as_numbers(x: Any) -> Any:
    """Convert a truth value or a numeric Series for arithmetic; refuse text."""
    if isinstance(x, Categories):
        raise ValueError("a factor is not a number")
    if not isinstance(x, pd.Series):
        return np.asarray(x, dtype=float)
    present = x.dropna()
    if not len(present):
        return np.full(len(x), np.nan)
    if isinstance(x.dtype, pd.CategoricalDtype):
        raise ValueError(f"{x.name or 'its argument'} is categorical, not numeric")
    if pd.api.types.infer_dtype(present) not in ("boolean", "integer", "floating"):
        cell = present.iloc[pd.to_numeric(present, errors="coerce").isna().argmax()]
        raise ValueError(
            f"{x.name or 'its argument'} holds {cell!r}, not a number. Convert it first"
        )
    return x.to_numpy(dtype=float, na_value=np.nan)


def _numeric(operation: Callable[..., Any]) -> Callable[..., Any]:
    def apply(*operands: Any) -> Any:
        # A ufunc would take one argument too many for its output, and write into that column.
        if len(operands) != getattr(operation, "nin", len(operands)):
            raise ValueError("it has the wrong number of arguments")
        return operation(*map(as_numbers, operands))

    return apply


def _summary(statistic: Callable[..., Any]) -> Callable[..., Any]:
    def summarise(x: Any, na_rm: bool = True) -> Any:
        values = as_numbers(x)
        return statistic(values[~np.isnan(values)])

    return summarise


def _extreme(pick: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *parts, na_rm=True: pick([pick(as_numbers(part)) for part in parts])


def _quantile(x: Any, probs: Any, na_rm: bool = True) -> Any:
    return np.nanquantile(as_numbers(x), probs)


def _combine(*parts: Any) -> list[Any]:
    return [item for part in parts for item in (list(part) if np.ndim(part) else [part])]


def _truth(x: Any) -> Any:
    return pd.Series(x, dtype="boolean") if np.ndim(x) else bool(x)


def _log(x: Any, base: float | None = None) -> Array:
    return np.log(as_numbers(x)) / (1.0 if base is None else np.log(base))


def _round(x: Any, digits: int = 0) -> Array:
    """Take the nearer decimal as stored, and the even one at a tie; NumPy rounds 3.15 up."""
    values, unit = as_numbers(x), 10.0**digits
    steps = np.floor(values * unit)
    down, up = steps / unit, (steps + 1) / unit
    lean = (values - down) - (up - values)
    return np.where((lean < 0) | ((lean == 0) & (steps % 2 == 0)), down, up)


def _ifelse(test: Any, yes: Any, no: Any) -> pd.Series:
    truth = as_numbers(test)
    # As objects, so that NA beside text stays a gap and does not become the text "nan".
    chosen = np.where(truth != 0, np.asarray(yes, dtype=object), np.asarray(no, dtype=object))
    return pd.Series(chosen, dtype=object).mask(np.isnan(truth)).infer_objects()


def _sequence(first: float, last: float) -> Array:
    if abs(last - first) > 1e6:
        raise ValueError("the sequence is too long")
    return np.arange(first, last + 1e-9) if first <= last else np.arange(first, last - 1e-9, -1)


BINARY: dict[str, Callable[..., Any]] = {
    "+": _numeric(np.add),
    "-": _numeric(np.subtract),
    "*": _numeric(np.multiply),
    "/": _numeric(np.divide),
    "^": _numeric(np.power),
    **dict.fromkeys(["%", "%%"], _numeric(np.mod)),
    **dict.fromkeys(["//", "%/%"], _numeric(np.floor_divide)),
    "<": _logical(operator.lt),
    ">": _logical(operator.gt),
    "<=": _logical(operator.le),
    ">=": _logical(operator.ge),
    "==": _logical(operator.eq),
    "!=": _logical(operator.ne),
    "&": lambda a, b: _truth(a) & _truth(b),
    "|": lambda a, b: _truth(a) | _truth(b),
    "%in%": _is_in,
    ":": _sequence,
}
UNARY: dict[str, Callable[..., Any]] = {
    "-": lambda x: -x if np.isscalar(x) else -as_numbers(x),  # type: ignore[operator]
    "+": as_numbers,
    **dict.fromkeys(["!", "~"], _logical(np.logical_not)),
}
_ELEMENTWISE = (
    "log2", "log10", "log1p", "sqrt", "exp", "expm1", "abs", "sign", "floor", "sin", "cos", "tan",
    "tanh", "sinh", "cosh", "trunc",
)  # fmt: skip
BUILTINS: dict[str, Any] = {
    **{name: _numeric(getattr(np, name)) for name in _ELEMENTWISE},
    "log": _log,
    "ceiling": _numeric(np.ceil),
    "asin": _numeric(np.arcsin),
    "acos": _numeric(np.arccos),
    "atan": _numeric(np.arctan),
    "asinh": _numeric(np.arcsinh),
    "round": _round,
    "pmin": _numeric(lambda *columns: reduce(np.minimum, columns)),
    "pmax": _numeric(lambda *columns: reduce(np.maximum, columns)),
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "min": _extreme(np.nanmin),
    "max": _extreme(np.nanmax),
    "quantile": _quantile,
    "sum": _summary(np.sum),
    "var": _summary(lambda x: np.var(x, ddof=1)),
    "mad": _summary(lambda x: 1.4826 * np.median(np.abs(x - np.median(x)))),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "ifelse": _ifelse,
    "is.na": lambda x: pd.isna(x.values if isinstance(x, Categories) else x),
    "I": lambda x: x,
    "offset": as_numbers,
    "c": _combine,
    "cbind": _numeric(lambda *columns: np.column_stack(columns)),
    "as.numeric": as_numbers,
    "as.integer": _numeric(np.trunc),
    "interaction": interaction,
    "factor": factor,
    "as.factor": factor,
    "as.character": factor,
    "relevel": relevel,
    "C": patsy_factor,
}
