"""Features in a file of their own: a column for each, or a line for each value that is not zero."""

import dataclasses
import json
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp

from jaxcite.data.tables import names
from jaxcite.data.tables.formats import read_table, read_text
from jaxcite.data.tables.keys import rows_by
from jaxcite.data.tables.source import ListedFeatures, Source
from jaxcite.data.tables.table_file import TableFile, plain_name
from jaxcite.errors import InputError, some_of

FEATURE_NAMES = ("feature_id", "feature", "feat_id", "word", "word_id", "word_cited_id", "term", "attribute")


def listed_features(ids: pl.Series, features: pl.Series, values: np.ndarray) -> ListedFeatures:
    """From a node, a feature and a value on each line."""
    nodes, columns = ids.unique(maintain_order=True), features.unique().sort()
    places = rows_by(ids, nodes), rows_by(features, columns)
    return ListedFeatures(nodes, columns, sp.csr_array((values.astype(np.float32), places), (len(nodes), len(columns))))


def with_features(source: Source, path: Path, id_column: str | None) -> Source:
    if path.suffix.lower() == ".json":
        return dataclasses.replace(source, listed=_from_json(path))
    table = read_table(path, (*names.ID, *FEATURE_NAMES))
    key = table.find([id_column or "id", *names.ID]) if table.has_header else table.cells.columns[0]
    if key is None:
        raise InputError(f"{path} needs a column of the nodes' ids. Its columns are {some_of(table.cells.columns)}.")
    ids, rest = table.text(key), table.without([key])
    table.refuse_any(ids.is_null(), f"the id in column {key!r} is blank.")
    is_long = ids.is_duplicated().any() or any(plain_name(name).endswith("_id") for name in rest.cells.columns[:1])
    if is_long and rest.cells.width in (1, 2):
        feature = rest.find(FEATURE_NAMES) or rest.cells.columns[0]
        rest.refuse_any(rest.cells[feature].is_null(), f"the feature in column {feature!r} is blank.")
        value = rest.without([feature]).cells.columns
        values = rest.numbers(value)[:, 0] if value else np.ones(len(ids))
        return dataclasses.replace(source, listed=listed_features(ids, rest.text(feature), values))
    table.refuse_any(~ids.is_first_distinct(), f"the id in column {key!r} is repeated.")
    rest = rest if table.has_header else rest.renamed([f"feature_{name}" for name in rest.cells.columns])
    return dataclasses.replace(source, nodes=_beside(source.nodes, id_column, ids, rest))


def _from_json(path: Path) -> ListedFeatures:
    """An object from each id to the list of its features, as SNAP's MUSAE graphs have."""
    try:
        pairs = [(node, str(feature)) for node, held in json.loads(read_text(path)).items() for feature in set(held)]
    except ValueError, AttributeError, TypeError:
        raise InputError(f"{path} should be a JSON object from each node's id to a list of its features.") from None
    table = pl.DataFrame(pairs, {"id": pl.String, "feature": pl.String}, orient="row")
    return listed_features(table["id"], table["feature"], np.ones(len(table)))


def _beside(nodes: TableFile | None, id_column: str | None, ids: pl.Series, features: TableFile) -> TableFile:
    """The nodes with these further columns, which are blank for a node that has no row."""
    if nodes is None:
        return dataclasses.replace(features, cells=features.cells.with_columns(ids.alias("id")))
    key = nodes.column(id_column, *names.ID, *names.ROW_NUMBER)
    rows = np.full(1, -1) if key is None else rows_by(nodes.text(key), ids)
    if (rows < 0).all():
        raise InputError(f"None of the ids in {features.name} is one of {nodes.name}. --id-column names their column.")
    moved = features.at_rows(rows).without(nodes.cells.columns)
    return dataclasses.replace(
        nodes, cells=nodes.cells.hstack(moved.cells), vector_parts=nodes.vector_parts | moved.vector_parts
    )
