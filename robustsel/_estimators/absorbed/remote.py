"""Decide about the rows whose predictors are remote within their level.

Such rows can carry the slopes to themselves and then look ordinary, the more easily where each
level has a spread of its own. So the central rows are fitted first, and the remote ones return
only as far as the slopes still suit the central ones.
"""

import math

import numpy as np

from ..._kernels.judge import flag_price
from ..._typing import Array
from ..shared.scaling import MAD_TO_SD
from .judging import Judged, WithinJudge
from .panel import Panel
from .within import ROUGH, WithinFit, rare_chi_squared

# What the central rows' chi-squared must gain for each remote row that is flagged on their behalf.
# In a large panel, a significant gain alone would flag rows for a trifle. Chosen on the real panels
# and the leverage scenarios of benchmarks/panel.py.
_GAIN_PER_FLAG = 0.25
_MOSTLY, _FEWEST_SUSPECTS = 0.6, 10
_LEEWAY = 5e-3  # the central fit is only a step, so this share of its flags may stay unsettled


def _carried_away(panel: Panel, central: WithinFit, other: WithinFit, at_stake: int) -> bool:
    """Whether the central rows reject the other slopes, with plain and with clustered errors."""
    change, weights = (
        (other.slopes - central.slopes) @ panel.data[:-1],
        panel.weights * central.kept,
    )
    change = panel.absorber.demean(change[None], weights, ROUGH).columns[0]
    resid, size, codes = central.resid * weights, len(central.slopes), panel.factors[0]
    loss = float(change @ (change * weights))
    variance = float(resid @ central.resid) / max(central.df_shares.sum(), 1)
    sums = np.bincount(codes, change * resid)
    chance = rare_chi_squared(size)
    needed = max(_GAIN_PER_FLAG * at_stake, chance)
    return bool(loss > variance * needed and loss**2 > chance * (sums @ sums))


def settle_with_remote(judge: WithinJudge, kept: Array, remote: Array) -> Judged:
    """Settle the flags from ``kept``, which holds none of the ``remote`` rows."""
    if not remote.any():
        return judge.settle(kept)
    central = judge.settle(kept, barred=remote, leeway=_LEEWAY)
    fit, panel = central.fit, judge.panel
    remote = remote | fit.remote & ~fit.kept
    suspect, sizes = remote & central.outlying, np.abs(fit.errors)
    typical = max(MAD_TO_SD * float(np.median(sizes[fit.df_shares > 0])), panel.floor)
    doubtful = remote & (sizes > typical * math.sqrt(flag_price(panel.n, 0, 1e300)))
    # Where most remote rows are outliers, a noisy level is no excuse for the others.
    if np.count_nonzero(suspect & fit.remote) < max(
        _MOSTLY * np.count_nonzero(remote), _FEWEST_SUSPECTS
    ):
        trial = judge.settle(fit.kept | remote & ~suspect, suspect=suspect)
        at_stake = int(np.count_nonzero(doubtful & trial.fit.kept))
        if not at_stake or not _carried_away(panel, fit, trial.fit, at_stake):
            return trial
    return judge.settle(fit.kept | remote & ~doubtful, barred=doubtful)
