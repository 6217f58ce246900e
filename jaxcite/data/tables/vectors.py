"""Cells that hold a whole vector as text, or a list of the features that a node has."""

import dataclasses
from collections.abc import Collection

import numpy as np
import polars as pl

from jaxcite.data.tables.table_file import TableFile

NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"
NUMBERS = rf"{NUMBER}(?:(?:\s*[,;]\s*|\s+){NUMBER})*"
LIST = rf"^(?:[\[(]\s*(?:{NUMBERS})?\s*[\])]|{NUMBERS})$"
# With a decimal comma, or with marks between thousands, these are single numbers.
ONE_NUMBER = r"^[+-]?(?:\d*[.,]?\d+|\d{1,3}(?:[,. ]\d{3})+(?:[.,]\d+)?)(?:[eE][+-]?\d+)?$"
SAMPLED_CELLS = 20


def with_vectors(table: TableFile, not_these: Collection[str | None]) -> tuple[TableFile, list[str]]:
    """The table with a column for each number of a vector; and the columns that list indices, and so are text."""
    columns, parts, index_lists = [], set(table.vector_parts), []
    for column in table.cells:
        lists = None if column.name in not_these else _lists_of_numbers(column)
        if lists is not None and _are_indices(lists):
            index_lists.append(column.name)
        elif lists is not None:
            vectors = _as_columns(table, lists)
            columns += vectors
            parts.update(each.name for each in vectors)
            continue
        columns.append(column)
    cells = pl.DataFrame({column.name: column for column in columns})
    return dataclasses.replace(table, cells=cells, vector_parts=frozenset(parts)), index_lists


def _lists_of_numbers(column: pl.Series) -> pl.Series | None:
    if column.dtype != pl.String or not column.head(SAMPLED_CELLS).str.contains(LIST).all():
        return None
    if column.cast(pl.Float64, strict=False).count() == column.count():
        return None
    if column.str.contains(ONE_NUMBER).all() or not column.str.contains(LIST).all():
        return None
    return column.str.extract_all(NUMBER).cast(pl.List(pl.Float32))


def _are_indices(lists: pl.Series) -> bool:
    """Whole numbers from 0, which differ in count from node to node, or rise within every node."""
    values = lists.explode().drop_nulls()
    if not ((values % 1 == 0) & (values >= 0)).all():
        return False
    rising = lists.list.diff(null_behavior="drop").list.min().fill_null(1) > 0
    return bool(rising.all()) or _are_ragged(lists)


def _are_ragged(lists: pl.Series) -> bool:
    """More than a stray row differs in length."""
    lengths = lists.list.len().drop_nulls()
    return bool((lengths != lengths.mode().max()).sum() > len(lengths) / 10)


def _as_columns(table: TableFile, lists: pl.Series) -> list[pl.Series]:
    lengths = lists.list.len()
    width = int(np.max(lengths.drop_nulls().mode().to_numpy()))
    table.refuse_any(
        lengths != width,
        lambda row: (
            f"column {lists.name!r} has {lengths[row]} numbers where the others have {width}. If it holds no "
            "vectors, name it with --text-columns or --ignore-columns."
        ),
    )
    return [lists.list.get(index).alias(f"{lists.name}_{index}") for index in range(width)]
