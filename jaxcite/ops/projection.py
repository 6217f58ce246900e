"""The product of node features and a weight matrix."""

import jax.numpy as jnp
from jaxtyping import Array, Float

from jaxcite.errors import InputError
from jaxcite.graph.view import Edges, SparseFeatures
from jaxcite.ops import backend, dense, kernels
from jaxcite.ops.edges import propagate


def project(
    features: SparseFeatures | Float[Array, "nodes features ..."],
    kernel: Float[Array, "features *heads width"],
) -> Float[Array, "nodes *heads width"]:
    """features · kernel, for sparse or dense features.

    Features from `dropout(..., heads=n)` have a copy for each head of the kernel.
    """
    if features.shape[1] != kernel.shape[0]:
        raise InputError(f"The weights expect {kernel.shape[0]:,} features, not {features.shape[1]:,}.")
    if isinstance(features, SparseFeatures):
        if features.tiles.value.ndim > 2:
            return kernels.multiply(features, kernel)
        # Heads side by side make one long row, which vectorises better than several short ones.
        flat = kernels.multiply(features, kernel.reshape(len(kernel), -1))
        return flat.reshape(-1, *kernel.shape[1:])
    if features.ndim > 2:
        return jnp.einsum("nfh,fhw->nhw", features, kernel, precision=backend.product_precision())
    flat = dense.product(jnp.asarray(features, jnp.float32), jnp.asarray(kernel, jnp.float32).reshape(len(kernel), -1))
    return flat.reshape(-1, *kernel.shape[1:])


def convolve(
    edges: Edges,
    features: SparseFeatures | Float[Array, "nodes features"],
    kernel: Float[Array, "features width"],
) -> Float[Array, "receivers width"]:
    """Â · features · kernel, in whichever order is cheaper."""
    if isinstance(features, SparseFeatures) or kernel.shape[0] > max(kernel.shape[1], kernels.VECTOR_WIDTH):
        return propagate(edges, project(features, kernel))
    return project(propagate(edges, features), kernel)


def densified(features: SparseFeatures | Float[Array, "nodes features"]) -> Float[Array, "nodes features"]:
    return features.dense() if isinstance(features, SparseFeatures) else jnp.asarray(features, jnp.float32)
