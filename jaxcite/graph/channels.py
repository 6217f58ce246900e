"""The values that messages travel on, for a run that may hide nodes, or use weights or direction."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Bool, Float, Int

from jaxcite.errors import InputError
from jaxcite.graph.citations import Citations
from jaxcite.graph.graph import Graph


class EdgeUse(NamedTuple):
    weighted: bool = False
    directed: bool = False

    def check(self, graph: Graph) -> None:
        """Refuse to use what the graph does not have."""
        if self.directed and not graph.has_direction:
            raise InputError("directed needs a graph whose edges have a direction, and this one's go both ways.")
        if not self.weighted:
            return
        if graph.weights is None:
            raise InputError("weighted needs weights, and this graph has none. Name their column with --weight-column.")
        if (bad := np.flatnonzero(~np.isfinite(graph.weights) | (graph.weights < 0))).size:
            raise InputError(
                f"Weights must be finite and not negative, but the edge between nodes {graph.senders[bad[0]]} and "
                f"{graph.receivers[bad[0]]} has {graph.weights[bad[0]]:g}."
            )


class Channel(NamedTuple):
    """A value for each stored entry of `Graph.propagation`. Every loop is present, with weight 1 and features 0.

    Attributes:
        present: Whether the edge carries messages.
        value: Its entry of D_in^-½ (A + I) D_out^-½.
        weight: Its entry of A + I, in a weighted run.
    """

    present: Bool[np.ndarray, " stored"]
    value: Float[np.ndarray, " stored"]
    weight: Float[np.ndarray, " stored"] | None = None
    features: Float[np.ndarray, "stored edge_features"] | None = None


def channels(graph: Graph, use: EdgeUse, hidden: Int[np.ndarray, " hidden"] | None = None) -> list[Channel]:
    """All edges; then, in a directed run, those from the papers that a node cites and from those that cite it.

    `hidden` nodes keep their loops alone.
    """
    citations = graph.citations or Citations(np.ones(len(graph.senders), bool))
    has_values = use.weighted or citations.features is not None
    if hidden is None and not has_values and not use.directed:
        return [Channel(np.ones(graph.propagation.nnz, bool), graph.propagation.data)]
    shown = np.ones(graph.num_nodes, bool)
    if hidden is not None:
        shown[hidden] = False
    views = [citations.both_ways(graph.reverse)]
    if use.directed:
        views += [citations.at(graph.reverse), citations]
    return [_channel(graph, view, shown[graph.senders] & shown[graph.receivers], use.weighted) for view in views]


def _channel(graph: Graph, view: Citations, shown: Bool[np.ndarray, " directed_edges"], weighted: bool) -> Channel:
    entries = graph.propagation.tocoo()
    between = entries.row != entries.col  # These are in the order of the graph's own edges.

    def with_loops(values: np.ndarray, on_loops: float) -> np.ndarray:
        stored = np.full((entries.nnz, *values.shape[1:]), on_loops, values.dtype)
        stored[between] = values
        return stored

    present = with_loops(view.cites & shown, True)
    weight = present.astype(np.float32)
    if weighted and view.weight is not None:
        weight = np.where(present, with_loops(view.weight, 1), 0)
    received, sent = np.bincount(entries.row, weight), np.bincount(entries.col, weight)
    value = weight * (received**-0.5)[entries.row] * (sent**-0.5)[entries.col]
    features = None if view.features is None else np.where(present[:, None], with_loops(view.features, 0), 0)
    return Channel(present, value.astype(np.float32), weight if weighted else None, features)
