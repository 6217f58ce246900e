"""Simple graph convolution (Wu et al. 2019)."""

import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.graph.layout import Features
from jaxcite.graph.view import GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense, Initializer
from jaxcite.nn.depth import hops_if_shallow


class SGC(nn.Module):
    """Â^K X W + b. The product with W comes first, so that only a column for each class is propagated."""

    classes: int
    layers: int = fields.depth(2, "K, the rounds of propagation.")
    initializer: Initializer = fields.initializer()

    mixes_nodes = False
    uses_direction = False

    @property
    def hops(self) -> int | None:
        return hops_if_shallow(self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        z = Dense(self.classes, bias=False, initializer=self.initializer, name="layer_0")(x)
        last_power = jnp.zeros(self.layers + 1).at[-1].set(1)
        return ops.diffuse(graph, z, last_power) + self.param("bias", nn.initializers.zeros, (self.classes,))
