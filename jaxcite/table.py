"""A table that exports as Markdown, LaTeX, CSV or HTML, in each of which text stays text."""

import csv
import html
import io
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxcite.errors import check_choice
from jaxcite.files import write_atomically

FORMULA = r"'*[=+\-@\t\r]"  # Quotes in front count too, so that taking one quote off always restores the text.
SUFFIXES = (".md", ".tex", ".csv")
MISSING = "–"

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # At the start of a row, these two would be read as part of the \\ before.
    "*": "{*}",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "–": "--",
}


class Number(str):
    """A formatted number, which is aligned right and may begin with a sign."""


@dataclass(frozen=True)
class Table:
    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    notes: Sequence[str] = ()
    """Caveats. An exported file travels alone, so it carries them."""

    @property
    def _full_caption(self) -> str:
        return ". ".join(part.rstrip(".") for part in (self.caption, *self.notes) if part)

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers only."""
        return [all(isinstance(row[index], Number) for row in self.rows) for index in range(len(self.columns))]

    def to_markdown(self) -> str:
        header, *rows = ([_markdown(cell) for cell in row] for row in (self.columns, *self.rows))
        rule = ["---:" if right else "---" for right in self.numeric]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join(lines + (["", _markdown(self._full_caption)] if self.caption else [])) + "\n"

    def to_latex(self) -> str:
        """A `table` environment, for the booktabs package."""
        header, *rows = (" & ".join(map(_latex, row)) + r" \\" for row in (self.columns, *self.rows))
        alignment = "".join("r" if right else "l" for right in self.numeric)
        caption = [rf"\caption{{{_latex(self._full_caption)}}}"] if self.caption else []
        body = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
        return "\n".join([r"\begin{table}", r"\centering", *caption, *body, r"\end{tabular}", r"\end{table}", ""])

    def to_csv(self) -> str:
        text = io.StringIO()
        about = [self._full_caption] * bool(self.caption)
        rows = [*self.columns, *["about"] * len(about)], *([*row, *about] for row in self.rows)
        csv.writer(text).writerows(map(_csv, row) for row in rows)
        return text.getvalue()

    def to_html(self) -> str:
        def line(row: Sequence[str], tag: str) -> str:
            opening = [f'<{tag} class="number">' if right else f"<{tag}>" for right in self.numeric]
            cells = (f"{start}{html.escape(cell)}</{tag}>" for start, cell in zip(opening, row, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        rows = "".join([line(self.columns, "th"), *(line(row, "td") for row in self.rows)])
        return f"<table><caption>{html.escape(self.caption)}</caption>{rows}</table>"

    def save(self, path: str | Path) -> None:
        """Write the table in the format that the suffix names: .md, .tex or .csv."""
        path = Path(path)
        check_choice("table format", path.suffix.lower(), SUFFIXES)
        export = {".md": self.to_markdown, ".tex": self.to_latex, ".csv": self.to_csv}[path.suffix.lower()]
        write_atomically(path, export().encode())

    def __str__(self) -> str:
        """Aligned plain text, which no terminal width cuts short."""
        rows = [[_one_line(cell) for cell in row] for row in (self.columns, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        forms = [f"{'>' if right else '<'}{width}" for right, width in zip(self.numeric, widths, strict=True)]
        lines = ["  ".join(map(format, row, forms)).rstrip() for row in rows]
        return "\n".join(([self.caption, ""] if self.caption else []) + lines)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _markdown(cell: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", _one_line(cell))


def _latex(cell: str) -> str:
    return _one_line(cell.replace("-", "−", isinstance(cell, Number))).translate(str.maketrans(_LATEX))


def _csv(cell: str) -> str:
    if isinstance(cell, Number):
        return "" if cell == MISSING else cell
    return as_text(cell)


def as_text(cell: str) -> str:
    """`cell` for a CSV file, with a quote in front if a spreadsheet would run it as a formula.

    >>> [as_text(cell) for cell in ("=1+1", "-1", "-1+1", "a=b")]
    ["'=1+1", '-1', "'-1+1", 'a=b']
    """
    return f"'{cell}" if re.match(FORMULA, cell) and not re.fullmatch(r"-\d+", cell) else cell
