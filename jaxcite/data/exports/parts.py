"""Reading a file of papers in whatever form it has, and joining the parts of one export."""

import dataclasses
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import polars as pl

from jaxcite.data.columns import Columns
from jaxcite.data.exports import json_records, tagged_text
from jaxcite.data.exports.formats import FORMATS, format_of
from jaxcite.data.tables import names
from jaxcite.data.tables.formats import first_text, read_table
from jaxcite.data.tables.source import Format, Source
from jaxcite.data.tables.table_file import TableFile
from jaxcite.errors import InputError


def read_papers(path: Path, columns: Columns, before: Columns) -> tuple[TableFile, Format | None]:
    """A table of nodes, and the export's format if it is one."""
    named = [name for each in (columns, before) for name in each.named_in_nodes()]
    if path.name.lower().endswith(json_records.SUFFIXES):
        return json_records.read_records(path, named)
    if re.match(tagged_text.SIGNATURE, first_text(path)):
        table = tagged_text.read_tagged(path)
    else:
        signatures = [each.signature[0] for each in FORMATS]
        table = read_table(path, [*named, *signatures, *names.ID, *names.LABEL, *names.SPLIT, *names.SOURCE])
    if json_records.INVERTED_INDEX in table.cells.columns and table.find(["abstract"]) is None:  # Saved by pandas.
        words = table.text(json_records.INVERTED_INDEX).str.replace_all(json_records.PLACES_OF_WORD, " ")
        table = dataclasses.replace(table, cells=table.cells.with_columns(abstract=words))
    return table, format_of(table)


def looks_like_export(path: Path) -> bool:
    """From the start of a file alone, so that a folder's other files are not read."""
    if path.suffix.lower() == ".xlsx":
        return format_of(read_table(path, [each.signature[0] for each in FORMATS])) is not None
    start = first_text(path).replace("\0", "").lstrip("\ufffd")  # So that a part in UTF-16 is refused, not passed over.
    if path.name.lower().endswith(json_records.SUFFIXES):
        return bool(re.search(json_records.SIGNATURE, start))
    cells = {cell.strip('"\ufeff ').casefold() for line in start.splitlines()[:5] for cell in re.split("[,;\t]", line)}
    has_signature = any(cells.issuperset(map(str.casefold, each.signature)) for each in FORMATS)
    return has_signature or bool(re.match(tagged_text.SIGNATURE, start))


def joined(name: str, parts: Sequence[tuple[TableFile, Format | None]]) -> Source:
    """One table of all parts. A paper that several of them hold is kept once, with all that any of them says."""
    known = parts[0][1]
    if other := next((table for table, each in parts if each != known), None):
        raise InputError(f"{parts[0][0].name} and {other.name} are exports of different formats. Give one at a time.")
    tables = [table for table, _ in parts]
    table = tables[0] if len(tables) == 1 else _stacked(name, tables)
    if known is None or (key := table.find(known.id)) is None:
        return Source(table, format=known)
    is_first = table.cells[key].is_first_distinct() | table.cells[key].is_null()
    if is_first.all():
        return Source(table, format=known)
    merged = table.cells.select(pl.all().fill_null(pl.all().drop_nulls().first().over(key)))
    once = TableFile(table.name, merged, True, table.place).at_rows(np.flatnonzero(is_first.to_numpy()))
    return Source(
        once, format=known, notes=[f"{(~is_first).sum():,} papers were there more than once, and are kept once."]
    )


def _stacked(name: str, tables: Sequence[TableFile]) -> TableFile:
    starts = np.cumsum([0, *(table.cells.height for table in tables)])

    def place(row: int) -> str:
        part = int(np.searchsorted(starts, row, side="right")) - 1
        return f"{Path(tables[part].name).name}, {tables[part].place(row - int(starts[part]))}"

    return TableFile(name, pl.concat([table.cells.cast(pl.String) for table in tables], how="diagonal"), True, place)
