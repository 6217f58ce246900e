"""What every format is mapped onto: a table of nodes, perhaps one of edges, and what the format knows of them."""

from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl
import scipy.sparse as sp

from jaxcite.data.tables.table_file import TableFile


@dataclass(frozen=True)
class Format:
    """What an export's columns are. Each role has the names that its column may have, the likeliest first.

    Attributes:
        signature: Columns that together only this format has.
        text: The text beside the title.
        cited_by: The papers that cite a node.
        labels: Columns that could serve as labels, to suggest.
        lists_authors_apart: Whether the separator of references also stands between one reference's authors.
    """

    name: str
    signature: tuple[str, ...]
    id: tuple[str, ...]
    title: tuple[str, ...]
    text: tuple[str, ...]
    year: tuple[str, ...]
    references: tuple[str, ...]
    labels: tuple[str, ...]
    doi: tuple[str, ...] = ("doi",)
    cited_by: tuple[str, ...] = ()
    lists_authors_apart: bool = False

    def fits(self, table: TableFile) -> bool:
        return all(table.find([name]) is not None for name in self.signature)


class ListedFeatures(NamedTuple):
    """Features that come as a list of the values that are not zero."""

    ids: pl.Series
    names: pl.Series
    matrix: sp.csr_array


@dataclass(frozen=True)
class Source:
    """
    Attributes:
        nodes: None where the nodes are just the ends of the edges.
        labels: A table of ids and labels, to join.
        captions: Whether a column `label` may hold the captions of a drawing.
    """

    nodes: TableFile | None
    edges: TableFile | None = None
    format: Format | None = None
    labels: TableFile | None = None
    listed: ListedFeatures | None = None
    undirected: bool = False
    captions: bool = False
    notes: list[str] = field(default_factory=list)
