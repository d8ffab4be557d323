"""Several fits side by side."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from .base import Results
from .summary import MAX_ROWS, Section, Summary, number


def compare(*fits: Any, names: Sequence[str] | None = None) -> Summary:
    """Put regressions side by side, with standard errors in brackets.

    Parameters
    ----------
    *fits
        Regressions with one response, from robustsel or statsmodels.
    names : list of str, optional
        A heading for each fit.

    Returns
    -------
    Summary
        It prints as text, shows as HTML and has ``as_latex()``.

    Examples
    --------
    >>> import robustsel as rs
    >>> data = rs.datasets.load("stackloss")
    >>> table = rs.compare(rs.pmreg("stack.loss ~ .", data), rs.ltsreg("stack.loss ~ .", data))
    >>> "dropped" in str(table)
    True
    """
    if not fits:
        raise ValueError("Pass the fits to compare, as in compare(first, second).")
    if names is None:
        names = [f"({k}) {_kind(fit)}" for k, fit in enumerate(fits, 1)]
    if isinstance(names, str) or len(names) != len(fits):
        raise ValueError(f"names= must be a list with one name for each of the {len(fits)} fits.")
    labels: dict[str, str] = {}
    columns = [_estimates(fit, labels) for fit in fits]
    terms = dict.fromkeys(term for column in columns for term in column)
    shown = [term for term in terms if any(term in c and c[term][0] != "dropped" for c in columns)]
    rows = []
    for term in shown[:MAX_ROWS]:
        values, errors = zip(*(column.get(term, ("", "")) for column in columns), strict=True)
        rows += [(term, *values)] + [("", *errors)] * any(errors)
    rows += zip(("Rows", "Outliers", "Scale"), *map(_totals, fits), strict=True)
    footer = "Standard errors are in brackets."
    if len(shown) > MAX_ROWS:
        footer += f" Another {len(shown) - MAX_ROWS:,} coefficients are not shown; see params."
    if len(shown) < len(terms):
        footer += f" Columns that no fit kept: {len(terms) - len(shown):,}."
    table = Section("Coefficients", ["", *map(str, names)], rows, footer)
    return Summary("Comparison of fits", (), [table], ())


def _kind(fit: Any) -> str:
    return type(
        fit if isinstance(fit, Results) else getattr(fit, "model", fit)
    ).__name__.removesuffix("Results")


def _plain_name(term: str) -> str:
    """Strip what R's and patsy's spellings of one coefficient do not share."""
    term = re.sub(r"""\bQ\((['"])(.*?)\1\)""", r"\2", term)
    term = re.sub(r"\b(?:C|factor)\(([^(),]+)\)(?=\[)", r"\1", term)
    return re.sub(r"\[T\.True\]|\bnp\.(?=\w+\()", "", term)


def _estimates(fit: Any, labels: dict[str, str]) -> dict[str, tuple[str, str]]:
    """Each coefficient's cells, under the spelling that ``labels`` saw first."""
    if np.ndim(getattr(fit, "params", 0)) != 1:
        raise ValueError(
            f"Cannot compare a {type(fit).__name__}. Pass fitted regressions with one response, "
            "each as its own argument."
        )
    ours = isinstance(fit, Results)
    terms = fit.params.index if isinstance(fit.params, pd.Series) else fit.model.exog_names
    errors = getattr(fit, "bse", np.full(len(terms), np.nan))
    cells = {}
    for term, value, error in zip(map(str, terms), fit.params, errors, strict=True):
        if not ours:
            term = "Intercept" if term == "const" else term
        label = labels.setdefault(_plain_name(term), term)
        estimate = "dropped" if ours and value == 0 and np.isnan(error) else number(value)
        cells[term if label in cells else label] = (
            estimate,
            "" if np.isnan(error) else f"({number(error)})",
        )
    return cells


def _totals(fit: Any) -> tuple[str, str, str]:
    if isinstance(fit, Results):
        breakdown = getattr(fit, "breakdown", None)
        flagged = "" if breakdown is None else f"{breakdown.flagged:,}"
        return f"{fit.nobs:,}", flagged, number(getattr(fit, "scale", np.nan))
    # statsmodels' scale is a variance for least squares, and a standard deviation for RLM.
    power = {"OLS": 0.5, "WLS": 0.5, "GLS": 0.5, "RLM": 1}.get(_kind(fit))
    return f"{len(fit.model.endog):,}", "", "" if power is None else number(fit.scale**power)
