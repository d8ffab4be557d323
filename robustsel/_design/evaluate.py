"""Evaluate a formula's expressions on a table. No text is ever handed to ``eval``."""

import sys
from collections.abc import Mapping
from copy import copy
from functools import reduce
from typing import Any

import numpy as np
import pandas as pd

from ..exceptions import DataError, ExtrapolationWarning, FormulaError, Note, counted
from .arguments import match_arguments
from .bases import LEARNING
from .columns import is_exact, is_narrow, tidy_column
from .factors import CONTRASTS, Categories
from .frame import Table
from .functions import BINARY, BUILTINS, EXACT_UFUNCS, UNARY
from .memory import NOT_PLAIN, plain_copy, type_of, with_type
from .splines import Extrapolated
from .syntax import Node, label, names_in

_CONSTANTS = {"T": True, "F": False, "pi": np.pi, "Inf": np.inf, "NA": np.nan}
_OURS = BUILTINS | LEARNING
_COMPARISONS = {"<", ">", "<=", ">=", "==", "!=", "%in%"}
_MAKE_LEVELS = {"factor", "as.factor", "as.character", "relevel", "interaction", "C"}
_QUANTILES = ("quantile", "percentile", "nanquantile", "nanpercentile")
# Importing log from one of these does not redefine it for formulas.
_NAMESAKES = ("numpy", "math", "builtins", "statistics", "patsy", "patsy.builtins", "pandas")
_ABSENT = object()
NOT_SAVED = object()  # stands in a loaded fit for a function that env= did not supply


