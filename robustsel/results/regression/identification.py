"""Find the terms that a factor of the same model leaves unidentified, and say why terms stay."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..._design import Design, Spec
from ..._estimators.regression.refit import RobustFit
from ..._typing import Array
from ...exceptions import AliasedColumnWarning, Note, listing
from .notes import robust_notes
from .remedies import remedy_notes


def _columns(spec: Spec, term: int) -> slice:
    return slice(*spec.bounds[term : term + 2])


def nested_terms(design: Design, aliased: Array) -> dict[int, int]:
    """Map each term that is constant within the levels of a finer factor to that factor's term.

    The order of the columns alone would blame the factor's last level, and give the term an effect
    that only compares that level with the first.
    """
    spec, sizes, nested = design.spec, np.diff(design.spec.bounds), {}
    for factor in np.flatnonzero(sizes > 1).tolist() if aliased.any() else ():
        name = spec.term_names[factor]
        if name not in design.factors:
            continue
        _, firsts, codes = np.unique(
            design.factors[name][1], return_index=True, return_inverse=True
        )
        for term in np.flatnonzero(sizes < sizes[factor]).tolist():
            X = design.X[:, _columns(spec, term)]
            if np.array_equal(X, X[firsts[codes]]) and np.ptp(X, axis=0).any():
                nested[term] = factor
    return nested


def unidentified_terms(design: Design, fit: RobustFit) -> tuple[int, ...]:
    """The nested terms that are in the model together with their factor."""
    nested = nested_terms(design, fit.aliased)
    return tuple(
        term
        for term, factor in nested.items()
        if fit.active[_columns(design.spec, factor)].any()
        and fit.aliased[_columns(design.spec, factor)].any()
    )


def fit_notes(design: Design, fit: RobustFit, gaussian: bool = True) -> tuple[Note, ...]:
    """All notes on a robust fit, with the aliasing of nested terms put down to its cause."""
    spec, aliased, notes = design.spec, fit.aliased.copy(), []
    for term, factor in nested_terms(design, fit.aliased).items():
        name, other = spec.term_names[term], spec.term_names[factor]
        text = f"{name} is constant within the levels of {other}, so its effect is not identified"
        if fit.aliased[_columns(spec, term)].all():
            aliased[_columns(spec, term)] = False
            text += f". To estimate it, leave {other} out and cluster on it."
        else:
            aliased[_columns(spec, factor)] = False
            text += f" beside that factor, which the fit dropped. Consider clustering on {other}."
        notes.append(Note.warn(AliasedColumnWarning, text))
    remedies = remedy_notes(design, fit) if gaussian else ()
    fit = replace(fit, aliased=aliased) if notes else fit
    return (*notes, *robust_notes(design, fit, gaussian), *remedies)


def adjustment_remarks(confounders: Mapping[str, list[str]]) -> list[str]:
    return [
        f"Kept because they predict {name}, and so could confound its effect: {listing(terms, 20)}."
        if terms
        else f"No other term was found to predict {name}, so none stays as its confounder."
        for name, terms in confounders.items()
    ]
