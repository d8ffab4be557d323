"""Plots of what a regression estimates: its coefficients, and each variable's effect."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .style import BLUE, GREY, GUIDE, PALETTE, axes, literal, panel, scatter

_MOST_COEFFICIENTS, _MOST_TICKS = 60, 25


@dataclass(frozen=True, kw_only=True)
class Curves:
    """One variable's effect, in each of the ``groups`` of the factor ``by`` if there is one.

    ``lines`` has the columns group, x, mean, low and high, and the partial residuals ``points``
    have group, x and y. For a factor, x numbers its ``levels``.
    """

    name: str
    levels: Sequence[Any] | None
    by: str
    groups: Sequence[Any]
    lines: pd.DataFrame
    points: pd.DataFrame


def coefficient_plot(table: pd.DataFrame, level: float, ax: Any = None) -> Any:
    """A forest plot of the rows of a tidy table."""
    own, total, table = ax is None, len(table), table[:_MOST_COEFFICIENTS]
    ax, places = axes(ax), np.arange(len(table))
    if own:
        ax.figure.set_size_inches(6.4, max(2.0, 1.0 + 0.27 * len(table)))
    ax.axvline(0, **GUIDE)
    ax.hlines(places, table["conf_low"], table["conf_high"], color=BLUE, linewidth=1.6)
    ax.plot(table["estimate"], places, "o", color=BLUE, markersize=5.5)
    ax.set_yticks(places, [literal(name, 40) for name in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    interval = f" and {100 * level:g}% confidence interval" * bool(table["conf_low"].notna().any())
    ax.set_xlabel(f"Coefficient{interval}")
    if total > len(table):
        ax.set_title(f"The first {len(table)} of {total:,} coefficients")
    return ax


def effects_plot(effects: Sequence[Curves], response: str, ax: Any = None) -> Any:
    """Draw a panel for each variable. Returns the axes of a single one, and else the figure."""
    count = len(effects)
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    places = panel(1, count, ax) if ax is not None else panel(rows, columns)
    if ax is None and count > 1:
        places[0].figure.set_size_inches(3.4 * columns, 2.9 * rows)
        for place in places[1:count]:
            place.sharey(places[0])
    for spare in places[count:]:
        spare.remove()
    for k, (curves, place) in enumerate(zip(effects, places, strict=False)):
        _draw(curves, place)
        if ax is not None or k % columns == 0:
            place.set_ylabel(literal(response, 40))
    return places[0] if count == 1 else places[0].figure


def _draw(curves: Curves, ax: Any) -> None:
    count = max(len(curves.groups), 1)
    for group, line in curves.lines.groupby("group"):
        color, points = PALETTE[group], curves.points[curves.points["group"] == group]
        label = literal(curves.groups[group]) if curves.groups else None
        dots = {"color": color if curves.groups else GREY, "alpha": 0.35, "markersize": 3}
        if curves.levels is None:
            ax.plot(points["x"], points["y"], "o", markeredgewidth=0, **dots)
            ax.fill_between(line["x"], line["low"], line["high"], color=color, alpha=0.22, lw=0)
            ax.plot(line["x"], line["mean"], color=color, linewidth=1.8, label=label)
            continue
        width = 0.7 / count
        shift = (group - (count - 1) / 2) * width
        # Multiples of the golden ratio spread the points evenly, and the same way each time.
        jitter = (np.arange(len(points)) * 0.618034 % 1 - 0.5) * 0.6 * width
        scatter(ax, points["x"].to_numpy() + shift + jitter, points["y"].to_numpy(), **dots)
        ax.vlines(line["x"] + shift, line["low"], line["high"], color=color, linewidth=2, zorder=3)
        ax.plot(line["x"] + shift, line["mean"], "o", color=color, label=label, zorder=4)
    if curves.levels is not None:
        ticks = range(0, len(curves.levels), math.ceil(len(curves.levels) / _MOST_TICKS))
        labels = [literal(curves.levels[k], 20) for k in ticks]
        crowded = len(labels) * max(map(len, labels)) > 32
        slanted = {"rotation": 40, "ha": "right", "rotation_mode": "anchor", "fontsize": 8}
        ax.set_xticks(ticks, labels, **(slanted if crowded else {}))
        ax.set_xlim(-0.5, len(curves.levels) - 0.5)
    ax.set_xlabel(literal(curves.name, 40))
    if curves.groups:
        ax.legend(title=literal(curves.by), fontsize=8, title_fontsize=8, framealpha=0.6)
