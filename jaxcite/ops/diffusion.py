"""Many rounds of propagation with no weights between them."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcite.graph.view import GraphView
from jaxcite.ops import backend, kernels
from jaxcite.ops.edges import edge_sum, own_rows, propagate

STRIP, MOST_STRIPS = 64, 8


def diffuse(
    graph: GraphView, values: Float[Array, "nodes *rest"], weights: Float[Array, " powers"]
) -> Float[Array, "receivers *rest"]:
    """Σ_k weights[k] · Â^k · values, by Horner's rule. It reads one hop fewer than there are weights."""
    if not graph.cropped:
        rows = own_rows(graph.hop(0), values)
        flat = rows.reshape(len(rows), -1)
        width = flat.shape[1]
        if backend.cpu_forms() and width > 2 * STRIP:
            return _in_strips(graph, flat, weights).reshape(rows.shape)
        padded = jnp.pad(flat, ((0, 0), (0, _whole_vector(width) - width)))
        return kernels.polynomial(graph.hop(0), padded, weights)[:, :width].reshape(rows.shape)
    total, lower = weights[-1] * values, weights[:-1][::-1]
    for hop, weight in enumerate(lower):  # The hops of a cropped graph differ in shape, so they cannot be scanned.
        total = propagate(graph.hop(hop), total) + weight * own_rows(graph.hop(hop), values)
    return total


def diffuse_by_walks(
    graph: GraphView, values: Float[Array, "nodes width"], weights: Float[Array, " powers"]
) -> Float[Array, "nodes width"]:
    """Σ_k weights[k] · P^k · values on the whole graph, where P = D⁻¹ (A + I) = D^-½ Â D^½."""
    edges = graph.hop(0)
    inverse_root = jnp.sqrt(edge_sum(edges, jnp.where(edges.is_loop, edges.tiles.value, 0)))[:, None]  # Â_ii = 1 / D_ii
    return inverse_root * diffuse(graph, values / inverse_root, weights)


def _in_strips(
    graph: GraphView, values: Float[Array, "nodes width"], weights: Float[Array, " powers"]
) -> Float[Array, "nodes width"]:
    """Some columns at a time, which then stay in cache from one power to the next."""
    # Not in a loop: inside one, jax 0.12 on a CPU gives wrong sums while another thread runs the same program.
    values, width = kernels.materialise(values), values.shape[1]
    strip = STRIP * -(-width // (STRIP * MOST_STRIPS))
    strips = (kernels.materialise(values[:, start : start + strip]) for start in range(0, width, strip))
    return kernels.materialise(jnp.concatenate([kernels.polynomial(graph.hop(0), each, weights) for each in strips], 1))


def _whole_vector(width: int) -> int:
    """A CPU gathers a row of 3 or 7 numbers in several pieces, and one of 4 or 8 at once."""
    return 1 << (width - 1).bit_length() if backend.cpu_forms() and width < kernels.VECTOR_WIDTH else width
