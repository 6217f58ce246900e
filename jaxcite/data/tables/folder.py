"""A data set from two tables: `nodes` and `edges` in a folder, a LINQS pair, or two data frames."""

import dataclasses
from pathlib import Path
from typing import Any

import polars as pl

from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.origin import Origin
from jaxcite.data.tables.edge_table import SOURCE_NAMES, TARGET_NAMES, read_edges
from jaxcite.data.tables.formats import SUFFIXES, read_table
from jaxcite.data.tables.node_table import ID_NAMES, LABEL_NAMES, SPLIT_NAMES, NodeTable
from jaxcite.data.tables.table_file import TableFile, table_from_frame
from jaxcite.errors import InputError, some_of

FEW_WITHOUT_WORDS = 0.01  # `info` counts any; more than this share gets a note.


def load_folder(name: str, folder: Path, columns: Columns, like: Dataset | None) -> Dataset:
    files = sorted(file for file in folder.iterdir() if file.is_file() and not file.name.startswith((".", "~$")))

    def only(role: str, *endings: str) -> Path | None:
        found = [file for file in files if any(file.name.lower().endswith(ending) for ending in endings)]
        found = [file for file in found if file.name.lower() in endings] or found
        if len(found) > 1:
            raise InputError(f"{folder} has more than one table of {role}: {some_of([f.name for f in found])}.")
        return found[0] if found else None

    before = like.origin.columns if like else Columns()
    nodes, edges = (only(role, *(role + suffix for suffix in SUFFIXES)) for role in ("nodes", "edges"))
    cited_first = False
    if nodes and edges:
        named = [columns.id_column, columns.label_column, before.id_column]
        table = read_table(nodes, [*filter(None, named), *ID_NAMES, *LABEL_NAMES, *SPLIT_NAMES])
    elif (nodes := only("nodes", ".content")) and (edges := only("edges", ".cites")):
        table, cited_first = _linqs_nodes(nodes), True
    else:
        raise InputError(
            f"{folder} needs tables named nodes and edges ({', '.join(SUFFIXES)}), or a .content and a .cites file."
        )
    node_table = NodeTable(table, columns, like)
    ends = [end for each in (columns, before) for end in (each.source_column, each.target_column)]
    known = [*filter(None, ends), *SOURCE_NAMES, *TARGET_NAMES]
    # Without known names, a first row is an edge if it mentions a node, and otherwise a header.
    edge_table = read_table(edges, known, is_data=lambda row: node_table.ids.is_in(row).any())
    if cited_first and not edge_table.has_header and edge_table.cells.width == 2:
        edge_table = dataclasses.replace(edge_table, cells=edge_table.cells[:, ::-1])
    return _dataset(name, node_table, edge_table, columns, like)


def from_frames(
    nodes: Any, edges: Any, *, name: str = "my graph", like: Dataset | None = None, **columns: Any
) -> Dataset:
    """A data set from two pandas or polars data frames, or dicts of columns, laid out as the files would be.

    Args:
        nodes: An id, a label, perhaps a split, and features.
        edges: A source and a target.
        name: What output calls it.
        like: A trained result's `data`, to make the same features for prediction.
        **columns: As for `load_dataset`.
    """
    chosen = Columns.of(columns)
    node_table = NodeTable(table_from_frame("nodes", nodes), chosen, like)
    return _dataset(name, node_table, table_from_frame("edges", edges), chosen, like)


def _dataset(name: str, nodes: NodeTable, edges: TableFile, columns: Columns, like: Dataset | None) -> Dataset:
    graph, cleaning, notes = read_edges(edges, nodes.ids, columns, like.origin.columns if like else Columns())
    split, (features, encoding, blanks) = nodes.split(), nodes.features()
    origin = Origin(cleaning, nodes.columns, encoding, nodes.notes + notes, blanks)
    data = Dataset(name, graph, features, nodes.labels, nodes.class_names, split, nodes.ids.to_list(), origin)
    if blanks:
        count = sum(map(len, blanks.values()))
        origin.notes.append(f"{count:,} blank numbers in {some_of(list(blanks))} were filled in with the median.")
    if encoding.text and data.featureless > FEW_WITHOUT_WORDS * data.num_nodes:
        origin.notes.append(f"{data.featureless:,} of {data.num_nodes:,} nodes have no word of the vocabulary.")
    return data


def _linqs_nodes(path: Path) -> TableFile:
    """A .content file has no header: an id, the words, and the class."""
    table = read_table(path, (), is_data=lambda row: True)
    if table.cells.width < 2:
        raise InputError(f"{path} should have an id, the words and the class on each line.")
    names = ["id", *(f"word_{index}" for index in range(table.cells.width - 2)), "label"]
    return dataclasses.replace(table, cells=pl.DataFrame(dict(zip(names, table.cells, strict=True))))
