"""Where a data set came from: what was read, what was cleaned away, and how its features were made."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from jaxcite.data.columns import Columns
from jaxcite.data.features.encoding import Encoding
from jaxcite.graph.edge_list import EdgeList
from jaxcite.graph.graph import Graph


@dataclass(frozen=True)
class Cleaning:
    """From citations to edges. Each count is of what the steps before it left, so they add up."""

    citations: int
    unknown_ends: int
    self_citations: int
    repeats: int
    mutual: int
    edges: int

    @classmethod
    def of(cls, listed: EdgeList, graph: Graph, unknown_ends: int = 0) -> Self:
        one, other = np.asarray(listed.senders, np.int64), np.asarray(listed.receivers, np.int64)
        between = one != other
        distinct = int(graph.citations.cites.sum()) if graph.citations else 2 * graph.num_edges
        loops, repeats = int((~between).sum()), int(between.sum()) - distinct
        mutual = distinct - graph.num_edges
        return cls(len(one) + unknown_ends, unknown_ends, loops, repeats, mutual, graph.num_edges)

    def __str__(self) -> str:
        """The steps that dropped anything.

        >>> str(Cleaning(5429, 0, 0, 0, 151, 5278))
        '5,429 citations, 151 mutual, 5,278 edges'
        """
        names = "with an unknown end", "self-citations", "repeats", "mutual"
        counts = self.unknown_ends, self.self_citations, self.repeats, self.mutual
        dropped = [f"{count:,} {name}" for count, name in zip(counts, names, strict=True) if count]
        return ", ".join([f"{self.citations:,} citations", *dropped, f"{self.edges:,} edges"])


@dataclass(frozen=True)
class Matched:
    """Of the references in a column, how many are to other nodes."""

    listed: int
    matched: int


@dataclass(frozen=True)
class TextEncoder:
    """A pretrained model: its name on the hub and its commit, or its folder and a hash of its files."""

    name: str
    revision: str

    def __str__(self) -> str:
        return f"{self.name}, revision {self.revision[:12]}"


@dataclass(frozen=True)
class Origin:
    """Saved with a run, so that another graph can be read in the same way.

    Attributes:
        blanks: For each numeric column that had blank cells, their rows.
        benchmark: The name in the registry, if the data is that benchmark or a copy made from it.
        copy_of: The fingerprint of the data that this is a copy of, with other edges or features.
        format: The exporter's name, for an export.
        roles: What became of each column of the nodes.
        unmatched_labels: The rows of a table of labels that found no node.
        no_labels: Why there are none, and how to give some.
        encoder: What made the embeddings that stand in place of the words, if any did.
        read_as: The features before that.
    """

    cleaning: Cleaning | None = None
    columns: Columns = field(default_factory=Columns)
    encoding: Encoding | None = None
    notes: list[str] = field(default_factory=list)
    blanks: dict[str, list[int]] = field(default_factory=dict)
    benchmark: str | None = None
    copy_of: str | None = None
    format: str | None = None
    roles: dict[str, str] = field(default_factory=dict)
    references: Matched | None = None
    unmatched_labels: int | None = None
    no_labels: str | None = None
    encoder: TextEncoder | None = None
    read_as: Encoding | None = None

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        cleaning, encoding = saved["cleaning"], saved["encoding"]
        nested: dict[str, Any] = {
            "cleaning": cleaning and Cleaning(**cleaning),
            "references": saved.get("references") and Matched(**saved["references"]),
            "encoder": saved.get("encoder") and TextEncoder(**saved["encoder"]),
            "read_as": saved.get("read_as") and Encoding.from_dict(saved["read_as"]),
            "columns": Columns(**saved["columns"]),
            "encoding": encoding and Encoding.from_dict(encoding),
        }
        return cls(**saved | nested)
