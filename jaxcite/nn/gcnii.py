"""Graph convolution with initial residuals and identity mapping (Chen et al. 2020)."""

import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.declarations import setting
from jaxcite.graph.layout import Features
from jaxcite.graph.view import GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense, Initializer
from jaxcite.nn.depth import scan_layers
from jaxcite.nn.dropout import Dropout


class GCNII(nn.Module):
    """H₀ = ReLU(X W + b); then `layers` steps, and a dense layer for the logits. Step l is

    H ← ReLU(((1 − α) Â H + α H₀) ((1 − β_l) I + β_l W_l)),  where β_l = log(θ / l + 1).
    """

    classes: int
    hidden: int = fields.width(64, "The width of H.")
    layers: int = fields.depth(64, "Convolutions. Their weights decay by stack_decay.")
    dropout: float = fields.rate(0.6, "The rate of dropout on each layer's input.")
    alpha: float = fields.share(0.1, "The share of H₀ in each step.")
    theta: float = setting(0.5, "How far the first steps depart from the identity.", (0, 100), traced=True)
    initializer: Initializer = fields.initializer()

    mixes_nodes = False
    uses_direction = False

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        drop = Dropout(self.dropout, train)
        first = nn.relu(Dense(self.hidden, initializer=self.initializer, name="layer_0")(drop(x, graph)))

        def step(h: Float[Array, "nodes hidden"], beta: Float[Array, ""]) -> Float[Array, "nodes hidden"]:
            h = ops.propagate(graph.hop(0), drop(h, graph))
            h = (1 - self.alpha) * h + self.alpha * first
            return nn.relu((1 - beta) * h + beta * Dense(self.hidden, False, self.initializer, name="layer")(h))

        h = scan_layers(step, first, jnp.log1p(self.theta / jnp.arange(1, self.layers + 1)))
        self.sow("intermediates", "embedding", h)
        return Dense(self.classes, initializer=self.initializer, name="layer_1")(drop(h, graph))
