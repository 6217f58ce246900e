"""Where a data set came from: what was read, what was cleaned away, and how its features were made."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import ArrayLike

from jaxcite.data.columns import Columns
from jaxcite.graph.graph import Graph


@dataclass(frozen=True)
class Encoding:
    """What each feature is: numeric columns, then words. With neither, a feature for each of `ids`."""

    numeric: list[str] = field(default_factory=list)
    text: list[str] = field(default_factory=list)
    categories: list[str] = field(default_factory=list)
    """Those of `text` whose whole value is one word."""
    vocabulary: list[str] = field(default_factory=list)
    idf: list[float] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)

    @property
    def only_numeric(self) -> bool:
        return not (self.text or self.ids)

    def describe(self) -> str:
        numeric = [f"{len(self.numeric):,} numeric columns"] * bool(self.numeric)
        text = [f"TF-IDF of {len(self.vocabulary):,} words from {', '.join(self.text)}"] * bool(self.text)
        return " and ".join(numeric + text) or "none, so each node has a feature of its own"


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
    def clean(
        cls, senders: ArrayLike, receivers: ArrayLike, num_nodes: int, unknown_ends: int = 0
    ) -> tuple[Graph, Self]:
        graph = Graph.from_edges(senders, receivers, num_nodes)
        one, other = np.asarray(senders, np.int64), np.asarray(receivers, np.int64)
        between = one != other
        distinct = sp.csr_array((between[between], (one[between], other[between])), (num_nodes, num_nodes)).nnz
        loops, repeats = int((~between).sum()), int(between.sum()) - distinct
        mutual = distinct - graph.num_edges
        return graph, cls(len(one) + unknown_ends, unknown_ends, loops, repeats, mutual, graph.num_edges)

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
class Origin:
    """Saved with a run, so that another graph can be read in the same way."""

    cleaning: Cleaning | None = None
    columns: Columns = field(default_factory=Columns)
    encoding: Encoding | None = None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> Self:
        cleaning, encoding = saved["cleaning"], saved["encoding"]
        return cls(
            cleaning and Cleaning(**cleaning),
            Columns(**saved["columns"]),
            encoding and Encoding(**encoding),
            saved["notes"],
        )
