"""Edges as they were listed, with their loops and repeats."""

from typing import Any, NamedTuple, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Int
from numpy.typing import ArrayLike

from jaxcite.errors import InputError
from jaxcite.graph.graph import Graph


class EdgeList(NamedTuple):
    """Each sender cites its receiver."""

    senders: Int[np.ndarray, " listed"]
    receivers: Int[np.ndarray, " listed"]
    weights: ArrayLike | None = None
    features: ArrayLike | None = None

    @classmethod
    def of(cls, edges: Any, nodes: int, weights: ArrayLike | None = None, features: ArrayLike | None = None) -> Self:
        """From a sparse adjacency matrix, or node indices of shape (2, edges) or (edges, 2)."""
        if sp.issparse(edges):
            if edges.shape != (nodes, nodes):
                raise InputError(f"The adjacency matrix is {edges.shape}, but there are {nodes:,} labels.")
            entries = sp.coo_array(edges)
            stored = entries.data != 0
            if weights is None and (entries.data[stored] != 1).any():
                weights = entries.data[stored]
            return cls(entries.row[stored], entries.col[stored], weights, features)
        ends = np.asarray(edges)
        if ends.size and (ends.ndim != 2 or 2 not in ends.shape):
            raise InputError(f"Edges must be a sparse matrix, or of shape (2, n) or (n, 2), not {ends.shape}.")
        ends = ends.reshape(2, -1) if len(ends) == 2 or not ends.size else ends.T
        return cls(ends[0], ends[1], weights, features)

    def graph(self, nodes: int) -> Graph:
        return Graph.from_edges(self.senders, self.receivers, nodes, weights=self.weights, features=self.features)
