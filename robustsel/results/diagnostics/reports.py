"""What ``stability``, ``monitor`` and ``stress`` return."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...exceptions import counted
from ...plots.trust import monitor_plot, stability_plot, stress_plot
from ..path import slopes_of
from ..regression.breakdown import Breakdown
from ..summary import Section, Summary, number

_MOST_LISTED = 15


class _Report(ABC):
    """Prints as its summary."""

    @abstractmethod
    def summary(self) -> Summary: ...

    def __repr__(self) -> str:
        return self.summary().as_text()

    def _repr_html_(self) -> str:
        return self.summary().as_html()


def _commonest(title: str, shares: pd.Series, in_fit: Any) -> Section:
    frame = pd.DataFrame({"share": shares.to_numpy(), "in_fit": in_fit}, shares.index)
    frame = frame[(frame["share"] >= 0.05).to_numpy() | in_fit]
    top = frame.sort_values("share", ascending=False, kind="stable")[:_MOST_LISTED]
    cells = [(str(k), f"{share:.2f}", "yes" if own else "no") for k, share, own in top.itertuples()]
    footer = f"... and {len(frame) - len(top):,} more." * (len(frame) > len(top))
    return Section(title + ": none" * (not cells), ["", "share", "in this fit"], cells, footer)


@dataclass(frozen=True, repr=False, eq=False)
class Stability(_Report):
    """How often resamples repeat the fit's decisions.

    Attributes
    ----------
    terms : Series
        For each term, the share of resamples that select it.
    rows : Series
        For each input row, the share that flag it among the resamples that hold it.
    n_resamples : int
        Number of resamples.
    selected, outliers : list and Series
        The decisions of the fit itself.
    """

    terms: pd.Series
    rows: pd.Series
    n_resamples: int
    selected: list[str]
    outliers: pd.Series

    def summary(self) -> Summary:
        """List the terms and rows of the fit, and others that 5% of the resamples pick."""
        sections = [
            _commonest("Terms selected", self.terms, self.terms.index.isin(self.selected)),
            _commonest("Rows flagged", self.rows, self.outliers.to_numpy()),
        ]
        return Summary("Stability", [("Resamples", f"{self.n_resamples:,}")], sections, [])

    def plot(self, *, ax: Any = None) -> Any:
        """Draw both sets of frequencies, on two axes, and return the figure."""
        selected = self.terms.index.isin(self.selected)
        return stability_plot(self.terms, selected, self.rows, self.outliers.to_numpy(), ax)


@dataclass(frozen=True, repr=False, eq=False)
class Monitor(_Report):
    """The fit at each of several h.

    Attributes
    ----------
    params : DataFrame
        A row per h, and a column per column of the model.
    outliers : DataFrame
        The flags, with a row per input row and a column per h.
    table : DataFrame
        For each h, the ``scale`` and the numbers of ``terms`` selected and rows ``flagged``.
    h : int
        The fit's own h.
    """

    params: pd.DataFrame
    outliers: pd.DataFrame
    table: pd.DataFrame
    h: int

    def summary(self) -> Summary:
        """Tabulate the fits."""
        cells = [(str(h), number(s), str(t), str(f)) for h, s, t, f in self.table.itertuples()]
        table = Section("Fits by h", ["", *self.table.columns], cells)
        return Summary("Monitoring", [("This fit", f"h = {self.h:,}")], [table], [])

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the slopes and the flags against h, on two axes, and return the figure."""
        return monitor_plot(slopes_of(self.params), self.outliers, self.h, ax)


@dataclass(frozen=True, repr=False, eq=False)
class Stress(_Report):
    """How far the fit moves as good rows are spoilt.

    Attributes
    ----------
    table : DataFrame
        A row per number of spoilt rows. ``share`` is that of all bad rows, the flagged ones
        included. ``bias`` is the root mean square change in the good rows' fitted values, in units
        of the fit's ``scale``, as a median over the repeats; ``worst_bias`` is the largest, and
        ``ols_bias`` the median for least squares. ``caught`` is the share of spoilt rows flagged.
    breakdown : Breakdown
        The fit's guarantee.
    """

    table: pd.DataFrame
    breakdown: Breakdown

    def summary(self) -> Summary:
        """Tabulate the bias curves."""
        cells = [
            (
                counted(rows, "row"),
                *("" if pd.isna(v) else f"{v:.2f}" if v < 1e4 else number(v) for v in values),
            )
            for rows, *values in self.table.itertuples()
        ]
        table = Section("Bias by spoilt rows, in residual s.d.", ["", *self.table.columns], cells)
        return Summary("Stress test", [("Breakdown", str(self.breakdown))], [table], [])

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the bias beside that of least squares, and return the axes."""
        return stress_plot(self.table, self.breakdown.point, ax)
