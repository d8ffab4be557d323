"""The part of a result that presents means and effects on the response's scale.

Each is a function of the predictions, and gets its standard error by the delta method.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..._estimators.regression.links import LINKS, Link
from ..._options import check_flag
from ..._typing import Array
from .estimates import Inference
from .grid import STEP, Grid, Levels
from .intervals import check_number, estimate_table, t_quantile
from .multiplicity import adjusted

_MOST_CELLS, _MOST_PAIRED = 10_000, 100


@dataclass(frozen=True, repr=False, eq=False, kw_only=True)
class Margins:
    inference: Inference
    grid: Grid

    @property
    def link(self) -> Link:
        return LINKS[self.inference.predictor.link]

    @property
    def coefficients(self) -> Array:
        """Those of the grid's rows, whose last column is the offset."""
        return np.append(self.inference.predictor.params, 1.0)

    def errors(self, gradients: Array) -> Array:
        rows = gradients[:, :-1][:, self.grid.active]
        return np.sqrt(self.inference.require_covariance().variances(rows))

    def require_selected(self, name: str) -> None:
        if not self.grid.terms_of(name):
            raise ValueError(
                f"The fit dropped {name}. Name it in pmreg's keep= to estimate it, unless it is "
                "aliased."
            )

    def _factor(self, name: str) -> Levels:
        self.require_selected(name)
        if (levels := self.grid.levels(name)) is None:
            raise ValueError(
                f"{name} is numeric, so it has no levels. See marginal_effects(), or write "
                f"factor({name}) in the formula."
            )
        return levels

    def marginal_means(
        self,
        factor: str | Sequence[str],
        *,
        pairwise: bool = False,
        adjust: str = "tukey",
        alpha: float = 0.05,
    ) -> pd.DataFrame:
        """Estimate the mean response in each level of a factor, adjusted for the other terms.

        Numeric variables are held at their means in the kept rows, and the levels of other factors
        get equal weight. Under a link, the average is taken on the scale of the linear predictor.

        Parameters
        ----------
        factor : str or list of str
            A factor or a variable with two values. Several give a row for each combination.
        pairwise : bool
            Return each later level's difference from each earlier one.
        adjust : {"tukey", "holm", "bonferroni", "none"}
            How the p-values and intervals of the differences allow for their number. Holm's
            method has Bonferroni's intervals.
        alpha : float
            One minus the confidence level.

        Returns
        -------
        DataFrame
            With the columns of :meth:`tidy`. A mean that rests on an empty cell is NaN.

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.ltsreg("Y ~ X2 + factor(Region)", rs.datasets.load("education"))
        >>> fit.marginal_means("Region", pairwise=True).index[:3].tolist()
        ['2 - 1', '3 - 1', '4 - 1']
        """
        df, alpha = self.inference.require_covariance().df, check_number("alpha", alpha, 0, 1)
        texts = list(factor) if isinstance(factor, list | tuple) else [factor]
        factors = {name: self._factor(name) for name in map(self.grid.find, texts)}
        shape = [len(levels.labels) for levels in factors.values()]
        most = _MOST_PAIRED if check_flag("pairwise", pairwise) else _MOST_CELLS
        if not shape or np.prod(shape, dtype=float) > most:
            raise ValueError(f"Name at least one factor, and no more than make {most:,} levels.")
        places = np.indices(shape).reshape(len(shape), -1)
        rows = self.grid.reference(
            {k: v.values.iloc[p] for (k, v), p in zip(factors.items(), places, strict=True)}
        )
        index = pd.MultiIndex.from_product([v.labels for v in factors.values()], names=[*factors])
        index = index if len(factors) > 1 else index.get_level_values(0)
        if self.inference.design.absorbed and not (pairwise and self.link is LINKS["identity"]):
            raise ValueError(
                "The fixed effects absorb the mean response, so only differences have standard "
                "errors. Use marginal_effects(), or in a linear model pairwise=True."
            )
        linear = rows @ self.coefficients
        if pairwise:
            return self._differences(rows, linear, index, alpha, adjust)
        linear[~self.grid.estimable(rows)] = np.nan
        errors = self.errors(rows)
        table = estimate_table(
            self.link.mean(linear), self.link.slope(linear) * errors, df, alpha, index
        )
        reach = t_quantile(alpha, df) * errors
        return table.assign(
            conf_low=self.link.mean(linear - reach), conf_high=self.link.mean(linear + reach)
        )

    def _differences(
        self, rows: Array, linear: Array, index: pd.Index, alpha: float, adjust: str
    ) -> pd.DataFrame:
        first, second = np.triu_indices(len(rows), 1)
        means, gradients = self.link.mean(linear), rows * self.link.slope(linear)[:, None]
        gradients = gradients[second] - gradients[first]
        gaps = np.where(self.grid.estimable(gradients), means[second] - means[first], np.nan)
        labels = [" ".join(map(str, k)) if isinstance(k, tuple) else str(k) for k in index]
        names = [f"{labels[b]} - {labels[a]}" for a, b in zip(first, second, strict=True)]
        errors, df = self.errors(gradients), self.inference.require_covariance().df
        table = estimate_table(gaps, errors, df, alpha, pd.Index(names, name="contrast"))
        p, reach = adjusted(table["statistic"].to_numpy(), len(rows), df, alpha, adjust)
        return table.assign(
            p_value=p, conf_low=gaps - reach * errors, conf_high=gaps + reach * errors
        )

    def marginal_effects(
        self, variables: str | Sequence[str] | None = None, *, alpha: float = 0.05
    ) -> pd.DataFrame:
        """Estimate each variable's average effect on the mean response, through all of its terms.

        That is the slope for a numeric variable, and the change from the reference level for a
        factor or an indicator. The average is over the kept rows, under any frequency or survey
        weights. The response is the formula's left side, so ``log(y)`` gives effects on ``log(y)``.

        Parameters
        ----------
        variables : str or list of str, optional
            Columns of the data. By default, all that the formula's terms read.
        alpha : float
            One minus the confidence level.

        Returns
        -------
        DataFrame
            With the columns of :meth:`tidy`. A dropped variable has 0, and NaN for the rest.

        Examples
        --------
        >>> import robustsel as rs
        >>> fit = rs.ltsreg("Y ~ log(X2) * X3", rs.datasets.load("education"))
        >>> fit.marginal_effects().index.tolist()
        ['X2', 'X3']
        """
        df, grid = self.inference.require_covariance().df, self.grid
        names: Any = list(grid.inputs.terms) if variables is None else variables
        names = list(names) if isinstance(names, list | tuple) else [names]
        X = self.inference.design.X[np.ix_(grid.kept, grid.active)]
        labels, estimates, errors, selected = [], [], [], []
        for name in dict.fromkeys(map(grid.find, names)):
            for label, estimate, gradient in self._effects(name, X):
                labels.append(label)
                estimates.append(estimate)
                errors.append(np.nan if gradient is None else self.errors(gradient[None])[0])
                selected.append(gradient is not None)
        index = pd.Index(labels, name="term")
        table = estimate_table(np.array(estimates), np.array(errors), df, alpha, index)
        return table.assign(selected=np.array(selected, bool))

    def _effects(self, name: str, X: Array) -> Iterator[tuple[str, float, Array | None]]:
        """Yield the label, the average and the gradient of each of a variable's effects."""
        levels, selected = self.grid.levels(name), bool(self.grid.terms_of(name))
        variables = self.grid.inputs.variables(name)
        coding = next(filter(None, map(self.grid.spec.codings.get, variables)), None)
        indicator = levels is not None and list(levels.values) == [0, 1]
        is_number = self.grid.inputs.column(name).dtype.kind in "fiumM"
        if levels is None or (is_number and coding is None and not indicator):
            yield (name, *self._average_slope(name, X)) if selected else (name, 0.0, None)
            return
        reference = coding.reference if coding and coding.levels == levels.labels else 0
        base = self._average_at(name, levels, reference, X) if selected else None
        plain = indicator and (coding is None or coding.suffixes == ("",))
        for k, level in enumerate(levels.labels):
            if k == reference:
                continue
            label = levels.name if plain else f"{levels.name}[T.{level}]"
            if base is None:
                yield label, 0.0, None
            else:
                mean, gradient = self._average_at(name, levels, k, X)
                yield label, mean - base[0], gradient - base[1]

    def _gradient(
        self, X: Array, on_X: Array, moved: Array, change: Array, on_change: Array
    ) -> Array:
        gradient = np.zeros(len(self.coefficients))
        gradient[:-1][self.grid.active] = (self.grid.weights * on_X) @ X
        gradient[moved] += (self.grid.weights * on_change) @ change
        return gradient

    def _average_at(self, name: str, levels: Levels, level: int, X: Array) -> tuple[float, Any]:
        moved, rows = self.grid.observed(name, levels.values.iloc[np.full(len(X), level)])
        change = rows - self.grid.observed(name)[1]
        linear = self.inference.linear[self.grid.kept] + change @ self.coefficients[moved]
        slope = self.link.slope(linear)
        mean = float(self.grid.weights @ self.link.mean(linear))
        return mean, self._gradient(X, slope, moved, change, slope)

    def _average_slope(self, name: str, X: Array) -> tuple[float, Array]:
        moved, derivatives = self.grid.slopes(name)
        linear, inner = (
            self.inference.linear[self.grid.kept],
            derivatives @ self.coefficients[moved],
        )
        slope = self.link.slope(linear)
        curvature = (self.link.slope(linear + STEP) - self.link.slope(linear - STEP)) / (2 * STEP)
        average = float(self.grid.weights @ (slope * inner))
        return average, self._gradient(X, curvature * inner, moved, derivatives, slope)
