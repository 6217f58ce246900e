"""The attention-based graph neural network (Thekumparampil et al. 2018, arXiv:1803.03735)."""

import jax
import jax.numpy as jnp
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.graph.layout import Features
from jaxcite.graph.view import Edges, GraphView
from jaxcite.nn.dense import Dense
from jaxcite.nn.depth import hops_if_shallow, is_deep, scan_layers
from jaxcite.nn.dropout import Dropout


class AGNNConv(nn.Module):
    """out_i = Σ_j P_ij h_j, over j ∈ N(i) ∪ {i}, where P_ij = softmax_j β · cos(h_i, h_j).

    Attributes:
        fixed_beta: A value to hold β at. Without one, β is learned and starts from 1.
    """

    fixed_beta: float | None = None

    @nn.compact
    def __call__(self, h: Float[Array, "senders width"], edges: Edges) -> Float[Array, "receivers width"]:
        if self.fixed_beta == 0:
            scores = jnp.zeros(edges.shape_of_edges)
        else:
            beta = self.fixed_beta or self.param("beta", nn.initializers.ones, ())
            # Guard the squared norm: the norm itself has no finite gradient at an all-zero row.
            unit = h * jax.lax.rsqrt(jnp.maximum((h * h).sum(-1, keepdims=True), 1e-24))
            scores = beta * ops.edge_dot(edges, unit, unit)
        attention = ops.edge_softmax(edges, scores)
        self.sow("intermediates", "attention", attention)
        return ops.aggregate(edges, attention, h)


class AGNN(nn.Module):
    """H = ReLU(X W₀ + b₀); then `layers` steps of H ← P H; then the logits H W₁ + b₁.

    Attributes:
        classes: Logits a node.
        hidden: Width of H.
        layers: Attention steps, each of which reads one hop further.
        dropout: Rate on the input of both dense layers.
        fixed_betas: Values that the first steps' β are held at. The others are learned.
    """

    classes: int
    hidden: int = 16
    layers: int = 2
    dropout: float = 0.5
    fixed_betas: tuple[float, ...] = ()

    @property
    def hops(self) -> int | None:
        return hops_if_shallow(self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        drop, fixed = Dropout(self.dropout, train), dict(enumerate(self.fixed_betas))
        h = nn.relu(Dense(self.hidden, name="layer_0")(drop(x, graph)))
        unrolled = min(len(fixed), self.layers) if is_deep(self.layers) else self.layers
        for step in range(unrolled):
            h = AGNNConv(fixed.get(step), name=f"step_{step}")(h, graph.hop(step))
        if unrolled < self.layers:
            h = scan_layers(lambda h, hop: AGNNConv(name="step")(h, graph.hop(hop)), h, range(unrolled, self.layers))
        self.sow("intermediates", "embedding", h)
        return Dense(self.classes, name="layer_1")(drop(h, graph))
