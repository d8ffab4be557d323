"""How the rows were sampled, and which covariance follows from that."""

from dataclasses import dataclass

import numpy as np

from ..._records import saved_as
from ..._typing import Array


def final_weights(
    precisions: Array | None, counts: Array | None, survey_weights: Array | None, kept: Array
) -> Array | None:
    """The weights of the final least squares. Survey weights average 1 in the ``kept`` rows."""
    if survey_weights is not None:
        return survey_weights / survey_weights[kept].mean()
    if counts is None or precisions is None:
        return precisions if counts is None else counts
    return counts * precisions


@saved_as("Sampling")
@dataclass(frozen=True, kw_only=True)
class Sampling:
    """The options of these names, with an entry for each used row.

    ``counts`` are the frequency weights. ``clusters`` holds the codes of each way of clustering.
    """

    counts: Array | None = None
    survey_weights: Array | None = None
    clusters: tuple[Array, ...] = ()
    cluster_names: tuple[str, ...] = ()
    cov_type: str | None = None
    maxlags: int | None = None

    @property
    def weighted(self) -> bool:
        """Whether the rows stand for unequal numbers of rows."""
        return self.counts is not None or self.survey_weights is not None

    def final_weights(self, precisions: Array | None, kept: Array) -> Array | None:
        return final_weights(precisions, self.counts, self.survey_weights, kept)

    def cluster_counts(self, kept: Array) -> list[int]:
        return [int(np.count_nonzero(np.bincount(codes[kept]))) for codes in self.clusters]

    def stretches(self, n: int) -> Array | None:
        """Cut a time series into blocks as long as Bartlett's windows: ``maxlags + 1`` rows."""
        return None if self.maxlags is None else np.arange(n) // (self.maxlags + 1)

    def describe(self, kept: Array) -> str:
        """Name the kind of standard error."""
        if self.clusters:
            ways = zip(self.cluster_names, self.cluster_counts(kept), strict=True)
            kind = "clustered (HC3)" if self.cov_type == "HC3" else "clustered"
            return f"{kind} by " + " and ".join(f"{name} ({count:,})" for name, count in ways)
        if self.cov_type == "HAC":
            return f"HAC (maxlags = {self.maxlags})"
        return "nonrobust" if self.cov_type == "nonrobust" else "HC3"


def default_maxlags(n: int) -> int:
    """The rule of thumb of Newey and West (1994) for the Bartlett kernel."""
    return min(int(4 * (n / 100) ** (2 / 9)), n - 1)
