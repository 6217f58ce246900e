"""GRAND+ (Feng et al. 2022), whose steps take a few nodes and so do not grow with the graph."""

import jax.numpy as jnp
import numpy as np
from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite.declarations import setting
from jaxcite.graph.layout import Features
from jaxcite.graph.neighbourhoods import Sampling
from jaxcite.graph.view import GraphView, Neighbourhoods
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense, Initializer
from jaxcite.nn.dropout import Dropout
from jaxcite.nn.norms import BatchNorm
from jaxcite.ops.dense import squared_norms
from jaxcite.ops.diffusion import diffuse_by_walks
from jaxcite.ops.neighbourhoods import weighted_mean
from jaxcite.ops.projection import densified

MOST_IN_A_STEP = 100_000


class GRANDPlus(nn.Module):
    """An MLP on Π X, where Π holds the personalised PageRank of walks of up to K steps.

    Training and validation get `Neighbourhoods`, the largest entries of some rows of Π, and a view drops those at
    random. Predictions use all of Π.
    """

    classes: int
    hidden: int = setting(64, "The width of the hidden layer; 0 for a single dense layer.", (0, 16_384))
    layers: int = fields.depth(10, "K, the steps of the longest walk.")
    alpha: float = setting(0.2, "The chance that a walk stops at each step.", (0.001, 0.999))
    neighbours: int = setting(32, "The nodes of highest PageRank that each node keeps in training.", (1, 1024))
    dropout: float = fields.rate(0.5, "The rate of dropout on the hidden layer.")
    input_dropout: float = fields.rate(0.5, "The rate of dropout on the propagated features.")
    node_dropout: float = fields.rate(0.5, "The rate at which whole nodes are dropped.")
    batch_norm: bool = setting(False, "Whether each dense layer's input is normalised over the nodes.")
    unit_rows: bool = setting(False, "Whether each dense layer's input is first scaled to rows of length 1.")
    initializer: Initializer = fields.initializer()
    labelled_batch: int = setting(50, "Training nodes in a step.", (1, MOST_IN_A_STEP))
    unlabelled_batch: int = setting(100, "Nodes in a step for the consistency loss.", (1, MOST_IN_A_STEP))
    unlabelled_pool: int = setting(20_000, "The most nodes that those come from, drawn once.", (1, 10**8))
    steps_per_epoch: int = setting(10, "Steps in an epoch, and so between two validations.", (1, 10_000))

    uses_direction = False

    @property
    def sampling(self) -> Sampling:
        stops = (1 - self.alpha) ** np.arange(self.layers + 1)
        walks = tuple((stops / stops.sum()).tolist())
        batches = self.labelled_batch, self.unlabelled_batch
        return Sampling(walks, self.neighbours, *batches, self.unlabelled_pool, self.steps_per_epoch)

    @nn.compact
    def __call__(self, x: Features | Neighbourhoods, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        def prepared(h: Float[Array, "nodes width"], rate: float, name: str) -> Float[Array, "nodes width"]:
            if self.unit_rows:
                h = h / jnp.sqrt(jnp.maximum(squared_norms(h), 1e-24))
            return Dropout(rate, train)(BatchNorm(train, name=name)(h) if self.batch_norm else h, graph)

        width, walks = self.hidden or self.classes, jnp.array(self.sampling.walks)
        first = Dense(width, initializer=self.initializer, name="layer_0")
        if isinstance(x, Neighbourhoods):
            mean = weighted_mean(x, Dropout(self.node_dropout, train)(x.weights, graph))
            h = first(prepared(mean, self.input_dropout, "norm_0"))
        elif train or self.unit_rows or self.batch_norm:
            h = first(prepared(diffuse_by_walks(graph, densified(x), walks), self.input_dropout, "norm_0"))
        else:  # The rows of Π sum to 1, so the whole layer may come first, and fewer columns be propagated.
            h = diffuse_by_walks(graph, first(x), walks)
        if not self.hidden:
            return h
        self.sow("intermediates", "embedding", h := nn.relu(h))
        return Dense(self.classes, initializer=self.initializer, name="layer_1")(prepared(h, self.dropout, "norm_1"))
