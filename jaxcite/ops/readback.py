"""From the layout's edge values back to the graph's own order, on the host."""

import numpy as np
from jaxtyping import Float

from jaxcite.graph.view import Edges


def in_graph_order(edges: Edges, values: Float[np.ndarray, "slots tiles ..."]) -> Float[np.ndarray, "stored columns"]:
    """A row for each stored entry of `Graph.propagation`, from values on the whole graph's edges."""
    rows = np.asarray(values)[edges.is_edge]
    return rows.reshape(len(rows), -1)[np.argsort(edges.tiles.entry[edges.is_edge])]
