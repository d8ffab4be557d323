"""Format 1's records of the results of pmreg, ltsreg and sparselts."""

from typing import Any

from ...._estimators.inference.sampling import Sampling
from ...._records import Stored, Upgrade


def _rowless(state: dict[str, Any]) -> Stored:
    spec, predictor = state.pop("_spec"), None
    if spec is not None:
        params = state["_values"]["params"]
        fields = {
            "spec": spec,
            "params": params.to_numpy(),
            "active": params.to_numpy().reshape(len(params), -1).any(axis=1),
            "tasks": None if params.ndim == 1 else params.columns,
            "link": "identity",
            "effects": None,
            "common": None,
        }
        predictor = Stored("Predictor", fields)
    return Stored("RowlessResults", state | {"_predictor": predictor})


def _setup(state: dict[str, Any]) -> Stored:
    added = {
        "sampling": Sampling(cov_type="nonrobust"),
        "sources": Stored("Sources", {"reads": {}, "columns": {}}),
        "adjustment": None,
        "unidentified": (),
        "noise": "normal",
        "l1_ratio": 1.0,
    }
    return Stored("Setup", state | added)


UPGRADES: dict[str, Upgrade] = {"RowlessResults": _rowless, "Setup": _setup}
