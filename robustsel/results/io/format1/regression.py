"""Format 1's records of robust fits and their options."""

from typing import Any

from ...._estimators.regression.refit import gaussian_trimming
from ...._records import Stored, Upgrade


def robust_fit_fields(state: dict[str, Any]) -> dict[str, Any]:
    """The fields of a ``RobustFit``, also where another record extends it."""
    flagged, refitted = state["flagged"], state.pop("covariance") is not None
    trimming = gaussian_trimming(len(flagged), int(flagged.sum()))
    return state | {"refitted": refitted, "trimming": trimming, "gaussian": True}


UPGRADES: dict[str, Upgrade] = {
    "RobustFit": lambda state: Stored("RobustFit", robust_fit_fields(state)),
    "PMOptions": lambda state: Stored(
        "PMOptions", state | {"l1_ratio": 1.0, "tune_refit": False, "anchored": False}
    ),
    "PenalizedFit": lambda state: Stored("PenalizedFit", state | {"l1_ratio": 1.0}),
}
