"""A fit that was saved without its rows."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from .._records import saved_as
from ..exceptions import DataError
from .base import Results
from .regression.prediction import Predictor
from .summary import Section


class RowsNotSavedError(DataError, AttributeError):
    """The fit was saved with ``data=False``, and this needs the full fit."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"{what} is not available, because this fit was saved with data=False and holds no "
            "rows. Save the original fit with data=True."
        )


@saved_as("RowlessResults")
@dataclass(frozen=True, repr=False, eq=False)
class RowlessResults(Results):
    """What :func:`robustsel.load` returns for a fit saved with ``data=False``."""

    _values: dict[str, Any]
    _answers: dict[str, Any]
    _texts: tuple[str, str]
    _fact_lines: list[tuple[str, str]]
    _estimates: list[Section]
    _predictor: Predictor | None

    @property
    def nobs(self) -> int:
        return self._values["nobs"]

    @property
    def converged(self) -> bool:
        return self._values["converged"]

    @property
    def tuning(self) -> dict[str, Any]:
        return dict(self._values["tuning"])

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        if name in self._values:
            value = self._values[name]
            return value.copy() if isinstance(value, pd.Series | pd.DataFrame | list) else value
        if name not in self._answers:
            raise RowsNotSavedError(name)

        def answer(*arguments: Any, **options: Any) -> Any:
            if arguments or options:
                raise RowsNotSavedError(f"{name}() with options")
            return self._answers[name].copy()

        return answer

    def predict(self, newdata: Any = None, *, which: str = "mean") -> Any:
        """Predict the response for new data, as the full fit does."""
        if newdata is None or self._predictor is None:
            raise RowsNotSavedError("predict() without new data")
        return self._predictor.predict(newdata, which)

    def _title(self) -> str:
        return self._texts[0]

    def _headline(self) -> str:
        return self._texts[1]

    def _facts(self) -> list[tuple[str, str]]:
        return self._fact_lines

    def _sections(self) -> list[Section]:
        return self._estimates

    def _remarks(self) -> list[str]:
        return ["Saved without its rows, and without the details of notes, which can name rows."]

    def _without_rows(self) -> Any:
        return self
