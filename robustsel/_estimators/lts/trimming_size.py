"""Turn the option ``h`` into a number of rows."""

import math
from numbers import Integral

from ..regression.problem import Problem


def resolve_h(h: float | None, problem: Problem, sparse: bool) -> int:
    """None gives the highest breakdown; an int counts rows; a float is a share, rounded down."""
    n, size = problem.n, problem.size
    if n < 3:
        raise ValueError(f"A robust fit needs at least 3 complete rows; there are {n}.")
    if not sparse and n <= size:
        raise ValueError(
            f"LTS needs more rows than coefficients, but there are {n:,} rows and "
            f"{len(problem.aliased):,} coefficients. Use sparselts or pmreg."
        )
    if h is None:
        return min(n, (n + (1 if sparse else size) + 1) // 2)
    rows = int(h) if isinstance(h, Integral) else math.floor(h * n + 1e-9)
    fewest = max(n // 2, 2 if sparse else size + 1)
    if not fewest <= rows <= n:
        raise ValueError(
            f"h={h!r} asks for {rows:,} rows, but h must be from {fewest:,} to {n:,} rows here. "
            "Give a number of rows as an int, or a share such as 0.75 as a float."
        )
    return rows
