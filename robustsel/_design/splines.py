"""Spline bases, whose knots are learnt from the fitted rows and kept in their ``state``."""

from typing import Any, NamedTuple

import numpy as np

from .._typing import Array
from .functions import as_numbers
from .limits import MAX_KNOTS, check_size
from .memory import State


class Extrapolated(NamedTuple):
    """A basis with some rows beyond its boundary knots."""

    basis: Array
    rows: int
    low: float
    high: float


def _move_inside(knots: Array, low: float, high: float) -> Array:
    """Move the knots that tie with a boundary an eighth of the way to the next knot.

    A knot on the boundary would cost a basis function. The eighth reproduces R's knots.
    """
    for end, other in ((low, high), (high, low)):
        rest = np.append(knots[knots != end], other)
        knots = np.where(knots == end, end + (rest[np.abs(rest - end).argmin()] - end) / 8, knots)
    return knots


def _learn_knots(
    state: State, x: Array, n_inner: int | None, knots: Any, bounds: Any, order: int
) -> Array:
    if not state:
        if x.ndim != 1 or not len(known := x[np.isfinite(x)]):
            raise ValueError("a spline needs one column of numbers")
        low = known.min() if bounds[0] is None else bounds[0]
        high = known.max() if bounds[1] is None else bounds[1]
        low, high = sorted((low, high))
        if not low < high:
            raise ValueError("a spline needs at least two distinct values")
        if knots is None:
            if n_inner is not None and not 0 <= n_inner < len(known):
                raise ValueError("df is too small for this spline, or too large for these rows")
            shares = np.linspace(0, 1, int(n_inner or 0) + 2)[1:-1]
            knots = np.quantile(known[(known >= low) & (known <= high)], shares)
            knots = _move_inside(knots, low, high)
        knots = np.ravel(knots).astype(float)
        if np.size(knots) > MAX_KNOTS:
            raise ValueError(f"a spline can have at most {MAX_KNOTS:,} inner knots")
        if not np.all((low <= knots) & (knots <= high)):
            raise ValueError(f"the knots must lie between the boundary knots {low:g} and {high:g}")
        knots = knots[(low < knots) & (knots < high)]  # a given knot on the boundary adds nothing
        state["knots"] = np.sort(np.r_[[low] * order, knots, [high] * order].astype(float))
    check_size(len(x), len(state["knots"]) - order)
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
    warn_outside: bool = True,
    *,
    include_intercept: bool = False,
    lower_bound: float | None = None,
    upper_bound: float | None = None,
) -> Array | Extrapolated:
    """B-splines, under R's argument names and patsy's."""
    x = as_numbers(x)
    if np.ndim(degree) or degree not in range(21):
        raise ValueError("the degree must be a whole number up to 20")
    intercept = intercept or include_intercept
    bounds = (lower_bound, upper_bound) if Boundary_knots is None else Boundary_knots
    n_inner = None if df is None else df - degree - intercept
    all_knots = _learn_knots(state, x, n_inner, knots, bounds, int(degree) + 1)
    basis = _b_splines(all_knots, int(degree))(x)[:, 0 if intercept else 1 :]
    low, high = all_knots[[0, -1]]
    # Single precision can round a fitted value to just beyond the boundary.
    slack = 1e-6 * (high - low)
    outside = int(np.sum((x < low - slack) | (x > high + slack))) if warn_outside else 0
    return Extrapolated(basis, outside, low, high) if outside else basis


def ns(
    state: State,
    x: Array,
    df: int | None = None,
    knots: Any = None,
    intercept: bool = False,
    Boundary_knots: Any = (None, None),
) -> Array:
    """Cubic splines that continue as straight lines beyond the boundary knots."""
    x = as_numbers(x)
    n_inner = None if df is None else df - 1 - intercept
    all_knots = _learn_knots(state, x, n_inner, knots, Boundary_knots, 4)
    splines, ends, first = _b_splines(all_knots, 3), all_knots[[0, -1]], 0 if intercept else 1
    inside = np.clip(x, *ends)
    basis = splines(inside) + (x - inside)[:, None] * splines(inside, 1)
    rotation = np.linalg.qr(splines(ends, 2)[:, first:].T, mode="complete")[0]
    return basis[:, first:] @ rotation[:, 2:]


def regression_spline(cyclic: bool) -> Any:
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

        x = as_numbers(x)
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
