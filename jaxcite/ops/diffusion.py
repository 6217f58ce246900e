"""Many rounds of propagation with no weights between them."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcite.graph.view import GraphView
from jaxcite.ops import backend, kernels
from jaxcite.ops.edges import own_rows, propagate


def diffuse(
    graph: GraphView, values: Float[Array, "nodes *rest"], weights: Float[Array, " powers"]
) -> Float[Array, "receivers *rest"]:
    """Σ_k weights[k] · Â^k · values, by Horner's rule. It reads one hop fewer than there are weights."""
    if not graph.cropped:
        rows = own_rows(graph.hop(0), values)
        flat = rows.reshape(len(rows), -1)
        width = flat.shape[1]
        padded = jnp.pad(flat, ((0, 0), (0, _whole_vector(width) - width)))
        return kernels.polynomial(graph.hop(0), padded, weights)[:, :width].reshape(rows.shape)
    total, lower = weights[-1] * values, weights[:-1][::-1]
    for hop, weight in enumerate(lower):  # The hops of a cropped graph differ in shape, so they cannot be scanned.
        total = propagate(graph.hop(hop), total) + weight * own_rows(graph.hop(hop), values)
    return total


def _whole_vector(width: int) -> int:
    """A CPU gathers a row of 3 or 7 numbers in several pieces, and one of 4 or 8 at once."""
    return 1 << (width - 1).bit_length() if backend.cpu_forms() and width < kernels.VECTOR_WIDTH else width
