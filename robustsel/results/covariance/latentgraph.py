"""The results of latentgraph."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.covariance.from_rows import standard_rows
from ..._estimators.covariance.incomplete import conditional_rows
from ..._estimators.graph.factors import ROTATIONS, Factors, factors
from ..._estimators.graph.latent import LatentFit, LatentOptions
from ..._estimators.graph.stability import Procedure, latent_procedure
from ..._options import check_choice
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import listing
from ...plots.matrices import tuning_curve
from ..summary import Section
from .graph import CRITERIA, CURVE_NAMES, GraphResults

_MOST_FACTORS, _MOST_LOADINGS = 10, 4


@dataclass(frozen=True, repr=False, eq=False)
class RankPath:
    """The ranks that the search tried.

    Attributes
    ----------
    criterion, n_edges : Series
        By rank, the criterion (lower is better) and the edges of the best fit found.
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
    _options: LatentOptions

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
        """The ``rank`` and ``n_edges`` of the fit, and its ``shrinkage`` if it has any."""
        shrinkage = {"shrinkage": self._fit.shrinkage} if self._fit.shrinkage else {}
        return {"rank": self.rank, "n_edges": self.n_edges, **shrinkage}

    @property
    def plausible_ranks(self) -> list[int]:
        """The ranks tried whose criterion is within sampling error of the chosen one's."""
        return self._fit.ranks[self._fit.plausible].tolist()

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
        are not the loadings of factor analysis. For those, see :meth:`factor_loadings`.
        """
        values = self._fit.loadings / self._sample.moments.units[:, None]
        columns = [f"latent{k + 1}" for k in range(self.rank)]
        return pd.DataFrame(values, pd.Index(self._sample.names), columns)

    def _factors(self, rotation: str | None) -> Factors:
        return factors(
            self._graph, self._fit.loadings, check_choice("rotation", rotation, ROTATIONS)
        )

    @property
    def _factor_names(self) -> list[str]:
        return [f"factor{k + 1}" for k in range(self.rank)]

    def factor_loadings(self, rotation: str | None = "varimax") -> pd.DataFrame:
        """The standardised loadings of the columns on the hidden variables, strongest first.

        A loading is the change in a column, in standard deviations, for one standard deviation of
        a factor. Unless the rotation is "promax", it is also their correlation.

        Parameters
        ----------
        rotation : {"varimax", "promax", None}
            All fit the data equally well. "varimax" seeks uncorrelated factors that each load on
            few columns, and "promax" lets them correlate. None gives the principal axes.

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.latentgraph(rs.datasets.simulate_latent(d=30, rank=2).data)
        >>> fit.factor_loadings().columns.tolist()
        ['factor1', 'factor2']
        """
        loadings = self._factors(rotation).loadings
        return pd.DataFrame(loadings, pd.Index(self._sample.names), self._factor_names)

    def factor_correlation(self, rotation: str | None = "promax") -> pd.DataFrame:
        """The correlations among the factors of :meth:`factor_loadings`."""
        names = self._factor_names
        return pd.DataFrame(self._factors(rotation).correlation, names, names)

    def factor_scores(
        self, newdata: Any = None, *, rotation: str | None = "varimax"
    ) -> pd.DataFrame:
        """The expected value of each factor of :meth:`factor_loadings`, given each row.

        Parameters
        ----------
        newdata : DataFrame, dict or array, optional
            An incomplete row is scored from the values that it has. By default the fit's own
            input is scored, with NaN for the rows that were flagged or left out.
        rotation : {"varimax", "promax", None}
            As for the loadings.
        """
        weights, rows = self._factors(rotation).weights, self._sample.rows
        if newdata is not None:
            X, index = self._sample.new_rows(newdata)
            standard = standard_rows(X, self._sample.moments)
            scores = conditional_rows(standard, self._precision)[0] @ weights
            return pd.DataFrame(scores, index, self._factor_names)
        moments = self._sample.moments
        if rows is None or moments.scores is None:
            raise ValueError("A fit to cov= has no rows to score. Pass newdata.")
        own = (
            moments.scores
            if moments.gaps is None
            else np.where(moments.gaps, np.nan, moments.scores)
        )
        fitted = rows.used.copy()
        if rows.remote is not None:
            fitted[fitted] = ~rows.remote.flagged
        scores = np.full((len(fitted), self.rank), np.nan)
        scores[fitted] = conditional_rows(own, self._precision)[0] @ weights
        return pd.DataFrame(scores, rows.index, self._factor_names)

    def _procedure(self) -> Procedure:
        return latent_procedure(self._options, self._fit, self.n_edges)

    @property
    def path(self) -> RankPath:
        """The criterion and the number of edges at each rank that was tried."""
        fit, index = self._fit, pd.Index(self._fit.ranks, name="rank")
        return RankPath(
            pd.Series(fit.criteria, index, name=CURVE_NAMES[self._options.criterion]),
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
        options, shrinkage = self._options, self._fit.shrinkage
        rank, edges = (
            f"tuned by {CRITERIA[options.criterion]}" if value is None else "given"
            for value in (options.rank, options.n_edges)
        )
        rank += "; not determined" * (len(self.plausible_ranks) > 1)
        return [
            *super()._facts(),
            ("Rank", f"{self.rank} ({rank})"),
            ("Edges", f"{self._edge_count()} ({edges})"),
            *([("Shrinkage", f"{shrinkage:g} of each correlation")] if shrinkage else []),
        ]

    def _estimate_sections(self) -> list[Section]:
        if not self.rank:
            return super()._estimate_sections()
        cells = []
        for name, loadings in self.factor_loadings().iloc[:, :_MOST_FACTORS].items():
            largest = loadings[loadings.abs().nlargest(_MOST_LOADINGS).index]
            listed = ", ".join(f"{column} {value:.2f}" for column, value in largest.items())
            cells.append((str(name), f"{np.mean(loadings**2):.1%}", listed))
        footer = "Loadings are standardised and rotated by varimax; see factor_loadings()."
        header = ["", "variance", "largest loadings"]
        return [*super()._estimate_sections(), Section("Hidden variables", header, cells, footer)]
