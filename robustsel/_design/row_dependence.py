"""Keep ``predict`` from returning a number that the fit would not have given.

The caller's functions may look at the other rows, as a rank does, or at data that changes after
the fit. Nothing in a function says so, and so it is tried on a few rows at a time.
"""

import hashlib
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, FormulaError
from .columns import objects
from .evaluate import Evaluator
from .factors import Categories, categorise, level_text
from .frame import Table
from .memory import NOT_PLAIN, plain_copy
from .syntax import Node, label

_MOST_ROWS = 500  # in one trial
_MOST_COLUMNS = 4  # whose extremes are tried
_TOLERANCE = 1e-6  # above the rounding of single precision


def fitted_variable(evaluator: Evaluator, node: Node) -> Any:
    """Evaluate a predictor, and remember what :func:`new_variable` must check."""
    value = evaluator.variable(node)
    if not evaluator.opaque:
        return value
    inputs, cells = _inputs(evaluator, node), _cells(value)
    if _depends_on_other_rows(evaluator, node, inputs, cells):
        evaluator.memory[f"digest of {label(node)}"] = _digest(*inputs.values()), _digest(value)
    elif inputs:
        rows = np.unique(np.concatenate([_distinct_rows(column) for column in inputs.values()]))
        sample = {name: np.asarray(column)[rows] for name, column in inputs.items()}
        savable = all(plain_copy(column) is not NOT_PLAIN for column in sample.values())
        if savable and _gives(evaluator, node, Table(pd.DataFrame(sample)), cells[rows]):
            evaluator.memory[f"sample of {label(node)}"] = sample, cells[rows]
    return value


def new_variable(evaluator: Evaluator, node: Node) -> Any:
    """Evaluate a predictor on new data, or refuse."""
    name = label(node)
    if (digests := evaluator.memory.get(f"digest of {name}")) is not None:
        # The fitted rows themselves, all of them and in order, are the one safe case.
        inputs = _inputs(evaluator, node)
        if inputs and digests[0] == _digest(*inputs.values()):
            value = evaluator.variable(node)
            if digests[1] == _digest(value):
                return value
        raise _dependence_error(name)
    value = evaluator.variable(node)
    if not evaluator.opaque:
        return value
    if (sample := evaluator.memory.get(f"sample of {name}")) is not None and not _gives(
        evaluator, node, Table(pd.DataFrame(sample[0])), sample[1]
    ):
        raise FormulaError(
            f"{name} no longer gives the values that it gave in the fit. Restore the function "
            "and the data that it reads, or fit again."
        )
    # A function such as filling gaps with the mean shows itself only on some data.
    if _depends_on_other_rows(evaluator, node, _inputs(evaluator, node), _cells(value)):
        raise _dependence_error(name)
    return value


def _dependence_error(name: str) -> FormulaError:
    return FormulaError(
        f"{name} depends on the other rows, so it cannot be computed for new data as it was in "
        "the fit. Make it a column of the data, or use scale(), cut() or mean(), which keep "
        "what they learnt."
    )


def _inputs(evaluator: Evaluator, node: Node) -> dict[str, Any]:
    return {name: evaluator.table.exact(name) for name in evaluator.columns_of(node)}


def _cells(value: Any) -> Array:
    """Floats for numbers, and the text of each level for anything else."""
    if isinstance(value, np.ndarray):
        return value.astype(float)
    marked = categorise(value)
    return objects([*map(level_text, marked.levels), ""])[marked.codes]


def _ranks(value: Any) -> Array:
    """A number for each row that sorts it, with NaN for a gap."""
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return value.reshape(len(value), -1)[:, 0].astype(float)
    codes = pd.factorize(value.values if isinstance(value, Categories) else value)[0]
    return np.where(codes < 0, np.nan, codes)


def _thinned(rows: Array) -> Array:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), _MOST_ROWS)).astype(int)]


def _distinct_rows(column: Any) -> Array:
    return _thinned(np.unique(_ranks(column), return_index=True)[1])


def _trials(columns: list[Any], size: int) -> Iterator[Array]:
    """Yield single rows at each extreme and gap, where a cap or a fill acts, and then halves."""
    singles = {0, size - 1}
    for ranks in map(_ranks, columns):
        order, known = np.argsort(ranks), int(np.sum(~np.isnan(ranks)))
        singles |= {*order[[0, max(known - 1, 0), -1]].tolist()}
    yield from np.array(sorted(singles))[:, None]
    yield _thinned(order[: size // 2])
    yield _thinned(order[size // 2 :][::-1])


def _depends_on_other_rows(
    evaluator: Evaluator, node: Node, inputs: dict[str, Any], cells: Array
) -> bool:
    if (table := evaluator.table).size < 2:
        # One row can only be tried beside a copy of itself.
        twice = np.zeros(2 * table.size, int)
        return _gives(evaluator, node, table.take(twice), cells[twice]) is False
    passed = False
    for rows in _trials([*list(inputs.values())[:_MOST_COLUMNS], cells], table.size):
        outcome = _gives(evaluator, node, table.take(rows), cells[rows])
        if outcome is False:
            return True
        passed |= bool(outcome)
    return not passed and table.size > 3


def _gives(evaluator: Evaluator, node: Node, table: Table, expected: Array) -> bool | None:
    """Whether the variable has these values in this table; None if it cannot be computed."""
    functions = evaluator.borrowed if evaluator.fitting else evaluator.env
    try:
        with warnings.catch_warnings(action="ignore"):
            found = _cells(Evaluator(table, functions, evaluator.memory).variable(node))
    except (DataError, FormulaError):
        return None
    if found.shape != expected.shape:
        return False
    if found.dtype.hasobject or expected.dtype.hasobject:
        # A few rows may show only numbers or gaps of a column that also holds text.
        texts = [
            each if each.dtype.hasobject else _cells(categorise(each)) for each in (found, expected)
        ]
        return bool(np.all(texts[0] == texts[1]))
    floor = 1e-12 * np.abs(expected[np.isfinite(expected)]).max(initial=1e-3)
    return bool(np.allclose(found, expected, _TOLERANCE, floor, equal_nan=True))


def _digest(*values: Any) -> str:
    digest = hashlib.sha256()
    for value in values:
        digest.update(pd.util.hash_array(_cells(value).ravel()).tobytes())
    return digest.hexdigest()
