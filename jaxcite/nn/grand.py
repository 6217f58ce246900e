"""The graph random neural network (Feng et al. 2020, arXiv:2005.11079). Its loss is in training/consistency.py."""

import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.declarations import setting
from jaxcite.graph.layout import Features
from jaxcite.graph.view import GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense
from jaxcite.nn.depth import hops_if_shallow
from jaxcite.nn.dropout import Dropout
from jaxcite.ops.dense import add_bias


class GRAND(nn.Module):
    """ReLU(Ā M X W₀ + b₀) W₁ + b₁, where Ā is the mean of Â⁰…Â^K and M drops whole nodes at random.

    The paper forms Ā M X, which is dense and as wide as X. Here the product with W₀ comes first. That
    is the same function, but input dropout then acts on X, and the first batch norm on Ā M X W₀;
    the paper has both on Ā M X. As in the authors' code, M is 0 or 1 in training, and its mean afterwards.
    """

    classes: int
    hidden: int = fields.width(32, "The width of the hidden layer.")
    layers: int = fields.depth(8, "K, the highest power of Â.")
    dropout: float = fields.rate(0.5, "The rate of dropout on the hidden layer.")
    input_dropout: float = fields.rate(0.5, "The rate of dropout on the features.")
    node_dropout: float = fields.rate(0.5, "The rate at which whole nodes are dropped.")
    batch_norm: bool = setting(False, "Whether the hidden layer is normalised over all nodes, around its ReLU.")

    uses_direction = False

    @property
    def mixes_nodes(self) -> bool:
        return self.batch_norm

    @property
    def hops(self) -> int | None:
        return None if self.batch_norm else hops_if_shallow(self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        def normalise(h: Float[Array, "nodes hidden"]) -> Float[Array, "nodes hidden"]:
            return nn.BatchNorm(use_running_average=not train, momentum=0.9)(h) if self.batch_norm else h

        h = Dense(self.hidden, bias=False, name="layer_0")(Dropout(self.input_dropout, train)(x, graph))
        kept = Dropout(self.node_dropout, train)(jnp.full((len(h), 1), 1 - self.node_dropout), graph)
        h = ops.diffuse(graph, kept * h, jnp.full(self.layers + 1, 1 / (self.layers + 1)))
        h = normalise(nn.relu(normalise(add_bias(h, self.param("bias", nn.initializers.zeros, (self.hidden,))))))
        self.sow("intermediates", "embedding", h)
        return Dense(self.classes, name="layer_1")(Dropout(self.dropout, train)(h, graph))
