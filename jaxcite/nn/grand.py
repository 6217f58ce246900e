"""The graph random neural network (Feng et al. 2020, arXiv:2005.11079). Its loss is in training/task.py."""

from typing import Literal

import jax
import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.declarations import setting
from jaxcite.graph.layout import Features
from jaxcite.graph.view import GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense, Initializer, initializers
from jaxcite.nn.depth import hops_if_shallow
from jaxcite.nn.dropout import Dropout
from jaxcite.nn.norms import BatchNorm
from jaxcite.ops.dense import add_bias
from jaxcite.ops.projection import densified


class GRAND(nn.Module):
    """ReLU(Ā M X W₀ + b₀) W₁ + b₁, where Ā is the mean of Â⁰…Â^K and M drops whole nodes at random.

    The authors form Ā M X, which is dense and as wide as X, and put batch norm and input dropout on it. The cheap
    order takes the product with W₀ first. That is the same function, except that input dropout then acts on X, and the
    first batch norm on Ā M X W₀. As in the authors' code, M is 0 or 1 in training, and its mean afterwards.
    """

    classes: int
    hidden: int = fields.width(32, "The width of the hidden layer.")
    layers: int = fields.depth(8, "K, the highest power of Â.")
    dropout: float = fields.rate(0.5, "The rate of dropout on the hidden layer.")
    input_dropout: float = fields.rate(0.5, "The rate of dropout on the features.")
    node_dropout: float = fields.rate(0.5, "The rate at which whole nodes are dropped.")
    batch_norm: bool = setting(False, "Whether each dense layer's input is normalised over the nodes.")
    order: Literal["auto", "authors", "cheap"] = setting(
        "auto", "Propagate before the first dense layer, as the authors do, or after it; auto: before, with batch norm."
    )
    initializer: Initializer = fields.initializer()

    uses_direction = False

    @property
    def mixes_nodes(self) -> bool:
        return self.batch_norm

    @property
    def hops(self) -> int | None:
        return None if self.batch_norm else hops_if_shallow(self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        def normalise(h: Float[Array, "nodes width"]) -> Float[Array, "nodes width"]:
            return BatchNorm(train)(h) if self.batch_norm else h

        def propagate(h: Float[Array, "nodes width"]) -> Float[Array, "receivers width"]:
            kept = Dropout(self.node_dropout, train)(jnp.full((len(h), 1), 1 - self.node_dropout), graph)
            return ops.diffuse(graph, kept * h, jnp.full(self.layers + 1, 1 / (self.layers + 1)))

        def biased(h: Float[Array, "nodes hidden"]) -> Float[Array, "nodes hidden"]:
            start = initializers(self.initializer, x.shape[1], self.hidden)[1]
            return add_bias(h, self.param("bias", start, (self.hidden,)))

        first = Dense(self.hidden, bias=False, initializer=self.initializer, name="layer_0")
        drop_input = Dropout(self.input_dropout, train)
        if self.order == "authors" or (self.order == "auto" and self.batch_norm):
            h = biased(first(drop_input(normalise(jax.lax.stop_gradient(propagate(densified(x)))), graph)))
        else:
            h = normalise(biased(propagate(first(drop_input(x, graph)))))
        self.sow("intermediates", "embedding", h := normalise(nn.relu(h)))
        return Dense(self.classes, initializer=self.initializer, name="layer_1")(Dropout(self.dropout, train)(h, graph))
