"""Heat maps of square matrices, and the curve of a tuning criterion."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .style import BLUE, GUIDE, VERMILION, axes, literal, panel

_MOST_LABELS = 25


def heat_map(matrix: pd.DataFrame, title: str, label: str = "", ax: Any = None) -> Any:
    """Draw a matrix with zeros left blank. The entries off the diagonal set the colour scale."""
    ax, values = axes(ax), matrix.to_numpy()
    sizes = np.abs(values)
    reach = np.triu(sizes, 1).max() or sizes.max() or 1.0
    image = ax.imshow(
        np.ma.masked_equal(values, 0), cmap="coolwarm", vmin=-reach, vmax=reach,
        interpolation="nearest",
    )  # fmt: skip
    beyond = "max" if values.max() > reach else "neither"
    ax.figure.colorbar(image, ax=ax, label=label, shrink=0.8, extend=beyond)
    shown = np.arange(0, len(values), -(-len(values) // _MOST_LABELS))
    names = [literal(name, 16) for name in matrix.index[shown]]
    ax.set_xticks(shown, names, rotation=90, fontsize=7)
    ax.set_yticks(shown, names, fontsize=7)
    ax.spines[:].set_visible(True)
    ax.set_title(title)
    return ax


def heat_maps(matrices: Mapping[str, pd.DataFrame], label: str = "", ax: Any = None) -> Any:
    """Draw matrices side by side under their titles. Return the figure, or a lone map's axes."""
    places = panel(1, len(matrices), ax)
    for (title, matrix), place in zip(matrices.items(), places, strict=True):
        heat_map(matrix, title, label, place)
    return places[0] if len(places) == 1 else places[0].figure


def tuning_curve(criterion: pd.Series, chosen: float, log: bool = True, ax: Any = None) -> Any:
    """Draw a criterion against its index, and mark the chosen value. Their names label the axes."""
    from matplotlib.ticker import LogLocator, NullFormatter

    ax, curve = axes(ax), criterion[np.isfinite(criterion)].sort_index()
    ax.plot(curve.index, curve.to_numpy(), color=BLUE, marker="o", markersize=3.5)
    ax.axvline(chosen, **(GUIDE | {"color": VERMILION}), label=f"chosen: {chosen:.3g}")
    if log and chosen > 0 and (curve.index > 0).all():
        ax.set_xscale("log")
        steps = (1, 2, 5) if curve.index.max() < 300 * curve.index.min() else (1,)
        ax.xaxis.set(major_locator=LogLocator(subs=steps), major_formatter="{x:g}")
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.set(xlabel=criterion.index.name, ylabel=criterion.name)
    ax.legend(frameon=False)
    return ax
