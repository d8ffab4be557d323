"""From data, or from a ready matrix, to the sample that a covariance fit uses."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from .._design import Design, build_design
from .._design.frame import as_frame
from .._design.syntax import label, quote
from .._estimators.covariance.from_rows import screened_moments, with_effective_rows
from .._estimators.covariance.moments import Moments
from .._options import check_choice, check_count, check_flag, check_penalty, check_seed
from .._typing import Array
from ..exceptions import DataError, FormulaError, Note, counted, listing
from ..results.covariance.sample import (
    Rows,
    Sample,
    is_matrix,
    matrix_frame,
    numeric_columns,
    read_groups,
)
from .given_matrix import check_width, read_covariance
from .redundant_columns import usable_columns
from .sample_notes import gap_notes, outlier_notes
from .structure import check_robust

_LEAST_ROWS = 3
# Within these scales, both a covariance and its inverse stay clear of overflow.
_SCALE_LIMIT = 1e140


def read_sample(
    formula: Any,
    data: Any,
    env: Mapping[str, Any],
    *,
    cov: Any,
    nobs: Any,
    subset: Any,
    missing: str,
    correlation: str,
    standardize: Any,
    robust: Any,
    rng: Any,
    tuned: bool,
    matrices: int,
    groups: Any = None,
    keep_twins: bool = False,
) -> Sample:
    """Check the options that all covariance fits share, and compute the moments.

    The fit will hold so many ``matrices`` of its width at once. Unless it is ``tuned`` or
    standardised, it is a published estimator, and keeps all rows by default.
    """
    check_choice("missing", missing, ("auto", "drop", "raise"))
    ranked = check_choice("correlation", correlation, ("pearson", "rank")) == "rank"
    standardize, seed = check_flag("standardize", standardize), check_seed(rng)
    robust = check_robust(robust, exact=not (tuned or standardize))
    rows, term_columns = None, {}
    if cov is None:
        design = _design(formula, data, env, nobs, subset, missing, ranked, matrices)
        moments, rows, notes = _from_rows(design, ranked, robust, matrices)
        names, term_columns = rows.columns, _lone_columns(design)
    else:
        if formula is not None or data is not None:
            raise ValueError("Pass either a formula and data, or cov= and nobs=, not both.")
        needs_rows = {
            "robust=True": robust is True,
            "subset=": subset is not None,
            "correlation='rank'": ranked,
        }
        for option in filter(needs_rows.get, needs_rows):
            raise ValueError(f"{option} needs the rows. Pass the data in place of cov=.")
        if nobs is None:
            raise ValueError("cov= needs nobs=, the number of rows that it was computed from.")
        n = check_count("nobs", nobs, _LEAST_ROWS)
        names, matrix, notes = read_covariance(cov, n, matrices)
        moments = Moments(
            correlation=matrix, scales=np.sqrt(matrix.diagonal()), n=n, standardize=standardize,
            scores=None, groups=None, seed=seed,
        )  # fmt: skip
        _check_scales(moments.scales, names)

    labels, group_names = read_groups(groups, names, term_columns)
    moments, kept = usable_columns(moments, names, keep_twins, notes)
    names = tuple(names[j] for j in kept)
    if labels is not None:
        present, labels = np.unique(labels[kept], return_inverse=True)
        group_names = tuple(group_names[g] for g in present)
    moments = replace(
        with_effective_rows(moments), standardize=standardize, groups=labels, seed=seed
    )
    notes += gap_notes(moments, names)
    return Sample(
        moments=moments, names=names, group_names=group_names, rows=rows, notes=tuple(notes)
    )


def check_share(name: str, value: Any) -> float:
    if (share := check_penalty(name, value)) >= 1:
        raise ValueError(f"{name} must be below 1, or None to tune it, not {value!r}.")
    return share


def _formula_and_frame(formula: Any, data: Any) -> tuple[str, pd.DataFrame]:
    """The data may come first and alone, and then all its columns are used."""
    if data is None and not isinstance(formula, str):
        formula, data = None, formula
    if data is None:
        raise ValueError("Pass data, with or without a one-sided formula, or else cov= and nobs=.")
    frame = matrix_frame(data) if is_matrix(data) else as_frame(data)
    if (
        formula is None
        and 2 < len(frame) == frame.shape[1]
        and frame.equals(frame.T.set_axis(frame.index).set_axis(frame.columns, axis=1))
    ):
        raise DataError(
            "The data is a symmetric matrix. If it holds covariances, pass it as cov=, with nobs=. "
            "If it holds rows, put the formula '~ .' before it."
        )
    return "~ ." if formula is None else formula, frame


def _design(
    formula: Any, data: Any, env: Mapping[str, Any], nobs: Any, subset: Any, missing: str,
    ranked: bool, matrices: int,
) -> Design:  # fmt: skip
    formula, frame = _formula_and_frame(formula, data)
    if nobs is not None:
        raise ValueError("nobs= goes with cov=. With data, the rows are counted; leave it out.")
    if isinstance(formula, str) and formula.replace(" ", "") == "~." and not ranked:
        check_width(frame.shape[1], matrices)  # spares the work of reading them all
    missing = "keep" if missing == "auto" else missing
    design = build_design(formula, frame, env, subset=subset, missing=missing)
    spec = design.spec
    if spec.response_names or design.offset is not None:
        raise FormulaError(
            "A covariance has no response or offset. Use a one-sided formula, as in '~ .' or "
            "'~ a + b + c'."
        )
    for variable, coding in spec.codings.items():
        if len(coding.levels) > 2:
            name = variable[1] if variable[0] == "name" else label(variable)
            kinds = dict(zip(map(str, frame.columns), frame.dtypes, strict=True))
            alone = all(len(term) == 1 for term in spec.terms if variable in term)
            ordered = alone and getattr(kinds.get(name), "ordered", False)
            if not (ordered and ranked):
                remedy = "pass correlation='rank'" if ordered else "convert it to numbers"
                raise DataError(
                    f"{name} is categorical, with {len(coding.levels):,} levels, so it has no "
                    f"covariance. Leave it out with '- {quote(name)}', or {remedy}."
                )
    return design


def _from_rows(
    design: Design, ranked: bool, robust: bool | str, matrices: int
) -> tuple[Moments, Rows, list[Note]]:
    (names, X), used, notes = numeric_columns(design.spec, design.X), design.used, [*design.notes]
    if len(names) < 2:
        raise FormulaError(
            f"The fit needs 2 columns, but the formula gives {len(names)}. Try '~ .'."
        )
    check_width(len(names), matrices)
    gaps = np.isnan(X)
    if (blank := gaps.all(axis=1)).any():
        notes.append(Note(f"{counted(int(blank.sum()), 'row')} left out, with all values missing."))
        X, gaps, used = X[~blank], gaps[~blank], used.copy()
        used[used] = ~blank
    if len(X) < _LEAST_ROWS:
        raise DataError(f"The fit needs {_LEAST_ROWS} complete rows, but the data has {len(X)}.")
    if (scarce := np.flatnonzero(len(X) - gaps.sum(axis=0) < _LEAST_ROWS)).size:
        raise DataError(
            f"Fewer than {_LEAST_ROWS} values are present in {listing(names[j] for j in scarce)}. "
            f"Leave out such columns, as with '~ . - {quote(names[scarce[0]])}'."
        )
    screened = screened_moments(X, ranked, robust)
    rows = Rows(
        formula=design.spec.formula, spec=design.spec, used=used, index=design.index, columns=names,
        robust=robust, remote=screened.remote if robust else None,
    )  # fmt: skip
    _check_scales(screened.moments.scales, names, X, rows)
    return screened.moments, rows, [*notes, *outlier_notes(screened, rows)]


def _check_scales(
    scales: Array, names: tuple[str, ...], X: Array | None = None, rows: Rows | None = None
) -> None:
    extreme = (scales > _SCALE_LIMIT) | ((scales > 0) & (scales < 1 / _SCALE_LIMIT))
    for j in np.flatnonzero(extreme)[:1]:
        remedy = "Rescale the column."
        if X is not None and rows is not None and not rows.robust and scales[j] > 1:
            i = np.nanargmax(np.abs(X[:, j]))
            remedy = (
                f"It holds {X[i, j]:g} in row {rows.labels[[i]].tolist()[0]}. Correct that, "
                "rescale the column, or pass robust=True."
            )
        raise DataError(
            f"{names[j]} has a standard deviation of {scales[j]:.3g}, too extreme for its variance "
            f"to be computed with. {remedy}"
        )


def _lone_columns(design: Design) -> dict[str, str]:
    """The column of each term that has only one, such as ``sex[T.m]`` for ``sex``."""
    spec = design.spec
    terms = zip(spec.term_names, spec.bounds[:-1], np.diff(spec.bounds), strict=True)
    return {term: spec.column_names[first] for term, first, size in terms if size == 1}
