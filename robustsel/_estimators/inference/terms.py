"""Go between a regression's terms and its columns."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from ..._typing import Array
from ..regression.problem import Regression


def _owners(model: Regression) -> Array:
    return np.searchsorted(model.bounds, np.arange(model.X.shape[1]), side="right") - 1


def columns_of_terms(model: Regression, terms: Collection[int]) -> Array:
    return np.isin(_owners(model), list(terms))


def terms_of_columns(model: Regression, columns: Array) -> tuple[int, ...]:
    return tuple(term for term in np.unique(_owners(model)[columns]).tolist() if term >= 0)


def blank_terms(model: Regression, terms: Collection[int]) -> Regression:
    """Set some terms to zero, so that a fit sets them aside and the others keep their numbers."""
    if not terms:
        return model
    X = model.X.copy(order="F")
    X[:, columns_of_terms(model, terms)] = 0.0
    return replace(model, X=X)
