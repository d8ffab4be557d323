"""Find a design's continuous predictors, and measure how remote each row is in them."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ..._design import Design, Spec
from ..._estimators.distances.predictors import Distances, robust_distances
from ..._parallel import single_threaded_blas
from ..._typing import Array


def _nested_slopes(spec: Spec) -> Iterator[slice]:
    """The columns of each predictor that enters only with a slope per level, as in ``g / x``."""
    if not spec.codings:
        return
    seen = {frozenset(term) for term in spec.terms}
    for number, term in enumerate(spec.terms):
        factors = [variable for variable in term if variable in spec.codings]
        numeric = frozenset(term).difference(factors)
        start, stop = spec.bounds[number : number + 2]
        cells = math.prod(len(spec.codings[factor].levels) for factor in factors)
        if len(numeric) == 1 and numeric not in seen and stop - start == cells:
            seen.add(numeric)
            yield slice(start, stop)


def numeric_terms(design: Design) -> list[int]:
    """The terms that are one numeric variable with more than two values."""
    spec, factors = design.spec, design.factors
    single = np.flatnonzero(spec.bounds[1:] - spec.bounds[:-1] == 1).tolist()
    return [t for t in single if len(spec.terms[t]) == 1 and spec.term_names[t] not in factors]


def predictor_distances(design: Design, aliased: Array, active: Array) -> Distances:
    """Measure the rows. ``columns`` lists only the predictors that have a column of their own."""
    spec, X = design.spec, design.X
    plain = [
        number not in spec.margins and spec.codings.keys().isdisjoint(term)
        for number, term in enumerate(spec.terms)
    ]
    numeric = np.zeros(len(active), bool)
    numeric[spec.bounds[0] :] = np.repeat(plain, np.diff(spec.bounds))
    numeric &= ~aliased
    if nested := list(_nested_slopes(spec)):
        # Each row is in one cell, so such a term's columns add up to the predictor.
        X = np.column_stack([X, *(X[:, columns].sum(axis=1) for columns in nested)])
        numeric = np.append(numeric, [True] * len(nested))
        active = np.append(active, [active[columns].any() for columns in nested])
    with single_threaded_blas:
        found = robust_distances(X, numeric, active)
    return replace(found, columns=found.columns[found.columns < len(aliased)])
