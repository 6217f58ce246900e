"""Approximate personalised propagation of neural predictions (Gasteiger, Bojchevski & Günnemann 2019)."""

import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.graph.layout import Features
from jaxcite.graph.view import GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense, Initializer
from jaxcite.nn.depth import hops_if_shallow
from jaxcite.nn.dropout import Dropout


class APPNP(nn.Module):
    """Z₀ = ReLU(X W₀ + b₀) W₁ + b₁; then `layers` steps of Z ← (1 − α) Â Z + α Z₀."""

    classes: int
    hidden: int = fields.width(64, "The width of the hidden layer.")
    layers: int = fields.depth(10, "Steps of propagation.")
    dropout: float = fields.rate(0.5, "The rate of dropout on the input of both dense layers.")
    alpha: float = fields.share(0.1, "The share of its own first prediction that a node takes back at each step.")
    initializer: Initializer = fields.initializer()

    mixes_nodes = False
    uses_direction = False

    @property
    def hops(self) -> int | None:
        return hops_if_shallow(self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        drop = Dropout(self.dropout, train)
        h = nn.relu(Dense(self.hidden, initializer=self.initializer, name="layer_0")(drop(x, graph)))
        self.sow("intermediates", "embedding", h)
        z = Dense(self.classes, initializer=self.initializer, name="layer_1")(drop(h, graph))
        reaching = (1 - self.alpha) ** jnp.arange(self.layers + 1.0)
        return ops.diffuse(graph, z, reaching.at[:-1].multiply(self.alpha))
