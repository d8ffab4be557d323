"""What the results of the covariance and graph fits share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.covariance.from_rows import centred, measured
from ..._estimators.covariance.incomplete import conditional_rows
from ..._estimators.covariance.moments import as_correlation
from ..._estimators.distances.remote_rows import RemoteRows
from ..._options import check_flag
from ..._typing import Array
from ...exceptions import counted
from ..base import Results, per_row
from ..regression.breakdown import Breakdown
from ..summary import Section, number
from .sample import Rows, Sample

_MAX_OUTLIERS = 15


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

    @property
    @abstractmethod
    def _precision(self) -> Array:
        """Its inverse."""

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
    def precision(self) -> pd.DataFrame:
        """The inverse of ``covariance``."""
        return self._labelled(self._precision, -1)

    @property
    def location(self) -> pd.Series:
        """The estimated mean of each column."""
        if (location := self._sample.moments.location) is None:
            raise AttributeError("This fit has no means. Fit the data in place of cov=.")
        return pd.Series(location, pd.Index(self._sample.names), name="location", copy=True)

    def score(self, newdata: Any) -> float:
        """The mean Gaussian log-likelihood of new rows, in the data's units. Higher is better.

        Parameters
        ----------
        newdata : DataFrame, dict or array
            An incomplete row counts with the likelihood of the values that it has. A fit to
            ``cov=`` knows no means, and centres the new rows at their own.

        Examples
        --------
        >>> import robustsel as rs
        >>> data = rs.datasets.simulate_latent(n=400, d=20).data
        >>> train, test = data[:200], data[200:]
        >>> rs.elemcov(train).score(test) > rs.elemcov(train, lam=1).score(test)
        True
        """
        moments, X = self._sample.moments, self._sample.new_rows(newdata)[0]
        densities = conditional_rows(centred(X, moments) / moments.units, self._precision)[1]
        return float(np.nanmean(densities - ~np.isnan(X) @ np.log(moments.units)))

    @property
    def dropped(self) -> pd.Series:
        """Marks the input rows that were left out. It is empty for a fit to ``cov=``."""
        if (rows := self._sample.rows) is None:
            return pd.Series([], dtype=bool, name="dropped")
        return pd.Series(~rows.used, rows.index, name="dropped")

    @property
    def _robust(self) -> bool:
        """Whether the reports speak of outliers: if asked to look for them, or if there are any."""
        rows = self._sample.rows
        if rows is None or rows.remote is None:
            return False
        return rows.robust is True or bool(rows.remote.flagged.any())

    @cached_property
    def _measured(self) -> RemoteRows:
        return measured(self._vetted()[1], self._sample.moments)

    def _vetted(self) -> tuple[Rows, RemoteRows]:
        rows = self._sample.rows
        if rows is None or rows.remote is None:
            raise AttributeError("This fit did not look for outliers. Fit data with robust=True.")
        return rows, rows.remote

    @property
    def outliers(self) -> pd.Series:
        """Marks the flagged rows among all input rows. A fit with ``robust=False`` has none."""
        rows, remote = self._vetted()
        return per_row(remote.flagged, rows.used, rows.index, "outlier")

    @property
    def breakdown(self) -> Breakdown:
        """How many far rows the fit withstands, and how many it found."""
        remote, n = self._vetted()[1], self.nobs
        tolerated = n - remote.h
        return Breakdown(
            point=(tolerated + 1) / n,
            h=remote.h,
            tolerated=tolerated,
            flagged=int(remote.flagged.sum()),
            nobs=n,
        )

    def outlier_table(self, all_rows: bool = False) -> pd.DataFrame:
        """List the flagged rows in the data's order and by its labels.

        Parameters
        ----------
        all_rows : bool
            List every input row, with NaN for those left out of the fit.

        Returns
        -------
        DataFrame
            ``distance`` is a multiple of the cutoff for Gaussian data. ``robust=True`` flags all
            rows beyond 1, and "auto" the wild ones. ``column`` holds the most extreme cell.
        """
        rows, remote = self._vetted()
        names = rows.columns
        if check_flag("all_rows", all_rows) and self._measured is not remote:
            remote, names = self._measured, self._sample.names
        table = per_row(remote.distances, rows.used, rows.index, "distance").to_frame()
        columns = np.full(len(table), None)
        columns[rows.used] = np.array(names, object)[remote.columns]
        table["column"] = columns
        return table if all_rows else table[self.outliers.to_numpy()]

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
        scale = f"rank {scale}" if sample.moments.ranked else scale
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
