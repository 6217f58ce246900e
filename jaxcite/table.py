"""A table that exports as Markdown, LaTeX, CSV or HTML, in each of which text stays text."""

import csv
import html
import io
import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from jaxcite.errors import check_choice
from jaxcite.outputs import write_output

FORMULA = r"'*[=+\-@\t\r]"  # Quotes in front count too, so that taking one quote off always restores the text.
SUFFIXES = (".md", ".tex", ".csv")
MISSING = "–"
LATEX_CHARACTERS = 74  # What a line of LaTeX's article class holds in small type, with two between columns.

_LATEX = {char: f"\\{char}" for char in "&%$#_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",  # At the start of a row, these two would be read as part of the \\ before.
    "*": "{*}",
    "≥": r"$\geq$",
    "±": r"$\pm$",
    "−": "$-$",
    "×": r"$\times$",
    "–": "--",
    "…": r"\ldots{}",
    "β": r"$\beta$",
    "₀": "$_0$",
}


class Number(str):
    """A formatted number, which is aligned right and may begin with a sign."""


class Bold(Number):
    """A number that stands out: in bold where the format has that, and else with a star."""


@dataclass(frozen=True)
class Table:
    """Rows of text, to print or to export."""

    columns: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    notes: Sequence[str] = ()
    """Caveats. An exported file travels alone, so it carries them."""
    naming_columns: int = 1
    """How many columns say what a row is. They are repeated where LaTeX needs several blocks."""

    @property
    def _full_caption(self) -> str:
        return ". ".join(part.rstrip(".") for part in (self.caption, *self.notes) if part)

    @property
    def numeric(self) -> list[bool]:
        """For each column, whether it holds numbers only."""
        return [all(isinstance(row[index], Number) for row in self.rows) for index in range(len(self.columns))]

    def to_markdown(self) -> str:
        header, *rows = ([_marked(cell, "**{}**", _markdown) for cell in row] for row in (self.columns, *self.rows))
        rule = ["---:" if right else "---" for right in self.numeric]
        lines = [f"| {' | '.join(row)} |" for row in (header, rule, *rows)]
        return "\n".join(lines + (["", _markdown(self._full_caption)] if self.caption else [])) + "\n"

    def to_latex(self) -> str:
        """A `table` environment, for the booktabs package. Columns that a page cannot hold go on in a block below."""
        lines = [r"\begin{table}", r"\centering\small\setlength{\tabcolsep}{4pt}"]
        if self.caption:
            lines.append(rf"\caption{{{_latex(self.caption)}}}")
        numeric = self.numeric
        for block in self._latex_blocks():
            cells = ([_marked(row[i], r"\textbf{{{}}}", _latex) for i in block] for row in (self.columns, *self.rows))
            header, *rows = (" & ".join(row) + r" \\" for row in cells)
            alignment = "".join("r" if numeric[index] else "l" for index in block)
            lines += [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule"]
            lines += [r"\end{tabular}", r"\par\smallskip"]
        if self.notes:
            lines.append(rf"{{\footnotesize\raggedright {_latex(' '.join(self.notes))}\par}}")
        return "\n".join([*lines, r"\end{table}", ""])

    def _latex_blocks(self) -> list[list[int]]:
        widths = [2 + max(map(len, column)) for column in zip(self.columns, *self.rows, strict=True)]
        naming = list(range(min(self.naming_columns, len(widths))))
        blocks = [list(naming)]
        for index in range(len(naming), len(widths)):
            if blocks[-1] != naming and sum(widths[each] for each in (*blocks[-1], index)) > LATEX_CHARACTERS:
                blocks.append(list(naming))
            blocks[-1].append(index)
        return blocks

    def to_csv(self) -> str:
        rows = [list(map(_csv, row)) for row in (self.columns, *self.rows)]
        if self.caption:
            rows = [[*rows[0], "about"], *([*row, as_text(self._full_caption)] for row in rows[1:])]
        csv.writer(text := io.StringIO()).writerows(rows)
        return text.getvalue()

    def to_html(self) -> str:
        def line(row: Sequence[str], tag: str) -> str:
            opening = [f'<{tag} class="number">' if right else f"<{tag}>" for right in self.numeric]
            texts = (_marked(cell, "<b>{}</b>", html.escape) for cell in row)
            cells = (f"{start}{text}</{tag}>" for start, text in zip(opening, texts, strict=True))
            return f"<tr>{''.join(cells)}</tr>"

        rows = "".join([line(self.columns, "th"), *(line(row, "td") for row in self.rows)])
        return f"<table><caption>{html.escape(self.caption)}</caption>{rows}</table>"

    def _repr_html_(self) -> str:
        return self.to_html() + "".join(f"<p>Note: {html.escape(note)}</p>" for note in self.notes)

    def save(self, path: str | Path, *, overwrite: bool = False) -> None:
        """Write the table in the format that the suffix names: .md, .tex or .csv."""
        path = Path(path)
        check_choice("table format", path.suffix.lower(), SUFFIXES)
        export = {".md": self.to_markdown, ".tex": self.to_latex, ".csv": self.to_csv}[path.suffix.lower()]
        write_output(path, export().encode(), overwrite=overwrite)

    def __str__(self) -> str:
        """Aligned plain text, which no terminal width cuts short."""
        rows = [[_marked(cell, "*{}", _one_line) for cell in row] for row in (self.columns, *self.rows)]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        rows.insert(1, ["-" * width for width in widths])
        forms = [f"{'>' if right else '<'}{width}" for right, width in zip(self.numeric, widths, strict=True)]
        lines = ["  ".join(map(format, row, forms, strict=True)).rstrip() for row in rows]
        return "\n".join(([self.caption, ""] if self.caption else []) + lines)


def percent(share: float | None, form: str = ".2f") -> Number:
    """A share in percentage points, or a dash where there is none."""
    return Number(MISSING if share is None or not math.isfinite(share) else format(100 * share, form))


def _marked(cell: str, bold: str, escape: Callable[[str], str]) -> str:
    return bold.format(escape(cell)) if isinstance(cell, Bold) else escape(cell)


def _one_line(text: str) -> str:
    return re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text)


def _markdown(cell: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|~&$])", r"\\\1", _one_line(cell))


def _latex(cell: str) -> str:
    return _one_line(cell.replace("-", "−", isinstance(cell, Number))).translate(str.maketrans(_LATEX))


def _csv(cell: str) -> str:
    if isinstance(cell, Bold):
        return f"{cell} *"
    if isinstance(cell, Number):
        return "" if cell == MISSING else cell
    return as_text(cell)


def as_text(cell: str) -> str:
    """`cell` for a CSV file, with a quote in front if a spreadsheet would run it as a formula.

    >>> [as_text(cell) for cell in ("=1+1", "-1", "-1+1", "a=b")]
    ["'=1+1", '-1', "'-1+1", 'a=b']
    """
    return f"'{cell}" if re.match(FORMULA, cell) and not re.fullmatch(r"-\d+", cell) else cell
