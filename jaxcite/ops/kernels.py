"""Products on tiled sparse matrices, each with a backward pass that is another such product.

The slots of a tile are added in one loop with their gathers, so that no edges × features array is ever written. On a
CPU that takes an unrolled expression. `segment_sum` then adds each row's tiles.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Shaped, UInt

from jaxcite.graph.view import Edges, SparseMatrix, Tiles
from jaxcite.ops import backend

LANES = 4
VECTOR_WIDTH = 16  # A narrower row is no cheaper to gather.
WIDE, UNCACHED_NUMBERS = 64, 2**20  # Narrower or fewer sums gain nothing from being taken in stretches.
STRETCH_NUMBERS = 30_000  # Not a power of two, at which the slots of a stretch would share their cache sets.

# Without a barrier XLA recomputes an operand inside every loop that gathers from it.
materialise = jax.lax.optimization_barrier


def take(values: Shaped[Array, "rows *rest"], index: UInt[Array, "..."]) -> Shaped[Array, "..."]:
    """values[index]. NumPy-style indexing would first convert each slot's indices, in a kernel of its own."""
    rest = values.shape[1:]
    rows = jax.lax.GatherDimensionNumbers(tuple(range(index.ndim, index.ndim + len(rest))), (0,), (0,))
    return jax.lax.gather(values, index[..., None], rows, (1, *rest), mode="promise_in_bounds")


def total(terms: Iterable[Array]) -> Array:
    """An unrolled sum, which fuses with its terms where `.sum(axis)` would not."""
    return functools.reduce(jax.lax.add, terms)


def align(leading: Shaped[Array, "..."], ndim: int) -> Shaped[Array, "..."]:
    """Append axes of length 1, to broadcast from the left."""
    return leading.reshape(leading.shape + (1,) * (ndim - leading.ndim))


def reduce_rows(
    tiles: Tiles, per_tile: Callable[..., Array], *slot_arrays: Array, largest: bool = False, onto: Array | None = None
) -> Float[Array, "rows ..."]:
    """The sum, or the largest, of `per_tile(*slot_arrays)` over the tiles of each row. A sum may start from `onto`."""
    # Never pass `indices_are_sorted=True`: it gains nothing on a CPU, and on a GPU it selects a
    # scatter that is many times slower.
    segment_op = jax.ops.segment_max if largest else jax.ops.segment_sum
    rows = tiles.num_rows
    if not backend.cpu_forms():  # The scatter computes each tile as it goes, so that tiles are never written.
        reduced = segment_op(per_tile(*slot_arrays), tiles.row, rows, mode="promise_in_bounds")
        return reduced if onto is None else onto + reduced
    # First tiles are in row order already, so only the rest need scattering, which XLA does in place.
    first = per_tile(*(array[:, :rows] for array in slot_arrays))
    if onto is not None:
        first += onto
    if len(tiles.row) == rows:
        return first
    further = per_tile(*(array[:, rows:] for array in slot_arrays))
    rest = segment_op(further, tiles.row[rows:], rows, mode="promise_in_bounds")
    return materialise(jnp.maximum(first, rest) if largest else first + rest)


def sum_slots(array: Float[Array, "slots *rest"]) -> Float[Array, "*rest"]:
    return total(slots(array)) if backend.cpu_forms() else array.sum(0)


def largest_slot(array: Float[Array, "slots *rest"]) -> Float[Array, "*rest"]:
    if not backend.cpu_forms():
        return array.max(0)
    # One instruction, where `jnp.maximum` takes several to order signed zeros and pass on NaN.
    return functools.reduce(lambda a, b: jnp.where(a > b, a, b), slots(array))


@jax.jit
def _term(
    weight: Float[Array, "tiles ..."], column: UInt[Array, " tiles"], values: Float[Array, "columns *rest"]
) -> Float[Array, "tiles *rest"]:
    return align(weight, values.ndim) * take(values, column)


def _weighted_rows(
    tiles: Tiles,
    weights: Float[Array, "slots tiles ..."],
    values: Float[Array, "columns *rest"],
    onto: Float[Array, "rows *rest"] | None = None,
) -> Float[Array, "rows *rest"]:
    """out[i] = onto[i] + Σ_j weights[i, j] · values[j]"""
    weights, values = materialise((weights, values))

    def per_tile(weights: Array, columns: Array) -> Array:
        if not backend.cpu_forms():  # Unrolled, each slot's weights would be cut out by a kernel of their own.
            return (align(weights, values.ndim + 1) * take(values, columns)).sum(0)
        return total(_term(*slot, values) for slot in zip(slots(weights), slots(columns), strict=True))

    width, further = math.prod(values.shape[1:]), len(tiles.row) - tiles.num_rows
    if backend.cpu_forms() and width >= WIDE and further >= tiles.num_rows and further * width > UNCACHED_NUMBERS:
        sums = jnp.zeros((tiles.num_rows, *values.shape[1:]), values.dtype) if onto is None else onto
        return _add_in_stretches(tiles, per_tile, weights, sums)
    return reduce_rows(tiles, per_tile, weights, tiles.column, onto=onto)


