"""Read the options that give one value per row: ``subset`` and ``weights``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, Note, counted, listing
from .columns import tidy_column
from .evaluate import Evaluator
from .frame import Table
from .functions import as_numbers
from .syntax import parse_expression


def choose_rows(
    table: Table,
    env: Mapping[str, Any],
    subset: Any,
    weights: Any,
    missing: str,
    notes: list[Note],
    option: str = "weights",
) -> tuple[Array, Array | None]:
    """Mark the rows that both options admit, and give every row's weight."""
    used = np.ones(table.size, bool) if subset is None else read_subset(subset, table, env).copy()
    if not used.any():
        raise DataError("subset= leaves no rows. Check the condition, and the spelling of levels.")
    if weights is None:
        return used, None
    values = _read_weights(weights, table, env, option)
    wrong = (values < 0) | np.isinf(values) | (np.isnan(values) & (missing == "raise"))
    if (bad := np.flatnonzero(wrong & used)).size:
        value = "missing" if np.isnan(values[bad[0]]) else values[bad[0]]
        raise DataError(
            f"{option}= is {value} in row {table.row_label(bad[0])}, but must be finite and not "
            "negative. Set it to 0 to leave the row out."
        )
    if unweighted := int(np.sum(used & ~(values > 0))):
        notes.append(Note(f"{counted(unweighted, 'row')} left out for a zero or missing weight."))
        used &= values > 0
    if not used.any():
        raise DataError(f"{option}= is zero or missing in every row.")
    return used, values


def _per_row(option: str, value: Any, table: Table, env: Mapping[str, Any]) -> pd.Series:
    index = table.frame.index
    if isinstance(value, str):
        node = ("name", value) if value in table.positions else parse_expression(value)
        value = Evaluator(table, env).variable(node)
        if np.ndim(value) == 1:
            return pd.Series(value)
    if isinstance(value, pd.Series) and not value.index.equals(index):
        if not (value.index.is_unique and index.isin(value.index).all()):
            raise DataError(
                f"{option}= is a Series whose index does not match the data's. "
                "Pass its .to_numpy() to match by position."
            )
        value = value.reindex(index)
    if np.ndim(value) != 1:
        raise DataError(f"{option}= must be a column's name or have one value for each row.")
    return pd.Series(value)


def read_subset(subset: Any, table: Table, env: Mapping[str, Any]) -> Array:
    """Mark the rows chosen by a boolean mask, a condition as text, or a list of labels."""
    index = table.frame.index
    if not isinstance(subset, str) and not (
        pd.api.types.is_list_like(subset, allow_sets=False) and getattr(subset, "ndim", 1) == 1
    ):
        raise DataError("subset= must be a boolean mask, a condition as text or a list of labels.")
    if isinstance(subset, str) or pd.api.types.infer_dtype(pd.Series(subset)) == "boolean":
        mask = _per_row("subset", subset, table, env)
        if len(mask) != len(index) or not mask.dropna().isin([True, False]).all():
            raise DataError(f"subset= must be True or False for each of the {len(index):,} rows.")
        return mask.astype("boolean").to_numpy(dtype=bool, na_value=False)
    labels = pd.Index(list(subset))
    if not (known := labels.isin(index)).all():
        raise DataError(f"subset= has labels that are not in the index: {listing(labels[~known])}.")
    if labels.has_duplicates:
        raise DataError("subset= repeats a label. For a mask, pass booleans and not 0 and 1.")
    return index.isin(labels)


def _read_weights(
    weights: Any, table: Table, env: Mapping[str, Any], option: str = "weights"
) -> Array:
    column = _per_row(option, weights, table, env)
    try:
        values = as_numbers(tidy_column(column))
    except ValueError as error:
        raise DataError(f"Cannot read {option}=: {error}.") from error
    if len(values) != table.size:
        raise DataError(f"{option}= has {len(values):,} values for {table.size:,} rows.")
    return values
