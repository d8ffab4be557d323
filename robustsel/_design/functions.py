"""The operators and R functions that every formula can use.

Each function has the names and the order of R's arguments, with an underscore for a dot.
"""

import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .columns import is_exact, is_narrow, kind_of, objects, tidy_column, with_integers
from .conditions import cells_of, compare, is_in, join, negate
from .factors import Categories, as_character, as_factor, factor, interaction, patsy_factor, relevel

# These give integers for integers.
EXACT_UFUNCS = (np.add, np.subtract, np.multiply, np.mod, np.floor_divide, np.negative, np.abs)
_QUANTILE_TYPES = (
    "inverted_cdf", "averaged_inverted_cdf", "closest_observation", "interpolated_inverted_cdf",
    "hazen", "weibull", "linear", "median_unbiased", "normal_unbiased",
)  # fmt: skip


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


def _integers(x: Any) -> Any:
    if is_exact(x) or type(x) is int:
        return np.asarray(x, dtype=object)
    floats = as_numbers(x)
    return with_integers(floats.ravel(), floats.ravel().tolist()).reshape(floats.shape)


def _apply(operation: Callable[..., Any], *operands: Any) -> Any:
    """Compute in the operands' own type where that is narrow floats or large integers."""
    constants = all(type(x) is int for x in operands) and operands[-1] != 0
    if operation in EXACT_UFUNCS and (constants or any(map(is_exact, operands))):
        return operation(*map(_integers, operands))
    if any(map(is_narrow, operands)):
        kept = [x if is_narrow(x) else as_numbers(x) for x in operands]
        return operation(*(x if x.ndim else x.item() for x in kept))
    return operation(*map(as_numbers, operands))


def _elementwise(operation: Callable[..., Any]) -> Callable[..., Any]:
    return lambda x: _apply(operation, x)


def _flag(name: str, value: Any) -> bool:
    if np.ndim(value) or value not in (True, False):
        raise ValueError(f"its argument {name} must be TRUE or FALSE")
    return bool(value)


def _sample(parts: tuple[Any, ...], na_rm: Any) -> Array:
    """Pool the values for a summary. Unless gaps are skipped, one gap makes it missing."""
    values = np.concatenate([as_numbers(part).ravel() for part in parts])
    known = values[~np.isnan(values)]
    usable = _flag("na.rm", na_rm) or len(known) == len(values)
    return known if usable and len(known) else np.full(2, np.nan)


def _mean(x: Any, trim: float = 0, na_rm: bool = True) -> float:
    if np.ndim(trim) or isinstance(trim, bool):
        raise ValueError("its second argument is trim, which must be one number")
    values = _sample((x,), na_rm)
    if trim >= 0.5:
        return np.median(values)
    cut = int(len(values) * max(trim, 0))
    return np.mean(np.sort(values)[cut:-cut] if cut else values)


def _var(x: Any, y: Any = None, na_rm: bool = True) -> float:
    first, second = as_numbers(x), as_numbers(x if y is None else y)
    if first.ndim != 1 or first.shape != second.shape:
        raise ValueError("it takes one column, or two for their covariance")
    known = ~np.isnan(first + second) | (not _flag("na.rm", na_rm))
    first, second = first[known], second[known]
    return np.sum((first - first.mean()) * (second - second.mean())) / (len(first) - 1)


def _mad(x: Any, center: Any = None, constant: float = 1.4826, na_rm: bool = True) -> float:
    center = np.median(_sample((x,), na_rm)) if center is None else center
    return constant * np.median(_sample((np.abs(as_numbers(x) - as_numbers(center)),), na_rm))


def _quantile(
    x: Any,
    probs: Any = (0, 0.25, 0.5, 0.75, 1),
    na_rm: bool = True,
    names: bool = True,
    type: int = 7,
) -> Any:
    if np.ndim(type) or type not in range(1, 10):
        raise ValueError("its type must be a whole number from 1 to 9")
    method: Any = _QUANTILE_TYPES[int(type) - 1]
    return np.quantile(_sample((x,), na_rm), as_numbers(probs), method=method)


def _extreme(pick: Callable[..., Any]) -> Callable[..., Any]:
    def extreme(*parts: Any, na_rm: bool = True) -> Any:
        rounded = pick(_sample(parts, na_rm))
        if np.isnan(rounded) or not any(map(is_exact, parts)):
            return rounded
        return pick(objects([v for part in parts for v in _integers(part).flat if v == v]))

    return extreme


def _parallel(strict: np.ufunc, skipping: np.ufunc) -> Callable[..., Any]:
    def extreme(*parts: Any, na_rm: bool = False) -> Array:
        return reduce(partial(_apply, skipping if _flag("na.rm", na_rm) else strict), parts)

    return extreme


