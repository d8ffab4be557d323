"""Draw a graph of partial correlations, and the intervals of its edges."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from .network_layout import circle_layout, decluttered, spring_layout
from .style import BLUE, GREY, GUIDE, PALETTE, VERMILION, axes, label_points, literal

_MOST_EDGES = 300
_MOST_LABELS = 100
_HUBS = 20  # the nodes that are named in a larger graph
_FAINT = 0.5  # of a strong edge's size; fainter edges may pass behind a node
_MOST_INTERVALS = 30
_SHORT_NAME = 3  # letters that fit in a circle


def _given_places(layout: Any, names: pd.Index) -> Array:
    if isinstance(layout, Mapping):
        layout = pd.DataFrame.from_dict({k: list(v) for k, v in layout.items()}, orient="index")
    if not isinstance(layout, pd.DataFrame) or layout.shape[1] != 2:
        raise ValueError(
            "layout must be 'spring', 'circle', or a dict or frame of (x, y) by column."
        )
    places = layout.rename(index=str).reindex(names).to_numpy(float)
    for name in names[~np.isfinite(places).all(axis=1)][:1]:
        raise ValueError(f"layout= has no position for {name}. Give one for each column.")
    return places


def _places(layout: Any, strengths: Array, groups: pd.Series) -> Array:
    if not isinstance(layout, str) or layout not in ("spring", "circle"):
        return _given_places(layout, groups.index)
    if layout == "spring":
        return spring_layout(strengths)
    order = np.argsort(groups.cat.codes.to_numpy(), kind="stable")
    return circle_layout(len(groups))[np.argsort(order)]


def _group_colours(groups: pd.Series) -> Array:
    """A pale colour for each group, on which black can be read, and last white for no group."""
    from matplotlib import colormaps
    from matplotlib.colors import to_rgba_array

    count = len(groups.cat.categories)
    strong = to_rgba_array([*PALETTE[2:6], "#F0E442", "#9467BD", GREY])[:count]
    if count > len(strong):
        strong = colormaps["turbo"](np.linspace(0.05, 0.95, count))
    return np.vstack([0.55 * strong + 0.45, np.ones(4)])


def _relative(sizes: Array) -> Array:
    """Sizes over that of a strong edge, so that one outstanding edge does not fade the rest."""
    return (
        np.minimum(np.abs(sizes) / np.quantile(np.abs(sizes), 0.92), 1.7) if len(sizes) else sizes
    )


def _draw_edges(ax: Any, segments: Array, sizes: Array, width: float) -> None:
    """Weak edges are thin and faint, and lie under the strong ones."""
    from matplotlib.collections import LineCollection
    from matplotlib.colors import to_rgba_array

    shares = _relative(sizes)
    colours = to_rgba_array([BLUE, VERMILION])[(sizes > 0).astype(int)]
    colours[:, 3] = 0.1 + 0.85 * np.minimum(shares, 1) ** 1.6
    widths = 0.35 + width * shares**1.5
    ax.add_collection(
        LineCollection(list(segments[::-1]), linewidths=widths[::-1], colors=colours[::-1])
    )
    for present, colour, label in (
        (sizes > 0, VERMILION, "positive"),
        (sizes < 0, BLUE, "negative"),
    ):
        if present.any():
            ax.plot([], [], color=colour, label=label)


def _draw_nodes(
    ax: Any, places: Array, groups: pd.Series, texts: list[str], font: float, diameter: float
) -> None:
    """Draw circles with their ``texts`` inside, or plates if the ``diameter`` is 0."""
    palette = _group_colours(groups)
    colours = palette[groups.cat.codes.to_numpy()]
    outline: dict[str, Any] = {"edgecolor": "#404040", "linewidth": 0.6}
    ax.scatter(*places.T, s=diameter**2, c=colours, zorder=3, clip_on=False, **outline)
    for text, place, colour in zip(texts, places, colours, strict=False):
        plate = None if diameter else {"boxstyle": "round,pad=0.3", "facecolor": colour, **outline}
        ax.text(
            *place, text, fontsize=font, color="black", ha="center", va="center_baseline",
            bbox=plate, zorder=4, in_layout=False,
        )  # fmt: skip
    for name, colour in zip(groups.cat.categories, palette, strict=False):
        # matplotlib hides a label that starts with an underscore, but not after a space.
        ax.scatter([], [], s=45, color=colour, label=f" {literal(name, 20)}", **outline)


def network_plot(
    edges: pd.DataFrame, strengths: Array, groups: pd.Series, layout: Any, threshold: float, ax: Any
) -> Any:
    """Draw a table of ``source``, ``target`` and ``partial_corr``, which has the strongest first.

    ``groups`` is categorical, with an entry for each node. ``strengths`` guides the layout. A name
    is written inside its node, which covers the ends of the edges.
    """
    shown = edges[edges["partial_corr"].abs() >= threshold].iloc[:_MOST_EDGES]
    if len(groups) > _MOST_LABELS and len(shown):
        joined = groups.index.isin(shown["source"]) | groups.index.isin(shown["target"])
        groups, strengths = groups[joined], strengths[np.ix_(joined, joined)]
    places, names = _places(layout, strengths, groups), groups.index
    ends = np.column_stack([names.get_indexer(shown[end]) for end in ("source", "target")])
    sizes = shown["partial_corr"].to_numpy()
    ax, labelled = axes(ax), len(names) <= _MOST_LABELS
    texts = [literal(name, 22) for name in names]
    longest, box = max(map(len, texts)), ax.bbox.size * 72 / ax.figure.dpi
    # The nodes may cover about a sixth of the panel.
    font = float(np.clip(np.sqrt(box.prod() / len(names) / (6 * longest + 14)), 5, 9))
    diameter = font * (0.65 * longest + 1.0) * (longest <= _SHORT_NAME) if labelled else 5.0
    if labelled and isinstance(layout, str) and layout == "spring":
        halves = [(font * (0.33 * len(text) + 0.4), font * 0.85) for text in texts]
        halves = [(diameter / 2, diameter / 2)] * len(texts) if diameter else halves
        places = decluttered(places, np.array(halves), ends[_relative(sizes) > _FAINT], box)
        ax.set(xlim=(0, box[0]), ylim=(0, box[1]))
    else:
        ax.margins(0.1)

    _draw_edges(ax, places[ends], sizes, 2.2 if labelled else 1.0)
    if not labelled:
        hubs = np.argsort(-np.bincount(ends.ravel(), minlength=len(names)), kind="stable")
        label_points(ax, places[hubs, 0], places[hubs, 1], names[hubs], _HUBS)
    _draw_nodes(ax, places, groups, texts if labelled else [], font, diameter)
    if len(shown) or len(groups.cat.categories):
        columns = max(2, int(box[0] // 75))
        ax.legend(
            frameon=False,
            fontsize=8,
            ncols=columns,
            loc="upper center",
            bbox_to_anchor=(0.5, 0),
            columnspacing=1.0,
            handlelength=1.4,
            handletextpad=0.4,
        )
    part = f": the {len(shown)} strongest of {len(edges):,} edges" * (len(shown) < len(edges))
    ax.set_title(f"Network{part}" if len(edges) else "Network: no edges")
    ax.set_axis_off()
    return ax


def edge_interval_plot(edges: pd.DataFrame, ax: Any = None) -> Any:
    """Draw the first rows of a table of edges, each with its interval and its frequency."""
    ax, shown = axes(ax), edges.iloc[:_MOST_INTERVALS]
    rows = np.arange(len(shown))
    ax.hlines(rows, shown["lower"], shown["upper"], color=GREY)
    ax.plot(shown["partial_corr"], rows, "o", color=BLUE, markersize=4)
    ax.axvline(0, **GUIDE)
    pairs = zip(shown["source"], shown["target"], strict=True)
    ax.set_yticks(rows, [f"{literal(a, 16)} - {literal(b, 16)}" for a, b in pairs], fontsize=7)
    shares = ax.secondary_yaxis("right")
    shares.set_yticks(rows, [f"{share:.0%}" for share in shown["frequency"]], fontsize=7)
    shares.set_ylabel("Resamples that select the edge")
    part = f" (the {len(shown)} strongest of {len(edges):,})" * (len(shown) < len(edges))
    ax.set(
        ylim=(max(len(shown), 1) - 0.4, -0.6), xlabel="Partial correlation", title=f"Edges{part}"
    )
    return ax
