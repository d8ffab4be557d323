"""Read a column that groups the rows from outside the formula, such as a task or a cluster."""

from typing import Any

from .._typing import Array
from .factors import Coding, categorise, learn_coding
from .frame import Table, as_frame


def read_grouping(data: Any, name: str, rows: Array | None = None) -> tuple[Coding, Array]:
    """Return the column's levels, as ``factor(name)`` has them, and each row's code; -1 for a gap.

    With the boolean array ``rows``, only the marked rows are read and coded.
    """
    table = Table(as_frame(data))
    if name not in table.positions:
        raise table.unknown(name)
    if rows is not None:
        table.keep(rows)
    values = categorise(table.series(name))
    coding = learn_coding(values, name)
    return coding, coding.codes(values, name)
