"""Label propagation (Zhou et al. 2004): the baseline that needs no features and no training."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jaxtyping import Array, Float, Int

from jaxcite import ops
from jaxcite.declarations import setting
from jaxcite.errors import InputError
from jaxcite.graph.layout import Features
from jaxcite.graph.view import GraphView
from jaxcite.nn import fields


class LabelPropagation(nn.Module):
    """`steps` rounds of Z ← α Â Z + (1 − α) Y, from the training labels Y. Each row is then a distribution.

    A node that no label reaches gets the training nodes' shares of the classes.
    """

    classes: int
    alpha: float = fields.share(0.9, "How much a node listens to its neighbours, and not to its label.", (0.5, 0.99))
    steps: int = setting(50, "Rounds, each of which spreads the labels one hop further.", (1, 10_000))

    learns = False
    mixes_nodes = False
    uses_direction = False

    @nn.compact
    def __call__(
        self, x: Features, graph: GraphView, *, train: bool, known: Any = None
    ) -> Float[Array, "nodes classes"]:
        """`known` has the training nodes' rows and one-hot labels. `init` stores them in place of weights."""
        rows = self.variable("labels", "rows", lambda: known.rows).value
        one_hot = self.variable("labels", "one_hot", lambda: known.one_hot(self.classes)).value
        y, edges = jnp.zeros((len(graph.nodes), self.classes)).at[rows].add(one_hot), graph.hop(0)
        z = jax.lax.fori_loop(
            0, self.steps, lambda _, z: self.alpha * ops.propagate(edges, z) + (1 - self.alpha) * y, y
        )
        z = jnp.where(z.sum(axis=1, keepdims=True) > 0, z, one_hot.sum(axis=0) + 1)
        return jnp.log(z / z.sum(axis=1, keepdims=True) + 1e-6)

    @nn.nowrap
    def moved(self, weights: dict[str, Any], new_rows: Int[np.ndarray, "trained_nodes *copies"]) -> dict[str, Any]:
        """The stored labels of many runs, at the rows that their nodes have in another graph; −1 is for none."""
        stored = weights["labels"]
        rows = new_rows[stored["rows"]].reshape(len(stored["rows"]), -1)
        if (rows < 0).all():
            raise InputError("None of the training nodes is in this graph, so there is no label to propagate.")
        one_hot = np.repeat(stored["one_hot"], new_rows[0].size, axis=1) * (rows >= 0)[..., None]
        return weights | {"labels": {"rows": np.maximum(rows, 0).astype(np.uint32), "one_hot": one_hot}}
