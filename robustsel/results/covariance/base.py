"""What the results of the covariance and graph fits share."""

from abc import abstractmethod
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..._estimators.covariance.moments import Moments, as_correlation
from ..._estimators.distances.remote_rows import RemoteRows
from ..._options import check_flag
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import Note, counted
from ..base import Results, per_row
from ..regression.breakdown import Breakdown
from ..summary import Section, number

_MAX_OUTLIERS = 15


@saved_as("Rows")
@dataclass(frozen=True)
class Rows:
    """Which input rows were ``used``, and with ``robust=True`` how remote each of those is."""

    formula: str
    used: Array
    index: pd.Index
    columns: tuple[str, ...]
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


def strongest_pairs(matrix: Array, most: int | None = None) -> tuple[Array, Array]:
    """The rows and columns of the nonzero entries above the diagonal, largest in size first."""
    rows, columns = np.nonzero(np.triu(matrix, 1))
    order = np.argsort(-np.abs(matrix[rows, columns]), kind="stable")[:most]
    return rows[order], columns[order]


@dataclass(frozen=True, repr=False, eq=False)
class CovarianceResults(Results):
    """An estimate of a covariance matrix, labelled by column and in the data's units."""

    _sample: Sample

    @property
    @abstractmethod
    def _covariance(self) -> Array:
        """The estimate on the scale of the moments' ``matrix``."""

    @abstractmethod
    def _estimate_sections(self) -> list[Section]:
        """The summary's tables of estimates, which name no row."""

    def _labelled(self, matrix: Array, power: int = 0) -> pd.DataFrame:
        """Label a copy. ``power`` 1 takes a covariance to the data's units, and -1 a precision."""
        units, names = self._sample.moments.units**power, pd.Index(self._sample.names)
        return pd.DataFrame(matrix * np.outer(units, units), names, names, copy=False)

    @property
    def nobs(self) -> int:
        """Number of rows used, the flagged ones included."""
        rows = self._sample.rows
        return self._sample.moments.n if rows is None else int(rows.used.sum())

    @property
    def covariance(self) -> pd.DataFrame:
        """The estimated covariance matrix."""
        return self._labelled(self._covariance, 1)

    @property
    def correlation(self) -> pd.DataFrame:
        """The correlations that ``covariance`` implies."""
        return self._labelled(as_correlation(self._covariance))

    @property
    def dropped(self) -> pd.Series:
        """Marks the input rows that were left out. It is empty for a fit to ``cov=``."""
        if (rows := self._sample.rows) is None:
            return pd.Series([], dtype=bool, name="dropped")
        return pd.Series(~rows.used, rows.index, name="dropped")

    @property
    def _robust(self) -> bool:
        return self._sample.rows is not None and self._sample.rows.remote is not None

    def _vetted(self) -> tuple[Rows, RemoteRows]:
        rows = self._sample.rows
        if rows is None or rows.remote is None:
            raise AttributeError("This fit did not look for outliers. Fit data with robust=True.")
        return rows, rows.remote

    @property
    def outliers(self) -> pd.Series:
        """With ``robust=True``, marks the flagged rows among all input rows."""
        rows, remote = self._vetted()
        return per_row(remote.flagged, rows.used, rows.index, "outlier")

    @property
    def breakdown(self) -> Breakdown:
        """With ``robust=True``, how many far rows the fit withstands, and how many it found."""
        remote, n = self._vetted()[1], self.nobs
        tolerated = n - remote.h
        return Breakdown((tolerated + 1) / n, remote.h, tolerated, int(remote.flagged.sum()), n)

    def outlier_table(self, all_rows: bool = False) -> pd.DataFrame:
        """With ``robust=True``, list the flagged rows in the data's order and by its labels.

        Parameters
        ----------
        all_rows : bool
            List every input row, with NaN for those left out of the fit.

        Returns
        -------
        DataFrame
            ``distance`` is a multiple of the cutoff, so a row is flagged beyond 1. ``column``
            holds the row's most extreme cell.
        """
        rows, remote = self._vetted()
        table = per_row(remote.distances, rows.used, rows.index, "distance").to_frame()
        columns = np.full(len(table), None)
        columns[rows.used] = np.array(rows.columns, object)[remote.columns]
        table["column"] = columns
        return table if check_flag("all_rows", all_rows) else table[self.outliers.to_numpy()]

    def _headline(self) -> str:
        text = f"{counted(len(self._sample.names), 'column')}, {counted(self.nobs, 'row')}"
        return f"{text}, {counted(self.breakdown.flagged, 'outlier')}" if self._robust else text

    def _facts(self) -> list[tuple[str, str]]:
        sample, rows = self._sample, self._sample.rows
        left_out = 0 if rows is None else len(rows.used) - self.nobs
        columns = f"{len(sample.names):,}"
        if sample.group_names:
            columns += f" in {counted(len(sample.group_names), 'group')}"
        scale = "correlations" if sample.moments.standardize else "covariances"
        return [
            ("Input", "a covariance matrix") if rows is None else ("Formula", rows.formula),
            ("Rows", f"{self.nobs:,}" + f" ({left_out:,} left out)" * bool(left_out)),
            ("Columns", f"{columns}; fitted to their {scale}"),
            *([("Breakdown", str(self.breakdown))] if self._robust else []),
        ]

    def _sections(self) -> list[Section]:
        if not self._robust:
            return self._estimate_sections()
        table = self.outlier_table()
        if not len(table):
            return [*self._estimate_sections(), Section("Outliers: none", (), ())]
        shown = table.iloc[np.sort(np.argsort(-table["distance"].to_numpy())[:_MAX_OUTLIERS])]
        cells = [(str(label), number(far, 3), column) for label, far, column in shown.itertuples()]
        footer = "Distances are multiples of the cutoff."
        if len(table) > len(shown):
            footer += f" The {len(shown)} farthest are shown; see outlier_table()."
        title = f"Outliers ({len(table):,} of {counted(self.nobs, 'row')}, by row label)"
        return [
            *self._estimate_sections(),
            Section(title, ["", "distance", "most extreme in"], cells, footer),
        ]
