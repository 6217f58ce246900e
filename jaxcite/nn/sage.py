"""GraphSAGE with the mean aggregator (Hamilton, Ying & Leskovec 2017), on all neighbours."""

from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.graph.layout import Features
from jaxcite.graph.view import Edges
from jaxcite.nn.dense import Dense, Initializer
from jaxcite.nn.direction import mean_of_directions
from jaxcite.nn.gcn import GCN


class SAGEConv(nn.Module):
    """out_i = W_self x_i + W_neighbours · mean_{j ∈ N(i)} x_j + b.

    Attributes:
        with_own: Whether the mean includes node i, as PyG's does on a graph with loops.
    """

    width: int
    bias: bool = True
    with_own: bool = False
    initializer: Initializer = "glorot"

    @nn.compact
    def __call__(self, x: Features, edges: Edges) -> Float[Array, "receivers width"]:
        if edges.directions:
            return mean_of_directions(edges, lambda edges, name: self.clone(parent=self, name=name)(x, edges))
        mean = ops.neighbourhood_mean if self.with_own else ops.neighbour_mean
        own = ops.own_rows(edges, Dense(self.width, self.bias, self.initializer, name="own")(x))
        return own + mean(edges, Dense(self.width, False, self.initializer, name="neighbours")(x))


class SAGE(GCN):
    """`SAGEConv` layers with ReLU between them. It has `GCN`'s settings."""

    convolution = SAGEConv
