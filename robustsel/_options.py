"""Checks of option values. A bad value is refused, never replaced."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def check_choice(name: str, value: Any, choices: Sequence[Any]) -> Any:
    if np.ndim(value) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def check_flag(name: str, value: Any) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def check_count(name: str, value: Any, least: int = 1) -> int:
    if not _is_number(value) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number from {least}, not {value!r}.")
    return int(value)


def check_penalty(name: str, value: Any, positive: bool = False) -> float:
    if not _is_number(value) or value < 0 or (positive and value == 0):
        kind = "above 0" if positive else "from 0"
        raise ValueError(
            f"{name} must be one finite number {kind}, or None to tune it, not {value!r}."
        )
    return float(value)


def check_l1_ratio(value: Any, lam: Any, criterion: str) -> float:
    if not _is_number(value) or not 0 <= value <= 1:
        raise ValueError(f"l1_ratio must be a number from 0 to 1, not {value!r}.")
    if value == 0 and lam is None and criterion != "cv":
        raise ValueError("l1_ratio=0 is a ridge, which selects nothing. Tune it by criterion='cv'.")
    return float(value)


def check_h(h: Any) -> float | None:
    """Return None for the highest breakdown, an int for rows, or a float for a share."""
    if h is None or (isinstance(h, str) and h == "auto"):
        return None
    if not _is_number(h) or not (isinstance(h, Integral) or 0.5 <= h <= 1):
        raise ValueError(
            f"h must be a number of rows (int) or a share from 0.5 to 1 (float), not {h!r}."
        )
    return int(h) if isinstance(h, Integral) else float(h)


def check_seed(rng: Any) -> int:
    """Reduce ``rng`` to one integer, which a saved fit can keep. None is the fixed default."""
    if isinstance(rng, np.random.Generator):
        return int(rng.integers(2**63))
    if rng is not None and (not _is_number(rng) or not isinstance(rng, Integral) or int(rng) < 0):
        raise ValueError(f"rng must be a seed from 0 or a numpy Generator, not {rng!r}.")
    return int(rng or 0)


def check_jobs(n_jobs: Any) -> int:
    """As in joblib, -1 is every core, and None is one."""
    if n_jobs is not None and (
        not _is_number(n_jobs) or not isinstance(n_jobs, Integral) or n_jobs == 0
    ):
        raise ValueError(
            f"n_jobs must be a number of threads, or -1 for all cores, not {n_jobs!r}."
        )
    return int(n_jobs or 1)


def check_progress(progress: Any) -> bool | None:
    return None if progress is None else check_flag("progress", progress)
