"""From a path to a data set: telling what a file or a folder holds, and calling its reader."""

import dataclasses
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import polars as pl

from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.exports.parts import joined, looks_like_export, read_papers
from jaxcite.data.file_names import (
    NOT_DATA,
    OWN_FILES,
    TABLES,
    by_words,
    files_of,
    located,
    named_outright,
    role_of,
    unclear,
    words_of,
)
from jaxcite.data.graph_files import linqs, networkx_files, ogb
from jaxcite.data.tables import names
from jaxcite.data.tables.assembly import assemble
from jaxcite.data.tables.formats import read_table
from jaxcite.data.tables.keys import DOI, find_papers
from jaxcite.data.tables.source import Source
from jaxcite.data.tables.table_file import TableFile, plain_name
from jaxcite.data.tables.third_table import with_features
from jaxcite.errors import InputError, some_of


def read_path(name: str, path: Path, columns: Columns, like: Dataset | None) -> Dataset:
    if path.is_dir() and (raw := ogb.raw_folder(path)):
        if columns != Columns():
            raise InputError(f"{path} is laid out as the Open Graph Benchmark's folders are, and takes no options.")
        return ogb.read_ogb(name, raw)
    before = like.origin.columns if like else Columns()
    given = {"nodes": columns.nodes_file, "edges": columns.edges_file, "features": columns.features_file}
    roles = {role: located(path, file) for role, file in (given | {"labels": columns.labels}).items() if file}
    if path.is_dir():
        source, roles = _in_folder(path, roles, columns, before)
    else:
        source = _one_file(path, "edges" in roles, columns, before)
    if "edges" in roles:
        source = dataclasses.replace(source, edges=_edge_table(roles["edges"], source, columns, before))
    if "features" in roles:
        source = with_features(source, roles["features"], columns.id_column)
    if "labels" in roles:
        known = [*columns.named_in_nodes(), *names.ID, *names.LABEL]
        source = dataclasses.replace(source, labels=read_table(roles["labels"], known, _names_a_node(source, columns)))
    return assemble(name, source, columns, like)


def _one_file(path: Path, has_edges: bool, columns: Columns, before: Columns) -> Source:
    if path.name.lower().endswith(networkx_files.SUFFIXES):
        return networkx_files.read_graph_file(path, columns.named_in_nodes())
    if path.suffix.lower() in (".content", ".cites", ".tab"):
        raise InputError(f"{path} is one of a pair. Give the folder that holds both.")
    table, known = read_papers(path, columns, before)
    has_ends = all(
        table.find(filter(None, each))
        for each in ([columns.source_column, *names.SOURCE], [columns.target_column, *names.TARGET])
    )
    has_ends = has_ends or [plain_name(name) for name in table.cells.columns] == ["node_id", "node_id_2"]  # Geom-GCN's.
    if known is None and not has_edges and (has_ends or (not table.has_header and table.cells.width in (2, 3))):
        return Source(None, table)
    if not table.has_header and table.cells.width == 2:
        table = table.renamed(["id", "label"])
    return joined(str(path), [(table, known)])


def _in_folder(
    folder: Path, given: dict[str, Path], columns: Columns, before: Columns
) -> tuple[Source, dict[str, Path]]:
    """What the folder's nodes come from, and its other files by their roles."""
    files = [file for file in files_of(folder) if not any(file.samefile(each) for each in given.values())]
    tables = [file for file in files if file.name.lower().endswith(TABLES) and file.name not in OWN_FILES]
    parts = [] if "nodes" in given else list(filter(looks_like_export, tables))
    tables = [file for file in tables if file in parts or words_of(file)[0] not in NOT_DATA]
    roles = {role: file for role in ("nodes", "edges") if (file := named_outright(folder, role, tables))} | given
    if "nodes" not in roles and (source := _in_a_format_of_its_own(folder, files, parts, columns, before)):
        return _with_tables_beside(source, [file for file in tables if file not in parts], roles, columns)
    roles = by_words(folder, [file for file in tables if file not in roles.values()], roles)
    if "nodes" not in roles and "edges" in roles:
        return Source(None), roles
    if "nodes" not in roles:
        raise unclear(folder, "no table of nodes")
    source = _one_file(roles["nodes"], True, columns, before)
    assert source.nodes is not None
    has_references = source.format or columns.references_column or source.nodes.find(names.REFERENCES)
    if "edges" not in roles and not has_references and not set(files) <= set(roles.values()):  # Any may be its edges.
        raise unclear(folder, "no table of edges, and its nodes have no column of references (--references-column)")
    has_own_labels = _has_labels(source.nodes, columns)
    return source, {
        role: file for role, file in roles.items() if role != "labels" or role in given or not has_own_labels
    }


def _has_labels(nodes: TableFile, columns: Columns) -> bool:
    return nodes.find([columns.label_column] if columns.label_column else names.LABEL) is not None


def _with_tables_beside(
    source: Source, tables: Sequence[Path], known: dict[str, Path], columns: Columns
) -> tuple[Source, dict[str, Path]]:
    """A table beside an export or a graph file is read if its name says that it holds what they lack."""
    assert source.nodes is not None
    lacks = {
        "labels": not _has_labels(source.nodes, columns),
        "edges": source.format is not None and source.nodes.find(source.format.references) is None,
    }
    roles = dict(known)
    for role in filter(lacks.get, lacks):
        if len(found := [file for file in tables if role_of(file) == role]) == 1:
            roles.setdefault(role, found[0])
    if unread := [file.name for file in tables if file not in roles.values()]:
        source = dataclasses.replace(source, notes=[*source.notes, f"Not read: {some_of(unread)}."])
    return source, roles


def _in_a_format_of_its_own(
    folder: Path, files: Sequence[Path], parts: Sequence[Path], columns: Columns, before: Columns
) -> Source | None:
    def only(pattern: str) -> Path | None:
        found = [file for file in files if re.search(pattern, file.name.lower())]
        if len(found) > 1:
            raise InputError(
                f"{folder} has more than one graph: {some_of([file.name for file in found])}. Give one of them."
            )
        return next(iter(found), None)

    if (content := only(r"\.content$")) and (cites := only(r"\.cites$")):
        return linqs.read_content_pair(content, cites)
    if (papers := only(r"\.node\..*tab$")) and (cites := only(r"\.cites\.tab$")):
        return linqs.read_tab_pair(papers, cites)
    if parts:
        source = joined(str(folder), [read_papers(part, columns, before) for part in parts])
        return source if source.format else None
    graph = only("(" + "|".join(map(re.escape, networkx_files.SUFFIXES)) + ")$")
    return None if graph is None else networkx_files.read_graph_file(graph, columns.named_in_nodes())


def _edge_table(path: Path, source: Source, columns: Columns, before: Columns) -> TableFile:
    ends = [end for each in (columns, before) for end in (each.source_column, each.target_column) if end]
    return read_table(path, [*ends, *names.SOURCE, *names.TARGET], _names_a_node(source, columns))


def _names_a_node(source: Source, columns: Columns) -> Callable[[list[str]], bool]:
    """Without known names, such a first row is data, and any other a header."""

    def check(row: list[str]) -> bool:
        if (nodes := source.nodes) is None:
            return False
        own = source.format.id if source.format else ()
        key = nodes.find([columns.id_column] if columns.id_column else [*own, *names.ID, *names.ROW_NUMBER])
        cells = pl.Series(row, dtype=pl.String)
        rows = (find_papers(cells, nodes.text(name), None) for name in (nodes.cells.columns if key is None else [key]))
        return cells.str.contains(DOI).any() or any((found >= 0).any() for found in rows)

    return check
