"""Message passing along the edges of one hop, loops included.

An array of node values has a row for each node. An array of edge values starts with two axes that
belong to the layout: treat them as one, and index such an array from the right, with `...`.
"""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcite.errors import InputError
from jaxcite.graph.view import Edges, SparseFeatures
from jaxcite.ops import kernels
from jaxcite.ops.kernels import align, largest_slot, materialise, reduce_rows, sum_slots, take

NodeValues = Float[Array, "_nodes ..."] | SparseFeatures


def propagate(edges: Edges, values: NodeValues) -> Float[Array, "receivers ..."]:
    """Â · values, where Â = D^-½ (A + I) D^-½."""
    return kernels.multiply(edges, _sender_rows(edges, values))


def aggregate(
    edges: Edges, weights: Float[Array, "slots tiles *heads"], values: NodeValues
) -> Float[Array, "receivers *heads width"]:
    """out_i = Σ_j weights_ij · values_j, head by head, for values of shape (nodes, *heads, width)."""
    values = _sender_rows(edges, values)
    if weights.shape != edges.shape_of_edges + values.shape[1:-1]:
        raise InputError(
            f"Values of shape {values.shape} need weights of shape "
            f"{edges.shape_of_edges + values.shape[1:-1]} on this hop, not {weights.shape}."
        )
    return kernels.weigh(edges, _fill_spare_slots(edges, weights, 0.0), values)


def neighbour_mean(edges: Edges, values: NodeValues) -> Float[Array, "receivers width"]:
    """The mean over each node's neighbours, itself left out; 0 for a node that has none."""
    return _mean(edges, (~edges.is_loop).astype(jnp.float32), values)


def neighbourhood_mean(edges: Edges, values: NodeValues) -> Float[Array, "receivers width"]:
    """The mean over each node and its neighbours."""
    return _mean(edges, jnp.ones(edges.shape_of_edges, jnp.float32), values)


def edge_weights(edges: Edges) -> Float[Array, "slots tiles"]:
    """Each edge's weight, which for a loop is 1."""
    if edges.weight is None:
        raise InputError("The model reads the edges' weights, so it needs --weighted (weighted=True).")
    return jnp.asarray(edges.weight)


def edge_features(edges: Edges) -> Float[Array, "slots tiles edge_features"]:
    """Each edge's features, which for a loop are 0."""
    if edges.features is None:
        raise InputError(
            "The model reads the edges' features, and the graph has none. Name their columns with --edge-columns."
        )
    return jnp.asarray(edges.features)


def directions(edges: Edges) -> tuple[Edges, ...]:
    """In a directed run, the edges from the papers that a node cites, and from those that cite it. Else `edges`."""
    return edges.directions or (edges,)


def own_rows(edges: Edges, values: NodeValues) -> Float[Array, "receivers ..."]:
    """The rows of this hop's receivers, from this layer or any earlier one: a skip connection."""
    return _first_rows(values, edges.shape[0])


def at_senders(edges: Edges, values: NodeValues) -> Float[Array, "slots tiles ..."]:
    """Each edge's sender's values."""
    return take(materialise(_sender_rows(edges, values)), edges.tiles.column)


def at_receivers(edges: Edges, values: NodeValues) -> Float[Array, "slots tiles ..."]:
    """Each edge's receiver's values."""
    return _spread(edges, own_rows(edges, values))


def edge_dot(edges: Edges, queries: NodeValues, keys: NodeValues) -> Float[Array, "slots tiles ..."]:
    """queries_i · keys_j over the last axis, for each edge j → i."""
    return kernels.dot(edges, own_rows(edges, queries), _sender_rows(edges, keys))


def edge_sum(edges: Edges, messages: Float[Array, "slots tiles *rest"]) -> Float[Array, "receivers *rest"]:
    """The sum of the messages that each node receives."""
    return reduce_rows(edges.tiles, sum_slots, _fill_spare_slots(edges, messages, 0.0))


def edge_max(edges: Edges, messages: Float[Array, "slots tiles *rest"]) -> Float[Array, "receivers *rest"]:
    """The largest of the messages that each node receives. It always has one, along its loop."""
    return reduce_rows(edges.tiles, largest_slot, _fill_spare_slots(edges, messages, -jnp.inf), largest=True)


def edge_softmax(edges: Edges, scores: Float[Array, "slots tiles *heads"]) -> Float[Array, "slots tiles *heads"]:
    """The softmax of `scores` over the edges that each node receives, head by head.

    In a weighted run, each edge's term is multiplied by its weight.
    """
    if edges.weight is not None:
        scores = scores + align(jnp.log(edges.weight), scores.ndim)
    return _softmax(edges, scores)


def _mean(edges: Edges, counted: Float[Array, "slots tiles"], values: NodeValues) -> Float[Array, "receivers width"]:
    """In a weighted run, the weighted mean."""
    if edges.weight is not None:
        counted = counted * edges.weight
    whole = edge_sum(edges, counted)
    return aggregate(edges, counted, values) / jnp.where(whole > 0, whole, 1)[:, None]


@jax.custom_vjp
def _spread(edges: Edges, values: Array) -> Array:
    per_tile = take(materialise(values), edges.tiles.row)
    return jnp.broadcast_to(per_tile, edges.shape_of_edges + per_tile.shape[1:])


_spread.defvjp(
    lambda edges, values: (_spread(edges, values), edges),
    lambda edges, g: (None, edge_sum(edges, materialise(g))),
)


@jax.custom_vjp
def _softmax(edges: Edges, scores: Array) -> Array:
    scores = materialise(_fill_spare_slots(edges, scores, -jnp.inf))
    weights = materialise(jnp.exp(scores - _spread(edges, edge_max(edges, scores))))
    return weights * _spread(edges, 1 / edge_sum(edges, weights))


def _softmax_forward(edges: Edges, scores: Array) -> tuple[Array, tuple[Edges, Array]]:
    weights = materialise(_softmax(edges, scores))
    return weights, (edges, weights)


def _softmax_backward(saved: tuple[Edges, Array], g: Array) -> tuple[None, Array]:
    edges, weights = saved
    weighted = materialise(weights * g)
    return None, weighted - weights * _spread(edges, edge_sum(edges, weighted))


_softmax.defvjp(_softmax_forward, _softmax_backward)


def _fill_spare_slots(
    edges: Edges, values: Float[Array, "slots tiles *rest"], filler: float
) -> Float[Array, "slots tiles *rest"]:
    return jnp.where(align(edges.is_edge, values.ndim), values, filler)


def _sender_rows(edges: Edges, values: NodeValues) -> Float[Array, "senders ..."]:
    return _first_rows(values, edges.shape[1])


def _first_rows(values: NodeValues, count: int) -> Float[Array, "rows ..."]:
    if values.shape[0] < count:
        raise InputError(
            f"This hop reads {count:,} rows but was given {values.shape[0]:,}. "
            "Use graph.hop(0), graph.hop(1), … in turn, one for each round of messages."
        )
    return jnp.asarray(values)[:count]
