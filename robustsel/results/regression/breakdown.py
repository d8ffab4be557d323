"""How many bad rows a fit withstands, overall and in the levels of its factors."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..._design import Design
from ..._estimators.regression.refit import RobustFit
from ..._records import saved_as
from ..._typing import Array
from ...exceptions import counted


@saved_as("Level")
@dataclass(frozen=True)
class Level:
    """One level of a factor, with its number of rows and how many of them are flagged."""

    factor: str
    level: Any
    rows: int
    flagged: int

    @property
    def tolerated(self) -> int:
        """The most bad rows that leave the level's good rows in the majority."""
        return (self.rows - 1) // 2

    @property
    def margin(self) -> int:
        """Further bad rows in this level that would be tolerated."""
        return self.tolerated - self.flagged

    def __str__(self) -> str:
        rows = counted(self.tolerated, "bad row")
        return (
            f"{self.factor} = {self.level} tolerates {rows} of {self.rows:,}; "
            f"{self.flagged:,} flagged"
        )


@saved_as("Breakdown")
@dataclass(frozen=True)
class Breakdown:
    """How many bad rows the fit is guaranteed to withstand.

    The bound is the theorem's, which holds for fixed penalties and an exact search.

    Attributes
    ----------
    point : float
        The smallest share of bad rows that might carry the coefficients away.
    h : int
        Rows in the trimmed fit.
    tolerated, flagged : int
        Bad rows that cannot do so, and rows flagged.
    nobs : int
        Rows used.
    weakest_level : Level or None
        The factor level with the smallest margin, if the model has a factor. A level's effect
        rests on that level's rows alone, so far fewer bad rows can move it.
    """

    point: float
    h: int
    tolerated: int
    flagged: int
    nobs: int
    weakest_level: Level | None = None

    @property
    def margin(self) -> int:
        """Further bad rows that would be tolerated."""
        return self.tolerated - self.flagged

    def __str__(self) -> str:
        rows = counted(self.tolerated, "bad row")
        return f"tolerates {rows} of {self.nobs:,}; {self.flagged:,} flagged"


def breakdown_of(design: Design, fit: RobustFit) -> Breakdown:
    levels, n = _weakest_levels(design, fit.flagged), len(fit.flagged)
    return Breakdown(
        point=fit.bound / n,
        h=fit.h,
        tolerated=fit.bound - 1,
        flagged=int(fit.flagged.sum()),
        nobs=n,
        weakest_level=min(levels, key=lambda level: level.margin, default=None),
    )


def _weakest_levels(design: Design, outliers: Array) -> Iterator[Level]:
    for name, (levels, codes) in design.factors.items():
        rows = np.bincount(codes)
        flagged = np.bincount(codes[outliers], minlength=len(rows))
        k = np.argmin(np.where(rows > 0, (rows - 1) // 2 - flagged, len(codes)))
        yield Level(name, levels[k], int(rows[k]), int(flagged[k]))
