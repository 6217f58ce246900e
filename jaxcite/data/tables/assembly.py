"""From the tables that any format is mapped onto, to a data set."""

import dataclasses
from typing import Any

import numpy as np
import polars as pl

from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.features.encoding import Encoding
from jaxcite.data.origin import Cleaning, Matched, Origin
from jaxcite.data.pretrained.embedding import embedded, embedded_like
from jaxcite.data.tables.edge_table import end_columns, read_edges
from jaxcite.data.tables.encoder import Extras, documents
from jaxcite.data.tables.faults import Faults
from jaxcite.data.tables.node_table import NodeTable
from jaxcite.data.tables.references import References, read_references
from jaxcite.data.tables.source import Source
from jaxcite.data.tables.table_file import TableFile, table_from_frame
from jaxcite.errors import some_of
from jaxcite.graph.edge_list import EdgeList

FEW_WITHOUT_WORDS = 0.01  # `info` counts any; more than this share gets a note.
LONGEST_STAND_IN = 120


def assemble(name: str, source: Source, columns: Columns, like: Dataset | None) -> Dataset:
    before, faults = like.origin.columns if like else Columns(), Faults()
    nodes = NodeTable(source.nodes or _nodes_at_ends(source, columns, before), source, columns, like)
    listed, dropped, references, notes = EdgeList(np.zeros(0, int), np.zeros(0, int)), 0, None, list(source.notes)
    with faults.gathering():
        try:
            nodes.read_ids()
        finally:  # Whatever the ids, this column is not to be read as a feature.
            column = nodes.references_column()
        if source.edges is not None:
            listed, dropped = read_edges(source.edges, nodes.ids, columns, before, notes)
        if column is not None:
            references = _references(nodes, column, source)
            listed = _joined(listed, references, _citations_of(nodes, source))
        elif source.edges is None:
            notes.append(
                f"{nodes.table.name} has no references, so there are no edges. --references-column names them."
            )
    with faults.gathering():
        nodes.read_labels()
    with faults.gathering():
        split = nodes.split()
    with faults.gathering():
        features, encoding, blanks = nodes.features(Extras(references, source.listed))
    faults.refuse_if_any()

    graph = listed.graph(len(nodes.ids))
    origin = Origin(
        cleaning=Cleaning.of(listed, graph, dropped),
        columns=nodes.columns,
        encoding=encoding,
        notes=nodes.notes + notes,
        blanks=blanks,
        format=source.format.name if source.format else None,
        roles=nodes.roles,
        references=None if references is None else Matched(len(references.cited), int((references.cited >= 0).sum())),
        unmatched_labels=nodes.unmatched_labels,
        no_labels=nodes.no_labels,
    )
    graph = graph.without_direction() if source.undirected else graph
    named = nodes.class_names, split, nodes.ids.to_list(), origin
    data = Dataset(name, graph, features, nodes.labels, *named, **_titles_and_texts(nodes, encoding))
    if blanks:
        count = sum(map(len, blanks.values()))
        origin.notes.append(f"{count:,} blank numbers in {some_of(list(blanks))} were filled in with the median.")
    if encoding.vocabulary and data.featureless > FEW_WITHOUT_WORDS * data.num_nodes:
        origin.notes.append(f"{data.featureless:,} of {data.num_nodes:,} nodes have no word of the vocabulary.")
    if like and (like.origin.encoder or columns.encoder):
        return embedded_like(data, like, columns.encoder)
    return data if columns.encoder is None else embedded(data, columns.encoder)


def from_frames(
    nodes: Any, edges: Any = None, *, name: str = "my graph", like: Dataset | None = None, **columns: Any
) -> Dataset:
    """A data set from two pandas or polars data frames, or dicts of columns, laid out as the files would be.

    Args:
        nodes: An id, a label, perhaps a split, and features.
        edges: A source and a target. It may be left out if the nodes have a column of references.
        name: What output calls it.
        like: A trained result's `data`, to make the same features for prediction.
        **columns: As for `load_dataset`, but `labels` is a frame too.
    """
    edges, labels = (
        None if frame is None else table_from_frame(role, frame)
        for role, frame in (("edges", edges), ("labels", columns.pop("labels", None)))
    )
    return assemble(name, Source(table_from_frame("nodes", nodes), edges, labels=labels), Columns.of(columns), like)


def _titles_and_texts(nodes: NodeTable, encoding: Encoding) -> dict[str, Any]:
    """They stay columns, which take far less time and memory than lists. Without titles, a text's start serves."""
    titles, texts = nodes.papers.titles, documents(nodes.table, encoding) if encoding.text else None
    if titles is None and texts is not None:
        titles = texts.str.replace(rf"(?s)^(.{{{LONGEST_STAND_IN}}}).+", "${1}…")
    return {"titles": None if titles is None else titles.fill_null(""), "texts": texts}


def _nodes_at_ends(source: Source, columns: Columns, before: Columns) -> TableFile:
    """For a list of edges alone: their ends, and any other id that has features."""
    assert source.edges is not None
    ends = [source.edges.text(name) for name in end_columns(source.edges, None, columns, before)]
    ids = pl.concat([*ends, *([] if source.listed is None else [source.listed.ids])]).drop_nulls()
    return dataclasses.replace(table_from_frame("", {"id": ids.unique(maintain_order=True)}), name=source.edges.name)


def _references(nodes: NodeTable, column: str, source: Source) -> References:
    authors_apart = source.format is not None and source.format.lists_authors_apart
    return read_references(nodes.table.text(column), nodes.papers, lists_authors_apart=authors_apart)


def _citations_of(nodes: NodeTable, source: Source) -> References | None:
    column = nodes.table.find(source.format.cited_by) if source.format else None
    if column is None:
        return None
    nodes.roles[column] = "the papers that cite it"
    return _references(nodes, column, source)


def _joined(listed: EdgeList, references: References, citations: References | None) -> EdgeList:
    """The table's edges, and the citations between nodes. Those have weight 1, and features 0."""
    inside = references.cited >= 0
    senders, receivers = references.citing[inside], references.cited[inside]
    if citations is not None:
        inside = citations.cited >= 0
        senders, receivers = np.r_[senders, citations.cited[inside]], np.r_[receivers, citations.citing[inside]]
    weights = None if listed.weights is None else np.r_[listed.weights, np.ones(len(senders))]
    features = None if listed.features is None else np.pad(np.asarray(listed.features), ((0, len(senders)), (0, 0)))
    return EdgeList(np.r_[listed.senders, senders], np.r_[listed.receivers, receivers], weights, features)
