"""From a formula and data, or from a ready matrix, to the sample that a covariance fit uses."""

from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from .._design import Design, build_design
from .._design.syntax import quote
from .._estimators.covariance.moments import Moments, as_correlation, standard_scores
from .._estimators.distances.influence import influential_rows
from .._estimators.distances.remote_rows import RemoteRows, remote_rows
from .._estimators.graph.criterion import bounded
from .._estimators.shared.aliasing import dependent_columns
from .._options import check_choice, check_count, check_flag, check_seed
from .._typing import Array
from ..exceptions import (
    AliasedColumnWarning,
    BreakdownWarning,
    DataError,
    FewRowsWarning,
    FormulaError,
    Note,
    WildRowsWarning,
    counted,
    listing,
)
from ..results.covariance.base import Rows, Sample
from .given_matrix import check_width, read_covariance

_LEAST_ROWS = 3
_ROWS_TO_VET = 10
_TWIN = 1 - 1e-12
# Within these scales, both a covariance and its inverse stay clear of overflow.
_SCALE_LIMIT = 1e140


def read_sample(
    formula: str | None,
    data: Any,
    env: Mapping[str, Any],
    *,
    cov: Any = None,
    nobs: Any = None,
    subset: Any = None,
    missing: str = "drop",
    standardize: Any = True,
    robust: Any = False,
    groups: Any = None,
    rng: Any = None,
    keep_twins: bool = False,
) -> Sample:
    """Check the options that all covariance fits share, and compute the moments.

    Constant columns are set aside. So are copies and, if the rows suffice to tell, combinations
    of earlier columns, unless ``keep_twins``.
    """
    check_choice("missing", missing, ("drop", "raise"))
    standardize, robust = check_flag("standardize", standardize), check_flag("robust", robust)
    seed = check_seed(rng)
    if cov is None:
        design = _design(formula, data, env, nobs, subset, missing)
        first = int(design.spec.intercept)
        names, X = design.spec.column_names[first:], design.X[:, first:]
        labels, group_names = _read_groups(groups, names, _lone_columns(design))
        remote = remote_rows(X) if robust else None
        rows = Rows(design.spec.formula, design.used, design.index, names, remote)
        scores, scales = standard_scores(X if remote is None else X[~remote.flagged])
        _check_scales(scales, names, X, rows)
        n, covariance = len(scores), scores.T @ scores / len(scores)
        notes = [*design.notes, *_row_notes(X, rows, scores, covariance)]
    else:
        if formula is not None or data is not None:
            raise ValueError("Pass either a formula and data, or cov= and nobs=, not both.")
        if robust or subset is not None:
            option = "robust=True" if robust else "subset="
            raise ValueError(f"{option} needs the rows. Pass a formula and data in place of cov=.")
        if nobs is None:
            raise ValueError("cov= needs nobs=, the number of rows that it was computed from.")
        n, rows, scores, notes = check_count("nobs", nobs, _LEAST_ROWS), None, None, []
        names, covariance = read_covariance(cov)
        labels, group_names = _read_groups(groups, names, {})
        scales = np.sqrt(np.diag(covariance))
        _check_scales(scales, names)

    kept, correlation = _usable_columns(covariance, scales > 0, names, keep_twins, notes)
    if not keep_twins and (combined := _combinations(correlation, n, scores)).any():
        text = (
            "Set aside, and left out of the result, as a combination of earlier columns: "
            f"{listing((names[j] for j in kept[combined]), 10)}. Remove such columns."
        )
        notes.append(Note.warn(AliasedColumnWarning, text))
        kept, correlation = kept[~combined], correlation[np.ix_(~combined, ~combined)]
    if len(kept) < len(names):
        names, scales = tuple(names[j] for j in kept), scales[kept]
        scores = None if scores is None else scores[:, kept]
    if labels is not None:
        present, labels = np.unique(labels[kept], return_inverse=True)
        group_names = tuple(group_names[g] for g in present)
    moments = Moments(correlation, scales, n, standardize, scores, labels, seed)
    return Sample(moments, names, group_names, rows, tuple(notes))


def _design(
    formula: Any, data: Any, env: Mapping[str, Any], nobs: Any, subset: Any, missing: str
) -> Design:
    if formula is None or data is None:
        raise ValueError(
            "Pass a one-sided formula and data, as in ('~ .', data), or else cov= and nobs=."
        )
    if nobs is not None:
        raise ValueError("nobs= goes with cov=. With data, the rows are counted; leave it out.")
    if isinstance(formula, str) and formula.replace(" ", "") == "~." and hasattr(data, "columns"):
        check_width(len(data.columns))  # spares the work of reading them all
    design = build_design(formula, data, env, subset=subset, missing=missing)
    if design.spec.response_names or design.offset is not None:
        raise FormulaError(
            "A covariance has no response or offset. Use a one-sided formula, as in '~ .' or "
            "'~ a + b + c'."
        )
    for name, (levels, _) in design.factors.items():
        if len(levels) > 2:
            raise DataError(
                f"{name} is categorical, with {len(levels):,} levels, so it has no covariance. "
                f"Leave it out with '- {quote(name)}', or convert it to numbers."
            )
    columns = design.X.shape[1] - design.spec.intercept
    if columns < 2:
        raise FormulaError(f"The fit needs 2 columns, but the formula gives {columns}. Try '~ .'.")
    check_width(columns)
    if len(design.X) < _LEAST_ROWS:
        raise DataError(
            f"The fit needs {_LEAST_ROWS} complete rows, but the data has {len(design.X)}."
        )
    return design


