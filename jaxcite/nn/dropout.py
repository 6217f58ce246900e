"""Dropout as a layer."""

from flax import linen as nn
from jaxtyping import Array

from jaxcite import ops
from jaxcite.graph.view import Edges, GraphView, SparseFeatures


class Dropout(nn.Module):
    """`ops.dropout` while training, and nothing otherwise.

    Unlike Linen's own, it takes sparse features and a traced rate, and a node keeps its mask when
    the graph is cropped. Pass the graph with node values, and the hop with edge values.
    """

    rate: float
    train: bool

    def __call__[Values: Array | SparseFeatures](
        self, values: Values, on: GraphView | Edges, heads: int | None = None
    ) -> Values:
        if not self.train:
            return values
        return ops.dropout(self.make_rng("dropout"), values, on, self.rate, heads)
