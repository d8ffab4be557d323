"""Plots of how a fit responds to resampling, to contamination and to h."""

from typing import Any

import numpy as np
import pandas as pd

from .paths import named_lines
from .style import BLUE, GREY, GUIDE, VERMILION, axes, drawable, literal, panel, spread_axis

_MOST_BARS = 20


def _name_rows(ax: Any, labels: pd.Index, title: str, total: int) -> None:
    ax.set_yticks(range(len(labels)), [literal(label) for label in labels.tolist()], fontsize=8)
    ax.set_ylim(max(len(labels), 1) - 0.4, -0.6)
    ax.set_title(title + f" ({len(labels)} of {total:,})" * (total > len(labels)))
    if not total:
        ax.text(0.5, 0.5, "none", transform=ax.transAxes, ha="center", color=GREY)


def _frequencies(ax: Any, shares: pd.Series, in_fit: Any, title: str, verb: str) -> None:
    values = shares.to_numpy()
    seen = np.flatnonzero((values > 0) | in_fit)
    top = seen[np.argsort(-values[seen], kind="stable")[:_MOST_BARS]]
    for mask, color, label in ((in_fit, BLUE, f"{verb} in this fit"), (~in_fit, GREY, "others")):
        if mask[top].any():
            ax.barh(np.flatnonzero(mask[top]), values[top][mask[top]], color=color, label=label)
    ax.axvline(0.5, **GUIDE)
    ax.set(xlim=(0, 1), xlabel=f"Share of resamples in which it is {verb}")
    _name_rows(ax, shares.index[top], title, len(seen))
    if len(top):
        ax.set_ylim(bottom=1.12 * len(top))  # room for the legend
        ax.legend(fontsize=8, loc="lower right", ncols=2)


def stability_plot(
    terms: pd.Series, selected: Any, rows: pd.Series, flagged: Any, ax: Any = None
) -> Any:
    """How often terms are selected and rows flagged; the masks mark those of the fit itself."""
    left, right = panel(1, 2, ax)
    _frequencies(left, terms, selected, "Terms", "selected")
    _frequencies(right, rows, flagged, "Rows", "flagged")
    return left.figure


def monitor_plot(slopes: pd.DataFrame, outliers: pd.DataFrame, h: int, ax: Any = None) -> Any:
    """Coefficients (a row per h) and flags (a column per h) as h grows."""
    left, right = panel(1, 2, ax)
    named_lines(left, slopes, marker="o", markersize=3)
    left.set(ylabel="Coefficient", title="Coefficients")
    flags = outliers.to_numpy()
    times = flags.sum(axis=1)
    seen = np.flatnonzero(times)
    # Where not all fit, the rows whose flag changes are the ones to show.
    top = np.sort(seen[np.argsort(times[seen] == flags.shape[1], kind="stable")[:_MOST_BARS]])
    places, steps = np.nonzero(flags[top])
    right.plot(outliers.columns[steps], places, "s", color=VERMILION, markersize=5)
    _name_rows(right, outliers.index[top], "Flagged rows", len(seen))
    for each in (left, right):
        each.axvline(h, **GUIDE)
        each.set_xticks(slopes.index[:: 1 + len(slopes) // 7])
        each.set_xlabel("h (dashed: this fit)")
    return left.figure


def stress_plot(table: pd.DataFrame, point: float, ax: Any = None) -> Any:
    """Bias against the share of bad rows, with the breakdown ``point``."""
    ax, share = axes(ax), table["share"].to_numpy()
    plain, typical, worst = drawable(table[["ols_bias", "bias", "worst_bias"]].to_numpy().T)
    spread_axis(ax, "y", np.append(plain, worst), 0.4)
    ax.plot(share, plain, color=VERMILION, marker="s", label="least squares")
    ax.plot(share, typical, color=BLUE, marker="o", label="this fit, median")
    ax.fill_between(share, typical, worst, color=BLUE, alpha=0.2, lw=0, label="up to its worst")
    ax.axvline(point, label="breakdown bound", **GUIDE)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set(
        xlabel="Share of bad rows (flagged and spoilt)", ylim=(0, None), title="Stress test",
        ylabel="Change in fitted values, in residual s.d.",
    )  # fmt: skip
    ax.legend(fontsize=8)
    return ax