def _add_in_stretches(
    tiles: Tiles,
    per_tile: Callable[..., Array],
    weights: Float[Array, "slots tiles ..."],
    sums: Float[Array, "rows *rest"],
) -> Float[Array, "rows *rest"]:
    """A few hundred tiles at a time, so that each one's sum is still in cache when it is added to its row."""
    length = max(1, STRETCH_NUMBERS // sums[0].size)

    def add_stretch(index: Array, sums: Array) -> Array:
        start = jnp.minimum(index * length, len(tiles.row) - length)
        stretch = functools.partial(jax.lax.dynamic_slice_in_dim, start_index=start, slice_size=length)
        is_new = start + jnp.arange(length) >= index * length  # The last stretch overlaps the one before it.
        own = jnp.where(align(is_new[None], weights.ndim), stretch(weights, axis=1), 0)
        summed = per_tile(*materialise((own, stretch(tiles.column, axis=1))))
        return sums.at[stretch(tiles.row)].add(summed, mode="promise_in_bounds")

    return jax.lax.fori_loop(0, -(-len(tiles.row) // length), add_stretch, sums)


def slots(array: Shaped[Array, "slots *rest"]) -> list[Shaped[Array, "*rest"]]:
    return [jax.lax.index_in_dim(array, slot, keepdims=False) for slot in range(len(array))]


def _transposed(matrix: SparseMatrix) -> Tiles:
    if matrix.transposed is None:
        raise ValueError("These inputs were laid out for evaluation only, without a backward pass.")
    return matrix.transposed


def _weighted_columns(
    edges: Edges, weights: Float[Array, "slots tiles ..."], values: Float[Array, "rows *rest"]
) -> Float[Array, "columns *rest"]:
    """out[j] = Σ_i weights[i, j] · values[i]"""
    tiles = _transposed(edges)
    assert edges.origin is not None and edges.is_transposed_edge is not None
    moved = take(materialise(weights).reshape(-1, *weights.shape[2:]), edges.origin)
    return _weighted_rows(tiles, jnp.where(align(edges.is_transposed_edge, moved.ndim), moved, 0), values)


def _entry_dots(
    tiles: Tiles, rows: Float[Array, "rows *heads width"], columns: Float[Array, "columns *heads width"]
) -> Float[Array, "slots tiles *heads"]:
    """out[i, j] = rows[i] · columns[j]"""
    rows, columns = materialise((rows, columns))
    width = rows.shape[-1]

    def products(rows: Array, columns: Array) -> Array:
        return take(rows, tiles.row) * take(columns, tiles.column)

    if not backend.cpu_forms() or width < 4 * LANES or width % LANES:
        return materialise(products(rows, columns).sum(-1))
    # XLA sums a row one number at a time. Summing it into a few lanes first lets it use vectors.
    lanes = materialise(products(*(x.reshape(*x.shape[:-1], -1, LANES) for x in (rows, columns))).sum(-2))
    return materialise(total(lanes[..., lane] for lane in range(LANES)))


def _with_gradient(forward: Callable[..., Array], backward: Callable[..., Any]) -> Callable[..., Array]:
    """`forward(matrix, *arrays)`, whose arrays get the gradients `backward(matrix, *arrays, cotangent)`."""
    op = jax.custom_vjp(forward)
    op.defvjp(lambda *args: (forward(*args), args), lambda args, g: (None, *backward(*args, g)))
    return op


def _multiply(matrix: SparseMatrix, values: Array) -> Array:
    return _weighted_rows(matrix.tiles, matrix.tiles.value, values)


def _multiply_backward(matrix: SparseMatrix, values: Array, g: Array) -> tuple[Array]:
    tiles = _transposed(matrix)
    return (_weighted_rows(tiles, tiles.value, g),)


def _weigh(edges: Edges, weights: Array, values: Array) -> Array:
    return _weighted_rows(edges.tiles, weights, values)


def _weigh_backward(edges: Edges, weights: Array, values: Array, g: Array) -> tuple[Array, Array]:
    return _entry_dots(edges.tiles, g, values), _weighted_columns(edges, weights, g)


def _dot(edges: Edges, rows: Array, columns: Array) -> Array:
    return _entry_dots(edges.tiles, rows, columns)


def _dot_backward(edges: Edges, rows: Array, columns: Array, g: Array) -> tuple[Array, Array]:
    g = jnp.where(align(edges.is_edge, g.ndim), g, 0)
    return _weighted_rows(edges.tiles, g, columns), _weighted_columns(edges, g, rows)


def _horner(tiles: Tiles, values: Array, weights: Array) -> Array:
    def step(total: Array, weight: Array) -> tuple[Array, None]:
        return _weighted_rows(tiles, tiles.value, total, onto=weight * values), None

    return jax.lax.scan(step, weights[-1] * values, weights[:-1][::-1])[0]


def _polynomial(edges: Edges, values: Array, weights: Array) -> Array:
    return _horner(edges.tiles, values, weights)


def _polynomial_backward(edges: Edges, values: Array, weights: Array, g: Array) -> tuple[Array, Array]:
    """XLA leaves out the second loop, unless the weights are learned."""
    of_weights = jax.lax.scan(lambda power, _: (_multiply(edges, power), (power * g).sum()), values, weights)[1]
    return _horner(_transposed(edges), g, weights), of_weights


polynomial = _with_gradient(_polynomial, _polynomial_backward)
"""Σ_k weights[k] · Â^k · values, on the whole graph."""

multiply = _with_gradient(_multiply, _multiply_backward)
"""A constant sparse matrix times dense values."""

weigh = _with_gradient(_weigh, _weigh_backward)
"""Edge weights times dense values, differentiable in both."""

dot = _with_gradient(_dot, _dot_backward)
"""The dot product of the two ends of each edge."""
