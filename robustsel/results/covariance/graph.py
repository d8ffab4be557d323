"""What the results of the two graph fits share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.covariance.moments import as_correlation
from ..._estimators.graph.criterion import count_edges
from ..._options import check_choice
from ..._solvers.definite import inverse
from ..._typing import Array
from ...exceptions import ConvergenceWarning, Note, counted
from ...plots.matrices import heat_map, heat_maps
from ...plots.network import network_plot
from ...plots.style import is_single, panel
from ..summary import Section, number
from .base import CovarianceResults, strongest_pairs

_MOST_EDGES = 15


def partial_correlations(precision: Array) -> Array:
    """Each pair's correlation given all other columns, with ones on the diagonal."""
    partial = 0.0 - as_correlation(precision)
    np.fill_diagonal(partial, 1.0)
    return partial


def solver_notes(ridge: float, converged: bool, remedy: str) -> list[Note]:
    notes = []
    if ridge:
        text = (
            f"The sample covariance is singular, so the correlations were shrunk by {ridge:.1%} "
            "to give the likelihood a maximum."
        )
        notes.append(Note(text))
    if not converged:
        text = f"The solver stopped before it reached an optimum. {remedy}"
        notes.append(Note.warn(ConvergenceWarning, text))
    return notes


@dataclass(frozen=True, repr=False, eq=False)
class GraphResults(CovarianceResults):
    """A precision matrix and its graph, labelled by column and in the data's units."""

    @property
    @abstractmethod
    def _precision(self) -> Array:
        """The estimate on the scale of the moments' ``matrix``."""

    @property
    def _graph(self) -> Array:
        """The matrix whose entries off the diagonal are the edges."""
        return self._precision

    @abstractmethod
    def _parts(self) -> dict[str, Array]:
        """The components by title, on the scale of ``_precision``."""

    @abstractmethod
    def _tuning_plot(self, ax: Any) -> Any: ...

    @cached_property
    def _covariance(self) -> Array:
        return inverse(np.asfortranarray(np.linalg.cholesky(self._precision)))

    @property
    def precision(self) -> pd.DataFrame:
        """The estimated inverse of the covariance matrix. It is positive definite."""
        return self._labelled(self._precision, -1)

    @property
    def partial_corr(self) -> pd.DataFrame:
        """The partial correlations of the graph, as a matrix."""
        return self._labelled(partial_correlations(self._graph))

    @property
    def n_edges(self) -> int:
        """Number of edges."""
        return count_edges(self._graph)

    @property
    def edges(self) -> pd.DataFrame:
        """A row per edge, strongest first: ``source``, ``target`` and ``partial_corr``."""
        partial, names = partial_correlations(self._graph), pd.Index(self._sample.names)
        rows, columns = strongest_pairs(partial)
        return pd.DataFrame(
            {
                "source": names[rows],
                "target": names[columns],
                "partial_corr": partial[rows, columns],
            }
        )

    def to_networkx(self) -> Any:
        """Build a ``networkx.Graph`` with a node per column. It needs ``robustsel[networkx]``.

        Each edge has its ``partial_corr``, and the size of that as its ``weight``.
        """
        import networkx

        graph = networkx.Graph()
        graph.add_nodes_from(self._sample.names)
        for source, target, size in self.edges.itertuples(index=False):
            graph.add_edge(source, target, partial_corr=size, weight=abs(size))
        return graph

    def plot(self, kind: str = "overview", *, ax: Any = None) -> Any:
        """Draw the fit.

        Parameters
        ----------
        kind : {"overview", "network", "components", "tuning"}
            The overview is the network beside a heat map of its partial correlations. The network
            leaves out columns that have no edge. "components" has a heat map for each part, scaled
            as partial correlations.
        ax : Axes or sequence of Axes, optional
            One for each panel. Given only one, the overview draws the network.

        Returns
        -------
        Axes, or the Figure if there are several panels
        """
        check_choice("kind", kind, ("overview", "network", "components", "tuning"))
        if kind == "network" or (kind == "overview" and is_single(ax)):
            return network_plot(self.edges, ax)
        if kind == "tuning":
            return self._tuning_plot(ax)
        if kind == "components":
            roots = np.sqrt(self._graph.diagonal())
            scaled = {title: part / np.outer(roots, roots) for title, part in self._parts().items()}
            parts = {title: self._labelled(part) for title, part in scaled.items()}
            return heat_maps(parts, "Share of partial correlation", ax)
        left, right = panel(1, 2, ax)
        heat_map(self.partial_corr, "Partial correlations", ax=right)
        return network_plot(self.edges, left).figure

    def _headline(self) -> str:
        return f"{counted(self.n_edges, 'edge')}, {super()._headline()}"

    def _edge_count(self) -> str:
        d = len(self._sample.names)
        return f"{self.n_edges:,} of {d * (d - 1) // 2:,}"

    def _estimate_sections(self) -> list[Section]:
        edges = self.edges
        if edges.empty:
            return [Section("Edges: none", (), ())]
        cells = [
            (source, target, number(size, 3))
            for source, target, size in edges.head(_MOST_EDGES).itertuples(index=False)
        ]
        rest = len(edges) - len(cells)
        footer = f"See edges for the other {rest:,}." if rest else ""
        return [Section("Strongest edges", ["", "with", "partial corr"], cells, footer)]