class Evaluator:
    """Computes variables, and remembers what new data must reuse: see :mod:`.memory`.

    ``borrowed`` holds the caller's functions. ``opaque`` says whether the last variable ran code
    that is not known to treat each row by itself.
    """

    def __init__(
        self, table: Table, env: Mapping[str, Any], memory: dict[str, Any] | None = None
    ) -> None:
        self.table = table
        self.env = env
        self.fitting = memory is None
        self.memory: dict[str, Any] = {} if memory is None else memory
        self.borrowed: dict[str, Any] = {}
        self.notes: list[Note] = []
        self.opaque = False

    def variable(self, node: Node) -> Any:
        """Return Categories, a matrix, or a column in a form of :mod:`.columns`."""
        self.opaque = False
        if node[0] == "name" and node[1] in self.table.positions:
            return self.table.exact(node[1])
        try:
            with np.errstate(all="ignore"):
                value = self.value(node)
                if not isinstance(value, Categories):
                    value = _as_variable(value)
        except (DataError, FormulaError):
            raise
        except Exception as error:
            raise FormulaError(f"Cannot compute {label(node)}: {error}.") from error
        shape = value.codes.shape if isinstance(value, Categories) else value.shape
        if shape[:1] != (self.table.size,) or len(shape) > 2 or 0 in shape[1:]:
            raise FormulaError(f"{label(node)} must give one value for each row of the data.")
        return value

    def value(self, node: Node, as_stored: bool = False) -> Any:
        """Arithmetic is in float64. What is compared or made a level is taken ``as_stored``."""
        match node:
            case ("constant", value):
                return value
            case ("name", name):
                value = self.lookup(name, calling=False)
                return value.astype(float) if is_narrow(value) and not as_stored else value
            case ("list", items):
                return self._sequence([self.value(item, as_stored) for item in items])
            case ("unary", operator, operand):
                return UNARY[operator](self.value(operand, as_stored))
            case ("attribute", owner, name):
                self.opaque = True
                return _attribute(self.value(owner, True), name)
            case ("chain", first, links):
                as_stored = as_stored or any(operator in _COMPARISONS for operator, _ in links)
                result = self.value(first, as_stored)
                for operator, operand in links:
                    result = BINARY[operator](result, self.value(operand, as_stored))
                    self.opaque |= operator == "%in%" and bool(self.columns_of(operand))
                result = result[()] if isinstance(result, np.ndarray) else result
                return self._sequence(result) if links[0][0] == ":" else result
        key = f"value of {label(node)}"
        if key in self.memory:
            return self.memory[key]
        opaque, remembered = self.opaque, len(self.memory)
        if node[0] == "index":
            result, self.opaque = _index(self.value(node[1]), self.value(node[2])), True
        else:
            result = self._call(node, as_stored)
        if isinstance(result, Categories) or not self.fitting:
            return result
        summary = not pd.api.types.is_list_like(result)
        summary |= node[1][0] == "name" and node[1][1].rpartition(".")[2] in _QUANTILES
        fixed = (summary or not self.columns_of(node)) and not self._is_per_row(result)
        if fixed and (kept := plain_copy(result)) is not NOT_PLAIN:
            # Keep the result alone: of settings["k"], not the rest of the caller's settings.
            while len(self.memory) > remembered:
                self.memory.popitem()
            self.opaque, self.memory[key] = opaque, kept
            return kept
        return result

    def _sequence(self, values: Any) -> Any:
        self.opaque |= len(values) == self.table.size  # it may be matched to the rows by position
        return values

    def _call(self, node: Node, as_stored: bool) -> Any:
        _, callee, unnamed, named = node
        name = callee[1] if callee[0] == "name" else ""
        function = self.lookup(name, calling=True) if name else self.value(callee)
        ours, ufunc = function is _OURS.get(name), isinstance(function, np.ufunc)
        as_stored |= (name in _MAKE_LEVELS or name == "cut") if ours else not ufunc

        def argument(part: Node) -> Any:
            if ours and name in _MAKE_LEVELS and self._is_column(part):
                return self.table.exact(part[1])  # the coding remembers the levels in use
            return self.value(part, as_stored)

        arguments = list(map(argument, unnamed))
        keywords = {word.replace(".", "_"): argument(part) for word, part in named}
        if not ours:
            self.opaque |= not (ufunc or name in CONTRASTS)
            if ufunc and function not in EXACT_UFUNCS:
                arguments = [x.astype(float) if is_exact(x) else x for x in arguments]
            return function(*map(self._for_caller, arguments), **keywords)
        arguments, keywords = match_arguments(function, arguments, keywords)
        if name in LEARNING:
            arguments.insert(0, self.memory.setdefault(f"state of {label(node)}", {}))
        result = function(*arguments, **keywords)
        if isinstance(result, Extrapolated):
            text = (
                f"{label(node)} has {counted(result.rows, 'row')} beyond its boundary knots "
                f"{result.low:g} and {result.high:g}, where a polynomial can run far off. Use "
                "ns(), which goes on as a straight line."
            )
            self.notes.append(Note.warn(ExtrapolationWarning, text))
            return result.basis
        return self._sequence(result) if name == "c" else result

    def _for_caller(self, value: Any) -> Any:
        """The caller's functions expect Series, as patsy gives them."""
        if isinstance(value, Categories):
            return value.values
        is_column = isinstance(value, np.ndarray) and value.shape == (self.table.size,)
        return _as_series(value) if is_column else value

    def _is_column(self, node: Node) -> bool:
        return node[0] == "name" and node[1] in self.table.positions and node[1] not in self.memory

    def _column(self, name: str) -> Any:
        column, key = self.table.exact(name), f"type of {name}"
        if not self.fitting:
            return with_type(column, self.memory.get(key))
        if fitted := type_of(column, self.table.dtypes[name]):
            self.memory[key] = fitted
        return column

    def lookup(self, name: str, calling: bool) -> Any:
        if not calling and name in self.memory:
            return self.memory[name]
        if not calling and name in self.table.positions:
            return self._column(name)
        if calling and name in _OURS and not self._is_redefined(name):
            return _OURS[name]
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
            return self._member(owner, attribute)
        if calling:
            raise FormulaError(f"The formula calls {name}, which is not defined. Define it first.")
        raise self.table.unknown(name)

    def _member(self, owner: str, attribute: str) -> Any:
        value = self.lookup(owner, calling=False)
        if self.columns_of(("name", owner)):
            self.opaque = True
            whole = self.memory.get(f"type of {owner}") == ("integer",)
            if whole and attribute in ("astype", "map") and np.all(value % 1 == 0):
                value = value if is_exact(value) else value.astype(np.int64)  # so 1, not "1.0"
            return _attribute(value, attribute)
        member = _attribute(value, attribute)
        return self._keep(f"{owner}.{attribute}", member) if self.fitting else member

    def _is_redefined(self, name: str) -> bool:
        own = self.env.get(name)
        if not self.fitting:
            return own is not None
        modules = (sys.modules.get(module) for module in _NAMESAKES)
        return callable(own) and all(getattr(module, name, None) is not own for module in modules)

    def knows(self, name: str) -> bool:
        root = name.partition(".")[0]
        spaces = (self.table.positions, self.env, self.memory, _CONSTANTS, CONTRASTS, _OURS)
        return root in ("np", "numpy") or any(name in space or root in space for space in spaces)

    def from_caller(self, name: str, calling: bool) -> Any:
        value = self.env.get(name, _ABSENT)
        if value is NOT_SAVED:
            raise FormulaError(
                f"The formula uses {name}, which is not saved with a fit. Supply it with "
                f"rs.load(path, env={{{name!r}: {name}}})."
            )
        if value is _ABSENT or (calling and not callable(value)):
            return _ABSENT
        if not self.fitting or (value is np and name in ("np", "numpy")):
            return value
        if isinstance(value, pd.DataFrame):  # predict would read it again, and not the new data
            raise FormulaError(f"{name} is a frame. In a formula, name its columns by themselves.")
        value = self._keep(name, value)
        if name in self.memory:
            return value
        return self.borrowed.setdefault(name, copy(value) if isinstance(value, Mapping) else value)

    def _keep(self, name: str, value: Any) -> Any:
        """Fix the caller's data as it is now. Anything else is returned as it came."""
        if self._is_per_row(value):
            raise FormulaError(f"{name} is not a column. Add it first: data.assign({name}={name}).")
        if (kept := plain_copy(value)) is NOT_PLAIN:
            return value
        return self.memory.setdefault(name, kept)

    def _is_per_row(self, value: Any) -> bool:
        if not isinstance(value, list | tuple | np.ndarray | pd.Series) or self.table.size <= 3:
            return False
        return getattr(value, "ndim", 1) > 0 and len(value) in (
            len(self.table.frame),
            self.table.size,
        )

    def columns_of(self, node: Node) -> list[str]:
        """List the table's columns that an expression reads."""
        found = []
        for name in names_in(node):
            while name and name not in self.table.positions:
                name = name.rpartition(".")[0]
            if name and name not in self.memory:
                found.append(name)
        return found


