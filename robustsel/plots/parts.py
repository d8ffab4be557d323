"""The heat map of a dirty model: its grouped part beside its sparse part."""

from typing import Any

import numpy as np
import pandas as pd

from .style import axes, ink, literal

_MOST_ROWS = 40
_MOST_TASK_LABELS = 16


def parts_map(
    grouped: pd.DataFrame,
    sparse: pd.DataFrame,
    titles: tuple[str, str],
    standardized: bool,
    ax: Any = None,
) -> Any:
    """Draw the largest nonzero rows of both (columns, tasks) parts, with zeros left blank."""
    ax, tasks = axes(ax), grouped.shape[1]
    both = np.hstack([grouped, sparse])
    sizes = np.abs(both).max(axis=1)
    count = np.count_nonzero(sizes)
    rows = np.sort(np.argsort(-sizes)[: min(count, _MOST_ROWS)])
    if not count:
        ax.set(title="No predictor is selected", xticks=[], yticks=[])
        return ax
    image = ax.imshow(
        np.ma.masked_equal(both[rows], 0), cmap="coolwarm", vmin=-sizes.max(), vmax=sizes.max(),
        aspect="auto", interpolation="nearest",
    )  # fmt: skip
    label = "Effect per standard deviation" if standardized else "Coefficient"
    ax.figure.colorbar(image, ax=ax, label=label)
    ax.axvline(tasks - 0.5, color=ink(ax))
    ax.set_yticks(range(len(rows)), list(map(literal, grouped.index[rows])), fontsize=8)
    shown = np.arange(0, tasks * (tasks > 1), -(-tasks // _MOST_TASK_LABELS))
    names = [literal(name, 14) for name in grouped.columns[shown]]
    turn = 90 * (sum(len(name) + 1 for name in names) > 24)
    ax.set_xticks(np.append(shown, tasks + shown), names * 2, rotation=turn, fontsize=8)
    ax.set_title(titles[0], loc="left")
    ax.set_title(titles[1], loc="right")
    if count > len(rows):
        ax.set_ylabel(f"The {len(rows)} largest of {count:,} columns")
    return ax
