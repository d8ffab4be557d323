"""The one summary builder: tables of plain text cells, shown as text, HTML or LaTeX."""

import html
import math
import textwrap
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from .._records import saved_as

WIDTH = 78
MAX_ROWS = 40
_MAX_CELL = 60
_LATEX = {
    **{character: "\\" + character for character in "&%$#_{}"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def number(value: float, digits: int = 4) -> str:
    """Write a number to some significant digits, and NaN as a blank."""
    if math.isnan(value):
        return ""
    if 10**digits <= abs(value) < 1e9:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}".rstrip(".") if value else "0"


def p_value(value: float) -> str:
    return "" if math.isnan(value) else "<0.001" if value < 0.001 else f"{value:.3f}"


def one_line(text: object, most: int = _MAX_CELL) -> str:
    """Make a user's text safe for one line of output, and shorten it in the middle."""
    line = "".join(" " if unicodedata.category(c) in ("Cc", "Zl", "Zp") else c for c in str(text))
    return line if len(line) <= most else f"{line[: most // 2 - 1]}...{line[2 - most // 2 :]}"


@saved_as("Table")
@dataclass(frozen=True)
class Section:
    """Rows of text under a header. The first cell of each row labels it."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    footer: str = ""


@dataclass(frozen=True, repr=False)
class Summary:
    """A report that prints as text, shows as HTML in a notebook, and converts to LaTeX."""

    title: str
    facts: Sequence[tuple[str, str]]
    sections: Sequence[Section]
    notes: Sequence[str]

    @property
    def tables(self) -> list[Any]:
        """The facts and each section with rows, as statsmodels ``SimpleTable`` objects."""
        facts = Section("", (), [(f"{name}:", value) for name, value in self.facts])
        return [_simple(table) for table in (facts, *self.sections) if table.rows]

    def as_text(self) -> str:
        """Render as plain text."""
        indent = max((len(name) for name, _ in self.facts), default=0) + 3
        lines = [self.title, "=" * WIDTH]
        lines += [_wrap(value, f"{name}:".ljust(indent)) for name, value in self.facts]
        for table in self.sections:
            lines += ["", one_line(table.title, 200)]
            if table.rows:
                lines.append(
                    _simple(table, one_line).as_text(table_dec_above="-", table_dec_below="-")
                )
            if table.footer:
                lines.append(_wrap(table.footer))
        if self.notes:
            lines += ["", "Notes"]
            lines += [_wrap(note, f"[{k}] ") for k, note in enumerate(self.notes, 1)]
        return "\n".join(line.rstrip() for line in "\n".join(lines).splitlines())

    def as_html(self) -> str:
        """Render as HTML, with all names escaped."""
        left = '<td style="text-align: left">'
        facts = "".join(f"<tr><th>{_html(k)}</th>{left}{_html(v)}</td></tr>" for k, v in self.facts)
        parts = [f"<p><strong>{_html(self.title)}</strong></p>", f"<table>{facts}</table>"]
        for table in self.sections:
            parts.append(f"<p><strong>{_html(table.title)}</strong></p>")
            if table.rows:
                parts.append(_simple(table).as_html())
            if table.footer:
                parts.append(f"<p>{_html(table.footer)}</p>")
        if self.notes:
            parts.append(
                "<ol>" + "".join(f"<li>{_html(note)}</li>" for note in self.notes) + "</ol>"
            )
        # The classes keep MathJax away from dollar signs in names.
        return '<div class="tex2jax_ignore mathjax_ignore">\n' + "\n".join(parts) + "\n</div>"

    def as_latex(self) -> str:
        """Render as LaTeX, with all names escaped. It needs the ``booktabs`` package."""
        facts = _tabular(r"lp{0.7\linewidth}", (), self.facts)
        parts = [rf"\noindent\textbf{{{_latex(self.title)}}}", facts]
        for table in self.sections:
            parts.append(rf"\medskip\noindent\textbf{{{_latex(table.title)}}}")
            if table.rows:
                parts.append(
                    _tabular("l" + "r" * (len(table.rows[0]) - 1), table.header, table.rows)
                )
            if table.footer:
                parts.append(rf"\smallskip\noindent {_latex(table.footer)}")
        parts += [
            rf"\smallskip\noindent{{\small [{k}] {_latex(note)}}}"
            for k, note in enumerate(self.notes, 1)
        ]
        return "\n\n".join(parts) + "\n"

    __str__ = __repr__ = as_text
    _repr_html_ = as_html


def _wrap(text: str, label: str = "") -> str:
    # "name = value" stays on one line. The glue is a control character, which one_line removes.
    return textwrap.fill(
        one_line(text, 2000).replace(" = ", "\0=\0"), WIDTH, initial_indent=label,
        subsequent_indent=" " * len(label), break_on_hyphens=False,
    ).replace("\0", " ")  # fmt: skip


def _html(text: str) -> str:
    return html.escape(one_line(text, 2000))


def _latex(text: str) -> str:
    return "".join(_LATEX.get(character, character) for character in one_line(text, 2000))


def _simple(table: Section, shorten: Callable[[str], str] = str) -> Any:
    from .tables import TextTable

    rows = [list(map(shorten, row)) for row in table.rows]
    return TextTable(list(map(shorten, table.header)), rows, html=_html, latex=_latex)


def _tabular(columns: str, header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    head = [line(header), r"\midrule"] if header else []
    body = [r"\toprule", *head, *map(line, rows), r"\bottomrule"]
    return "\n".join([rf"\noindent\begin{{tabular}}{{{columns}}}", *body, r"\end{tabular}"])
