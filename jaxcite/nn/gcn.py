"""Graph convolution (Kipf & Welling 2017), and the same without its non-linearity."""

from collections.abc import Callable
from typing import ClassVar

from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.declarations import setting
from jaxcite.graph.layout import Features
from jaxcite.graph.view import Edges, GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import glorot
from jaxcite.nn.depth import Repeated, hidden_layers, hops_if_shallow, middle_layers
from jaxcite.nn.direction import mean_of_directions
from jaxcite.nn.dropout import Dropout
from jaxcite.ops.dense import add_bias


class GCNConv(nn.Module):
    """Â X W + b, where Â = D^-½ (A + I) D^-½."""

    width: int
    bias: bool = True

    @nn.compact
    def __call__(self, x: Features, edges: Edges) -> Float[Array, "receivers width"]:
        if edges.directions:
            return mean_of_directions(edges, lambda edges, name: self.clone(parent=self, name=name)(x, edges))
        h = ops.convolve(edges, x, self.param("kernel", glorot, (x.shape[1], self.width)))
        return add_bias(h, self.param("bias", nn.initializers.zeros, (self.width,))) if self.bias else h


class GCN(nn.Module):
    """Â · ReLU(Â X W₀) · W₁, at two layers."""

    classes: int
    hidden: int = fields.width(16, "The width of each hidden layer.")
    layers: int = fields.depth(2, "Convolutions, each of which reads one hop further.")
    dropout: float = fields.rate(0.5, "The rate of dropout on each layer's input.")
    drop_input: bool = setting(True, "Whether the first layer's input, the features, is dropped too.")
    bias: bool = setting(True, "Whether layers add a bias.")

    convolution: ClassVar[Callable[..., nn.Module]] = GCNConv
    mixes_nodes = False

    @property
    def hops(self) -> int | None:
        return hops_if_shallow(self.layers)

    def activation(self, h: Float[Array, "nodes hidden"]) -> Float[Array, "nodes hidden"]:
        return nn.relu(h)

    @property
    def repeated(self) -> Repeated:
        return middle_layers(self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        drop, last = Dropout(self.dropout, train), self.layers - 1

        def hide(x: Features, hop: int, name: str) -> Float[Array, "nodes hidden"]:
            h = type(self).convolution(self.hidden, self.bias, name=name)(x, graph.hop(hop))
            return drop(self.activation(h), graph)

        x = hidden_layers(self, hide, drop(x, graph) if self.drop_input else x)
        return type(self).convolution(self.classes, self.bias, name=f"layer_{last}")(x, graph.hop(last))


class GLN(GCN):
    """The graph linear network, Â² X W₀ W₁ (Thekumparampil et al. 2018). It has `GCN`'s settings."""

    def activation(self, h: Float[Array, "nodes hidden"]) -> Float[Array, "nodes hidden"]:
        return h
