"""What a graph's ``stability`` returns."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.graph.stability import EdgeDraws
from ...plots.network import edge_interval_plot
from ..diagnostics.reports import _Report
from ..summary import Section, Summary, number

_MOST_LISTED = 25


@dataclass(frozen=True, repr=False, eq=False)
class EdgeStability(_Report):
    """How often resamples repeat each edge, and how much its strength varies.

    Attributes
    ----------
    edges : DataFrame
        A row for each pair that the fit or any resample joins, the fit's strongest first:
        ``source``, ``target``, the fit's ``partial_corr``, the ``frequency`` of selection, and
        the percentile interval from ``lower`` to ``upper``. An absent edge counts as 0.
    n_resamples : int
        Number of resamples.
    alpha : float
        The share of resamples outside each interval.
    """

    edges: pd.DataFrame
    n_resamples: int
    alpha: float

    @property
    def _notable(self) -> pd.DataFrame:
        """The fit's edges, and others that most resamples select."""
        return self.edges[(self.edges["partial_corr"] != 0) | (self.edges["frequency"] > 0.5)]

    def summary(self) -> Summary:
        """List the strongest edges, and count those that most resamples lack."""
        edges = self._notable
        cells = [
            (source, target, number(size, 3), f"{share:.2f}", number(lower, 3), number(upper, 3))
            for source, target, size, share, lower, upper in edges[:_MOST_LISTED].to_numpy()
        ]
        header = ["", "with", "partial corr", "frequency", "lower", "upper"]
        rest = len(edges) - len(cells)
        footer = f"See edges for the other {rest:,}." * bool(rest)
        own = edges["frequency"][edges["partial_corr"] != 0]
        facts = [
            ("Resamples", f"{self.n_resamples:,}"),
            ("Intervals", f"{100 * (1 - self.alpha):g}%"),
            ("Edges", f"{len(own):,}, of which {np.sum(own >= 0.9):,} in 90% of the resamples"),
        ]
        section = Section("Edges" + ": none" * (not cells), header, cells, footer)
        return Summary("Stability of the edges", facts, [section], [])

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the strongest edges with their intervals and frequencies, and return the axes."""
        return edge_interval_plot(self._notable, ax)


def edge_stability(draws: EdgeDraws, partial_corr: pd.DataFrame, alpha: float) -> EdgeStability:
    sizes, names = partial_corr.to_numpy()[draws.rows, draws.columns], partial_corr.index
    lower, upper = np.quantile(draws.values, [alpha / 2, 1 - alpha / 2], axis=0)
    frequency = np.mean(draws.values != 0, axis=0)
    edges = pd.DataFrame(
        {
            "source": names[draws.rows],
            "target": names[draws.columns],
            "partial_corr": sizes,
            "frequency": frequency,
            "lower": lower,
            "upper": upper,
        }
    )
    edges = edges.iloc[np.lexsort((-frequency, -np.abs(sizes)))].reset_index(drop=True)
    return EdgeStability(edges=edges, n_resamples=len(draws.values), alpha=alpha)
