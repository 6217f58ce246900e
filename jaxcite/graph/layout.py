"""Cropping a graph to what some nodes depend on, and laying the result out for the device."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Array, Float, Int

from jaxcite.graph.channels import EdgeUse, channels
from jaxcite.graph.graph import Graph
from jaxcite.graph.tiling import Block, TileShape, tile_edges, tile_features
from jaxcite.graph.view import GraphView, Neighbourhoods, SparseFeatures

Features = SparseFeatures | Float[Array, "nodes features"]
type HostFeatures = sp.csr_array | Float[np.ndarray, "nodes features"]

WORTH_CROPPING = 0.8  # Above this share of the rows, sharing one uncropped layout is the better deal.


class Inputs(NamedTuple):
    """A model's two arguments."""

    features: Features | Neighbourhoods
    graph: GraphView


class Layout:
    """Model inputs for several sets of target nodes, all of one shape, built on demand.

    A model that reads `hops` hops gets each set's receptive field. Edge weights keep the whole graph's
    degrees, so the targets' logits are exact. A field that is smaller than the largest is topped up
    with further nodes, whose rows no target reads. With `hops=None` all sets share the whole graph.

    Each set may have `hidden` nodes, whose edges keep their slots but carry nothing. It may have features of
    its own too, all of one shape: `features` is then a function of the set's index.
    """

    def __init__(
        self,
        graph: Graph,
        features: HostFeatures | Callable[[int], HostFeatures],
        targets: Sequence[Int[np.ndarray, " _targets"]] = (),
        hops: int | None = None,
        *,
        hidden: Sequence[Int[np.ndarray, " _hidden"]] = (),
        use: EdgeUse = EdgeUse(),
        differentiable: bool = True,
        always_crop: bool = False,
    ) -> None:
        self._adjacency = Block.whole(graph.propagation)
        self._features_vary = callable(features)
        self._features_of = features if callable(features) else lambda index: features
        self._graph, self._targets, self._hidden, self._use = graph, targets, hidden, use
        self._differentiable = differentiable
        self._orders = [np.arange(graph.num_nodes, dtype=np.int32)]
        self._sizes = [graph.num_nodes] * 2  # Rows that enter each hop, then rows that leave the last.
        self.cropped = False
        if hops is not None:
            fields = [graph.receptive_field(nodes, hops) for nodes in targets]
            sizes = np.max([within for _, within in fields], axis=0)[::-1]
            if always_crop or sizes.mean() < WORTH_CROPPING * graph.num_nodes:
                self._orders = [order[: sizes[0]].copy() for order, _ in fields]
                self._sizes = sizes.tolist()
                self.cropped = True

    @property
    def is_whole_graph(self) -> bool:
        return not (self.cropped or self._hidden or self._features_vary)

    @property
    def is_shared(self) -> bool:
        """Whether all sets of targets have the same inputs."""
        return self.is_whole_graph

    def inputs(self, index: int = 0) -> Inputs:
        """The inputs for the `index`-th set of targets, as NumPy arrays."""
        order, on_host = self._orders[index if self.cropped else 0], self._features_of(index)
        blocks = self._blocks(order, on_host)
        features: Any
        if isinstance(on_host, np.ndarray):
            features = on_host[order] if self.cropped else on_host
        else:
            features = tile_features(blocks.pop(), on_host.data, *self._shapes[-1])
        values = channels(self._graph, self._use, self._hidden[index] if self._hidden else None)
        edges = tuple(tile_edges(block, values, *self._shapes[hop]) for hop, block in enumerate(blocks))
        nodes: Any = order.astype(np.uint32)
        return Inputs(features, GraphView(nodes, edges, self.cropped))

    def target_rows(self, index: int) -> Int[np.ndarray, " targets"]:
        """Which rows of the model's output belong to the `index`-th set of targets."""
        return np.arange(len(self._targets[index])) if self.cropped else self._targets[index]

    def _blocks(self, order: Int[np.ndarray, " nodes"], features: HostFeatures) -> list[Block]:
        """Each hop's part of Â, and last the features if they are sparse."""
        sparse = [Block.whole(features)] if sp.issparse(features) else []
        if not self.cropped:
            return [self._adjacency, *sparse]
        hops = [self._adjacency.rows(order[:written]).columns(order[:read]) for read, written in pairwise(self._sizes)]
        return hops + [block.rows(order) for block in sparse]

    @cached_property
    def _shapes(self) -> list[tuple[TileShape, TileShape | None]]:
        """For each block, the shape of its tiles and of its transpose's."""
        sets = range(len(self._targets) if self.cropped or self._features_vary else 1)
        blocks = (self._blocks(self._orders[index if self.cropped else 0], self._features_of(index)) for index in sets)
        lengths = ([block.lengths() for block in of_set] for of_set in blocks)
        return [
            (
                TileShape.fitting(rows for rows, _ in block),
                TileShape.fitting(columns for _, columns in block) if self._differentiable else None,
            )
            for block in zip(*lengths, strict=True)
        ]
