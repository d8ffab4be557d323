"""Read a column that groups the rows from outside the formula, such as a task or a cluster."""

from typing import Any

import pandas as pd

from .._typing import Array
from .factors import Categories, Coding, learn_coding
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
    values = pd.Series(table.column(name))
    coding = learn_coding(Categories(values), name)
    return coding, coding.codes(values, name)
