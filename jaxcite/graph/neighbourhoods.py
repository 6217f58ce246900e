"""The few nodes that random walks from a node most often end at, for models that train on samples of nodes."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int, UInt32

from jaxcite.graph.channels import EdgeUse, channels
from jaxcite.graph.graph import Graph
from jaxcite.graph.layout import HostFeatures, Inputs
from jaxcite.graph.view import GraphView, Neighbourhoods, SparseRows

LEAST_FLOW = 1e-5  # A walk that would carry less along each edge is not followed, which bounds the work for a node.
NODES_AT_ONCE = 1000


class Sampling(NamedTuple):
    """How a model's training samples nodes.

    Attributes:
        walks: The chance that a walk has 0, 1, 2, … steps.
        neighbours: The likeliest ends of its walks that each node keeps.
        labelled: Training nodes in a step.
        unlabelled: Nodes in a step for the consistency loss.
        pool: The most nodes that those come from. They are drawn from the whole graph, once for all runs.
        steps: Steps in an epoch, and so between two validations.
    """

    walks: tuple[float, ...]
    neighbours: int
    labelled: int
    unlabelled: int
    pool: int
    steps: int


class NeighbourhoodLayout:
    """Like a `Layout`, but all sets of `targets` share its inputs. Its rows are the pool, then other targets."""

    is_shared, is_whole_graph = True, False

    def __init__(
        self,
        graph: Graph,
        features: HostFeatures,
        targets: Sequence[Int[np.ndarray, " _targets"]],
        sampling: Sampling,
        use: EdgeUse,
    ) -> None:
        self._graph, self._features, self._targets, self._sampling, self._use = graph, features, targets, sampling, use
        pool = np.random.default_rng(0).permutation(graph.num_nodes)[: sampling.pool]
        self._nodes = np.r_[pool, np.setdiff1d(np.concatenate(targets), pool)]
        self._row = np.zeros(graph.num_nodes, np.int32)
        self._row[self._nodes] = np.arange(len(self._nodes))

    def inputs(self, index: int = 0) -> Inputs:
        step, sampling = transitions(self._graph, self._use), self._sampling
        members, weights = likeliest_ends(step, self._nodes, sampling.walks, sampling.neighbours)
        table: Any = self._features if isinstance(self._features, np.ndarray) else _as_rows(self._features)
        nodes: Any = self._nodes.astype(np.uint32)
        return Inputs(Neighbourhoods(members, weights, table), GraphView(nodes, (), cropped=True))

    def target_rows(self, index: int) -> Int[np.ndarray, " targets"]:
        return self._row[self._targets[index]]


def transitions(graph: Graph, use: EdgeUse) -> sp.csr_array:
    """D⁻¹ (A + I): where a random walk goes in one step."""
    edges, pattern = channels(graph, use)[0], graph.propagation
    weights = np.ones(pattern.nnz) if edges.weight is None else edges.weight.astype(float)
    sums = np.repeat(np.add.reduceat(weights, pattern.indptr[:-1]), np.diff(pattern.indptr))
    return sp.csr_array((weights / sums, pattern.indices, pattern.indptr), pattern.shape)


def likeliest_ends(
    step: sp.csr_array, nodes: Int[np.ndarray, " nodes"], walks: Sequence[float], count: int
) -> tuple[UInt32[Any, "nodes count"], Float[Any, "nodes count"]]:
    """The `count` largest entries in each of those rows of Σ_k walks[k] · step^k. Spare places have weight 0."""
    members, weights = np.zeros((len(nodes), count), np.uint32), np.zeros((len(nodes), count), np.float32)
    for first in range(0, len(nodes), NODES_AT_ONCE):
        ends = _ends_of_walks(step, nodes[first : first + NODES_AT_ONCE], walks)
        for row, (start, stop) in enumerate(zip(ends.indptr, ends.indptr[1:], strict=False), first):
            largest = start + np.argsort(-ends.data[start:stop], kind="stable")[:count]
            members[row, : len(largest)], weights[row, : len(largest)] = ends.indices[largest], ends.data[largest]
    return members, weights


def _ends_of_walks(step: sp.csr_array, nodes: Int[np.ndarray, " nodes"], walks: Sequence[float]) -> sp.csr_array:
    degrees = np.diff(step.indptr)
    here = sp.csr_array((np.ones(len(nodes)), nodes, np.arange(len(nodes) + 1)), (len(nodes), step.shape[1]))
    ends = walks[0] * here
    for length in range(1, len(walks)):
        if length > 1:  # Even a hub takes its first step.
            here.data[here.data * sum(walks[length:]) < LEAST_FLOW * degrees[here.indices]] = 0
            here.eliminate_zeros()
        here = here @ step
        ends += walks[length] * here
    return ends.sorted_indices()  # So that ties fall the same way whichever nodes are asked for together.


def _as_rows(features: sp.csr_array) -> SparseRows:
    longest = max(1, int(np.diff(features.indptr).max()))
    # Every row is read as a window of the longest one's length, so the last rows need room after them.
    columns, values = (np.pad(array, (0, longest)) for array in (features.indices, features.data))
    arrays: list[Any] = [features.indptr.astype(np.uint32), columns.astype(np.uint32), values.astype(np.float32)]
    return SparseRows(arrays[0], arrays[1], arrays[2], longest, features.shape[1])