def _check_scales(
    scales: Array, names: tuple[str, ...], X: Array | None = None, rows: Rows | None = None
) -> None:
    extreme = (scales > _SCALE_LIMIT) | ((scales > 0) & (scales < 1 / _SCALE_LIMIT))
    for j in np.flatnonzero(extreme)[:1]:
        remedy = "Rescale the column."
        if X is not None and rows is not None and rows.remote is None and scales[j] > 1:
            i = np.abs(X[:, j]).argmax()
            remedy = (
                f"It holds {X[i, j]:g} in row {rows.labels[[i]].tolist()[0]}. Correct that, "
                "rescale the column, or pass robust=True."
            )
        raise DataError(
            f"{names[j]} has a standard deviation of {scales[j]:.3g}, too extreme for its variance "
            f"to be computed with. {remedy}"
        )


def _row_notes(X: Array, rows: Rows, scores: Array, correlation: Array) -> list[Note]:
    if rows.remote is not None:
        return _robust_notes(rows.remote)
    wild = influential_rows(X, scores, correlation)
    if not wild.any():
        return []
    text = (
        f"This fit is driven by {counted(int(wild.sum()), 'wild row')} "
        f"({listing(rows.labels[wild].tolist())}), far from the pattern of the others. Check the "
        "data, or pass robust=True."
    )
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


def _usable_columns(
    covariance: Array, varies: Array, names: tuple[str, ...], keep_twins: bool, notes: list[Note]
) -> tuple[Array, Array]:
    """List the columns to fit, with their correlations, and add to ``notes`` about the others."""
    kept = np.flatnonzero(varies)
    correlation = as_correlation(covariance if varies.all() else covariance[np.ix_(kept, kept)])
    np.clip(correlation, -1, 1, out=correlation)
    causes = []
    if not varies.all():
        constant = listing((names[j] for j in np.flatnonzero(~varies)), 10)
        causes.append(f"Set aside as constant, and left out of the result: {constant}.")
    original = (np.abs(correlation) >= _TWIN).argmax(axis=1) if len(kept) else kept
    if (twin := original < np.arange(len(kept))).any():
        pairs = (f"{names[kept[j]]} (of {names[kept[original[j]]]})" for j in np.flatnonzero(twin))
        fate = "Kept, though" if keep_twins else "Set aside, and left out of the result, as"
        causes.append(f"{fate} a copy or multiple of another column: {listing(pairs, 10)}.")
        if not keep_twins:
            kept, correlation = kept[~twin], correlation[np.ix_(~twin, ~twin)]
    if len(kept) < 2:
        raise DataError(f"The fit needs 2 distinct columns that vary. {' '.join(causes)}")
    notes += [Note.warn(AliasedColumnWarning, f"{text} Remove such columns.") for text in causes]
    return kept, correlation


def _combinations(correlation: Array, n: int, scores: Array | None) -> Array:
    """Mark the columns that earlier ones determine, unless a lack of rows could explain that."""
    d = len(correlation)
    singular = n > d + 1 and bounded(correlation, n)[2] > 0
    if singular and (scores is None or len(np.unique(scores, axis=0)) > d + 1):
        return dependent_columns(correlation)
    return np.zeros(d, bool)


def _lone_columns(design: Design) -> dict[str, str]:
    """The column of each term that has only one, such as ``sex[T.m]`` for ``sex``."""
    spec = design.spec
    terms = zip(spec.term_names, spec.bounds[:-1], np.diff(spec.bounds), strict=True)
    return {term: spec.column_names[first] for term, first, size in terms if size == 1}


def _read_groups(
    groups: Any, names: tuple[str, ...], term_columns: Mapping[str, str]
) -> tuple[Array | None, tuple[str, ...]]:
    """Number each column's group. A column that is not listed is a group of its own."""
    if groups is None:
        return None, ()
    if not isinstance(groups, Mapping):
        raise ValueError(
            "groups must map each group's name to its columns, as in "
            f"{{'size': ['height', 'weight']}}, not a {type(groups).__name__}."
        )
    position = {name: j for j, name in enumerate(names)}
    titles = (*map(str, groups), *names)
    labels = len(groups) + np.arange(len(names))
    for number, members in enumerate(groups.values()):
        single = isinstance(members, str) or not hasattr(members, "__iter__")
        members = [str(member) for member in ([members] if single else members)]
        if not members:
            raise ValueError(f"Group {titles[number]!r} is empty. List its columns, or remove it.")
        for member in (m if m in position else term_columns.get(m, m) for m in members):
            if member not in position:
                close = get_close_matches(member, names, n=1, cutoff=0.4)
                hint = f"Did you mean {close[0]!r}?" if close else f"It has {listing(names)}."
                raise ValueError(f"groups= names {member!r}, which is no column of the fit. {hint}")
            if (earlier := labels[position[member]]) < number:
                raise ValueError(
                    f"{member} is in both group {titles[earlier]!r} and group {titles[number]!r}. "
                    "Groups must not overlap; keep it in one."
                )
            labels[position[member]] = number
    return labels, titles
