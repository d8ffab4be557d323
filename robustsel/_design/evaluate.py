"""Evaluate a formula's expressions on a table. No text is ever handed to ``eval``."""

from collections.abc import Mapping
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ..exceptions import DataError, FormulaError
from .bases import LEARNING
from .factors import CONTRASTS, Categories
from .frame import Table, tidy_column
from .functions import BINARY, BUILTINS, UNARY, as_numbers
from .syntax import Node, label, names_in

_CONSTANTS = {"T": True, "F": False, "pi": np.pi, "Inf": np.inf, "NA": np.nan}
_ABSENT = object()
NOT_SAVED = object()  # stands in a loaded fit for a function that env= did not supply


class Evaluator:
    """Computes variables, and remembers what new data must reuse.

    ``memory`` holds plain data: what each transform learnt, each summary of a column (the mean
    in ``x - mean(x)``) and the caller's constants. ``borrowed`` holds the caller's functions.
    """

    def __init__(
        self, table: Table, env: Mapping[str, Any], memory: dict[str, Any] | None = None
    ) -> None:
        self.table = table
        self.env = env
        self.fitting = memory is None
        self.memory: dict[str, Any] = {} if memory is None else memory
        self.borrowed: dict[str, Any] = {}

    def variable(self, node: Node) -> Any:
        """Return a float array with a row per table row, a Series or Categories."""
        try:
            with np.errstate(all="ignore"):
                value = self.value(node)
                if isinstance(value, Categories):
                    shape = value.values.shape
                elif np.ndim(value) == 1:
                    value = tidy_column(_in_row_order(pd.Series(value)))
                    shape = value.shape
                else:
                    value = np.asarray(value, dtype=float)
                    shape = value.shape
        except (DataError, FormulaError):
            raise
        except Exception as error:
            raise FormulaError(f"Cannot compute {label(node)}: {error}.") from error
        if shape[:1] != (self.table.size,) or len(shape) > 2 or 0 in shape[1:]:
            raise FormulaError(f"{label(node)} must give one value for each row of the data.")
        return value

    def value(self, node: Node) -> Any:
        match node:
            case ("constant", value):
                return value
            case ("name", name):
                return self.lookup(name, calling=False)
            case ("list", items):
                return [self.value(item) for item in items]
            case ("unary", operator, operand):
                return UNARY[operator](self.value(operand))
            case ("attribute", owner, name):
                return _attribute(self.value(owner), name)
            case ("index", owner, key):
                return _index(self.value(owner), self.value(key))
            case ("chain", first, links):
                result = self.value(first)
                for operator, operand in links:
                    result = BINARY[operator](result, self.value(operand))
                return result[()] if isinstance(result, np.ndarray) else result
        return self.call(node)

    def call(self, node: Node) -> Any:
        _, callee, argument_nodes, keyword_nodes = node
        key = label(node)
        if f"value of {key}" in self.memory:
            return self.memory[f"value of {key}"]
        name = callee[1] if callee[0] == "name" else None
        function = self.value(callee) if name is None else self.lookup(name, calling=True)
        arguments = [self.value(argument) for argument in argument_nodes]
        keywords = {word.replace(".", "_"): self.value(value) for word, value in keyword_nodes}
        if name in LEARNING and function is LEARNING[name]:
            state = self.memory.setdefault(f"state of {key}", {})
            return function(state, as_numbers(arguments[0]), *arguments[1:], **keywords)
        if function is not BUILTINS.get(name or ""):
            # The caller's functions expect Series, as patsy gives them.
            arguments = [_as_series(argument, self.table.size) for argument in arguments]
        result = function(*arguments, **keywords)
        summary = np.ndim(result) == 0 or name in ("quantile", "np.quantile", "np.percentile")
        if self.fitting and summary and np.asarray(result).dtype.kind in "fiu":
            self.memory[f"value of {key}"] = np.asarray(result).tolist()
        return result

    def lookup(self, name: str, calling: bool) -> Any:
        if not calling and name in self.memory:
            return self.memory[name]
        if not calling and name in self.table.positions:
            return self.table.column(name)
        if calling and (name in LEARNING or name in BUILTINS):
            own = self.env.get(name)
            # The caller's own def wins; a library's function of the same name does not.
            home = getattr(own, "__globals__", {}).get("__name__")
            if own is None or (self.fitting and home != self.env.get("__name__", "")):
                return LEARNING.get(name) or BUILTINS[name]
        if (value := self.from_caller(name, calling)) is not _ABSENT:
            return value
        if name in CONTRASTS:
            import patsy

            return getattr(patsy, name)
        if self.fitting and name in _CONSTANTS:  # new data that lacks a column T must not get TRUE
            return self.memory.setdefault(name, _CONSTANTS[name])
        if name in ("np", "numpy"):
            return np
        owner, _, attribute = name.rpartition(".")
        if owner and self.knows(owner):
            return _attribute(self.lookup(owner, calling=False), attribute)
        if calling:
            raise FormulaError(f"The formula calls {name}, which is not defined. Define it first.")
        raise self.table.unknown(name)

    def knows(self, name: str) -> bool:
        root = name.partition(".")[0]
        spaces = (self.table.positions, self.env, ("np", "numpy"), _CONSTANTS, CONTRASTS, BUILTINS)
        return any(name in space or root in space for space in spaces)

    def from_caller(self, name: str, calling: bool) -> Any:
        value = self.env.get(name, _ABSENT)
        if value is NOT_SAVED:
            raise FormulaError(
                f"The formula uses {name}, which is not saved with a fit. Supply it with "
                f"rs.load(path, env={{{name!r}: {name}}})."
            )
        if value is _ABSENT or (calling and not callable(value)):
            return _ABSENT
        if value is np and name in ("np", "numpy"):
            return value
        if isinstance(value, pd.DataFrame):  # predict would read it again, and not the new data
            raise FormulaError(f"{name} is a frame. In a formula, name its columns by themselves.")
        if not isinstance(
            value, int | float | str | list | tuple | np.generic | np.ndarray | pd.Series
        ):
            self.borrowed[name] = value
            return value
        per_row = np.shape(value)[:1] in ((len(self.table.frame),), (self.table.size,))
        if per_row and self.table.size > 3:
            raise FormulaError(f"{name} is not a column. Add it first: data.assign({name}={name}).")
        self.memory[name] = np.asarray(value).tolist()
        return self.memory[name]

    def columns_of(self, node: Node) -> list[str]:
        """List the table's columns that an expression reads."""
        found = []
        for name in names_in(node):
            while name and name not in self.table.positions:
                name = name.rpartition(".")[0]
            if name:
                found.append(name)
        return found


def _in_row_order(values: pd.Series) -> pd.Series:
    """Functions get Series numbered by row, so undo any sorting that they did."""
    index = values.index
    if index.dtype.kind == "i" and index.sort_values().equals(pd.RangeIndex(len(index))):
        values = values.sort_index()
    return values.reset_index(drop=True)


def _index(owner: Any, key: Any) -> Any:
    if not isinstance(owner, np.ndarray | pd.Series | list):
        return owner[key]
    if pd.api.types.infer_dtype(pd.Series(key)) != "boolean":
        raise ValueError("R counts from 1 and Python from 0, so [] takes a condition, no position")
    return np.asarray(owner)[pd.Series(key).fillna(False).to_numpy(dtype=bool)]


def _as_series(value: Any, size: int) -> Any:
    return (
        pd.Series(value, copy=True)
        if isinstance(value, np.ndarray) and value.shape == (size,)
        else value
    )


def _attribute(owner: Any, path: str) -> Any:
    if isinstance(owner, np.ndarray) and owner.ndim == 1:
        owner = pd.Series(owner, copy=True)
    return reduce(getattr, path.split("."), owner)
