"""The baseline that ignores the graph."""

from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite.graph.layout import Features
from jaxcite.graph.view import GraphView
from jaxcite.nn.dense import Dense, Initializer
from jaxcite.nn.depth import hidden_layers
from jaxcite.nn.dropout import Dropout


class MLP(nn.Module):
    """ReLU(X W₀ + b₀) W₁ + b₁, at two layers.

    Attributes:
        classes: Logits a node.
        hidden: Width of each hidden layer.
        layers: Dense layers.
        dropout: Rate on each layer's input.
        drop_input: Whether the first layer's input, the features, is dropped too.
        bias: Whether layers add a bias.
        initializer: See `Dense`.
    """

    classes: int
    hidden: int = 16
    layers: int = 2
    dropout: float = 0.5
    drop_input: bool = True
    bias: bool = True
    initializer: Initializer = "glorot"

    @property
    def hops(self) -> int:
        return 0

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        drop = Dropout(self.dropout, train)

        def hide(x: Features, _: int, name: str) -> Float[Array, "nodes hidden"]:
            return drop(nn.relu(Dense(self.hidden, self.bias, self.initializer, name=name)(x)), graph)

        x = hidden_layers(self, hide, drop(x, graph) if self.drop_input else x)
        return Dense(self.classes, self.bias, self.initializer, name=f"layer_{self.layers - 1}")(x)
