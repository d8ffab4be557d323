"""What a covariance fit says about its rows: the outlying ones, and the incomplete ones."""

import numpy as np

from .._estimators.covariance.from_rows import Screened
from .._estimators.covariance.incomplete import pair_counts
from .._estimators.covariance.moments import Moments
from .._estimators.distances.remote_rows import RemoteRows
from ..exceptions import BreakdownWarning, FewRowsWarning, Note, WildRowsWarning, counted, listing
from ..results.covariance.sample import Rows

_ROWS_TO_VET = 10


def outlier_notes(screened: Screened, rows: Rows) -> list[Note]:
    flagged, apart = screened.remote.flagged, screened.apart
    if rows.robust is True or (rows.robust and flagged.any()):
        return _robust_notes(screened.remote)
    if flagged.any():
        text = (
            f"This fit is driven by {counted(int(flagged.sum()), 'wild row')} "
            f"({listing(rows.labels[flagged].tolist())}), far from the pattern of the others. "
            "Check the data, or pass robust=True."
        )
        return [Note.warn(WildRowsWarning, text)]
    if not apart.any():
        return []
    text = (
        f"Kept, as a subgroup or a long tail: {counted(int(apart.sum()), 'row')} far from the "
        f"others ({listing(rows.labels[apart].tolist())}). robust=True leaves them out."
    )
    if screened.reversed is None:
        return [Note(text)]
    one, other = (rows.columns[j] for j in screened.reversed)
    text += f" Without them, the correlation of {one} and {other} has the other sign."
    return [Note.warn(WildRowsWarning, text)]


def _robust_notes(remote: RemoteRows) -> list[Note]:
    n, flagged = len(remote.distances), int(remote.flagged.sum())
    if n < _ROWS_TO_VET:
        text = f"{n} rows are too few to tell which are outliers. Use more rows."
        return [Note.warn(FewRowsWarning, text)]
    if flagged >= n - remote.h:
        text = (
            f"{flagged:,} of {n:,} rows are flagged, which is all that the fit can tolerate. "
            "Check that these rows come from one population."
        )
        return [Note.warn(BreakdownWarning, text)]
    return []


def gap_notes(moments: Moments, names: tuple[str, ...]) -> list[Note]:
    if (gaps := moments.gaps) is None or not gaps.any():
        return []
    counts = gaps.sum(axis=0)
    worst = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    text = (
        f"{counted(int(gaps.any(axis=1).sum()), 'row')} with missing values in "
        f"{listing(f'{names[j]} ({counts[j]:,})' for j in worst)} kept, which assumes that values "
        f"are missing at random. The sample counts as {counted(moments.n, 'row')}."
    )
    notes = [Note(text)]
    if 2 * moments.n < len(gaps):
        text = (
            f"{names[worst[0]]} is missing in {counts[worst[0]]:,} of {len(gaps):,} rows, so the "
            f"whole sample counts as only {moments.n:,}. Leave out such columns to learn more "
            "about the others."
        )
        notes.append(Note.warn(FewRowsWarning, text))
    if len(unseen := np.argwhere(np.triu(pair_counts(gaps) == 0))):
        pairs = listing(f"{names[i]} and {names[j]}" for i, j in unseen)
        text = f"No row has both {pairs}, so the data does not determine their correlation."
        notes.append(Note.warn(FewRowsWarning, text))
    return notes
