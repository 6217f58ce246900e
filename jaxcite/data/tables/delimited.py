"""Finding the separator and the header of delimited text, as people save it."""

import csv
import itertools
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import numpy as np
import polars as pl

from jaxcite.data.tables.table_file import TableFile, plain_name, stripped
from jaxcite.errors import InputError

SEPARATORS = ("\t", ";", "|", ",")  # In a tie the first wins: a comma may be a decimal mark or part of a text.
SAMPLED_ROWS = 50


def parse_delimited(
    path: Path, text: str, known_columns: Collection[str], is_data: Callable[[list[str]], bool]
) -> TableFile:
    csv.field_size_limit(2**31 - 1)
    known = set(map(plain_name, known_columns))
    text = _without_comments(text, known)
    separator = _separator(text, known)
    text = _with_bare_quotes_quoted(text, separator)
    if separator == " ":  # Columns lined up by hand.
        text = re.sub(r"(?m)^ +| +$| +(?= )", "", text)
    sample = list(itertools.islice(_rows(text, separator), SAMPLED_ROWS))
    if not sample:
        raise InputError(f"{path} is empty.")
    named = [index for index, (_, row) in enumerate(sample) if _names_columns(row, known, sample)]
    full = [index for index, (_, row) in enumerate(sample) if _filled(row) >= min(2, _usual_width(sample))]
    start = (named or full)[0]
    line, first = sample[start]
    holds_number = any(re.fullmatch(r"[+-]?[\d.,]+([eE][+-]?\d+)?\s*%?", cell) for cell in first)
    has_header = bool(named) or not first[0] or not (holds_number or is_data(first))
    names = first if has_header else [str(index + 1) for index in range(len(first))]

    def body() -> Iterator[tuple[int, list[str]]]:
        return itertools.islice(_rows(text, separator), start + has_header, None)

    def check_row_lengths() -> None:
        """Only a label at the end of a row may be left off, as people do when it is blank."""
        for line, row in body():
            if any(row[len(names) :]) or not known.issuperset(map(plain_name, filter(None, names[len(row) :]))):
                raise InputError(
                    f"{path}, line {line}: {len(row)} cells where the table has {len(names)} columns. Put quotes "
                    f"around a value that holds {separator!r} or a line break, and close each quote."
                )

    try:
        # A separator at the end of each row adds a blank cell, which has no name.
        width = len(names) + any(len(row) == len(names) + 1 and not row[-1] for _, row in sample[start:])
        # polars takes the width from the first line, so that is one of ours.
        numbered = separator.join(map(str, range(width))) + "\n" + text.split("\n", line - 1)[-1]
        cells = pl.read_csv(numbered.encode(), separator=separator, infer_schema=False)
    except pl.exceptions.PolarsError:
        check_row_lengths()
        raise InputError(
            f"{path} has a stray or unclosed quote. Put a value with quotes in quotes, and double its own."
        ) from None
    if cells[:, -1].has_nulls() or width > len(names):  # polars fills a short row up without a word.
        check_row_lengths()
    if f'{separator} "' in text:
        cells = cells.select(pl.all().str.replace(r'^ +"(.*)" *$', "$1"))
    cells = cells.select(stripped(pl.all()))
    cells = cells.filter(pl.any_horizontal(pl.all().is_not_null())).slice(has_header)[:, : len(names)]
    table = TableFile(
        str(path),
        _named(cells, names),
        has_header,
        lambda row: f"line {next(itertools.islice(body(), row, None))[0]}",
        semicolons=separator == ";",
    )
    # Parts that were pasted together have the header again.
    is_header = [
        column.str.strip_chars_start("\ufeff").eq_missing(name or None)
        for column, name in zip(cells[:, :3], names, strict=False)
    ]
    again = np.all(is_header, axis=0) if has_header else np.zeros(0, bool)
    return table.at_rows(np.flatnonzero(~again)) if again.any() else table


