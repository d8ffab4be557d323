"""The one path class: coefficients along a penalty."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._options import check_choice
from ..plots.paths import criterion_plot, path_plot


def slopes_of(params: pd.DataFrame) -> pd.DataFrame:
    """Leave out the intercept, whose units would dwarf the other columns in a plot."""
    return params.loc[:, params.columns.get_level_values(-1) != "Intercept"]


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

    def plot(self, kind: str = "params", *, ax: Any = None) -> Any:
        """Draw the slopes ("params") or the "criterion" along the penalty, and return the axes."""
        if check_choice("kind", kind, ("params", "criterion")) == "criterion":
            return criterion_plot(self.criterion, self.chosen, ax)
        return path_plot(slopes_of(self.params), self.chosen, "Coefficient", ax)

    def __repr__(self) -> str:
        name = self.params.index.name
        return f"<Path: {len(self.params)} values of {name}, chosen {self.chosen:.4g}>"
