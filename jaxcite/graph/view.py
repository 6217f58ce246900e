"""What a model receives: features and edges as immutable pytrees, laid out for the device.

A view may be cropped to what a few target nodes depend on. Its nodes are then ordered by distance
from the targets, so the rows that a layer writes are always the first of the rows that it reads.
"""

import warnings
from dataclasses import dataclass, field
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, UInt, UInt32

from jaxcite.errors import InputError


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Tiles:
    """A sparse matrix, cut row by row into tiles of equally many slots. Spare slots hold the value 0.

    Tile `i` is the first tile of row `i`. The further tiles of long rows come after those.
    """

    row: UInt32[Array, " tiles"]
    column: UInt[Array, "slots tiles"]
    value: Float[Array, "slots tiles *heads"]
    entry: UInt32[Array, "slots tiles"]
    """Each entry's place in the uncropped matrix, which keeps dropout independent of the layout."""
    num_rows: int = field(metadata={"static": True})


@dataclass(frozen=True)
class SparseMatrix:
    """Tiles for the forward pass, and those of the transpose where a backward pass will need them."""

    tiles: Tiles
    transposed: Tiles | None
    num_columns: int = field(metadata={"static": True})

    @property
    def shape(self) -> tuple[int, int]:
        return self.tiles.num_rows, self.num_columns


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SparseFeatures(SparseMatrix):
    """A nodes × features matrix. `ops.project` and `ops.dropout` touch its stored entries only."""

    ndim: ClassVar[int] = 2
    dtype: ClassVar[jnp.dtype] = jnp.dtype(jnp.float32)

    def __jax_array__(self) -> Float[Array, "nodes features"]:
        warnings.warn(
            "Sparse features are being made dense, which is slow. Start the model with jaxcite.nn.Dense.",
            stacklevel=2,
        )
        return self.dense()

    def dense(self) -> Float[Array, "nodes features"]:
        return jnp.zeros(self.shape).at[self.tiles.row, self.tiles.column].add(self.tiles.value)


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class SparseRows:
    """A sparse matrix from which any few rows can be read. `longest` spare entries follow the last row."""

    starts: UInt32[Array, " rows_and_end"]
    columns: UInt32[Array, " stored"]
    values: Float[Array, " stored"]
    longest: int = field(metadata={"static": True})
    width: int = field(metadata={"static": True})


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Neighbourhoods:
    """For each of some nodes, the nodes that count most for it and how much; and the whole graph's features."""

    members: UInt32[Array, "nodes neighbours"]
    weights: Float[Array, "nodes neighbours"]
    features: SparseRows | Float[Array, "all_nodes features"]


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Edges(SparseMatrix):
    """The edges of one hop, with one loop a node: the matrix Â, a row for each receiver.

    An array with a value for each edge starts with the two axes of `shape_of_edges`.
    """

    origin: UInt32[Array, "transposed_slots transposed_tiles"] | None
    """Where each slot of `transposed` lies in the flattened `tiles`."""
    is_edge: Bool[Array, "slots tiles"]
    """False in spare slots and for hidden edges, which every op ignores."""
    is_transposed_edge: Bool[Array, "transposed_slots transposed_tiles"] | None
    weight: Float[Array, "slots tiles"] | None
    features: Float[Array, "slots tiles edge_features"] | None
    directions: tuple[Edges, ...] = ()
    """In a directed run, the edges from the papers that a node cites, and from those that cite it."""

    @property
    def shape_of_edges(self) -> tuple[int, ...]:
        return self.tiles.column.shape

    @property
    def is_loop(self) -> Bool[Array, "slots tiles"]:
        return self.tiles.column == self.tiles.row


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class GraphView:
    """The graph as a model sees it. Layer `i` passes messages along `graph.hop(i)`."""

    nodes: UInt32[Array, " nodes"]
    """Each row's index in the whole graph."""
    edges: tuple[Edges, ...]
    cropped: bool = field(metadata={"static": True})

    def hop(self, index: int) -> Edges:
        """The edges for a model's `index`-th round of messages, counted from 0.

        Without cropping all hops are alike, so there `index` may be traced, as it is in a scan.
        """
        if not self.cropped:
            return self.edges[0]
        if not 0 <= index < len(self.edges):
            raise InputError(
                f"The model declares hops = {len(self.edges)} but asks for graph.hop({index}). "
                "Set `hops` to the number of rounds of messages, or leave it out."
            )
        return self.edges[index]
