"""Format 1's records of dirtyreg and dantzig."""

from functools import partial
from typing import Any

from ...._records import Stored, Upgrade
from .regression import robust_fit_fields


def _results(name: str, state: dict[str, Any]) -> Stored:
    """Format 1 has one record for the fits with flags, and another for those without."""
    state["_structure"].fields["robust"] = "_fit" in state
    return Stored(name, {"_fit": None} | state)


def _adding(name: str, **fields: Any) -> Upgrade:
    return lambda state: Stored(name, state | fields)


UPGRADES: dict[str, Upgrade] = {
    "Structure": _adding("Structure", robust=False, keep=(), all_levels=False),
    "DirtyOptions": _adding("DirtyOptions", gamma=None, pool=False),
    "DirtyFit": _adding("DirtyFit", penalized=None, common=None),
    "DantzigOptions": _adding("DantzigOptions", criterion="auto"),
    "DantzigFit": _adding("DantzigFit", curve=None),
    "TaskFlags": lambda state: Stored("TaskFlags", robust_fit_fields(state)),
    **{
        prefix + name: partial(_results, name)
        for name in ("DirtyResults", "MultiTaskResults", "DantzigResults")
        for prefix in ("", "Robust")
    },
}
