"""Dense products, and what lies between them, in the forms that XLA is fast at."""

import functools
import math

import jax
import jax.numpy as jnp
from jax.experimental.layout import Layout, with_layout_constraint
from jaxtyping import Array, Float

from jaxcite.ops import backend
from jaxcite.ops.kernels import VECTOR_WIDTH, materialise, total

MOST_FOLDS = 16


@jax.custom_vjp
def product(x: Float[Array, "nodes inputs"], kernel: Float[Array, "inputs width"]) -> Float[Array, "nodes width"]:
    return _dot(_operand(x), _operand(kernel))


def _forward(x: Array, kernel: Array) -> tuple[Array, tuple[Array, Array]]:
    x = _operand(x)
    return _dot(x, _operand(kernel)), (x, kernel)


def _backward(saved: tuple[Array, Array], g: Array) -> tuple[Array, Array]:
    x, kernel = saved

    def times(left: Array, right: Array) -> Array:
        return _dot(left.astype(x.dtype), right.astype(x.dtype))

    if backend.cpu_forms() and x.dtype == jnp.bfloat16:  # Only operands that lie row by row are multiplied in it.
        return times(g, _turned(kernel)), materialise(times(_turned(g), x)).T
    if backend.cpu_forms() and g.shape[1] < VECTOR_WIDTH:  # A narrow result would leave most of each vector empty.
        return times(g, kernel.T), materialise(times(g.T, x)).T
    return times(g, kernel.T), times(x.T, g)


product.defvjp(_forward, _backward)


def _turned(matrix: Float[Array, "rows columns"]) -> Float[Array, "columns rows"]:
    """The transpose, laid out row by row. Left to itself, XLA would read the same bytes the other way."""
    return materialise(with_layout_constraint(materialise(matrix).T, Layout((0, 1))))


def _operand(array: Array) -> Array:
    return array.astype(jnp.bfloat16) if backend.product_precision() == backend.PRECISIONS["bfloat16"] else array


def _dot(left: Array, right: Array) -> Array:
    # A CPU always multiplies in full precision. Asked for it, XLA multiplies by a vector in a slow loop.
    precision = "default" if backend.on_cpu() or left.dtype == jnp.bfloat16 else "highest"
    return jnp.dot(left, right, precision=precision, preferred_element_type=jnp.float32)


@jax.custom_vjp
def add_bias(x: Float[Array, "nodes *width"], bias: Float[Array, "*width"]) -> Float[Array, "nodes *width"]:
    return x + bias


add_bias.defvjp(lambda x, bias: (x + bias, None), lambda _, g: (g, _column_sums(g)))


@jax.custom_vjp
def scale_columns(x: Float[Array, "nodes width"], scale: Float[Array, " width"]) -> Float[Array, "nodes width"]:
    return x * scale


scale_columns.defvjp(
    lambda x, scale: (x * scale, (x, scale)), lambda saved, g: (g * saved[1], _column_sums(g * saved[0]))
)


def column_means(x: Float[Array, "nodes width"]) -> Float[Array, " width"]:
    return _column_sums(x) / len(x)


@functools.partial(jax.custom_vjp, nondiff_argnums=(0,))
def layer_norm(
    epsilon: float, x: Float[Array, "nodes width"], scale: Float[Array, " width"], bias: Float[Array, " width"]
) -> Float[Array, "nodes width"]:
    """(x − mean) / √(variance + ε) · scale + bias, row by row."""
    return _layer_norm_forward(epsilon, x, scale, bias)[0]


def _layer_norm_forward(epsilon: float, x: Array, scale: Array, bias: Array) -> tuple[Array, tuple[Array, ...]]:
    x, width = materialise(x), x.shape[1]
    mean = _row_dots(x, jnp.full(width, 1 / width))
    inverse = materialise(jax.lax.rsqrt(squared_norms(x - mean) / width + epsilon))
    return (x - mean) * inverse * scale + bias, (x, mean, inverse, scale)


def _layer_norm_backward(epsilon: float, saved: tuple[Array, ...], g: Array) -> tuple[Array, Array, Array]:
    (x, mean, inverse, scale), g = materialise((saved, g))
    standard = (x - mean) * inverse
    along = g * standard
    centred = g * scale - _row_dots(g, scale / len(scale)) - standard * _row_dots(along, scale / len(scale))
    return centred * inverse, _column_sums(along), _column_sums(g)


layer_norm.defvjp(_layer_norm_forward, _layer_norm_backward)


def squared_norms(x: Float[Array, "nodes width"]) -> Float[Array, "nodes 1"]:
    squares, width = x * x, x.shape[1]
    if backend.cpu_forms() and width % VECTOR_WIDTH == 0:  # Folded first, so that less is written.
        folds = math.gcd(width // VECTOR_WIDTH, MOST_FOLDS)
        squares = total(part * part for part in jnp.split(x, folds, axis=1))
    return _row_dots(squares, jnp.ones(squares.shape[1]))


# On a CPU, XLA's own sums take one number at a time. A product with a vector is about five times as fast.
def _row_dots(x: Float[Array, "nodes width"], vector: Float[Array, " width"]) -> Float[Array, "nodes 1"]:
    return (_dot(x, materialise(vector)) if backend.cpu_forms() else (x * vector).sum(1))[:, None]


def _column_sums(x: Float[Array, "nodes *width"]) -> Float[Array, "*width"]:
    if not backend.cpu_forms():
        return x.sum(0)
    return _dot(jnp.ones(len(x)), x.reshape(len(x), -1)).reshape(x.shape[1:])


@jax.custom_jvp
def elu(x: Float[Array, "*shape"]) -> Float[Array, "*shape"]:
    """Its slope is read off its value, which spares the backward pass an exponential."""
    return jax.nn.elu(x)


@elu.defjvp
def _elu_slope(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    y = materialise(elu(*primals))
    return y, tangents[0] * jnp.where(y > 0, 1, y + 1)
