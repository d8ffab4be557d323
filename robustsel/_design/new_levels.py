"""Read a grouping column of new data that may hold levels which the fit never saw."""

from typing import Any

import numpy as np

from .._typing import Array
from .factors import Coding, categorise
from .frame import Table, as_frame


def known_or_new(data: Any, column: str, levels: tuple[Any, ...]) -> Array:
    """Number the rows by their level: ``len(levels)`` for a new one, and -1 for a gap.

    An id that was a number and is now text, or the reverse, is not new.
    """
    table = Table(as_frame(data))
    if column not in table.positions:
        raise table.unknown(column)
    marked, coding = categorise(table.series(column)), Coding(levels, ())
    numbers: dict[Any, int] = {str(level): k for k, level in enumerate(levels)}
    numbers |= {level: k for k, level in enumerate(levels)}

    def number(level: Any) -> int:
        if level in numbers:
            return numbers[level]
        return numbers.get(coding._nearest(level), numbers.get(str(level), len(levels)))

    return np.array([*map(number, marked.levels), -1])[marked.codes]
