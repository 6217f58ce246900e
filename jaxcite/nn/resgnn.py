"""A residual network around any convolution (Luo, Shi & Wu 2024, "Classic GNNs are Strong Baselines")."""

import inspect
from collections.abc import Callable
from typing import Any, Literal

from flax import linen as nn
from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.declarations import setting
from jaxcite.graph.layout import Features
from jaxcite.graph.view import Edges, GraphView
from jaxcite.nn import fields
from jaxcite.nn.dense import Dense
from jaxcite.nn.depth import Repeated, hops_if_shallow
from jaxcite.nn.direction import mean_of_directions
from jaxcite.nn.dropout import Dropout
from jaxcite.nn.gat import GATConv
from jaxcite.nn.gcn import GCNConv
from jaxcite.nn.sage import SAGEConv
from jaxcite.ops.dense import layer_norm

Hidden = Float[Array, "nodes hidden"]

EPSILON = 1e-5  # torch's, in both kinds of norm.
CONVOLUTIONS: dict[str, Callable[..., nn.Module]] = {
    "gcn": GCNConv,
    "sage": lambda width, name: SAGEConv(width, with_own=True, initializer="torch", name=name),
    "gat": lambda width, name: GATConv(1, width, bias=False, name=name),
}


class ResGNN(nn.Module):
    """`layers` steps of H ← Dropout(ReLU(Norm(Conv(H) + H W + b))), and then a dense layer for the logits.

    A convolution of your own is a module class. It is made as `conv(width)` and called as `(x, edges)`, with
    `graph` and `train` too if it has arguments of those names.
    """

    classes: int
    conv: Literal["gcn", "sage", "gat"] | Callable[..., nn.Module] = setting(
        "gcn", "The convolution: gcn, sage, gat, or a layer of your own."
    )
    hidden: int = fields.width(64, "The width of each hidden layer.")
    layers: int = fields.depth(2, "Convolutions, each of which reads one hop further.")
    dropout: float = fields.rate(0.5, "The rate of dropout after each layer.")
    norm: Literal["layer", "batch", "none"] = setting("layer", "What normalises each layer's output.")
    residual: bool = setting(True, "Whether each layer adds a learned dense map of its input.")
    dense_first: bool = setting(True, "Whether a dense layer and dropout come before the first convolution.")
    jumping: bool = setting(False, "Whether the logits come from the sum of all layers' outputs, and not the last.")

    @property
    def mixes_nodes(self) -> bool:
        return self.norm == "batch"

    @property
    def hops(self) -> int | None:
        return None if self.mixes_nodes else hops_if_shallow(self.layers)

    @property
    def repeated(self) -> Repeated:
        return Repeated("layer", range(1, self.layers), self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        drop = Dropout(self.dropout, train)
        convolution = CONVOLUTIONS[self.conv] if isinstance(self.conv, str) else self.conv

        def layer(x: Features, hop: int, name: str) -> Hidden:
            block = _Block(convolution, self.hidden, self.norm, self.residual, name=name)
            return drop(block(x, graph, graph.hop(hop), train), graph)

        def step(carried: tuple[Hidden, Hidden], hop: int, name: str) -> tuple[Hidden, Hidden]:
            h, total = layer(carried[0], hop, name), carried[1]
            return h, h + ops.own_rows(graph.hop(hop), total)

        if self.dense_first:
            x = drop(Dense(self.hidden, initializer="torch", name="input")(x), graph)
        h = layer(x, 0, "layer_0")
        h = self.repeated.apply(step, (h, h))[1] if self.jumping else self.repeated.apply(layer, h)
        self.sow("intermediates", "embedding", h)
        return Dense(self.classes, initializer="torch", name="output")(h)


class _Block(nn.Module):
    convolution: Callable[..., nn.Module]
    width: int
    norm: str
    residual: bool

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, edges: Edges, train: bool) -> Hidden:
        def convolve(edges: Edges, name: str) -> Hidden:
            conv = self.convolution(self.width, name=name)
            wanted = list(inspect.signature(conv.__call__).parameters)
            more: dict[str, Any] = {
                key: value for key, value in {"graph": graph, "train": train}.items() if key in wanted
            }
            h = conv(x, edges=edges, **more) if "edges" in wanted else conv(x, edges, **more)
            return h.reshape(len(h), -1)

        h = mean_of_directions(edges, convolve) if edges.directions else convolve(edges, "conv")
        if self.residual:
            h += ops.own_rows(edges, Dense(self.width, initializer="torch", name="residual")(x))
        if self.norm == "layer":
            h = _LayerNorm(name="norm")(h)
        if self.norm == "batch":
            h = nn.BatchNorm(use_running_average=not train, momentum=0.9, epsilon=EPSILON, name="norm")(h)
        return nn.relu(h)


class _LayerNorm(nn.Module):
    """Linen's, with a backward pass that reads and writes the nodes fewer times."""

    @nn.compact
    def __call__(self, h: Hidden) -> Hidden:
        scale = self.param("scale", nn.initializers.ones, h.shape[1:])
        return layer_norm(EPSILON, h, scale, self.param("bias", nn.initializers.zeros, h.shape[1:]))
