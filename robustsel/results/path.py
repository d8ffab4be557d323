"""The one path class: coefficients along a penalty."""

from dataclasses import dataclass

import pandas as pd


@dataclass(frozen=True, repr=False, eq=False)
class Path:
    """Coefficients along a penalty.

    Attributes
    ----------
    params : DataFrame
        A row per penalty, largest first, and a column per column of the model.
    criterion : Series
        The tuning criterion at each penalty; lower is better.
    chosen : float
        The penalty of the fit.
    """

    params: pd.DataFrame
    criterion: pd.Series
    chosen: float

    def __repr__(self) -> str:
        name = self.params.index.name
        return f"<Path: {len(self.params)} values of {name}, chosen {self.chosen:.4g}>"
