"""The baseline that ignores the graph."""

from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite.declarations import setting
from jaxcite.graph.layout import Features
from jaxcite.graph.view import GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense, Initializer
from jaxcite.nn.depth import Repeated, hidden_layers, middle_layers
from jaxcite.nn.dropout import Dropout


class MLP(nn.Module):
    """ReLU(X W₀ + b₀) W₁ + b₁, at two layers."""

    classes: int
    hidden: int = fields.width(16, "The width of each hidden layer.")
    layers: int = fields.depth(2, "Layers, or rounds of propagation.")
    dropout: float = fields.rate(0.5, "The rate of dropout on each layer's input.")
    drop_input: bool = setting(True, "Whether the first layer's input, the features, is dropped too.")
    bias: bool = setting(True, "Whether layers add a bias.")
    initializer: Initializer = fields.initializer()

    hops = 0

    @property
    def repeated(self) -> Repeated:
        return middle_layers(self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        drop = Dropout(self.dropout, train)

        def hide(x: Features, _: int, name: str) -> Float[Array, "nodes hidden"]:
            return drop(nn.relu(Dense(self.hidden, self.bias, self.initializer, name=name)(x)), graph)

        x = hidden_layers(self, hide, drop(x, graph) if self.drop_input else x)
        return Dense(self.classes, self.bias, self.initializer, name=f"layer_{self.layers - 1}")(x)
