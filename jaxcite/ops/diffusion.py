"""Many rounds of propagation with no weights between them."""

import jax
from jaxtyping import Array, Float

from jaxcite.graph.view import Edges, GraphView
from jaxcite.ops.edges import own_rows, propagate


def diffuse(
    graph: GraphView, values: Float[Array, "nodes *rest"], weights: Float[Array, " powers"]
) -> Float[Array, "receivers *rest"]:
    """Σ_k weights[k] · Â^k · values, by Horner's rule. It reads one hop fewer than there are weights."""

    def step(edges: Edges, total: Array, weight: Array) -> Array:
        return propagate(edges, total) + weight * own_rows(edges, values)

    total, lower = weights[-1] * values, weights[-2::-1]
    if not graph.cropped:
        return jax.lax.scan(lambda total, weight: (step(graph.hop(0), total, weight), None), total, lower)[0]
    for hop, weight in enumerate(lower):  # The hops of a cropped graph differ in shape, so they cannot be scanned.
        total = step(graph.hop(hop), total, weight)
    return total
