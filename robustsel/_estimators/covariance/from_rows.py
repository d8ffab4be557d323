"""From rows, which may be incomplete, wild or ordinal, to their moments."""

from dataclasses import dataclass, replace

import numpy as np

from ..._typing import Array
from ..distances.influence import influential_rows, looks_clean, reversed_pair
from ..distances.remote_rows import RemoteRows, remote_rows
from ..distances.standardize import robust_scores
from .incomplete import completed, effective_rows, imputed, observed_scores
from .moments import Moments, column_means, standard_scores

_SUBGROUP = 0.05  # the share of remote rows from which the fit mentions that it kept them


@dataclass(frozen=True)
class Screened:
    """``apart`` marks remote rows that are not flagged, if they are many. ``reversed`` is a pair of
    columns whose correlation owes its sign to those."""

    moments: Moments
    remote: RemoteRows
    apart: Array
    reversed: tuple[int, int] | None


def normal_scores(X: Array) -> Array:
    """Replace each value by the mean of a standard normal over its ranks. Gaps stay."""
    from scipy.special import ndtri

    scores = np.full(X.shape, np.nan)
    for column, out in zip(X.T, scores.T, strict=True):
        present = ~np.isnan(column)
        _, places, counts = np.unique(column[present], return_inverse=True, return_counts=True)
        shares = np.append(0, np.cumsum(counts)) / max(len(places), 1)
        density = np.exp(-(ndtri(shares) ** 2) / 2) / np.sqrt(2 * np.pi)
        out[present] = (-np.diff(density) / np.diff(shares))[places]
    return scores


def moments_of(X: Array, ranked: bool) -> Moments:
    """The moments of (rows, columns) data with NaN in its gaps. The options are left at defaults.

    A column without variation gets a scale of 0, and correlations of 0 even with itself.
    """
    gaps, values = np.isnan(X), normal_scores(X) if ranked else X
    if incomplete := gaps.any():
        found = completed(values, gaps)
        scores, correlation = found.scores, found.correlation
        location, scales = found.location, found.scales
    else:
        scores, scales = standard_scores(values)
        correlation, location = scores.T @ scores / len(X), column_means(X)
    if ranked:
        _, location, scales = observed_scores(X, gaps)
    return Moments(
        correlation=correlation, scales=scales, n=len(X), standardize=True, scores=scores,
        groups=None, seed=0, location=location, gaps=gaps if incomplete else None,
        values=X if ranked else None,
    )  # fmt: skip


def with_effective_rows(moments: Moments) -> Moments:
    return moments if moments.gaps is None else replace(moments, n=effective_rows(moments.gaps))


def _without_gaps(X: Array, gaps: Array, thorough: bool) -> tuple[Array, Array | None]:
    """Complete rows for the outlier search, and each row's most extreme observed column.

    Medians in the gaps suffice to find a clean set of rows, from which better values are drawn.
    """
    known = np.where(gaps.all(axis=0), 0.0, X)
    filled = np.where(gaps, np.nanquantile(known, 0.5, axis=0, method="lower"), X)
    scores = standard_scores(filled)[0]
    if not thorough and looks_clean(scores, scores.T @ scores / len(X)):
        return filled, None
    (Z, discrete), first = robust_scores(filled), remote_rows(filled)
    model = completed(np.where(gaps, np.nan, Z)[~first.flagged], gaps[~first.flagged])
    return np.where(discrete | (model.scales == 0), Z, imputed(Z, gaps, model)), first.columns


def screened_moments(X: Array, ranked: bool, robust: bool | str) -> Screened:
    """With ``robust`` True, leave out all remote rows, and with "auto" the influential wild ones.

    With False those are flagged but kept.
    """
    gaps, values = np.isnan(X), normal_scores(X) if ranked else X
    whole = columns = None
    if gaps.any():
        values, columns = _without_gaps(values, gaps, robust is True)
    apart, pair = np.zeros(len(X), bool), None
    if robust is True:
        remote = remote_rows(values)
    else:
        plain = moments_of(values, ranked=False)
        assert plain.scores is not None
        whole = plain if values is X else None
        remote = influential_rows(values, plain.scores, plain.correlation)
        if not remote.flagged.any() and np.mean(remote.distances > 1) >= _SUBGROUP:
            apart = remote.distances > 1
            pair = reversed_pair(plain.scores, plain.correlation, apart)
    if columns is not None:
        remote = replace(remote, columns=columns)
    if robust and remote.flagged.any():
        whole, X = None, X[~remote.flagged]
    return Screened(whole or moments_of(X, ranked), remote, apart, pair)


def centred(X: Array, moments: Moments) -> Array:
    """Centre new rows at the means of the fit, or at their own if it has none."""
    return X - (
        observed_scores(X, np.isnan(X))[1] if moments.location is None else moments.location
    )


def standard_rows(X: Array, moments: Moments) -> Array:
    """Put new rows on the scale of the moments' ``scores``. Ranks are among the fit's rows."""
    if moments.values is None or moments.scores is None:
        return centred(X, moments) / moments.scales
    columns = []
    for new, values, scores in zip(X.T, moments.values.T, moments.scores.T, strict=True):
        order = np.argsort(values)[: np.count_nonzero(~np.isnan(values))]
        columns.append(np.interp(new, values[order], scores[order]))
    return np.column_stack(columns)


def measured(remote: RemoteRows, moments: Moments) -> RemoteRows:
    """Supply the distances that a quick test made needless for the fit."""
    if not np.isnan(remote.distances[0]) or moments.scores is None:
        return remote
    rows = moments.scores
    if moments.gaps is not None:
        rows = _without_gaps(np.where(moments.gaps, np.nan, rows), moments.gaps, True)[0]
    return replace(remote_rows(rows), flagged=remote.flagged)
