"""What the plots of effects and of coefficients show."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.shared.subsampling import evenly_spaced
from ..._typing import Array
from ...plots.effects import Curves, coefficient_plot, effects_plot
from ...plots.style import PALETTE, is_single
from .estimates import Inference
from .grid import Levels
from .intervals import t_quantile
from .margins import Margins

_POINTS, _MOST_RESIDUALS, _MOST_PANELS = 100, 2000, 12


def plot_coefficients(inference: Inference, terms: Any, alpha: float, ax: Any) -> Any:
    spec, table = inference.design.spec, inference.tidy(alpha)
    shown = table["selected"].to_numpy().copy()
    shown[: spec.intercept] = False
    if terms is not None:
        names = [terms] if isinstance(terms, str) else list(terms)
        if unknown := [name for name in names if name not in (*spec.term_names, *table.index)]:
            raise ValueError(f"terms= names {unknown[0]!r}, which is no term or coefficient.")
        wanted = table.index.isin(names)
        wanted[spec.bounds[0] :] |= np.isin(spec.term_names, names).repeat(np.diff(spec.bounds))
        shown = wanted & table["selected"].to_numpy()
    if not shown.any():
        raise ValueError("The fit has no such coefficient to draw, as it dropped those terms.")
    return coefficient_plot(table[shown], 1 - alpha, ax)


def plot_effects(margins: Margins, resid: Array, terms: Any, alpha: float, ax: Any) -> Any:
    grid = margins.grid
    if terms is None:
        names = [name for name in grid.inputs.terms if grid.terms_of(name)]
        names = names[: 1 if is_single(ax) else _MOST_PANELS]
    else:
        listed: Sequence[str] = [terms] if isinstance(terms, str) else terms
        names = list(dict.fromkeys(map(grid.find, listed)))
    if not names:
        raise ValueError("The fit has no term to draw.")
    response, link = grid.spec.response_names[0], margins.inference.predictor.link
    title = response if link == "identity" else f"{link} of the mean of {response}"
    return effects_plot([_curves(margins, name, resid, alpha) for name in names], title, ax)


def _moderator(margins: Margins, name: str) -> tuple[str, Levels] | None:
    """The first factor of few levels that interacts with a variable."""
    grid = margins.grid
    for term in grid.terms_of(name):
        for other in grid.inputs.sources.read_by(grid.spec.terms[term]):
            levels = None if other == name else grid.levels(other)
            if levels is not None and len(levels.labels) <= len(PALETTE):
                return other, levels
    return None


def _curves(margins: Margins, name: str, resid: Array, alpha: float) -> Curves:
    margins.require_selected(name)
    grid, inference = margins.grid, margins.inference
    column, levels = grid.inputs.column(name), grid.levels(name)
    rows = np.flatnonzero(grid.kept)
    rows = evenly_spaced(rows, min(len(rows), _MOST_RESIDUALS))
    other, by = _moderator(margins, name) or ("", None)
    groups = np.zeros(len(column), int) if by is None else by.codes
    # Fixed effects take the place of the intercept, and their mean is taken as known.
    center = np.zeros(len(grid.center))
    level = 0.0
    if inference.design.absorbed:
        X, offset = inference.design.X[grid.kept], inference.design.offset
        center[:-1] = grid.weights @ X
        center[-1] = 0.0 if offset is None else grid.weights @ offset[grid.kept]
        level = float(grid.weights @ inference.linear[grid.kept])

    def design_rows(values: pd.Series, codes: Array) -> Array:
        split = {} if by is None else {other: by.values.iloc[codes]}
        return grid.reference({name: values, **split})

    lines = []
    for group in np.unique(groups[grid.kept]).tolist():
        if levels is None:
            own = column[grid.kept & (groups == group)]
            values = pd.Series(own.min() + (own.max() - own.min()) * np.linspace(0, 1, _POINTS))
        else:
            values = levels.values
        at = design_rows(values, np.full(len(values), group))
        mean = np.where(grid.estimable(at), level + (at - center) @ margins.coefficients, np.nan)
        reach = np.full(len(at), np.nan)
        if inference.covariance is not None:
            reach = t_quantile(alpha, inference.covariance.df) * margins.errors(at - center)
        x = values.to_numpy() if levels is None else np.arange(len(values))
        parts = {"group": group, "x": x, "mean": mean, "low": mean - reach, "high": mean + reach}
        lines.append(pd.DataFrame(parts))
    partial = level + (design_rows(column.iloc[rows], groups[rows]) - center) @ margins.coefficients
    points = {
        "group": groups[rows],
        "x": column.to_numpy()[rows] if levels is None else levels.codes[rows],
        "y": partial + resid[rows] / margins.link.slope(inference.linear[rows]),
    }
    return Curves(
        name=name,
        levels=None if levels is None else levels.labels,
        by=other,
        groups=() if by is None else by.labels,
        lines=pd.concat(lines),
        points=pd.DataFrame(points),
    )
