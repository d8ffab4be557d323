"""Refuse rows that hold the totals of the others, wherever they stand."""

import re
from collections.abc import Mapping

import numpy as np

from .._typing import Array
from ..exceptions import DataError, listing
from .factors import Categories
from .frame import Table

_LABEL = re.compile(r"\b(?:(?:sub)?totals?|sum|all|overall)\b", re.IGNORECASE)
_LEAST_ROWS = 6


def refuse_totals(
    names: list[str], factors: Mapping[str, Categories], table: Table, fitted: Array
) -> None:
    """Look in the numeric columns ``names``, the response first, and among the ``fitted`` rows.

    A total also covers the rows that a gap or a subset leaves out.
    """
    if not names or table.size < _LEAST_ROWS:
        return
    with np.errstate(over="ignore", invalid="ignore"):
        for name, marked in factors.items():
            _refuse_labelled(name, marked, names[0], table, fitted)
        if len(names) > 1:
            _refuse_sum(names, table, fitted)
            if table.rows is not None:
                marked_rows = np.zeros(len(table.frame), bool)
                marked_rows[table.rows[fitted]] = True
                _refuse_sum(names, table.take(None), marked_rows)


def _read(name: str, table: Table) -> Array:
    values = table.column(name)
    return np.where(np.isnan(values), 0.0, values)


def _refuse_sum(names: list[str], table: Table, fitted: Array) -> None:
    """Refuse a row that is the sum of the others in the first column and in most others."""
    first = _read(names[0], table)
    half = first.sum() / 2
    row = int(np.abs(first - half).argmin())
    if not (fitted[row] and abs(first[row] - half) < 0.01 * abs(half) and _is_total(first, row)):
        return
    summed = [name for name in dict.fromkeys(names) if _is_total(_read(name, table), row)]
    if len(summed) > max(len(set(names)) / 2, 1):
        raise DataError(
            f"Row {table.row_label(row)} holds the totals of {listing(summed)}. Drop that row, "
            "or leave it out with subset=."
        )


def _is_total(values: Array, row: int) -> bool:
    rest, total = np.delete(values, row), float(values[row])
    error = abs(float(rest.sum()) - total)
    if not error < 0.01 * abs(total) or (rest == total).any():
        return False
    # A total of rounded cells is a little off, but then it must also stand out.
    sizes = np.abs(rest)
    slack = 0.02 if abs(total) > 2 * sizes.max() else 1e-9
    return bool(error < slack * np.median(sizes) + 1e-12 * abs(total))


def _refuse_labelled(
    name: str, marked: Categories, column: str, table: Table, fitted: Array
) -> None:
    """Refuse levels such as Total whose rows add up to the rest, as subtotals by year do."""
    if not _LABEL.search(" ".join(map(str, marked.levels))):
        return
    numbers = [k for k, level in enumerate(marked.levels) if _LABEL.search(str(level))]
    rows, values = np.isin(marked.codes, numbers), _read(column, table)
    # Equal groups add up to each other too, so totals must be far fewer than the other rows.
    if not (rows & fitted).any() or 3 * rows.sum() > len(rows):
        return
    ratio = values[rows].sum() / values[~rows].sum() if values[~rows].sum() else 0.0
    if min(abs(ratio - 1), abs(ratio - 2)) < 1e-3:  # 2 for subtotals with a grand total
        row = int((rows & fitted).argmax())
        raise DataError(
            f"Level {marked.levels[marked.codes[row]]!r} of {name}, as in row "
            f"{table.row_label(row)}, holds the totals of {column}. Drop such rows, or leave "
            "them out with subset=."
        )
