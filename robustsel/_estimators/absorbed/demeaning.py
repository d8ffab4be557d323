"""Weighted least squares on the indicators of several factors, without their matrix.

The factor with the most levels is removed exactly, by its means. The effects of the others solve
the remaining normal equations by conjugate gradients, so time and memory are linear in the rows.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..._kernels.levels import level_totals, sweep
from ..._typing import Array

EXACT = 1e-11
_ROUNDING = 1e-15
_MOST_STEPS = 10_000


@dataclass(frozen=True)
class Demeaned:
    """``columns`` less their fit on the factors, in every row, whatever its weight.

    ``effects`` is (columns, levels of all factors); :meth:`Absorber.split` takes a row apart.
    ``totals`` is each level's weight.
    """

    columns: Array
    effects: Array
    totals: Array
    converged: bool


class Absorber:
    """Removes the effects of ``factors``, each of which numbers its rows' levels from 0."""

    def __init__(self, factors: Sequence[Array]) -> None:
        sizes = np.array([int(codes.max()) + 1 for codes in factors])
        self.ranking = np.argsort(-sizes, kind="stable")
        self.bounds = np.append(0, sizes[self.ranking].cumsum())
        self.codes = np.empty((len(factors), len(factors[0])), np.uint32)
        for place, number in enumerate(self.ranking):
            self.codes[place] = factors[number] + self.bounds[place]

    def totals(self, weights: Array) -> Array:
        """Add up the weights in each level of each factor."""
        totals = np.zeros(self.bounds[-1])
        level_totals(np.require(weights, float, ["C", "W"]), self.codes, totals)
        return totals

    def split(self, effects: Array) -> list[Array]:
        """One array for each factor, in the order in which they were given."""
        parts = np.split(effects, self.bounds[1:-1])
        return [parts[place] for place in np.argsort(self.ranking)]

    def demean(
        self, columns: Array, weights: Array, tolerance: float = EXACT, overwrite: bool = False
    ) -> Demeaned:
        """Regress each row of the finite (columns, rows) array on the factors.

        A row of weight 0 has no say in the effects, and a level of weight 0 has the effect 0.
        Columns that were demeaned under similar weights give the same residuals, and sooner.
        """
        columns = columns if overwrite else np.array(columns, float, order="C")
        weights = np.require(weights, float, ["C", "W"])
        totals = self.totals(weights)
        inverse = np.divide(1.0, totals, out=np.zeros(len(totals)), where=totals > 0)
        effects = np.zeros((len(columns), len(totals)))
        converged = [
            self._demean_column(column, weights, inverse, tolerance, own)
            for column, own in zip(columns, effects, strict=True)
        ]
        return Demeaned(columns, effects, totals, all(converged))

    def _demean_column(
        self, column: Array, weights: Array, inverse: Array, tolerance: float, effects: Array
    ) -> bool:
        first = self.bounds[1]
        gradient, product, solution = np.zeros((3, len(inverse)))

        def swept(values: Array, later_effects: Array, sums: Array) -> float:
            return sweep(values, weights, self.codes, inverse[:first], later_effects, sums)

        left = swept(column, solution, gradient)
        effects[:first] = gradient[:first]
        if len(self.codes) == 1:
            return True
        # The equations are singular, and steps that chase the means' rounding errors diverge.
        removed = float(np.sum(effects[:first] ** 2 / np.maximum(inverse[:first], 1e-300)))
        target = tolerance**2 * left + _ROUNDING**2 * removed
        direction, scratch = np.zeros(len(inverse)), np.empty(len(column))
        slope, previous, converged = gradient[first:], np.inf, False
        for _ in range(_MOST_STEPS):
            scaled = slope * inverse[first:]
            if converged := (size := float(slope @ scaled)) <= target:
                break
            direction[first:] = scaled + size / previous * direction[first:]
            scratch.fill(0.0)
            if converged := (curvature := swept(scratch, direction, product)) <= _ROUNDING * size:
                break
            solution[first:] += size / curvature * direction[first:]
            slope += size / curvature * product[first:]
            previous = size
        if previous == np.inf:
            return converged
        swept(column, solution, product)
        effects[:first] += product[:first]
        effects[first:] = solution[first:]
        return converged
