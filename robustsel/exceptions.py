"""Errors and warnings, and the notes that carry warnings into a summary."""

import sys
import warnings
from collections.abc import Iterable
from dataclasses import dataclass

from ._records import saved_as


class FormulaError(ValueError):
    """The formula cannot be read, or does not match the data."""


class DataError(ValueError):
    """The data cannot be used as it stands."""


class RobustselWarning(UserWarning):
    """Base class of every warning that robustsel gives."""


class AliasedColumnWarning(RobustselWarning):
    """A constant, duplicate or collinear column was set aside."""


class AmbiguousFitWarning(RobustselWarning):
    """Two fits of nearly equal merit flag different rows."""


class BreakdownWarning(RobustselWarning):
    """The flagged rows exhaust what the fit is guaranteed to tolerate."""


class ConvergenceWarning(RobustselWarning):
    """A solver stopped before it met its optimality conditions."""


class ExtrapolationWarning(RobustselWarning):
    """A B-spline was evaluated beyond its boundary knots."""


class FewClustersWarning(RobustselWarning):
    """There are too few clusters for reliable standard errors."""


class FewRowsWarning(RobustselWarning):
    """There are too few rows to check the model."""


class InvalidValueWarning(RobustselWarning):
    """A transform is undefined for some rows, which were left out."""


class MissingRowsWarning(RobustselWarning):
    """A large share of the rows was left out for missing values."""


class SeparationWarning(RobustselWarning):
    """A term predicts some rows perfectly, so its ordinary estimate would be infinite."""


class TiesWarning(RobustselWarning):
    """Many responses share one value."""


class UnreliableLevelWarning(RobustselWarning):
    """The effect of a factor level rests on a lone row or on a minority of its rows."""


class WildRowsWarning(RobustselWarning):
    """A few wild rows drive a fit that is not robust."""


@saved_as("Note")
@dataclass(frozen=True)
class Note:
    """A remark for the summary. ``warning`` names the class that also announces it, if any."""

    text: str
    warning: str | None = None

    @classmethod
    def warn(cls, category: type[RobustselWarning], text: str) -> "Note":
        return cls(text, category.__name__)


def warn_user(text: str, category: type[RobustselWarning]) -> None:
    """Give a warning as coming from the nearest line outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("robustsel."):
        frame, level = frame.f_back, level + 1
    warnings.warn(text, category, stacklevel=level)


def listing(items: Iterable[object], most: int = 5) -> str:
    """Join the first few items for a message, and count the rest."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def counted(count: int, noun: str) -> str:
    """Write ``1 row`` or ``1,200 rows``."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
