"""The table of edges, whose ends are looked up among the nodes' ids."""

from collections.abc import Callable

import numpy as np
import polars as pl
from jaxtyping import Float

from jaxcite.data.columns import Columns
from jaxcite.data.tables.names import SOURCE, TARGET, WEIGHT
from jaxcite.data.tables.table_file import TableFile
from jaxcite.errors import InputError, quoted, some_of
from jaxcite.graph.edge_list import EdgeList

NEARLY_ALL = 0.9

RESPELLINGS: dict[str, Callable[[pl.Series], pl.Series]] = {
    "the two tables write ids in different letter case": lambda ids: ids.str.to_lowercase(),
    "one table has had its ids turned into numbers, which adds or drops zeros": lambda ids: ids.cast(
        pl.Float64, strict=False
    ),
}


def read_edges(
    table: TableFile, ids: pl.Series, columns: Columns, before: Columns, notes: list[str]
) -> tuple[EdgeList, int]:
    """The edges between nodes, and how many others were dropped, which `notes` is told."""
    named_ends = end_columns(table, ids, columns, before)
    ends = [table.text(name).fill_null("") for name in named_ends]
    indices = pl.int_range(len(ids), eager=True)
    senders, receivers = (
        end.replace_strict(ids, indices, default=-1, return_dtype=pl.Int64).to_numpy() for end in ends
    )
    known = (senders >= 0) & (receivers >= 0)
    if dropped := int((~known).sum()):
        row = int(np.argmin(known))
        example = f"{table.place(row)}: {quoted(ends[int(senders[row] >= 0)][row])}"
        summary = (
            f"{table.name}: {dropped:,} of {len(known):,} edges have an end that is not a node's id, as on {example}."
        )
        cause = _likely_cause(pl.concat([ends[0].filter(senders < 0), ends[1].filter(receivers < 0)]), ids)
        if dropped >= NEARLY_ALL * len(known):
            cause = cause or "the edges use row numbers or another kind of id, or the wrong columns were read"
            raise InputError(
                f"{summary} Most likely {cause}. The nodes' ids, in column {ids.name!r}, begin "
                f"{some_of(ids[:3].to_list())}; --id-column names another."
            )
        notes.append(f"{summary} They were left out." + (f" It looks as if {cause}." if cause else ""))
    if not table.has_header and [end[:1].to_list() for end in ends] == [["0"], ["1"]] and _first_is_alone(ends):
        notes.append(
            f"{table.name}, {table.place(0)}: 0 and 1 were read as an edge. If they are the names that pandas "
            "gives to columns, put source and target in their place."
        )
    others, weights = table.without(named_ends), None
    try:
        weights = _weights(others, columns, before)
    except InputError as error:
        if columns.weight_column is not None:
            raise
        notes.append(f"{error} So the edges have no weights.")
    named = [part for name in columns.edge_columns or before.edge_columns or [] for part in others.columns_of(name)]
    features = others.numbers(named, np.float32)[known] if named else None
    return EdgeList(senders[known], receivers[known], None if weights is None else weights[known], features), dropped


def _weights(others: TableFile, columns: Columns, before: Columns) -> Float[np.ndarray, " listed"] | None:
    """From the columns beside the two ends. In a table without a header, a third column is the weight."""
    usual = WEIGHT if others.has_header else others.cells.columns
    name = others.column(columns.weight_column, before.weight_column, *usual)
    return None if name is None else others.numbers([name])[:, 0]


def end_columns(table: TableFile, ids: pl.Series | None, columns: Columns, before: Columns) -> list[str]:
    names = [name for name in table.cells.columns if name]  # pandas leaves its index unnamed.
    source = table.column(columns.source_column, before.source_column, *SOURCE)
    target = table.column(columns.target_column, before.target_column, *TARGET)
    if source is not None and target is not None and source != target:
        return [source, target]
    # Two columns need no names: the first cites the second, unless a name says otherwise.
    if len(names) == 2:
        return names[::-1] if source == names[1] or target == names[0] else names
    if len(names) == 3 and not table.has_header:
        # A third column of ids may be an end, after a row number or in a list of neighbours. Otherwise it is a weight.
        third = table.text(names[2])
        known = table.text(names[0]).append(table.text(names[1])) if ids is None else ids
        if third.n_unique() == 1 or not third.is_in(known.implode()).all():
            return names[:2]
    raise InputError(
        f"{table.name} needs columns source and target, or --source-column and --target-column. "
        f"Its columns are {some_of(names)}."
    )


def _first_is_alone(ends: list[pl.Series]) -> bool:
    """Whether no other row joins the first row's two nodes, so that the graph depends on it."""
    source, target = ends
    pair = [source[0], target[0]]
    return (source.is_in(pair) & target.is_in(pair) & (source != target)).sum() == 1


def _likely_cause(unknown: pl.Series, ids: pl.Series) -> str | None:
    for cause, respell in RESPELLINGS.items():
        if 2 * respell(unknown).is_in(respell(ids).drop_nulls().implode()).sum() > len(unknown):
            return cause
    return None
