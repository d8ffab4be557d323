"""Format 1's records of elemcov and the graphs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ...._records import Stored, Upgrade

State = dict[str, Any]


def _adding(name: str, fields: Callable[[State], State]) -> tuple[str, Upgrade]:
    """An upgrade that adds fields, and may take away those that they replace."""

    def upgrade(state: State) -> Stored:
        added = fields(state)
        return Stored(name, state | added)

    return name, upgrade


def _floor(state: State) -> float:
    """The floor was the size of the least eigenvalue, within limits."""
    return 0.0 if state["lowest"] is None else float(np.clip(-state["lowest"], 1e-8, 1e-3))


def _dirty_options(state: State) -> Stored:
    fit = state["_fit"].fields
    grouped = state["_sample"].fields["moments"].fields["groups"] is not None
    options = {
        "lam": (None, None if grouped else np.inf) if state.pop("_tuned") else fit["lam"],
        "penalty": fit["penalty"],
        "gamma": None,
        "group_norm": 2.0,
        "criterion": "ebic",
        "refit": fit["penalized"] is not None,
    }
    return Stored("DirtyGraphOptions", options)


def _latent_options(state: State) -> Stored:
    fit, tuned = state["_fit"].fields, state.pop("_tuned")
    edges = int(np.count_nonzero(np.triu(fit["sparse"], 1)))
    options = {
        "rank": None if "rank" in tuned else fit["loadings"].shape[1],
        "n_edges": None if "n_edges" in tuned else edges,
        "shrinkage": None,
        "criterion": "ebic",
    }
    return Stored("LatentOptions", options)


UPGRADES: dict[str, Upgrade] = dict(
    [
        _adding("Moments", lambda old: {"location": None, "gaps": None, "values": None}),
        _adding("RemoteRows", lambda old: {"flagged": old["distances"] > 1}),
        _adding("Rows", lambda old: {"spec": None, "robust": old["remote"] is not None}),
        _adding(
            "ElementaryFit", lambda old: {"group_norm": 2.0, "shrinkage": 0.0, "floor": _floor(old)}
        ),
        _adding(
            "LatentFit",
            lambda old: {"shrinkage": 0.0, "plausible": old["ranks"] == old["loadings"].shape[1]},
        ),
        _adding("DirtyGraphResults", lambda old: {"_options": _dirty_options(old)}),
        _adding("LatentGraphResults", lambda old: {"_options": _latent_options(old)}),
    ]
)
