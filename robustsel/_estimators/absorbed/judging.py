"""Judge each row against the other kept rows of its levels, until no flag changes.

The effects are estimated again in every round, from the kept rows alone.
"""

from dataclasses import dataclass

import numpy as np

from ..._kernels.judge import flag_price
from ..._parallel import Workers
from ..._typing import Array
from .panel import Panel
from .spread import crowded_levels, moderate_by_level, noisy_level_variances, pool
from .within import WithinFit, WithinFitter

_FREE_ROUNDS, _MOST_ROUNDS = 15, 40
_SETTLED = 5e-4  # a share of the rows whose flags no longer matter to the others
_HIGH_LEVERAGE = 0.1


@dataclass(frozen=True)
class Judged:
    """A fit, with each row's squared normal score and the price above which it is outlying."""

    fit: WithinFit
    scores: Array
    prices: Array

    @property
    def outlying(self) -> Array:
        return self.scores > self.prices


class WithinJudge:
    """Judges the rows of a panel. With ``unequal``, the errors' spread and shape are fitted."""

    def __init__(self, panel: Panel, slopes: Array, unequal: bool, workers: Workers) -> None:
        self.panel, self.unequal, self.workers = panel, unequal, workers
        self.fitter = WithinFitter(panel, slopes)
        self.varying = panel.varying if panel.ties.count > 1 else True
        self.noisy = [np.zeros(len(sizes), bool) for sizes in panel.sizes]

    def _scores(self, fit: WithinFit, trusted: Array | bool) -> Array:
        panel, scores, moderated = self.panel, fit.errors**2, False
        # Levels that stay at one value, such as 0, say nothing of how much the others vary.
        shares = fit.df_shares * (trusted & self.varying)
        for codes, noisy in zip(panel.factors, self.noisy, strict=True) if self.unequal else ():
            if noisy.any():
                scores /= noisy_level_variances(scores, fit.kept, codes, noisy)[codes]
            floor = 1.0 if moderated else panel.floor
            moderated |= moderate_by_level(scores, shares, codes, len(noisy), floor)
        if not moderated:
            pool(scores, shares, panel.floor)
        return scores

    def judge(self, kept: Array, trusted: Array | bool = True) -> Judged:
        fit, n = self.fitter.fit(kept), len(kept)
        scores = self._scores(fit, trusted)
        relative = np.maximum(fit.leverage / fit.typical_leverage, 1)
        prices = np.maximum(6.6, flag_price(n, n - int(kept.sum()), 1.0) - 2 * np.log(relative))
        self.workers.tick("judging rows")
        return Judged(fit=fit, scores=scores, prices=prices)

    def _first_to_leave(self, fit: WithinFit, rows: Array) -> Array:
        """A bad row makes the others of its level look bad, so these wait for it to leave."""
        panel = self.panel
        # Two rows of a level disagree by the same amount. The more ordinary one stays.
        own = fit.effects[panel.factors[0][rows]] + fit.resid[rows]
        sizes = np.abs(fit.errors[rows])
        order = np.lexsort(
            (-np.abs(own - np.median(fit.effects[: len(panel.sizes[0])])), -np.log(sizes).round(4))
        )
        rows, sizes, leaving = rows[order], sizes[order], np.ones(len(rows), bool)
        for codes in panel.absorber.codes[:, rows]:
            _, worst, level = np.unique(codes, return_index=True, return_inverse=True)
            shares = panel.weights[rows[worst]] / fit.totals[codes[worst]]
            clear = sizes > (sizes[worst] * shares)[level] / _HIGH_LEVERAGE * 1.001
            clear[worst] = True
            leaving &= clear
        leaving[np.flatnonzero(fit.leverage[rows] > _HIGH_LEVERAGE)[1:]] = False
        return rows[leaving]

    def _find_noisy_levels(self, flagged: Array) -> bool:
        """Mark the levels with more flags than chance gives, and say whether any is new."""
        before = sum(map(np.count_nonzero, self.noisy))
        for codes, noisy in (
            zip(self.panel.factors, self.noisy, strict=True) if self.unequal else ()
        ):
            noisy[crowded_levels(flagged, codes)] = True
        return sum(map(np.count_nonzero, self.noisy)) > before

    def settle(
        self,
        kept: Array,
        barred: Array | None = None,
        suspect: Array | None = None,
        leeway: float = _SETTLED,
    ) -> Judged:
        """Iterate the ``kept`` rows to a fixed point, in which no ``barred`` row has returned."""
        allowed = np.ones(len(kept), bool) if barred is None else ~barred
        trusted = np.ones(len(kept), bool) if suspect is None else ~suspect
        returns = np.zeros(len(kept), np.int8)
        for round_ in range(_MOST_ROUNDS):
            judged = self.judge(kept, trusted)
            fit = judged.fit
            leaving = self._first_to_leave(fit, np.flatnonzero(judged.outlying & kept))
            # A row that has come back twice stays out when it leaves again, which ends any cycle.
            rows = np.flatnonzero(allowed & ~(judged.outlying | kept) & (returns < 2))
            rows = rows if round_ < _FREE_ROUNDS else rows[:0]
            # A row that only its remoteness excuses waits for a better fit.
            excused = fit.leverage[rows] > max(_HIGH_LEVERAGE, 3 * fit.typical_leverage)
            excused &= judged.scores[rows] * (1 + fit.leverage[rows]) > 9.5
            returning = rows[~excused]
            settled = len(leaving) + len(returning) <= leeway * len(kept) * (round_ > 0)
            if settled and excused.any():
                returning, settled = (
                    np.append(returning, rows[excused][judged.scores[rows[excused]].argmin()]),
                    False,
                )
            settled &= not np.any(judged.scores[leaving] > 1.5 * judged.prices[leaving])
            flagged = judged.outlying & ~fit.remote & allowed & trusted
            if settled and not self._find_noisy_levels(flagged):
                break
            kept = kept.copy()
            kept[leaving], kept[returning] = False, True
            returns[returning] += 1
        return judged
