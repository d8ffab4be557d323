"""The one path class: coefficients along a penalty."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._options import check_choice
from ..plots.paths import criterion_plot, path_plot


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
        slopes = self.params.loc[:, self.params.columns.get_level_values(-1) != "Intercept"]
        return path_plot(slopes, self.chosen, "Coefficient", ax)

    def __repr__(self) -> str:
        name = self.params.index.name
        return f"<Path: {len(self.params)} values of {name}, chosen {self.chosen:.4g}>"
