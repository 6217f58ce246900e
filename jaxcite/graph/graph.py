"""The immutable graph."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike

from jaxcite.errors import InputError, check_count
from jaxcite.graph.citations import Citations

MAX_NODES = 100_000_000
MAX_EDGES = 1_000_000_000  # Both directions and the loops must be countable in 32 bits.


def node_indices(what: str, values: ArrayLike, num_nodes: int) -> Int[np.ndarray, " count"]:
    """Check indices on the host: JAX would clamp a gather, or drop a segment, without a word."""
    indices = np.asarray(values)
    if indices.ndim != 1 or (indices.size and indices.dtype.kind not in "iu"):
        raise InputError(f"{what} must be a flat list of node indices, not {indices.dtype} of shape {indices.shape}.")
    outside = np.flatnonzero((indices < 0) | (indices >= num_nodes))
    if outside.size:
        raise InputError(f"{what}[{outside[0]}] is {indices[outside[0]]}, but nodes run from 0 to {num_nodes - 1}.")
    indices = indices.astype(np.int32)
    indices.flags.writeable = False
    return indices


@dataclass(frozen=True, eq=False)
class Graph:
    """A graph. Build one with `from_edges`.

    `senders` and `receivers` list each edge once in each direction, without loops, in order of
    receiver and then sender. So one graph has one form, however its edges were written down.
    `citations` has their direction, weights and features, which a run uses only if it is asked to.
    """

    senders: Int[np.ndarray, " directed_edges"]
    receivers: Int[np.ndarray, " directed_edges"]
    num_nodes: int
    citations: Citations | None = None

    @classmethod
    def from_edges(
        cls,
        senders: ArrayLike,
        receivers: ArrayLike,
        num_nodes: int,
        *,
        weights: ArrayLike | None = None,
        features: ArrayLike | None = None,
    ) -> Self:
        """From a list in which each sender cites its receiver. Loops are dropped, and repeats merged.

        >>> Graph.from_edges([0, 1, 1, 2], [1, 0, 2, 2], num_nodes=4).num_edges
        2
        """
        check_count("The number of nodes", num_nodes, 1, MAX_NODES)
        check_count("The number of edges", np.size(senders), 0, MAX_EDGES)
        one = node_indices("senders", senders, num_nodes)
        other = node_indices("receivers", receivers, num_nodes)
        if len(one) != len(other):
            raise InputError(f"There are {len(one):,} senders but {len(other):,} receivers.")
        between = one != other
        cited = sp.csr_array((between[between], (one[between], other[between])), (num_nodes, num_nodes))
        ways = cited.astype(np.int8) + 2 * cited.T.astype(np.int8)
        undirected = ways.tocsr().sorted_indices().tocoo()
        citations = Citations(undirected.data >= 2)
        if weights is not None or features is not None:
            keys = undirected.row.astype(np.int64) * num_nodes + undirected.col
            places = np.where(between, np.searchsorted(keys, other.astype(np.int64) * num_nodes + one), -1)
            citations = Citations.gather(places, len(keys), weights, features)
        return cls(
            node_indices("senders", undirected.col, num_nodes),
            node_indices("receivers", undirected.row, num_nodes),
            int(num_nodes),
            citations,
        )

    def without_direction(self) -> Self:
        """For a list that names each undirected edge once, from whichever end."""
        return replace(self, citations=self.citations and self.citations.both_ways(self.reverse))

    def among(self, kept: Bool[np.ndarray, " nodes"]) -> Self:
        """The graph of the `kept` nodes, numbered anew in their order."""
        edges, index = np.flatnonzero(kept[self.senders] & kept[self.receivers]), np.cumsum(kept, dtype=np.int32) - 1
        citations = self.citations and self.citations.at(edges)
        return type(self)(index[self.senders[edges]], index[self.receivers[edges]], int(kept.sum()), citations)

    def largest_component(self) -> Bool[np.ndarray, " nodes"]:
        component = sp.csgraph.connected_components(self.propagation, directed=False)[1]
        return component == np.bincount(component).argmax()

    @cached_property
    def reverse(self) -> Int[np.ndarray, " directed_edges"]:
        """Where each edge is listed in the other direction."""
        return np.argsort(self.senders, kind="stable")

    @cached_property
    def weights(self) -> Float[np.ndarray, " directed_edges"] | None:
        """Each edge's weight, the same in both directions, if the graph has weights."""
        if self.citations is None or self.citations.weight is None:
            return None
        return self.citations.both_ways(self.reverse).weight

    @property
    def edge_features(self) -> Float[np.ndarray, "directed_edges edge_features"] | None:
        if self.citations is None or self.citations.features is None:
            return None
        return self.citations.both_ways(self.reverse).features

    @property
    def has_direction(self) -> bool:
        """Whether some edge is not the same both ways."""
        if self.citations is None:
            return False
        weight = self.citations.weight
        return not self.citations.cites.all() or (weight is not None and bool((weight != weight[self.reverse]).any()))

    @property
    def num_edges(self) -> int:
        """Undirected edges, without loops."""
        return len(self.senders) // 2

    @cached_property
    def degrees(self) -> Int[np.ndarray, " nodes"]:
        """Neighbours of each node, itself not counted."""
        return np.bincount(self.receivers, minlength=self.num_nodes)

    @cached_property
    def propagation(self) -> sp.csr_array:
        """Â = D^-½ (A + I) D^-½, a row for each receiver. Its stored entries are what messages travel on."""
        nodes = np.arange(self.num_nodes, dtype=np.int32)
        rows, columns = np.r_[self.receivers, nodes], np.r_[self.senders, nodes]
        scale = (self.degrees + 1.0) ** -0.5
        weights = (scale[rows] * scale[columns]).astype(np.float32)
        return sp.csr_array((weights, (rows, columns)), (self.num_nodes, self.num_nodes)).sorted_indices()

    def receptive_field(
        self, targets: Int[np.ndarray, " targets"], hops: int
    ) -> tuple[Int[np.ndarray, " nodes"], list[int]]:
        """All nodes, `targets` first and the rest by distance; and how many lie within 0…`hops` hops."""
        unseen = np.ones(self.num_nodes, bool)
        unseen[targets] = False
        rings = [targets]
        for _ in range(hops):
            reached = np.zeros_like(unseen)
            reached[self.propagation[rings[-1]].indices] = True
            rings.append(np.flatnonzero(reached & unseen))
            unseen &= ~reached
        within = np.cumsum([len(ring) for ring in rings]).tolist()
        return np.concatenate([*rings, np.flatnonzero(unseen)], dtype=np.int32), within
