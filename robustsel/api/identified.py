"""Fit again without the terms that a selected factor leaves unidentified."""

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from ..results.regression.identification import unidentified_terms
from ..results.regression.robust import RobustResults
from ..results.regression.setup import Setup

Fitted = TypeVar("Fitted", bound=RobustResults)


def identified(fit: Callable[[Setup], Fitted], setup: Setup) -> Fitted:
    """Selection may prefer the coarser term to the factor, so only a fit can tell."""
    results = fit(setup)
    terms = unidentified_terms(results._design, results._fit)
    return fit(replace(setup, unidentified=terms)) if terms else results
