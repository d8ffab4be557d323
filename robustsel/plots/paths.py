"""Plots of quantities along a penalty or another setting."""

from itertools import cycle, islice
from typing import Any

import numpy as np
import pandas as pd

from .style import BLUE, GREY, GUIDE, PALETTE, VERMILION, axes, drawable, ink, label_points, literal

_MOST_LINES = 200
_MOST_NAMED = 14


def named_lines(ax: Any, frame: pd.DataFrame, **style: Any) -> None:
    """Draw a line per column. Those that end largest get a colour and their name at the end."""
    x, values = frame.index.to_numpy(float), drawable(frame.to_numpy(float))
    moving = np.flatnonzero(np.nan_to_num(values).any(axis=0))
    # Lines that are away from zero for longest matter most, whatever their units.
    spans = np.count_nonzero(values[:, moving], axis=0)
    ranked = moving[np.lexsort((-np.abs(values[-1, moving]), -spans))][:_MOST_LINES]
    named, others = ranked[:_MOST_NAMED], ranked[_MOST_NAMED:]
    colors = list(islice(cycle((*PALETTE, ink(ax))), len(named)))
    ax.axhline(0, color=GREY, linewidth=0.6)
    if len(others):
        ax.plot(x, values[:, others], color=GREY, linewidth=0.6, alpha=0.5)
    for column, color in zip(named, colors, strict=True):
        ax.plot(x, values[:, column], color=color, linewidth=1.4, **style)
    # Room for the names, on the side where the lines end.
    scale = ax.xaxis.get_transform()
    first, last = scale.transform(x[[0, -1]])
    reach = (last - first) or 1.0
    ax.set_xlim(scale.inverted().transform(np.array([first - 0.03 * reach, last + 0.25 * reach])))
    ax.margins(y=0.08)
    names = frame.columns[named].tolist()
    label_points(ax, np.full(len(named), x[-1]), values[-1, named], names, _MOST_NAMED, colors)


def _penalty_axis(ax: Any, index: pd.Index, chosen: float) -> None:
    from matplotlib.ticker import LogLocator

    positive = index[index > 0]
    if len(positive) == len(index):
        ax.set_xscale("log")
        if 3 * positive.min() < positive.max() < 200 * positive.min():
            # Here matplotlib would label the minor ticks, and they would collide.
            ax.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
            ax.xaxis.set_major_formatter("{x:g}")
            ax.xaxis.set_minor_formatter("")
    elif len(positive):
        ax.set_xscale("symlog", linthresh=positive.min())
    ax.axvline(chosen, **GUIDE)
    ax.set_xlabel(f"{literal(index.name or 'penalty')} (dashed: this fit)")


def path_plot(frame: pd.DataFrame, chosen: float, quantity: str, ax: Any = None) -> Any:
    """Each column of ``frame`` against its index, a falling penalty."""
    ax = axes(ax)
    _penalty_axis(ax, frame.index, chosen)
    named_lines(ax, frame)
    ax.set(ylabel=quantity, title=f"{quantity} path")
    return ax


def criterion_plot(criterion: pd.Series, chosen: float, ax: Any = None) -> Any:
    """The tuning criterion against a falling penalty."""
    ax = axes(ax)
    _penalty_axis(ax, criterion.index, chosen)
    finite = criterion[np.isfinite(criterion)]
    if len(finite) and finite.max() > 20 * finite.min() > 0:
        ax.set_yscale("log")
    ax.plot(finite.index, finite.to_numpy(), color=BLUE, marker="o", markersize=3)
    ax.xaxis.set_inverted(True)
    ax.set(ylabel=f"Criterion ({literal(criterion.name)})", title="Tuning criterion")
    return ax


def surface_plot(surface: pd.DataFrame, lam: float, mu: float, ax: Any = None) -> Any:
    """The criterion over ``lam`` (rows) and ``mu`` (columns), as its excess over the lowest."""
    from matplotlib.colors import SymLogNorm

    ax = axes(ax)
    _penalty_axis(ax, surface.index, lam)
    scores = np.ma.masked_invalid(surface.to_numpy().T)
    mesh = ax.pcolormesh(
        surface.index, surface.columns, scores - scores.min(), shading="gouraud", cmap="cividis",
        norm=SymLogNorm(1.0, vmin=0.0), zorder=0,
    )  # fmt: skip
    ax.figure.colorbar(mesh, ax=ax, label="Criterion above its lowest value")
    ax.plot(lam, mu, marker="X", markersize=10, color=VERMILION, markeredgecolor="white")
    ax.xaxis.set_inverted(True)
    ax.set(yscale="log", ylabel="mu", title="Criterion surface")
    return ax