def _combine(*parts: Any) -> list[Any]:
    return [item for part in parts for item in (list(part) if np.ndim(part) else [part])]


def _log(x: Any, base: float | None = None) -> Array:
    return np.log(as_numbers(x)) / (1.0 if base is None else np.log(as_numbers(base)))


def _round(x: Any, digits: int = 0) -> Array:
    """Take the nearer decimal as stored, and the even one at a tie; NumPy rounds 3.15 up."""
    values, unit = as_numbers(x), 10.0**digits
    steps = np.floor(values * unit)
    down, up = steps / unit, (steps + 1) / unit
    lean = (values - down) - (up - values)
    return np.where((lean < 0) | ((lean == 0) & (steps % 2 == 0)), down, up)


def _ifelse(test: Any, yes: Any, no: Any) -> Any:
    truth, choices = as_numbers(test), [cells_of(yes), cells_of(no)]
    kinds = set(map(kind_of, choices))
    categorical = any(getattr(x, "dtype", None) == "category" for x in choices)
    numeric = kinds <= {"integer", "floating", "boolean", "empty"} and kinds != {"boolean"}
    if numeric and not categorical and not any(map(is_exact, choices)):
        return np.where(np.isnan(truth), np.nan, _apply(partial(np.where, truth != 0), *choices))
    # As objects, so that NA beside text stays a gap and does not become the text "nan".
    chosen = np.where(truth != 0, *(np.asarray(x, dtype=object) for x in choices))
    return tidy_column(pd.Series(chosen, dtype=object).mask(np.isnan(truth)))


def _sequence(first: float, last: float) -> Array:
    if abs(last - first) > 1e6:
        raise ValueError("the sequence is too long")
    return np.arange(first, last + 1e-9) if first <= last else np.arange(first, last - 1e-9, -1)


BINARY: dict[str, Callable[..., Any]] = {
    "+": partial(_apply, np.add),
    "-": partial(_apply, np.subtract),
    "*": partial(_apply, np.multiply),
    "/": partial(_apply, np.divide),
    "^": partial(_apply, np.power),
    **dict.fromkeys(["%", "%%"], partial(_apply, np.mod)),
    **dict.fromkeys(["//", "%/%"], partial(_apply, np.floor_divide)),
    "<": partial(compare, operator.lt),
    ">": partial(compare, operator.gt),
    "<=": partial(compare, operator.le),
    ">=": partial(compare, operator.ge),
    "==": partial(compare, operator.eq),
    "!=": partial(compare, operator.ne),
    "&": partial(join, operator.and_),
    "|": partial(join, operator.or_),
    "%in%": is_in,
    ":": _sequence,
}
UNARY: dict[str, Callable[..., Any]] = {
    "-": _elementwise(np.negative),
    "+": lambda x: _apply(np.add, x, 0),
    **dict.fromkeys(["!", "~"], negate),
}
_ELEMENTWISE = (
    "log2", "log10", "log1p", "sqrt", "exp", "expm1", "abs", "sign", "floor", "sin", "cos", "tan",
    "tanh", "sinh", "cosh", "trunc",
)  # fmt: skip
BUILTINS: dict[str, Any] = {
    **{name: _elementwise(getattr(np, name)) for name in _ELEMENTWISE},
    "log": _log,
    "ceiling": _elementwise(np.ceil),
    "asin": _elementwise(np.arcsin),
    "acos": _elementwise(np.arccos),
    "atan": _elementwise(np.arctan),
    "asinh": _elementwise(np.arcsinh),
    "round": _round,
    "pmin": _parallel(np.minimum, np.fmin),
    "pmax": _parallel(np.maximum, np.fmax),
    "mean": _mean,
    "median": lambda x, na_rm=True: np.median(_sample((x,), na_rm)),
    "min": _extreme(np.min),
    "max": _extreme(np.max),
    "quantile": _quantile,
    "sum": lambda *parts, na_rm=True: np.sum(_sample((*parts, 0), na_rm)),
    "var": _var,
    "mad": _mad,
    "sd": lambda x, na_rm=True: np.std(_sample((x,), na_rm), ddof=1),
    "ifelse": _ifelse,
    "is.na": lambda x: pd.isna(cells_of(x)),
    "I": lambda x: x,
    "offset": lambda object: as_numbers(object),
    "c": _combine,
    "cbind": lambda *columns: np.column_stack(list(map(as_numbers, columns))),
    "interaction": interaction,
    "factor": factor,
    "as.factor": as_factor,
    "as.character": as_character,
    "relevel": relevel,
    "C": patsy_factor,
}
