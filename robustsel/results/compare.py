"""Several fits side by side."""

import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from .._options import check_flag
from .base import Results
from .summary import MAX_ROWS, Section, Summary, number

_STAR_LEVELS = (0.1, 0.05, 0.01)
_TOTALS = ("Rows", "Outliers", "Scale", "R-squared", "Std. errors")


def compare(*fits: Any, names: Sequence[str] | None = None, stars: bool = False) -> Summary:
    """Put regressions side by side, with standard errors in brackets.

    Parameters
    ----------
    *fits
        Regressions with one response, from robustsel or statsmodels.
    names : list of str, optional
        A heading for each fit.
    stars : bool
        Mark p-values below 0.1, 0.05 and 0.01 with one, two and three stars.

    Returns
    -------
    Summary
        Its foot gives each fit's R-squared, which for a robust fit is over the kept rows, and its
        kind of standard error. It prints as text, shows as HTML and has ``as_latex()``.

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
    stars = check_flag("stars", stars)
    columns = [_estimates(fit, labels, stars) for fit in fits]
    terms = dict.fromkeys(term for column in columns for term in column)
    shown = [term for term in terms if any(term in c and c[term][0] != "dropped" for c in columns)]
    rows = []
    for term in shown[:MAX_ROWS]:
        values, errors = zip(*(column.get(term, ("", "")) for column in columns), strict=True)
        rows += [(term, *values)] + [("", *errors)] * any(errors)
    rows += zip(_TOTALS, *map(_totals, fits), strict=True)
    absorbed = [", ".join(getattr(fit, "fixed_effects", ())) for fit in fits]
    rows += [("Fixed effects", *absorbed)] * any(absorbed)
    footer = "Standard errors are in brackets."
    if stars:
        footer += " " + ", ".join(f"{'*' * k} p < {p}" for k, p in enumerate(_STAR_LEVELS, 1)) + "."
    if any(hasattr(fit, "breakdown") for fit in fits):
        footer += " A robust fit's R-squared leaves out its outliers."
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
    term = re.sub(r"\[T\.True\]|\bnp\.(?=\w+\()", "", term)
    parts, depth = [""], 0
    for character in term:
        depth += (character in "([") - (character in ")]")
        if character == ":" and not depth:
            parts.append("")
        else:
            parts[-1] += character
    return ":".join(sorted(map(_plain_variable, parts)))


def _plain_variable(text: str) -> str:
    """A level in square brackets is the user's text, and stays as it is."""
    call, bracket, level = text.partition("[")
    return (call.replace(" ", "").replace("**", "^") if "(" in call else call) + bracket + level


def _figure(fit: Any, name: str, otherwise: Any) -> Any:
    # statsmodels raises this for what a regularised fit lacks.
    with suppress(NotImplementedError):
        return getattr(fit, name, otherwise)
    return otherwise


def _estimates(fit: Any, labels: dict[str, str], stars: bool) -> dict[str, tuple[str, str]]:
    """Each coefficient's cells, under the spelling that ``labels`` saw first."""
    if np.ndim(getattr(fit, "params", 0)) != 1:
        raise ValueError(
            f"Cannot compare a {type(fit).__name__}. Pass fitted regressions with one response, "
            "each as its own argument."
        )
    ours = isinstance(fit, Results)
    terms = fit.params.index if isinstance(fit.params, pd.Series) else fit.model.exog_names
    errors, pvalues = (
        _figure(fit, name, np.full(len(terms), np.nan)) for name in ("bse", "pvalues")
    )
    cells = {}
    for term, value, error, p in zip(map(str, terms), fit.params, errors, pvalues, strict=True):
        if not ours:
            term = "Intercept" if term == "const" else term
        label = labels.setdefault(_plain_name(term), term)
        estimate = "dropped" if ours and value == 0 and np.isnan(error) else number(value)
        cells[term if label in cells else label] = (
            estimate + "*" * sum(stars and p < level for level in _STAR_LEVELS),
            "" if np.isnan(error) else f"({number(error)})",
        )
    return cells


def _totals(fit: Any) -> tuple[str, ...]:
    rsquared, errors = number(_figure(fit, "rsquared", np.nan), 3), _figure(fit, "cov_type", "")
    scale = _figure(fit, "scale", np.nan)
    if isinstance(fit, Results):
        breakdown = getattr(fit, "breakdown", None)
        flagged = "" if breakdown is None else f"{breakdown.flagged:,}"
        return f"{fit.nobs:,}", flagged, number(scale), rsquared, errors
    # statsmodels' scale is a variance for least squares, and a standard deviation for RLM.
    power = {"OLS": 0.5, "WLS": 0.5, "GLS": 0.5, "RLM": 1}.get(_kind(fit))
    scale = "" if power is None else number(scale**power)
    return f"{len(fit.model.endog):,}", "", scale, rsquared, errors
