"""What every result shares."""

import io
import os
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from .._options import check_flag
from .._typing import Array
from ..exceptions import Note
from .io.archive import load, save, write
from .io.estimates_only import estimates_only
from .summary import Section, Summary, one_line


@dataclass(frozen=True, repr=False, eq=False)
class Results(ABC):
    """A fitted model.

    Results are frozen dataclasses whose fields are plain data or records of plain data, which
    is what lets one mechanism save them all. Everything else is derived on first use.
    """

    #: The warnings and remarks about this fit, which the summary repeats.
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
    def _sections(self) -> list[Section]: ...

    def _remarks(self) -> Sequence[str]:
        """Notes that depend on nothing but the kind of fit."""
        return ()

    def summary(self) -> Summary:
        """Report the fit. The report prints as text, shows as HTML, and has ``as_latex()``."""
        return self._report(self._sections())

    def _report(self, sections: list[Section]) -> Summary:
        notes = [note.text for note in self.notes]
        return Summary(self._title(), self._facts(), sections, [*notes, *self._remarks()])

    def save(self, path: str | os.PathLike[str], data: bool = True) -> None:
        """Write the fit to a file that :func:`robustsel.load` reads.

        Parameters
        ----------
        path : path
            A file that is already there is replaced only once the new one is complete.
        data : bool
            False leaves out every row and row label. The fit still predicts and summarises.
        """
        save(self if check_flag("data", data) else self._without_rows(), path)

    def _without_rows(self) -> Any:
        return estimates_only(self)

    def _estimate_sections(self) -> list[Section]:
        """The sections of the summary that name no row."""
        return [section for section in self._sections() if section.title.startswith("Coefficients")]

    def __reduce__(self) -> tuple[Any, ...]:
        file = io.BytesIO()
        write(self, file)
        return load, (file,)

    # A fit never changes, and a copy made by pickling would lose the caller's functions.
    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {one_line(self._headline(), 200)}>"


def per_row(values: Array, used: Array, index: pd.Index, name: str) -> pd.Series:
    """Spread values of the used rows over all input rows: False or NaN for the others."""
    full = np.zeros(len(used), bool) if values.dtype == bool else np.full(len(used), np.nan)
    full[used] = values
    return pd.Series(full, index=index, name=name, copy=False)
