"""Transforms that learn from the data: scaling, polynomials and splines.

Each takes a dict that it fills with plain numbers on first use and only reads afterwards,
so new data is transformed exactly as the fitted data was, also after saving.
"""

from typing import Any

import numpy as np

from .._typing import Array

State = dict[str, Any]


def scale(state: State, x: Array, center: Any = True, scale: Any = True, ddof: int = 1) -> Array:
    if not state:
        known = x[np.isfinite(x)]
        shift = known.mean() if center is True else float(center)
        spread = np.sqrt(np.sum((known - shift) ** 2) / (len(known) - ddof))
        state.update(shift=float(shift), spread=float(spread if scale is True else scale) or 1.0)
    return (x - state["shift"]) / state["spread"]


def center(state: State, x: Array) -> Array:
    return scale(state, x, scale=False)


def standardize(
    state: State, x: Array, center: bool = True, rescale: bool = True, ddof: int = 0
) -> Array:
    return scale(state, x, center, rescale, ddof)


def poly(state: State, x: Array, degree: int = 1, raw: bool = False) -> Array:
    """Orthonormal polynomials by their three-term recurrence."""
    known = np.isfinite(x)
    if degree != int(degree) or not 1 <= degree <= 100:
        raise ValueError("the degree must be a whole number from 1 to 100")
    if raw:
        return x[:, None] ** np.arange(1, int(degree) + 1)
    learning = not state
    if learning:
        if degree >= len(np.unique(x[known])):
            raise ValueError("the degree must be less than the number of distinct values")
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


def _learn_knots(
    state: State, x: Array, n_inner: int | None, knots: Any, bounds: Any, order: int
) -> Array:
    if not state:
        known = x[np.isfinite(x)]
        low = known.min() if bounds[0] is None else bounds[0]
        high = known.max() if bounds[1] is None else bounds[1]
        if not low < high:
            raise ValueError("a spline needs at least two distinct values")
        if knots is None:
            if n_inner is not None and not 0 <= n_inner < len(known):
                raise ValueError("df is too small for this spline, or too large for these rows")
            shares = np.linspace(0, 1, int(n_inner or 0) + 2)[1:-1]
            knots = np.quantile(known[(known >= low) & (known <= high)], shares)
        state["knots"] = np.sort(np.r_[[low] * order, knots, [high] * order].astype(float))
    return state["knots"]


def _b_splines(knots: Array, degree: int) -> Any:
    from scipy.interpolate import BSpline

    return BSpline(knots, np.eye(len(knots) - degree - 1), degree)


def bs(
    state: State,
    x: Array,
    df: int | None = None,
    knots: Any = None,
    degree: int = 3,
    intercept: bool = False,
    Boundary_knots: Any = None,
    *,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Array:
    """B-splines, under R's argument names and patsy's."""
    if degree not in range(21):
        raise ValueError("the degree must be a whole number up to 20")
    intercept = intercept or include_intercept
    bounds = (lower_bound, upper_bound) if Boundary_knots is None else Boundary_knots
    n_inner = None if df is None else df - degree - intercept
    all_knots = _learn_knots(state, x, n_inner, knots, bounds, int(degree) + 1)
    return _b_splines(all_knots, int(degree))(x)[:, 0 if intercept else 1 :]


def ns(
    state: State,
    x: Array,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    Boundary_knots: Any = (None, None),
) -> Array:
    """Cubic splines that continue as straight lines beyond the boundary knots."""
    n_inner = None if df is None else df - 1 - intercept
    all_knots = _learn_knots(state, x, n_inner, knots, Boundary_knots, 4)
    splines, ends, first = _b_splines(all_knots, 3), all_knots[[0, -1]], 0 if intercept else 1
    inside = np.clip(x, *ends)
    basis = splines(inside) + (x - inside)[:, None] * splines(inside, 1)
    rotation = np.linalg.qr(splines(ends, 2)[:, first:].T, mode="complete")[0]
    return basis[:, first:] @ rotation[:, 2:]


def _regression_spline(cyclic: bool) -> Any:
    def basis(
        state: State,
        x: Array,
        df: int | None = None,
        knots: Any = None,
        lower_bound: float | None = None,
        upper_bound: float | None = None,
        constraints: Any = None,
    ) -> Array:
        import patsy

        spline, known = patsy.cc if cyclic else patsy.cr, np.isfinite(x)
        n_inner = None if df is None else df - 2 + cyclic + (constraints is not None)
        low, *inner, high = _learn_knots(
            state, np.unique(x), n_inner, knots, (lower_bound, upper_bound), 1
        )
        options = {"knots": inner, "lower_bound": low, "upper_bound": high}
        if isinstance(constraints, str):
            if "means" not in state:
                state["means"] = spline(x[known], **options).mean(axis=0, keepdims=True)
            constraints = state["means"]
        values = spline(np.where(known, x, low), constraints=constraints, **options)
        return np.where(known[:, None], values, np.nan)

    return basis


LEARNING = {
    "scale": scale,
    "center": center,
    "standardize": standardize,
    "poly": poly,
    "bs": bs,
    "ns": ns,
    "cr": _regression_spline(cyclic=False),
    "cc": _regression_spline(cyclic=True),
}
