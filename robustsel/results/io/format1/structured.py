"""Format 1's records of dirtyreg and dantzig."""

from functools import partial
from typing import Any

from ...._records import Stored, Upgrade
from .regression import robust_fit_fields


def _results(name: str, state: dict[str, Any]) -> Stored:
    """Format 1 has one record for the fits with flags, and another for those without."""
    return Stored(name, {"_fit": None} | state)


UPGRADES: dict[str, Upgrade] = {
    "TaskFlags": lambda state: Stored("TaskFlags", robust_fit_fields(state)),
    **{
        prefix + name: partial(_results, name)
        for name in ("DirtyResults", "MultiTaskResults", "DantzigResults")
        for prefix in ("", "Robust")
    },
}
