"""Steps that the fit functions share."""

import sys
import warnings
from collections import ChainMap
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from difflib import get_close_matches
from typing import Any, TypeVar

from .. import exceptions
from .._design import Design, Spec, build_design
from .._design.syntax import parse_expression
from .._design.terms import expand_terms
from .._design.variables import LevelReader
from .._options import check_choice, check_jobs, check_progress
from .._parallel import Workers, working
from ..exceptions import FormulaError
from ..results.base import Results

AnyResults = TypeVar("AnyResults", bound=Results)


def caller_env() -> Mapping[str, Any]:
    """The names visible where the user called the fit function that calls this."""
    frame = sys._getframe(2)
    return ChainMap(dict(frame.f_locals), frame.f_globals)


def running(title: str, n_jobs: Any, progress: Any) -> AbstractContextManager[Workers]:
    return working(check_jobs(n_jobs), check_progress(progress), title)


def regression_design(
    formula: str,
    data: Any,
    env: Mapping[str, Any],
    subset: Any,
    missing: str,
    weights: Any = None,
    reserved: Sequence[str] = (),
    read_levels: LevelReader | None = None,
    absorb: bool = False,
) -> Design:
    """Build a design with exactly one response; a binomial one may have levels or two columns."""
    check_choice("missing", missing, ("drop", "raise"))
    design = build_design(
        formula,
        data,
        env,
        subset=subset,
        missing=missing,
        weights=weights,
        reserved=reserved,
        read_levels=read_levels,
        absorb=absorb,
    )
    if design.Y.shape[1] not in ((1, 2) if read_levels else (1,)):
        raise FormulaError("This fit needs one response, as in 'y ~ .'. For several, use dirtyreg.")
    if not design.X.shape[1] and not design.absorbed:
        raise FormulaError("The formula has no intercept and no terms. Add one.")
    return design


def term_numbers(option: str, names: Any, spec: Spec) -> tuple[int, ...]:
    """Find terms by their names in the output, or as they would be typed in a formula."""
    if names is None:
        return ()
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        names = [names]
    by_name = {name: number for number, name in enumerate(spec.term_names)}
    numbers: set[int] = set()
    for name in map(str, names):
        if name == ".":
            numbers.update(by_name.values())
        elif name in by_name:
            numbers.add(by_name[name])
        elif name != "Intercept":
            numbers.update(_typed_terms(option, name, spec))
    return tuple(sorted(numbers))


def _typed_terms(option: str, text: str, spec: Spec) -> list[int]:
    by_variables = {frozenset(term): number for number, term in enumerate(spec.terms)}
    try:
        terms = expand_terms(parse_expression(text), list).terms
    except FormulaError:
        terms = ()
    if not terms or any(frozenset(term) not in by_variables for term in terms):
        close = get_close_matches(text, spec.term_names, n=1, cutoff=0.4)
        hint = (
            f"Did you mean {close[0]!r}?"
            if close
            else f"Its terms are {exceptions.listing(spec.term_names)}."
        )
        raise FormulaError(f"{option}= names {text!r}, which is not a term of the formula. {hint}")
    return [by_variables[frozenset(term)] for term in terms]


def announced(results: AnyResults) -> AnyResults:
    """Give the warnings among the notes, as coming from the user's call."""
    for note in results.notes:
        if note.warning:
            warnings.warn(note.text, getattr(exceptions, note.warning), stacklevel=3)
    return results
