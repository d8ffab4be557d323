"""What all plots share: axes, colours, literal text, and points and labels without clutter."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .._typing import Array

# Okabe and Ito's colours, which stay distinct under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9")
BLUE, VERMILION, GREEN, *_ = PALETTE
GREY = "#8C8C8C"
GUIDE: dict[str, Any] = {"color": GREY, "linestyle": "--", "linewidth": 0.9, "zorder": 1}

_MANY_POINTS = 5000
_CELLS = 300
_FONT_SIZE = 8
# Where a label may stand, in points from what it labels.
_RIGHT = ((4, 0), (4, 8), (4, -8))
_LEFT = ((-4, 0), (-4, 8), (-4, -8))


def axes(ax: Any = None) -> Any:
    """Return the user's axes, or those of a new figure."""
    return panel(1, 1, ax)[0]


def ink(ax: Any) -> str:
    """Black or white, whichever shows on the axes' background."""
    red, green, blue, opacity = ax.get_facecolor()
    if not opacity:  # the page shows through, and the style knows what suits it
        return ax.xaxis.label.get_color()
    return "black" if 0.299 * red + 0.587 * green + 0.114 * blue > 0.5 else "white"  # BT.601 luma


def is_single(ax: Any) -> bool:
    """Whether the user gave one Axes, on which a plot of several panels draws its main view."""
    return ax is not None and np.size(ax) == 1


def panel(rows: int, columns: int, ax: Any = None) -> list[Any]:
    """Return a flat list of axes: the user's, or those of a new figure."""
    import matplotlib.pyplot as plt

    count = rows * columns
    if ax is None:
        size = (6.4, 4.4) if count == 1 else (5.0 * columns, 3.9 * rows)
        ax = plt.subplots(rows, columns, figsize=size, layout="constrained")[1]
        for each in np.ravel(ax):
            each.spines[["top", "right"]].set_visible(False)
    given = list(np.ravel(ax))
    if len(given) != count or not all(isinstance(each, plt.Axes) for each in given):
        raise ValueError(
            f"This plot needs {count} matplotlib Axes in ax=, as from "
            f"plt.subplots({rows}, {columns}). Pass that many, or leave ax out."
        )
    return given


def literal(text: object, most: int = 30) -> str:
    """Make a user's text one short line that matplotlib will not read as mathematics."""
    line = " ".join((", ".join(map(str, text)) if isinstance(text, tuple) else str(text)).split())
    if len(line) > most:
        line = f"{line[: most // 2 - 1]}...{line[2 - most // 2 :]}"
    return line.replace("$", r"\$")


def drawable(values: Array) -> Array:
    """Hold wild values within what matplotlib's limits and ticks can take."""
    return np.clip(values, -1e30, 1e30)


def spread_axis(ax: Any, which: str, values: Array, ordinary: float) -> None:
    """Go logarithmic beyond ``ordinary`` if a few wild values would squash all the others."""
    if ordinary > 0 and np.abs(values).max(initial=0) > 25 * ordinary:
        decades = np.log10(np.abs(drawable(values)).max() / ordinary)
        limit = 10 ** np.ceil(np.log10(ordinary))
        getattr(ax, f"set_{which}scale")("symlog", linthresh=limit, linscale=max(1, decades / 2))


def scatter(ax: Any, x: Array, y: Array, **style: Any) -> None:
    """Draw points. Of very many, one is drawn per small cell, so no isolated point is lost."""
    points = drawable(np.column_stack([x, y]))
    many = len(points) > _MANY_POINTS
    if many:
        cells = np.zeros(len(points), np.intp)
        for axis, values in zip((ax.xaxis, ax.yaxis), points.T, strict=True):
            place = axis.get_transform().transform(values)
            share = (place - place.min()) / (np.ptp(place) or 1.0)
            cells = cells * _CELLS + (share * (_CELLS - 1)).astype(np.intp)
        occupant = np.full(_CELLS**2, -1)
        occupant[cells] = np.arange(len(points))
        points = points[occupant[occupant >= 0]]
    defaults = {"marker": "o", "markersize": 2 if many else 4.5, "markeredgewidth": 0, "alpha": 0.8}
    ax.plot(*points.T, linestyle="none", rasterized=many, **(defaults | style))


def label_points(
    ax: Any, x: Array, y: Array, labels: Sequence[object], most: int = 12, colors: Any = None
) -> None:
    """Label points in order of priority, but leave out labels that would cover something.

    With ``colors`` the points are ends of lines, and their labels stay on the right.
    """
    ax.autoscale_view()
    points = drawable(np.column_stack([x, y]))
    to_points = 72 / ax.figure.dpi
    left, bottom, right, top = ax.bbox.extents * to_points
    places = ax.transData.transform(points) * to_points
    taken, written = [(u - 1.0, u + 1.0, v) for u, v in places], 0
    offsets = _RIGHT + (_LEFT if colors is None else ())
    for k, (u, v) in enumerate(places):
        text = literal(labels[k], 20)
        width = 0.62 * _FONT_SIZE * len(text)
        for dx, dy in offsets:
            start, level = u + dx - width * (dx < 0), v + dy
            clear = all(
                abs(level - other) > _FONT_SIZE - 1 or start > end + 2 or start + width < begin - 2
                for begin, end, other in taken
            )
            if clear and left <= start <= right - width + 10 and bottom + 3 < level < top - 3:
                taken.append((start, start + width, level))
                written += 1
                ax.annotate(
                    text, points[k], (dx, dy), textcoords="offset points", fontsize=_FONT_SIZE,
                    ha="left" if dx > 0 else "right", va="center", in_layout=False,
                    color=ink(ax) if colors is None else colors[k],
                )  # fmt: skip
                break
        if written == most:
            return
