"""The attention-based graph neural network (Thekumparampil et al. 2018, arXiv:1803.03735)."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.declarations import setting
from jaxcite.graph.layout import Features
from jaxcite.graph.view import Edges, GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense
from jaxcite.nn.depth import Repeated, hops_if_shallow
from jaxcite.nn.dropout import Dropout
from jaxcite.ops.dense import squared_norms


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
            unit = h * jax.lax.rsqrt(jnp.maximum(squared_norms(h), 1e-24))
            scores = beta * ops.edge_dot(edges, unit, unit)
        attention = ops.edge_softmax(edges, scores)
        self.sow("intermediates", "attention", attention)
        return ops.aggregate(edges, attention, h)


class AGNN(nn.Module):
    """H = ReLU(X W₀ + b₀); then `layers` steps of H ← P H; then the logits H W₁ + b₁."""

    classes: int
    hidden: int = fields.width(16, "The width of H.")
    layers: int = fields.depth(2, "Attention steps, each of which reads one hop further.")
    dropout: float = fields.rate(0.5, "The rate of dropout on the input of both dense layers.")
    fixed_betas: tuple[float, ...] = setting((), "Values that the first steps' β are held at.", (-1e6, 1e6))

    has_attention = True
    mixes_nodes = False
    uses_direction = False

    @property
    def hops(self) -> int | None:
        return hops_if_shallow(self.layers)

    @property
    def repeated(self) -> Repeated:
        """The steps whose β is learned."""
        return Repeated("step", range(len(self.fixed_betas), self.layers), self.layers)

    @nn.nowrap
    def betas(self, params: dict[str, Any]) -> Float[np.ndarray, "runs steps"]:
        """Each step's β, the fixed ones included, from the weights of many runs."""
        fixed = np.tile(self.fixed_betas[: self.layers], (len(params["layer_0"]["bias"]), 1))
        return np.c_[fixed, self.repeated.weights_of_runs(params)["beta"]] if self.repeated.indices else fixed

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        drop = Dropout(self.dropout, train)
        h = nn.relu(Dense(self.hidden, name="layer_0")(drop(x, graph)))
        for step, beta in enumerate(self.fixed_betas[: self.layers]):
            h = AGNNConv(beta, name=f"step_{step}")(h, graph.hop(step))
        h = self.repeated.apply(lambda h, hop, name: AGNNConv(name=name)(h, graph.hop(hop)), h)
        self.sow("intermediates", "embedding", h)
        return Dense(self.classes, name="layer_1")(drop(h, graph))
