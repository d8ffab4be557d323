"""Judge each row against the other kept rows of its levels, until no flag changes.

The effects are estimated again in every round, from the kept rows alone.
"""

from dataclasses import dataclass

import numpy as np

from ..._kernels.judge import apply_cutoff, flag_price
from ..._parallel import Workers
from ..._typing import Array
from .panel import Panel
from .scoring import PanelNoise
from .within import WithinFit, WithinFitter

_FREE_ROUNDS, _MOST_ROUNDS = 15, 40
_SETTLED = 5e-4  # a share of the rows whose flags no longer matter to the others
_HIGH_LEVERAGE = 0.1


@dataclass(frozen=True)
class Judged:
    """A fit, with each row's squared normal score and whether that is ``outlying``.

    A flagged row is ``excused`` if only its high leverage makes it ordinary. ``gaussian`` says that
    the errors were taken as Gaussian of one variance.
    """

    fit: WithinFit
    scores: Array
    outlying: Array
    excused: Array
    gaussian: bool


class WithinJudge:
    """Judges the rows of a panel. ``noisy`` is as in :class:`PanelNoise`."""

    def __init__(self, panel: Panel, slopes: Array, noisy: bool, workers: Workers) -> None:
        self.panel, self.workers = panel, workers
        self.fitter, self.noise = WithinFitter(panel, slopes), PanelNoise(panel, noisy)

    def judge(self, kept: Array, trusted: Array | bool = True) -> Judged:
        fit = self.fitter.fit(kept)
        scores, proposed, waiting = (
            self.noise.scores(fit, trusted),
            kept.copy(),
            np.empty(len(kept)),
        )
        apply_cutoff(scores, fit.leverage, fit.typical_leverage, True, proposed, waiting)
        self.workers.tick("judging rows")
        return Judged(
            fit=fit,
            scores=scores,
            outlying=(waiting > 0) | ~proposed & (waiting == 0),
            excused=(waiting < 0) & (fit.leverage > _HIGH_LEVERAGE),
            gaussian=self.noise.gaussian,
        )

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
            excused, returning = rows[judged.excused[rows]], rows[~judged.excused[rows]]
            settled = len(leaving) + len(returning) <= leeway * len(kept) * (round_ > 0)
            if settled and len(excused):  # these wait for the best fit, and return one at a time
                returning = np.append(returning, excused[judged.scores[excused].argmin()])
            elif settled and not np.any(judged.scores[leaving] > flag_price(len(kept), 0, 1.0)):
                flagged = judged.outlying & ~fit.remote & allowed & trusted
                if not self.noise.note_crowded_levels(flagged):
                    break
            kept = kept.copy()
            kept[leaving], kept[returning] = False, True
            returns[returning] += 1
        return judged
