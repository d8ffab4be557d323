"""A statsmodels table whose cells stay text in every format. Imported on first use."""

import re
from collections.abc import Callable, Sequence
from copy import deepcopy
from itertools import chain
from typing import Any

from statsmodels.iolib.table import SimpleTable

Escape = Callable[[str], str]

_SPREADSHEET_CODE = re.compile(r"[=@]|[-+](?![\d.]+(e[-+]?\d+)?$|inf$)")


class TextTable(SimpleTable):
    """Holds the cells as given, and escapes them as it renders HTML, LaTeX or CSV."""

    def __init__(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], html: Escape, latex: Escape
    ) -> None:
        super().__init__(
            [list(row[1:]) for row in rows],
            headers=list(header[1:]) or None,
            stubs=[row[0] for row in rows],
            txt_fmt={"data_aligns": "r", "header_align": "r", "colsep": "  "},
        )
        self._html, self._latex = html, latex

    def _escaped(self, escape: Escape) -> Any:
        table = deepcopy(self)
        for cell in chain.from_iterable(table):
            cell.data = escape(str(cell.data))
        return table

    def as_html(self, **formats: Any) -> str:
        return SimpleTable.as_html(self._escaped(self._html), **formats)

    def as_latex_tabular(self, center: bool = True, **formats: Any) -> str:
        formats = {"replacements": {}} | formats  # statsmodels' own would escape some twice
        return SimpleTable.as_latex_tabular(self._escaped(self._latex), center, **formats)

    def as_csv(self, **formats: Any) -> str:
        return SimpleTable.as_csv(self._escaped(_csv), **({"colwidths": 0} | formats))


def _csv(text: str) -> str:
    """Quote a comma, and keep a spreadsheet from running a cell such as ``=1+1``."""
    text = "'" * bool(_SPREADSHEET_CODE.match(text)) + text
    return '"' + text.replace('"', '""') + '"' if re.search(r'[,"\r\n]', text) else text