def _as_variable(value: Any) -> Any:
    if np.ndim(value) != 1:
        return np.asarray(value, dtype=float)
    if isinstance(value, np.ndarray) and value.dtype == float:
        return value
    values = pd.Series(value)
    # Functions get Series numbered by row, so undo any sorting that they did.
    index = values.index
    if index.dtype.kind == "i" and index.sort_values().equals(pd.RangeIndex(len(index))):
        values = values.sort_index()
    return tidy_column(values.reset_index(drop=True))


def _index(owner: Any, key: Any) -> Any:
    if not isinstance(owner, np.ndarray | pd.Series | list | tuple) or isinstance(key, str):
        return owner[key]
    if pd.api.types.infer_dtype(pd.Series(key)) != "boolean":
        raise ValueError("R counts from 1 and Python from 0, so [] takes a condition, no position")
    return np.asarray(owner)[pd.Series(key).fillna(False).to_numpy(dtype=bool)]


def _as_series(values: Any) -> pd.Series:
    if not is_exact(values):
        return pd.Series(values, copy=True)
    column = pd.Series(values, dtype=object, copy=True)
    return column if column.hasnans else column.infer_objects()


def _attribute(owner: Any, path: str) -> Any:
    if isinstance(owner, np.ndarray) and owner.ndim == 1:
        owner = _as_series(owner)
    return reduce(getattr, path.split("."), owner)
