"""The operators and R functions that every formula can use."""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .factors import factor, patsy_factor, relevel


def _logical(operation: Callable[..., Any]) -> Callable[..., Any]:
    """Make a test whose result is missing wherever an operand is."""

    def test(*operands: Any) -> Any:
        if all(np.ndim(operand) == 0 for operand in operands):
            return bool(operation(*operands))
        columns = np.broadcast_arrays(*(np.asarray(operand) for operand in operands))
        known = ~np.any([pd.isna(column) for column in columns], axis=0)
        result = np.zeros(len(known), dtype=bool)
        result[known] = operation(*(column[known] for column in columns))
        return pd.Series(pd.arrays.BooleanArray(result, ~known))

    return test


def as_numbers(x: Any) -> Any:
    """Convert a truth value or a numeric Series for arithmetic; refuse text."""
    if not isinstance(x, pd.Series):
        return np.asarray(x, dtype=float)
    if pd.api.types.infer_dtype(x) not in ("boolean", "integer", "floating", "empty"):
        raise ValueError(f"{x.name or 'its argument'} holds {x.dropna().iloc[0]!r}, not a number")
    return x.astype("Float64").to_numpy(dtype=float, na_value=np.nan)


def _numeric(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *operands: operation(*map(as_numbers, operands))


def _summary(statistic: Callable[..., Any]) -> Callable[..., Any]:
    def summarise(x: Any, *arguments: Any, na_rm: bool = True) -> Any:
        values = as_numbers(x)
        return statistic(values[~np.isnan(values)], *arguments)

    return summarise


def _truth(x: Any) -> Any:
    return pd.Series(x, dtype="boolean") if np.ndim(x) else bool(x)


def _log(x: Any, base: float | None = None) -> Array:
    return np.log(as_numbers(x)) / (1.0 if base is None else np.log(base))


def _ifelse(test: Any, yes: Any, no: Any) -> pd.Series:
    truth = as_numbers(test)
    return pd.Series(np.where(truth > 0, yes, no)).mask(np.isnan(truth))


def _sequence(first: float, last: float) -> Array:
    if abs(last - first) > 1e6:
        raise ValueError("the sequence is too long")
    return np.arange(first, last + 1)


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
    "%in%": lambda x, values: pd.Series(x).isin(np.atleast_1d(values)),
    ":": _sequence,
}
UNARY: dict[str, Callable[..., Any]] = {
    "-": lambda x: -x if np.isscalar(x) else -as_numbers(x),  # type: ignore[operator]
    "+": as_numbers,
    **dict.fromkeys(["!", "~"], _logical(np.logical_not)),
}
_ELEMENTWISE = (
    "log2", "log10", "log1p", "sqrt", "exp", "expm1", "abs", "sign", "floor", "sin", "cos", "tan",
    "tanh",
)  # fmt: skip
BUILTINS: dict[str, Any] = {
    **{name: _numeric(getattr(np, name)) for name in _ELEMENTWISE},
    "log": _log,
    "ceiling": _numeric(np.ceil),
    "asin": _numeric(np.arcsin),
    "atan": _numeric(np.arctan),
    "asinh": _numeric(np.arcsinh),
    "round": lambda x, digits=0: np.round(as_numbers(x), digits),
    "pmin": _numeric(np.minimum),
    "pmax": _numeric(np.maximum),
    "mean": _summary(np.mean),
    "median": _summary(np.median),
    "min": _summary(np.min),
    "max": _summary(np.max),
    "quantile": _summary(np.quantile),
    "sd": _summary(lambda x: np.std(x, ddof=1)),
    "ifelse": _ifelse,
    "is.na": pd.isna,
    "I": lambda x: x,
    "offset": as_numbers,
    "c": lambda *values: list(values),
    "cbind": _numeric(lambda *columns: np.column_stack(columns)),
    "as.numeric": as_numbers,
    "factor": factor,
    "as.factor": factor,
    "relevel": relevel,
    "C": patsy_factor,
    "np": np,
    "numpy": np,
    "pi": np.pi,
}
