"""Dropout whose mask is a hash of what is dropped, and so the same in any crop, layout or batch."""

import dataclasses
import math
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, ArrayLike, Float, PRNGKeyArray, UInt32

from jaxcite.graph.view import Edges, GraphView, SparseFeatures, Tiles
from jaxcite.ops.kernels import align


def dropout[Values: Array | SparseFeatures](
    key: PRNGKeyArray,
    values: Values,
    on: GraphView | Edges,
    rate: Float[ArrayLike, ""] | int,
    heads: int | None = None,
) -> Values:
    """Zero each entry with probability `rate`, which may be traced, and scale the rest by 1 / (1 − rate).

    Args:
        key: A fresh random key.
        values: Node values, sparse or dense, or edge values.
        on: The graph for node values, the hop for edge values.
        rate: The share to drop, below 1.
        heads: Append an axis of this many copies, each with a mask of its own.
    """
    salt = jax.random.key_data(key)

    def drop(array: Array, ids: UInt32[Array, "..."]) -> Any:
        if heads is not None:
            array = jnp.broadcast_to(array[..., None], (*array.shape, heads))
        bits = _random_bits(salt, ids, array.shape[ids.ndim :])
        # The top 24 bits, and the threshold, are exact in float32.
        keep = (bits >> 8).astype(jnp.int32) >= jnp.asarray(rate * 2**24).astype(jnp.int32)
        return jnp.where(keep, array * (1 / (1 - rate)), 0)

    def drop_stored(tiles: Tiles) -> Tiles:
        return dataclasses.replace(tiles, value=drop(tiles.value, tiles.entry))

    if isinstance(values, SparseFeatures):
        # Hashing again for the transpose is far cheaper than gathering the mask into its order.
        transposed = values.transposed and drop_stored(values.transposed)
        return dataclasses.replace(values, tiles=drop_stored(values.tiles), transposed=transposed)
    ids = on.tiles.entry if isinstance(on, Edges) else on.nodes[: values.shape[0]]
    return drop(jnp.asarray(values), ids)


def _random_bits(
    salt: UInt32[Array, " words"], ids: UInt32[Array, "*ids"], trailing: tuple[int, ...]
) -> UInt32[Array, "..."]:
    """32 bits for each id and each position in `trailing`, at a thirtieth of threefry's cost."""
    positions = jnp.arange(math.prod(trailing), dtype=jnp.uint32).reshape(trailing)
    of_id = align(_mix(ids ^ salt[0]), ids.ndim + len(trailing))
    return _mix(of_id + positions * jnp.uint32(0x9E3779B9) + salt[-1])


def _mix(bits: UInt32[Array, "*shape"]) -> UInt32[Array, "*shape"]:
    """MurmurHash3's finaliser: a bijection in which each input bit flips half of the output bits."""
    bits = (bits ^ (bits >> 16)) * jnp.uint32(0x85EBCA6B)
    bits = (bits ^ (bits >> 13)) * jnp.uint32(0xC2B2AE35)
    return bits ^ (bits >> 16)
