"""Draw a graph of partial correlations."""

from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .style import BLUE, VERMILION, axes, ink, label_points

_MOST_EDGES = 300
_MOST_LABELS = 60


def _layout(count: int, first: Array, second: Array) -> Array:
    """Place nodes so that their distances follow those in the graph, by stress majorisation."""
    from scipy.sparse.csgraph import shortest_path

    links = np.zeros((count, count))
    links[first, second] = 1.0
    steps = shortest_path(links, directed=False)
    steps[np.isinf(steps)] = max(0.6 * steps[np.isfinite(steps)].max(), np.sqrt(count) / 2, 2.0)
    weights = (steps + np.eye(count)) ** -2 - np.eye(count)
    spread = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, hermitian=True)
    # A start on a circle, in the order of the data, curls long chains instead of stretching them.
    angles = 2 * np.pi * np.arange(count) / count
    places = np.column_stack([np.cos(angles), np.sin(angles)]) * steps.max() / 2
    for _ in range(100):
        apart = np.hypot(*(places.T[:, :, None] - places.T[:, None]))
        push = weights * steps / np.maximum(apart, 1e-9)
        places = spread @ (push.sum(axis=1)[:, None] * places - push @ places)
    return places


def network_plot(edges: pd.DataFrame, ax: Any = None) -> Any:
    """Draw the first edges of a table of ``source``, ``target`` and ``partial_corr``."""
    from matplotlib.collections import LineCollection

    ax, shown = axes(ax), edges.iloc[:_MOST_EDGES]
    ax.set_axis_off()
    if shown.empty:
        ax.set_title("Network: no edges")
        return ax
    ends, names = pd.factorize(shown[["source", "target"]].to_numpy().ravel())
    ends, sizes = ends.reshape(-1, 2), shown["partial_corr"].to_numpy()
    places = _layout(len(names), *ends.T)
    widths = (
        0.4 + (2.6 if len(names) <= _MOST_LABELS else 1.2) * np.abs(sizes) / np.abs(sizes).max()
    )
    for chosen, color, label in ((sizes > 0, VERMILION, "positive"), (sizes < 0, BLUE, "negative")):
        if chosen.any():
            lines = LineCollection(
                list(places[ends[chosen]]), linewidths=widths[chosen], colors=color, alpha=0.7
            )
            ax.add_collection(lines)
            ax.plot([], [], color=color, label=label)
    size = 5 if len(names) <= _MOST_LABELS else 2.5
    ax.plot(*places.T, linestyle="none", marker="o", markersize=size, color=ink(ax))
    ax.margins(0.12)
    ax.legend(frameon=False, fontsize=8, ncols=2, loc="upper center", bbox_to_anchor=(0.5, 0.02))
    part = (
        f": the {len(shown)} strongest of {len(edges):,} edges" if len(shown) < len(edges) else ""
    )
    ax.set_title(f"Network{part}")
    order = np.argsort(-np.bincount(ends.ravel()), kind="stable")
    label_points(ax, places[order, 0], places[order, 1], names[order], _MOST_LABELS)
    return ax