def _without_comments(text: str, known: set[str]) -> str:
    """With blank lines for those that start with # or %. The last of those at the top may name the columns."""
    top = re.match(r"(?:[#%].*\n|\s*\n)*", text)
    comments, body = (top[0], text[top.end() :]) if top else ("", text)
    if '"' not in body:  # Within quotes, such a line would be part of a cell.
        body = re.sub(r"\n#(?: .*|#.*|)(?=\n|$)", "\n", body)
    if not comments.strip():
        return comments + body

    def cells(line: str) -> list[str]:
        separator = next((each for each in SEPARATORS if each in line), None)
        return [plain_name(cell) for cell in line.split(separator)]

    last, first = comments.rstrip().rpartition("\n")[2].lstrip("#% "), cells(body.partition("\n")[0].strip())
    is_header = len(cells(last)) == len(first) and not known.isdisjoint(cells(last)) and known.isdisjoint(first)
    if not any(each in body.partition("\n")[0] for each in SEPARATORS):  # SNAP's comment may have a tab over spaces.
        last = last.replace("\t", " ")
    return "\n" * (comments.count("\n") - 1) + (last if is_header else "") + "\n" + body


def _with_bare_quotes_quoted(text: str, separator: str) -> str:
    """A quote that does not enclose a whole cell is part of its text, as in 12" or in Web of Science's titles."""
    if '"' not in text or separator == " ":
        return text
    between = re.escape(separator)
    # Among tabs, two stray quotes could otherwise enclose all that lies between them.
    enclosed = ' *"(?:[^"\t]|"")*" *' if separator == "\t" else ' *"(?:[^"]|"")*" *'
    if (
        not pl.Series([text])
        .str.replace_all(rf"(?m)(?:^|{between})(?:{enclosed}(?:{between}|$\n?))+", "\n")
        .str.contains('"')[0]
    ):
        return text
    whole, bare = enclosed.replace(")*", ")*+"), rf'[^{between}\n"]*+"[^{between}\n]*+'
    cell = rf"(?m)(?:^|(?<={between}))(?:({whole})(?={between}|$)|{bare})"
    return re.sub(cell, lambda found: found[1] or '"' + found[0].replace('"', '""') + '"', text)


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """The rows that are not blank, each with the line that it starts on."""
    reader = csv.reader((match[0] for match in re.finditer(r".*\n|.+", text)), delimiter=separator)
    line = 1
    for row in reader:
        if any(cell.strip() for cell in row):
            yield line, [cell.strip() for cell in row]
        line = reader.line_num + 1


def _separator(text: str, known: set[str]) -> str:
    """The separator that brings out a known header, or else the one that splits most rows alike."""

    def merit(separator: str) -> tuple[bool, int]:
        sample = list(itertools.islice(_rows(text, separator), SAMPLED_ROWS))
        if not sample:
            return False, 0
        width = Counter(len(row) for _, row in sample).most_common(1)[0][0]
        alike = sum(len(row) == width for _, row in sample) if width > 1 else 0
        return any(_names_columns(row, known, sample) for _, row in sample), alike

    best = max(SEPARATORS, key=merit)
    # Spaces separate only where nothing else does.
    return " " if merit(best) == (False, 0) and 2 * merit(" ")[1] > min(text.count("\n"), SAMPLED_ROWS) else best


def _names_columns(row: list[str], known: set[str], sample: list[tuple[int, list[str]]]) -> bool:
    """A title may be a known name too, but it fills one cell only."""
    # A blank first cell is the name that pandas gives its index.
    names = [plain_name(cell) for cell in row if set(cell).isdisjoint(SEPARATORS)]
    return not known.isdisjoint(names) and _filled(row) + (not row[0]) >= min(2, _usual_width(sample))


def _filled(row: list[str]) -> int:
    return sum(map(bool, row))


def _usual_width(sample: list[tuple[int, list[str]]]) -> int:
    return Counter(_filled(row) for _, row in reversed(sample)).most_common(1)[0][0]


def _named(cells: pl.DataFrame, names: list[str]) -> pl.DataFrame:
    """The columns under their names, less those that have neither a name nor a value. A repeated name is numbered."""
    named, uses = {}, Counter[str]()
    for name, column in zip(names, cells, strict=True):
        if name or column.count():
            uses[name.casefold()] += 1
            named[name if uses[name.casefold()] == 1 else f"{name} ({uses[name.casefold()]})"] = column
    return pl.DataFrame(named)
