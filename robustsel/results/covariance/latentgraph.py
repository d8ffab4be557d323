"""The results of latentgraph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.graph.latent import LatentFit
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import listing
from ...plots.matrices import tuning_curve
from ..summary import Section, number
from .graph import GraphResults

_MOST_FACTORS = 10


@dataclass(frozen=True, repr=False, eq=False)
class RankPath:
    """The ranks that the search tried.

    Attributes
    ----------
    criterion, n_edges : Series
        By rank, the extended BIC (lower is better) and the edges of the best fit found.
    chosen : int
        The rank of the fit.
    """

    criterion: pd.Series
    n_edges: pd.Series
    chosen: int

    def plot(self, *, ax: Any = None) -> Any:
        """Draw the criterion against the rank, and return the axes."""
        ax = tuning_curve(self.criterion, self.chosen, log=False, ax=ax)
        ax.set_xticks(self.n_edges.index, [f"{k}\n({e})" for k, e in self.n_edges.items()])
        ax.set_xlabel("rank (edges)")
        return ax

    def __repr__(self) -> str:
        return f"<RankPath: ranks {listing(self.criterion.index, 10)}, chosen {self.chosen}>"


@saved_as("LatentGraphResults")
@dataclass(frozen=True, repr=False, eq=False)
class LatentGraphResults(GraphResults):
    """A graph with hidden variables, whose precision matrix is ``sparse - lowrank``.

    The edges and their partial correlations are those given the hidden variables too.
    """

    _fit: LatentFit
    _tuned: tuple[str, ...]

    @property
    def _graph(self) -> Array:
        return self._fit.sparse

    @property
    def _lowrank(self) -> Array:
        return self._fit.loadings @ self._fit.loadings.T

    @property
    def _precision(self) -> Array:
        return self._graph - self._lowrank

    @property
    def converged(self) -> bool:
        """Whether the solver met its optimality conditions."""
        return self._fit.converged

    @property
    def rank(self) -> int:
        """Number of hidden variables."""
        return self._fit.loadings.shape[1]

    @property
    def tuning(self) -> dict[str, Any]:
        """The ``rank`` and ``n_edges`` of the fit."""
        return {"rank": self.rank, "n_edges": self.n_edges}

    @property
    def sparse(self) -> pd.DataFrame:
        """The precision matrix given the hidden variables. Its entries are the edges."""
        return self._labelled(self._graph, -1)

    @property
    def lowrank(self) -> pd.DataFrame:
        """What the hidden variables take from the precision: ``loadings @ loadings.T``."""
        return self._labelled(self._lowrank, -1)

    @property
    def loadings(self) -> pd.DataFrame:
        """The Z of ``lowrank = Z @ Z.T``, with a column per hidden variable, strongest first.

        These are part of the precision matrix, so they are in the inverse of the data's units and
        are not the loadings of factor analysis. Those are ``inv(sparse) @ Z``, up to a linear
        change of the hidden variables. Any rotation of Z fits as well.
        """
        values = self._fit.loadings / self._sample.moments.units[:, None]
        columns = [f"latent{k + 1}" for k in range(self.rank)]
        return pd.DataFrame(values, pd.Index(self._sample.names), columns)

    @property
    def path(self) -> RankPath:
        """The criterion and the number of edges at each rank that was tried."""
        fit, index = self._fit, pd.Index(self._fit.ranks, name="rank")
        return RankPath(
            pd.Series(fit.criteria, index, name="EBIC"),
            pd.Series(fit.edge_counts, index, name="n_edges"),
            self.rank,
        )

    def _parts(self) -> dict[str, Array]:
        sparse = -self._graph
        np.fill_diagonal(sparse, self._graph.diagonal())
        return {"Sparse part": sparse, f"Low-rank part (rank {self.rank})": self._lowrank}

    def _tuning_plot(self, ax: Any) -> Any:
        return self.path.plot(ax=ax)

    def _title(self) -> str:
        return "Latent-variable graphical model"

    def _headline(self) -> str:
        return f"rank {self.rank}, {super()._headline()}"

    def _facts(self) -> list[tuple[str, str]]:
        rank, edges = (
            "tuned by EBIC" if name in self._tuned else "given" for name in ("rank", "n_edges")
        )
        return [
            *super()._facts(),
            ("Rank", f"{self.rank} ({rank})"),
            ("Edges", f"{self._edge_count()} ({edges})"),
        ]

    def _estimate_sections(self) -> list[Section]:
        if not self.rank:
            return super()._estimate_sections()
        loadings = self._fit.loadings[:, :_MOST_FACTORS]
        shares = (loadings * np.linalg.solve(self._graph, loadings)).sum(axis=0)
        links = np.abs(loadings) / np.sqrt(self._graph.diagonal())[:, None]
        cells = [
            (f"latent{k + 1}", number(share, 3), listing(self._sample.names[j] for j in closest))
            for k, (share, closest) in enumerate(
                zip(shares, np.argsort(-links.T)[:, :3], strict=True)
            )
        ]
        footer = "R-squared is the share of a hidden variable's variance that the columns explain."
        header = ["", "R-squared", "closest columns"]
        return [*super()._estimate_sections(), Section("Hidden variables", header, cells, footer)]
