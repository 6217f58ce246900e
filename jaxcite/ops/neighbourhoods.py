"""Means of the features over sampled neighbourhoods."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, UInt32

from jaxcite.graph.view import Neighbourhoods, SparseRows
from jaxcite.ops.kernels import materialise, take

NODES_AT_ONCE = 1024


def weighted_mean(around: Neighbourhoods, weights: Float[Array, "nodes neighbours"]) -> Float[Array, "nodes features"]:
    """Each node's mean of its members' features, or 0 if all of its `weights` are. It reads no other rows."""
    table, shares = around.features, weights / jnp.maximum(weights.sum(1, keepdims=True), 1e-12)

    def sums(members: UInt32[Array, "some neighbours"], shares: Float[Array, "some neighbours"]) -> Array:
        if isinstance(table, SparseRows):
            return _sums_of_sparse_rows(table, members, shares)
        return jnp.einsum("nk,nkf->nf", shares, take(table, members))

    if len(shares) <= NODES_AT_ONCE:
        return sums(around.members, shares)
    padding = (0, -len(shares) % NODES_AT_ONCE), (0, 0)
    groups = [jnp.pad(array, padding).reshape(-1, NODES_AT_ONCE, array.shape[1]) for array in (around.members, shares)]
    return jax.lax.collapse(jax.lax.map(lambda group: sums(*group), groups), 0, 2)[: len(shares)]


def _sums_of_sparse_rows(
    table: SparseRows, rows: UInt32[Array, "sums rows"], weights: Float[Array, "sums rows"]
) -> Float[Array, "sums features"]:
    starts = take(table.starts, rows)

    def windows(stored: Array) -> Array:
        window = jax.lax.GatherDimensionNumbers(offset_dims=(2,), collapsed_slice_dims=(), start_index_map=(0,))
        return materialise(
            jax.lax.gather(stored, starts[..., None], window, (table.longest,), mode="promise_in_bounds")
        )

    lengths, weights = materialise((take(table.starts, rows + 1) - starts, weights))
    in_row = jnp.arange(table.longest, dtype=jnp.uint32) < lengths[..., None]
    terms = jnp.where(in_row, windows(table.values) * weights[..., None], 0)
    # One flat index: XLA takes longer to pair rows with columns than to add the terms.
    places = windows(table.columns) + table.width * jnp.arange(len(rows), dtype=jnp.uint32)[:, None, None]
    terms, places = materialise((terms, places))
    flat = jax.ops.segment_sum(terms.ravel(), places.ravel(), len(rows) * table.width, mode="promise_in_bounds")
    return flat.reshape(len(rows), table.width)
