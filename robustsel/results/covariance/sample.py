"""The labelled sample behind a covariance or graph fit, and how new rows are read to match it."""

from collections.abc import Mapping
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Spec
from ..._design.frame import Table, as_frame
from ..._design.functions import as_numbers
from ..._design.spec import refuse_infinite
from ..._estimators.covariance.moments import Moments
from ..._estimators.distances.remote_rows import RemoteRows
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import DataError, Note, listing


@saved_as("Rows")
@dataclass(frozen=True)
class Rows:
    """Which input rows were ``used``, and unless ``robust`` is False how remote each of those is.

    ``spec`` is None in a fit saved by version 0.1.0.
    """

    formula: str
    spec: Spec | None
    used: Array
    index: pd.Index
    columns: tuple[str, ...]
    robust: bool | str
    remote: RemoteRows | None

    @property
    def labels(self) -> pd.Index:
        return self.index[self.used]


@saved_as("Sample")
@dataclass(frozen=True)
class Sample:
    """Moments with their labels. ``rows`` is None if they came from ``cov=``."""

    moments: Moments
    names: tuple[str, ...]
    group_names: tuple[str, ...]
    rows: Rows | None
    notes: tuple[Note, ...]

    def new_rows(self, data: Any) -> tuple[Array, pd.Index]:
        """The fit's columns of new data, with NaN for gaps, and the labels of its rows."""
        X, index = self._read(data)
        if np.isnan(X).all():
            raise DataError("The new data has no value in any column of the fit.")
        return X, index

    def _read(self, data: Any) -> tuple[Array, pd.Index]:
        spec, wanted = None if self.rows is None else self.rows.spec, set(self.names)
        if is_matrix(data):
            data = self._named(data)
        if spec is None:
            table = Table(as_frame(data))
            for name in wanted.difference(table.positions):
                raise table.unknown(name)
            X = np.column_stack([as_numbers(table.column(name)) for name in self.names])
            refuse_infinite(X, self.names, table)
            return X, table.frame.index
        owners = np.repeat(spec.term_names, np.diff(spec.bounds))
        own = zip(spec.column_names[spec.intercept :], owners, strict=True)
        needed = np.array([False] * spec.intercept + [not wanted.isdisjoint(each) for each in own])
        X, _, index = spec.new_rows(data, needed)
        names, X = numeric_columns(spec, X)
        return X[:, pd.Index(names).get_indexer(self.names)], index

    def _named(self, matrix: Any) -> pd.DataFrame:
        """Take an array's columns for those of the fit, or for those that it was given."""
        frame = matrix_frame(matrix)
        given = self.names if self.rows is None else self.rows.columns
        for names in (given, self.names):
            if frame.shape[1] == len(names):
                return frame.set_axis(names, axis=1)
        raise DataError(
            f"The array has {frame.shape[1]:,} columns, but the fit has {len(self.names):,}: "
            f"{listing(self.names)}. Pass those, or a frame with their names."
        )


def is_matrix(data: Any) -> bool:
    """Whether the data is rows of numbers whose columns have no names."""
    return isinstance(data, list | tuple) or (isinstance(data, np.ndarray) and not data.dtype.names)


def matrix_frame(matrix: Any) -> pd.DataFrame:
    frame = pd.DataFrame(matrix) if len(matrix) and np.ndim(matrix[0]) == 1 else None
    if frame is None:
        raise DataError("An array of data needs two dimensions: its rows and its columns.")
    return frame


def numeric_columns(spec: Spec, X: Array) -> tuple[tuple[str, ...], Array]:
    """Leave out the intercept, and turn each factor of several levels into its level's number."""
    first = int(spec.intercept)
    names, kept = list(spec.column_names), np.arange(X.shape[1]) >= first
    for number, term in enumerate(spec.terms if spec.codings else ()):
        coding = spec.codings.get(term[0])
        if coding is not None and len(coding.levels) > 2:
            (start, stop), levels = spec.bounds[number : number + 2], np.arange(len(coding.levels))
            columns = coding.columns(levels, (number, term[0]) in spec.full)
            # Under any contrasts, the number is a linear function of the factor's columns.
            weights = np.linalg.lstsq(np.vstack([levels * 0 + 1, columns]).T, levels + 1)[0]
            X = X.copy() if kept[first:].all() else X
            X[:, start] = np.rint(weights[0] + X[:, start:stop] @ weights[1:])
            names[start], kept[start + 1 : stop] = spec.term_names[number], False
    return tuple(np.array(names, object)[kept]), X[:, first:] if kept[first:].all() else X[:, kept]


def read_groups(
    groups: Any, names: tuple[str, ...], term_columns: Mapping[str, str]
) -> tuple[Array | None, tuple[str, ...]]:
    """Number each column's group. A column that is not listed is a group of its own."""
    if groups is None:
        return None, ()
    if not isinstance(groups, Mapping):
        raise ValueError(
            "groups must map each group's name to its columns, as in "
            f"{{'size': ['height', 'weight']}}, not a {type(groups).__name__}."
        )
    position = {name: j for j, name in enumerate(names)}
    titles = (*map(str, groups), *names)
    labels = len(groups) + np.arange(len(names))
    for number, members in enumerate(groups.values()):
        single = isinstance(members, str) or not hasattr(members, "__iter__")
        members = [str(member) for member in ([members] if single else members)]
        if not members:
            raise ValueError(f"Group {titles[number]!r} is empty. List its columns, or remove it.")
        for member in (m if m in position else term_columns.get(m, m) for m in members):
            if member not in position:
                close = get_close_matches(member, names, n=1, cutoff=0.4)
                hint = f"Did you mean {close[0]!r}?" if close else f"It has {listing(names)}."
                raise ValueError(f"groups= names {member!r}, which is no column of the fit. {hint}")
            if (earlier := labels[position[member]]) < number:
                raise ValueError(
                    f"{member} is in both group {titles[earlier]!r} and group {titles[number]!r}. "
                    "Groups must not overlap; keep it in one."
                )
            labels[position[member]] = number
    return labels, titles
