"""Plots of residuals. Each takes a frame with a row per used row, indexed by its label.

The columns are ``fitted``, ``std_resid``, ``distance`` and ``kind``.
"""

from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .style import (
    BLUE,
    GREEN,
    GREY,
    GUIDE,
    VERMILION,
    axes,
    drawable,
    label_points,
    scatter,
    spread_axis,
)

_STYLES = {
    "regular": {"color": GREY},
    "good leverage": {"color": GREEN, "marker": "s"},
    "vertical outlier": {"color": BLUE, "marker": "^"},
    "bad leverage": {"color": VERMILION, "marker": "D"},
}
_LARGE = 2.5
_CANDIDATES = 60
_CROWD = 500


def _draw_rows(ax: Any, rows: pd.DataFrame, x: Array, remote_too: bool = False) -> None:
    y = drawable(rows["std_resid"].to_numpy())
    spread_axis(ax, "y", y, 4.0)
    for kind, style in _STYLES.items():
        if (chosen := (rows["kind"] == kind).to_numpy()).any():
            # A crowd of remote good rows would hide the far more common regular ones.
            behind = kind == "good leverage" and chosen.sum() > _CROWD
            scatter(ax, x[chosen], y[chosen], label=kind, zorder=1.5 if behind else 2, **style)
    quiet = ["regular"] if remote_too else ["regular", "good leverage"]
    notable = np.flatnonzero(~rows["kind"].isin(quiet))
    size = np.hypot(y[notable], drawable(x[notable]) * remote_too)
    most = 12 if len(notable) <= _CANDIDATES else 3  # in a crowd, labels only hide the points
    # However remote a good row is, the outliers get their labels first.
    good = (rows["kind"].iloc[notable] == "good leverage").to_numpy()
    notable = notable[np.lexsort((-size, good))[:_CANDIDATES]]
    ax.set_ylabel("Standardised residual")
    ax.margins(0.07)
    label_points(ax, x[notable], y[notable], rows.index[notable].tolist(), most)


def _bands(ax: Any) -> None:
    for level in (-_LARGE, _LARGE):
        ax.axhline(level, **GUIDE)


def residual_plot(rows: pd.DataFrame, ax: Any = None) -> Any:
    """Standardised residuals against fitted values."""
    ax, fitted = axes(ax), rows["fitted"].to_numpy()
    spread_axis(ax, "x", fitted, 3 * float(np.quantile(np.abs(fitted), 0.75)))
    _bands(ax)
    _draw_rows(ax, rows, fitted)
    ax.set(xlabel="Fitted value", title="Residuals against fit")
    return ax


def index_plot(rows: pd.DataFrame, ax: Any = None) -> Any:
    """Standardised residuals in the order of the rows."""
    ax = axes(ax)
    _bands(ax)
    _draw_rows(ax, rows, np.arange(len(rows), dtype=float))
    ax.set(xlabel="Position among the used rows", title="Residuals in row order")
    return ax


def qq_plot(rows: pd.DataFrame, ax: Any = None) -> Any:
    """Standardised residuals against normal quantiles."""
    from scipy.special import ndtri

    ax, n = axes(ax), len(rows)
    quantiles = np.empty(n)
    quantiles[np.argsort(rows["std_resid"].to_numpy())] = ndtri((np.arange(n) + 0.5) / n)
    line = np.linspace(quantiles.min(), quantiles.max(), 50)
    ax.plot(line, line, **GUIDE)
    _draw_rows(ax, rows, quantiles)
    ax.set(xlabel="Normal quantile", title="Normal Q-Q")
    return ax


def outlier_map(rows: pd.DataFrame, cutoff: float, ax: Any = None) -> Any:
    """Standardised residuals against robust distances, which are remote beyond ``cutoff``."""
    ax, distance = axes(ax), rows["distance"].to_numpy()
    spread_axis(ax, "x", distance, cutoff)
    _bands(ax)
    if distance.any():
        ax.axvline(cutoff, **GUIDE)
    _draw_rows(ax, rows, distance, remote_too=True)
    label = "Robust distance of the predictors" if distance.any() else "No continuous predictor"
    ax.set(xlabel=label, title="Outlier map")
    ax.legend(fontsize=8, framealpha=0.6)
    return ax
