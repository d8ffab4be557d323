"""What the results of the two graph fits share."""

from abc import abstractmethod
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.covariance.moments import as_correlation
from ..._estimators.graph.criterion import count_edges, partial_correlations
from ..._estimators.graph.stability import Procedure, bootstrap_edges
from ..._options import (
    check_choice,
    check_count,
    check_penalty,
    check_seed,
)
from ..._solvers.definite import inverse
from ..._typing import Array, Seed
from ...exceptions import ConvergenceWarning, Note, counted
from ...plots.matrices import heat_map, heat_maps
from ...plots.network import network_plot
from ...plots.network_layout import spring_layout
from ...plots.style import is_single, panel
from ..diagnostics.dispatch import checked_dispatch
from ..summary import Section, number
from .base import CovarianceResults, strongest_pairs
from .edge_stability import EdgeStability, edge_stability
from .sample import read_groups

_MOST_EDGES = 15
CRITERIA = {"ebic": "EBIC", "cv": "cross-validation"}
CURVE_NAMES = {"ebic": "EBIC", "cv": "Held-out loss"}


def solver_notes(ridge: float, converged: bool, remedy: str) -> list[Note]:
    notes = []
    if ridge:
        text = (
            f"The sample covariance is singular or nearly so. The correlations were shrunk by "
            f"{ridge:.1%} to give the likelihood a maximum."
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
    def _graph(self) -> Array:
        """The matrix whose entries off the diagonal are the edges."""
        return self._precision

    @abstractmethod
    def _parts(self) -> dict[str, Array]:
        """The components by title, on the scale of ``_precision``."""

    @abstractmethod
    def _tuning_plot(self, ax: Any) -> Any: ...

    @abstractmethod
    def _procedure(self) -> Procedure:
        """What ``stability`` repeats."""

    @cached_property
    def _covariance(self) -> Array:
        return inverse(np.asfortranarray(np.linalg.cholesky(self._precision)))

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
        sizes, names = partial_correlations(self._graph), pd.Index(self._sample.names)
        rows, columns = strongest_pairs(sizes)
        return pd.DataFrame(
            {
                "source": names[rows],
                "target": names[columns],
                "partial_corr": sizes[rows, columns],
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

    def stability(
        self,
        n_resamples: int = 200,
        *,
        alpha: float = 0.05,
        rng: Seed = 0,
        n_jobs: int | None = None,
        progress: bool | None = None,
    ) -> EdgeStability:
        """Bootstrap each edge's frequency of selection, and an interval for its strength.

        The rows that are not flagged are drawn with replacement; a fit to ``cov=`` draws Gaussian
        rows. What the extended BIC tuned is tuned again, except the rank. What was given or
        cross-validated stays.

        Parameters
        ----------
        n_resamples : int
            Number of resamples.
        alpha : float
            The intervals leave out this share of the resamples.
        rng : int or Generator
            Seed of the resamples.
        n_jobs : int, optional
            joblib workers; -1 is all cores. It never changes the answer.
        progress : bool, optional
            Show a progress bar. By default, only after two seconds.

        Returns
        -------
        EdgeStability

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.dirtygraph(rs.datasets.simulate_latent(n=1000, d=5, rank=0).data)
        >>> fit.stability(20).edges["frequency"].head(4).tolist()
        [1.0, 1.0, 1.0, 1.0]
        """
        count = check_count("n_resamples", n_resamples)
        if not 0 < check_penalty("alpha", alpha) < 1:
            raise ValueError(f"alpha must lie between 0 and 1, not {alpha!r}.")
        draws = bootstrap_edges(
            self._procedure(), self._sample.moments, self._graph, count, check_seed(rng),
            checked_dispatch("stability", n_jobs, progress),
        )  # fmt: skip
        return edge_stability(draws, self.partial_corr, alpha)

    @property
    def _closeness(self) -> Array:
        """The size of each linked pair's plain correlation, which shows clusters better than the
        partial ones, since those are shared out among a cluster's members."""
        return np.abs(as_correlation(self._covariance)) * (self._precision != 0)

    def network_layout(self) -> pd.DataFrame:
        """Positions ``x`` and ``y`` that bring related columns together.

        Pass them as ``layout=`` to :meth:`plot`, to draw several graphs alike.
        """
        places = spring_layout(self._closeness)
        return pd.DataFrame(places, pd.Index(self._sample.names), ["x", "y"])

    def _colour_groups(self, groups: Any) -> pd.Series:
        """Each column's group, or None. Without ``groups``, those of the fit serve."""
        names, labels = self._sample.names, self._sample.moments.groups
        titles = self._sample.group_names
        if groups is not None:
            labels, titles = read_groups(groups, names, {})
        own = [None] * len(names) if labels is None else [titles[k] for k in labels]
        listed = [None if title == name else title for title, name in zip(own, names, strict=True)]
        return pd.Series(
            pd.Categorical(listed, [t for t in dict.fromkeys(titles) if t in listed]), names
        )

    def plot(
        self,
        kind: str = "overview",
        *,
        groups: Any = None,
        layout: Any = "spring",
        threshold: float = 0.0,
        ax: Any = None,
    ) -> Any:
        """Draw the fit.

        Parameters
        ----------
        kind : {"overview", "network", "components", "tuning"}
            The overview is the network beside a heat map of its partial correlations.
            "components" has a heat map for each part, scaled as partial correlations.
        groups : dict, optional
            Maps a group's name to its columns, which get one colour in the network. By default,
            the fit's own groups.
        layout : {"spring", "circle"}, dict or DataFrame
            "spring" brings related columns together, and "circle" sorts them by group. Or give each
            column's (x, y), as :meth:`network_layout` does.
        threshold : float
            Draw only the edges whose partial correlation is at least this in size.
        ax : Axes or sequence of Axes, optional
            One for each panel. Given only one, the overview draws the network.

        Returns
        -------
        Axes, or the Figure if there are several panels
        """
        check_choice("kind", kind, ("overview", "network", "components", "tuning"))
        if kind == "tuning":
            return self._tuning_plot(ax)
        if kind == "components":
            roots = np.sqrt(self._graph.diagonal())
            scaled = {title: part / np.outer(roots, roots) for title, part in self._parts().items()}
            parts = {title: self._labelled(part) for title, part in scaled.items()}
            return heat_maps(parts, "Share of partial correlation", ax)
        network = partial(
            network_plot, self.edges, self._closeness,
            self._colour_groups(groups), layout, check_penalty("threshold", threshold),
        )  # fmt: skip
        if kind == "network" or is_single(ax):
            return network(ax)
        left, right = panel(1, 2, ax)
        heat_map(self.partial_corr, "Partial correlations", ax=right)
        return network(left).figure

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
