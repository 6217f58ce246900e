"""Graph convolution (Kipf & Welling 2017), and the same without its non-linearity."""

from collections.abc import Callable
from typing import ClassVar

from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.graph.layout import Features
from jaxcite.graph.view import Edges, GraphView
from jaxcite.nn.dense import glorot
from jaxcite.nn.depth import hidden_layers, hops_if_shallow
from jaxcite.nn.dropout import Dropout


class GCNConv(nn.Module):
    """Â X W + b, where Â = D^-½ (A + I) D^-½."""

    width: int
    bias: bool = True

    @nn.compact
    def __call__(self, x: Features, edges: Edges) -> Float[Array, "receivers width"]:
        h = ops.convolve(edges, x, self.param("kernel", glorot, (x.shape[1], self.width)))
        return h + self.param("bias", nn.initializers.zeros, (self.width,)) if self.bias else h


class GCN(nn.Module):
    """Â · ReLU(Â X W₀) · W₁, at two layers.

    Attributes:
        classes: Logits a node.
        hidden: Width of each hidden layer.
        layers: Convolutions, each of which reads one hop further.
        dropout: Rate on each layer's input.
        drop_input: Whether the first layer's input, the features, is dropped too.
        bias: Whether layers add a bias.
    """

    classes: int
    hidden: int = 16
    layers: int = 2
    dropout: float = 0.5
    drop_input: bool = True
    bias: bool = True

    convolution: ClassVar[Callable[..., nn.Module]] = GCNConv

    @property
    def hops(self) -> int | None:
        return hops_if_shallow(self.layers)

    def activation(self, h: Float[Array, "nodes hidden"]) -> Float[Array, "nodes hidden"]:
        return nn.relu(h)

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
