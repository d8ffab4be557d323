"""Transforms that learn from the data: scaling, polynomials, splines, intervals and dates.

Each takes a dict that it fills with plain numbers on first use and only reads afterwards,
so new data is transformed exactly as the fitted data was, also after saving.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .columns import DATE_KINDS, as_instants, is_exact, is_narrow, kind_of
from .factors import Categories, factor
from .functions import as_numbers
from .limits import MAX_KNOTS
from .memory import State
from .splines import bs, ns, regression_spline


def _refuse_wild(x: Array, most: float) -> None:
    """A mean that a wild value drags this far would round away the differences of the others."""
    for column in np.atleast_2d(x.T):
        known = column[np.isfinite(column)]
        if len(known) > 2:
            sizes = np.abs(known - np.median(known))
            if sizes.any() and sizes.max() > most * np.median(sizes[sizes > 0]):
                raise ValueError(
                    f"the value {known[sizes.argmax()]:g} is so far out that the other rows would "
                    "lose their digits. Correct it, or use the column and its powers as they are"
                )


def scale(state: State, x: Any, center: Any = True, scale: Any = True, *, ddof: int = 1) -> Array:
    x = as_numbers(x)
    if not state:
        if not {np.size(center), np.size(scale)} <= {1, x.shape[1] if x.ndim == 2 else 1}:
            raise ValueError("center= and scale= take one number for each column")
        if center is True:
            _refuse_wild(x, 1e12)
        known = np.where(np.isfinite(x), x, 0.0)
        counts = np.isfinite(x).sum(axis=0)
        shift = known.sum(axis=0) / counts if center is True else np.asarray(center, dtype=float)
        if scale is True:
            # hypot does not overflow where squares would.
            size = np.hypot.reduce(np.where(np.isfinite(x), x - shift, 0.0), axis=0)
            scale = size / np.sqrt(np.maximum(counts - ddof, 1))
        state.update(shift=shift.tolist(), spread=np.where(scale, scale, 1.0).tolist())
    return (x - state["shift"]) / state["spread"]


def center(state: State, x: Array) -> Array:
    return scale(state, x, scale=False)


def standardize(
    state: State, x: Array, center: bool = True, rescale: bool = True, ddof: int = 0
) -> Array:
    return scale(state, x, center, rescale, ddof=ddof)


def poly(
    state: State, x: Any, *more: Any, degree: int = 1, raw: bool = False, simple: bool = False
) -> Array:
    """Orthonormal polynomials by their three-term recurrence. ``simple`` changes no column."""
    x = as_numbers(x)
    known = np.isfinite(x)
    if len(more) > 1:
        raise ValueError("it takes a column and a degree; name any other argument, as in raw=TRUE")
    degree = more[0] if more else degree
    if x.ndim > 1 or np.ndim(degree):
        raise ValueError("it takes one column, so write poly(a, 2) * poly(b, 2) for two")
    if degree != int(degree) or not 1 <= degree <= 100:
        raise ValueError("the degree must be a whole number from 1 to 100")
    if raw:
        return x[:, None] ** np.arange(1, int(degree) + 1)
    learning = not state
    if learning:
        if degree >= len(np.unique(x[known])):
            raise ValueError("the degree must be less than the number of distinct values")
        _refuse_wild(x, 1e12 if degree == 1 else 1e7)
        state.update(shifts=[], norms=[float(np.sqrt(known.sum()))])
    shifts, norms = state["shifts"], state["norms"]
    columns = [np.zeros(len(x)), np.full(len(x), 1 / norms[0])]
    for k in range(int(degree)):
        if learning:
            shifts.append(float(np.sum((x * columns[-1] ** 2)[known])))
        column = (x - shifts[k]) * columns[-1] - norms[k] * columns[-2]
        if learning:
            norms.append(float(np.linalg.norm(column[known])))
        columns.append(column / norms[k + 1])
    return np.column_stack(columns[2:])


def cut(
    state: State,
    x: Array,
    breaks: Any,
    labels: Any = None,
    include_lowest: bool = False,
    right: bool = True,
    dig_lab: int = 3,
    ordered_result: bool = False,
) -> Categories | Array:
    """Intervals as a factor. One number asks for that many intervals of equal width."""
    stored, x = x, as_numbers(x)
    if not state:
        if np.ndim(breaks) == 0:
            if breaks not in range(2, MAX_KNOTS + 1):
                raise ValueError(f"it makes from 2 to {MAX_KNOTS:,} intervals")
            known = x[np.isfinite(x)]
            breaks = np.linspace(known.min(), known.max(), int(breaks) + 1)
            breaks[[0, -1]] += np.array([-1e-3, 1e-3]) * np.ptp(known)
        state["breaks"] = np.sort(np.asarray(breaks, dtype=float))
    edges = state["breaks"]
    numbered = labels is False
    if labels is None or numbered:
        digits = next(
            (
                d
                for d in range(int(dig_lab), 17)
                if len({f"{e:.{d}g}" for e in edges}) == len(edges)
            ),
            17,
        )
        opening, closing = "(]" if right else "[)"
        labels = [f"{opening}{a:.{digits}g},{b:.{digits}g}{closing}" for a, b in pairwise(edges)]
        if include_lowest and right:
            labels[0] = "[" + labels[0][1:]
        elif include_lowest:
            labels[-1] = labels[-1][:-1] + "]"
    if np.shape(labels) != (len(edges) - 1,) or not np.all(np.diff(edges) > 0):
        raise ValueError("it needs distinct breaks, and one label for each interval")
    if is_narrow(stored):  # a break at 0.1 means the column's own 0.1
        x, edges = stored, edges.astype(stored.dtype)
    elif is_exact(stored) and np.ndim(breaks):
        x, edges = np.where(np.isnan(x), edges[0], stored), np.array(sorted(breaks), object)
    codes = np.searchsorted(edges, x, "left" if right else "right") - 1
    if include_lowest:
        codes[x == edges[0]], codes[x == edges[-1]] = 0, len(labels) - 1
    codes[(codes >= len(labels)) | pd.isna(stored)] = -1
    if numbered:
        return np.where(codes < 0, np.nan, codes + 1.0)
    numbers = list(range(len(labels)))
    return factor(Categories(codes, numbers, bool(ordered_result)), numbers, labels)


def as_numeric(state: State, x: Any) -> Array:
    """As in R, dates count days since 1970, times count seconds, and text is read as numbers."""
    if isinstance(x, Categories) and x.is_text:
        x = x.values
    if not isinstance(x, pd.Series):
        return x if is_narrow(x) or is_exact(x) else as_numbers(x)
    kind = kind_of(x)
    if not state and kind in DATE_KINDS:
        # pandas has no type for dates, and holds them as midnights without a zone.
        instants = as_instants(x).dropna()
        are_dates = instants.dt.tz is None and instants.equals(instants.dt.normalize())
        state["seconds"] = 86400 if are_dates else 1
    if state:
        instants = as_instants(x)
        elapsed = instants - pd.Timestamp("1970", tz=None if instants.dt.tz is None else "UTC")
        return elapsed.dt.total_seconds().to_numpy() / state["seconds"]
    if kind == "string" and x.dtype == object:
        numbers = pd.to_numeric(x, errors="coerce")
        x = numbers if numbers.count() == x.count() else x
    return as_numbers(x)


def as_integer(state: State, x: Any) -> Array:
    return x if is_exact(x) else np.trunc(as_numeric(state, x))


LEARNING: dict[str, Callable[..., Any]] = {
    "as.numeric": as_numeric,
    "as.integer": as_integer,
    "cut": cut,
    "scale": scale,
    "center": center,
    "standardize": standardize,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "cr": regression_spline(cyclic=False),
    "cc": regression_spline(cyclic=True),
}
