"""Set aside the columns of a covariance fit that are constant, or that others determine."""

from dataclasses import replace

import numpy as np

from .._estimators.covariance.moments import Moments, as_correlation
from .._estimators.graph.criterion import SINGULAR, full_rank_factor
from .._estimators.shared.aliasing import dependent_columns
from .._typing import Array
from ..exceptions import AliasedColumnWarning, DataError, Note, listing

_TWIN = 1 - 1e-12
_INCOMPLETE_TWIN = 1 - 1e-5  # the EM algorithm only approaches a correlation of 1


def usable_columns(
    moments: Moments, names: tuple[str, ...], keep_twins: bool, notes: list[Note]
) -> tuple[Moments, Array]:
    """Return the moments and the positions of the columns to fit, and add notes on the others.

    With ``keep_twins``, only constant columns go.
    """
    varies, causes = moments.scales > 0, []
    kept = np.flatnonzero(varies)
    if not varies.all():
        constant = listing((names[j] for j in np.flatnonzero(~varies)), 10)
        causes.append(f"Set aside as constant, and left out of the result: {constant}.")
        moments = moments.of_columns(kept)
    correlation = as_correlation(moments.correlation)
    moments = replace(moments, correlation=np.clip(correlation, -1, 1, out=correlation))
    least = _TWIN if moments.gaps is None else _INCOMPLETE_TWIN
    original = (np.abs(correlation) >= least).argmax(axis=1) if len(kept) else kept
    if (twin := original < np.arange(len(kept))).any():
        pairs = (f"{names[kept[j]]} (of {names[kept[original[j]]]})" for j in np.flatnonzero(twin))
        fate = "Kept, though" if keep_twins else "Set aside, and left out of the result, as"
        causes.append(f"{fate} a copy or multiple of another column: {listing(pairs, 10)}.")
        if not keep_twins:
            kept, moments = kept[~twin], moments.of_columns(np.flatnonzero(~twin))
    if len(kept) < 2:
        raise DataError(f"The fit needs 2 distinct columns that vary. {' '.join(causes)}")
    if not keep_twins and (combined := _combinations(moments)).any():
        causes.append(
            "Set aside, and left out of the result, as a combination of earlier columns: "
            f"{listing((names[j] for j in kept[combined]), 10)}."
        )
        kept, moments = kept[~combined], moments.of_columns(np.flatnonzero(~combined))
    notes += [Note.warn(AliasedColumnWarning, f"{text} Remove such columns.") for text in causes]
    return moments, kept


def _combinations(moments: Moments) -> Array:
    """Mark the columns that earlier ones determine, unless a lack of rows could explain that."""
    correlation, scores, n, d = moments.correlation, moments.scores, moments.n, moments.p
    if scores is not None and moments.gaps is not None:
        scores = scores[~moments.gaps.any(axis=1)]
        # Among a few complete rows, two rare indicators can agree by chance.
        if (n := len(scores)) < max(2 * d, len(moments.gaps) / 4):
            return np.zeros(d, bool)
        varies = np.ptp(scores, axis=0) > 0
        correlation = as_correlation(np.cov(scores.T) * np.outer(varies, varies))
    singular = n > d + 1 and full_rank_factor(correlation, n, SINGULAR) is None
    if singular and (scores is None or len(np.unique(scores, axis=0)) > d + 1):
        return dependent_columns(correlation)
    return np.zeros(d, bool)
