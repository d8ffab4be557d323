"""Prediction from coefficients, for every regression, with or without its rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._design import Spec
from ..._design.frame import as_frame
from ..._design.new_levels import known_or_new
from ..._estimators.regression.links import LINKS
from ..._options import check_choice
from ..._records import saved_as
from ..._typing import Array
from .fixed_effects import FixedEffects


def linear_predictor(X: Array, params: Array) -> Array:
    """``X @ params``, where a gap or a wild cell in a dropped column has no effect."""
    columns = np.flatnonzero(params)
    with np.errstate(over="ignore", invalid="ignore"):
        return X @ params if len(columns) == len(params) else X[:, columns] @ params[columns]


@saved_as("Predictor")
@dataclass(frozen=True)
class Predictor:
    """All that prediction needs. It is saved with ``data=False``, so it holds nothing of any row.

    ``params`` is a vector, or has a column for each of the ``tasks``. Those are the responses, or
    if the index has a name, the levels of the column of that name. New data must have the terms
    of the ``active`` columns. A new task gets the ``common`` coefficients, if there are any.
    """

    spec: Spec
    params: Array
    active: Array
    tasks: pd.Index | None = None
    link: str = "identity"
    effects: FixedEffects | None = None
    common: Array | None = None

    def linear(self, X: Array, offset: Array | None, task_codes: Array | None = None) -> Array:
        """The linear predictor: a column per response, or else a vector; NaN without a task."""
        if self.tasks is None:
            linear = linear_predictor(X, self.params)
        elif task_codes is None:
            linear = np.column_stack([linear_predictor(X, own) for own in self.params.T])
        else:
            linear = np.full(len(X), np.nan)
            new = () if self.common is None else (self.common,)
            for code, own in enumerate((*self.params.T, *new)):
                linear[task_codes == code] = linear_predictor(X[task_codes == code], own)
        return linear if offset is None else (linear.T + offset).T

    def new_rows(self, newdata: Any) -> tuple[Array, Array, pd.Index]:
        """Return the design matrix, the linear predictor and the labels of new rows."""
        frame, codes = as_frame(newdata), None
        X, offset, index = self.spec.new_rows(frame, self.active)
        if self.tasks is not None and self.tasks.name is not None:
            read = self.spec.codes_of if self.common is None else known_or_new
            codes = read(frame, self.tasks.name, tuple(self.tasks))
        if self.effects is not None:
            offset = offset + self.effects.total(self.effects.new_codes(frame, self.spec))
        return X, self.linear(X, offset, codes), index

    def on_scale(self, linear: Array, which: str = "mean") -> Array:
        check_choice("which", which, ("mean", "linear"))
        return linear if which == "linear" else LINKS[self.link].mean(linear)

    def predict(self, newdata: Any, which: str = "mean") -> Any:
        _, linear, index = self.new_rows(newdata)
        values = self.on_scale(linear, which)
        if values.ndim == 1:
            return pd.Series(values, index, name="predicted")
        return pd.DataFrame(values, index, self.tasks)
