"""Read the options that give one value per row: ``subset`` and ``weights``."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import DataError, listing
from .evaluate import Evaluator
from .frame import Table
from .functions import as_numbers
from .syntax import Node, parse_expression


def option_node(text: str, table: Table) -> Node:
    """Read an option given as text: a column's name, or else an expression."""
    return ("name", text) if text in table.positions else parse_expression(text)


def _per_row(option: str, value: Any, table: Table, env: Mapping[str, Any]) -> pd.Series:
    index = table.frame.index
    if isinstance(value, str):
        return pd.Series(Evaluator(table, env).variable(option_node(value, table)))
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
    if not isinstance(subset, str) and np.ndim(subset) == 0:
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


def read_weights(weights: Any, table: Table, env: Mapping[str, Any]) -> Array:
    """Return one weight per row: finite and not negative, or NaN for a gap."""
    try:
        values = as_numbers(_per_row("weights", weights, table, env))
    except DataError:
        raise
    except ValueError as error:
        raise DataError(f"Cannot read weights=: {error}") from error
    if len(values) != table.size:
        raise DataError(f"weights= has {len(values):,} values for {table.size:,} rows.")
    if (bad := np.flatnonzero((values < 0) | np.isinf(values))).size:
        raise DataError(
            f"weights= must be finite and not negative, but is {values[bad[0]]} "
            f"in row {table.row_label(bad[0])}."
        )
    return values
