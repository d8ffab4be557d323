"""What every result shares."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._typing import Array
from ..exceptions import Note
from .summary import Summary, Table, one_line


@dataclass(frozen=True, repr=False, eq=False)
class Results(ABC):
    """A fitted model.

    Results are frozen dataclasses whose fields are plain data or records of plain data, which
    is what lets one mechanism save them all. Everything else is derived on first use.
    """

    notes: tuple[Note, ...]

    @property
    @abstractmethod
    def nobs(self) -> int:
        """Number of rows used."""

    @property
    @abstractmethod
    def converged(self) -> bool:
        """Whether the solver met its optimality conditions."""

    @property
    @abstractmethod
    def tuning(self) -> dict[str, Any]:
        """The penalties and other settings of the fit, whether given or tuned."""

    @abstractmethod
    def _title(self) -> str: ...

    @abstractmethod
    def _headline(self) -> str: ...

    @abstractmethod
    def _facts(self) -> list[tuple[str, str]]: ...

    @abstractmethod
    def _sections(self) -> list[Table]: ...

    def _remarks(self) -> Sequence[str]:
        """Notes that depend on nothing but the kind of fit."""
        return ()

    def summary(self) -> Summary:
        """Report the fit. The report prints as text, shows as HTML, and has ``as_latex()``."""
        notes = [note.text for note in self.notes]
        return Summary(self._title(), self._facts(), self._sections(), [*notes, *self._remarks()])

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {one_line(self._headline(), 200)}>"


def per_row(values: Array, used: Array, index: pd.Index, name: str) -> pd.Series:
    """Spread values of the used rows over all input rows: False or NaN for the others."""
    full = np.zeros(len(used), bool) if values.dtype == bool else np.full(len(used), np.nan)
    full[used] = values
    return pd.Series(full, index=index, name=name, copy=False)
