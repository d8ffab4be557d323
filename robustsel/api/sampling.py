"""Read the options that say how the rows were sampled: clusters, counts and survey weights."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from .._design import Design, read_grouping
from .._design.frame import Table, as_frame
from .._design.row_options import choose_rows
from .._design.variables import LevelReader
from .._estimators.inference.sampling import Sampling, default_maxlags
from .._options import check_choice, check_count
from .._typing import Array
from ..exceptions import DataError, FewClustersWarning, Note
from ..results.regression.flags import row_labels
from .common import regression_design

# With fewer, tests at 5% reject a true hypothesis about twice as often as they should
# (Cameron, Gelbach and Miller, 2008).
_FEW_CLUSTERS = 10


def sampled_design(
    formula: str,
    data: Any,
    env: Mapping[str, Any],
    *,
    subset: Any,
    missing: str,
    weights: Any,
    freq_weights: Any,
    survey_weights: Any,
    cluster: Any,
    cov_type: str | None = None,
    maxlags: int | None = None,
    read_levels: LevelReader | None = None,
    absorb: bool = True,
) -> tuple[Design, Sampling]:
    """Build a design with exactly one response, and read how its rows were sampled."""
    names = _cluster_names(cluster)
    _check_combination(weights, freq_weights, survey_weights, names, cov_type, maxlags)
    option = "survey_weights" if freq_weights is None else "freq_weights"
    given = survey_weights if freq_weights is None else freq_weights
    frame, values = as_frame(data), None
    notes: list[Note] = []
    if given is not None and len(frame):
        subset, values = choose_rows(Table(frame), env, subset, given, missing, notes, option)
    reserved = (*names, given) if isinstance(given, str) else names
    design = regression_design(
        formula, frame, env, subset, missing, weights, reserved, read_levels, absorb
    )
    values = None if values is None else values[design.used]
    sampling = Sampling(
        counts=None if values is None or freq_weights is None else _whole(values, design),
        survey_weights=values if freq_weights is None else None,
        clusters=tuple(_cluster_codes(frame, name, design, notes) for name in names),
        cluster_names=names,
        cov_type=cov_type,
        maxlags=_lags(maxlags, len(design.X)) if cov_type == "HAC" else None,
    )
    if design.absorbed and not names and cov_type is None:
        factor, codes = design.absorbed[0]
        notes += cluster_count_notes(factor.name, len(factor.cells))
        sampling = replace(sampling, clusters=(codes,), cluster_names=(factor.name,))
    return replace(design, notes=(*design.notes, *notes)) if notes else design, sampling


def _cluster_names(cluster: Any) -> tuple[str, ...]:
    if cluster is None:
        return ()
    names = cluster if isinstance(cluster, list | tuple) else [cluster]
    if len(names) not in (1, 2) or not all(isinstance(name, str) for name in names):
        raise ValueError(
            "cluster= must be the name of a column of the data, or a list of two names, "
            f"not {cluster!r:.60}."
        )
    return tuple(dict.fromkeys(names))


def _check_combination(
    weights: Any, counts: Any, survey: Any, clusters: tuple[str, ...], cov_type: Any, maxlags: Any
) -> None:
    check_choice("cov_type", cov_type, (None, "HC3", "nonrobust", "HAC"))
    if survey is not None and (weights is not None or counts is not None):
        other = "weights" if counts is None else "freq_weights"
        raise ValueError(
            f"survey_weights= and {other}= cannot be combined. Pass their product as "
            "survey_weights=, whose standard errors hold whatever the variances are."
        )
    if maxlags is not None and cov_type != "HAC":
        raise ValueError("maxlags= belongs to cov_type='HAC'. Pass both, or neither.")
    if clusters and cov_type in ("nonrobust", "HAC"):
        raise ValueError(f"cov_type={cov_type!r} would ignore cluster=. Leave out one of them.")
    if survey is not None and cov_type == "nonrobust":
        raise ValueError("cov_type='nonrobust' is not valid with survey_weights=. Leave it out.")
    if counts is not None and cov_type == "HAC":
        raise ValueError("cov_type='HAC' needs one row for each time, so not freq_weights=.")


def _lags(maxlags: Any, n: int) -> int:
    lags = default_maxlags(n) if maxlags is None else check_count("maxlags", maxlags, 0)
    if lags >= n:
        raise ValueError(f"maxlags must be less than the {n:,} rows, not {lags:,}.")
    return lags


def _whole(counts: Array, design: Design) -> Array:
    if (bad := np.flatnonzero((counts != np.round(counts)) | (counts > 2**53))).size:
        raise DataError(
            f"freq_weights= is {counts[bad[0]]} in row {row_labels(design)[bad[0]]}, but must be a "
            "whole number of identical rows. For sampling weights use survey_weights=, and for "
            "inverse variances weights=."
        )
    return counts


def _cluster_codes(frame: Any, name: str, design: Design, notes: list[Note]) -> Array:
    coding, codes = read_grouping(frame, name, design.used)
    if (gaps := np.flatnonzero(codes < 0)).size:
        raise DataError(
            f"The cluster column {name} is missing in {len(gaps):,} of the rows, first in row "
            f"{row_labels(design)[gaps[0]]}. Give each row a cluster, or leave these rows out."
        )
    notes += cluster_count_notes(name, len(coding.levels))
    return codes


def cluster_count_notes(name: str, count: int) -> list[Note]:
    if count < 2:
        raise DataError(f"All rows are in one cluster of {name}. Clustering needs at least two.")
    text = (
        f"{name} has only {count} clusters, so the standard errors are imprecise and tend to be "
        "too small. cov_type='HC3' is more cautious."
    )
    return [Note.warn(FewClustersWarning, text)] if count < _FEW_CLUSTERS else []
