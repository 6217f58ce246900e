"""Graph attention (Veličković et al. 2018)."""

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
from jaxcite.ops.dense import add_bias, elu


class GATConv(nn.Module):
    """Attention with several heads.

    For each head, out_i = Σ_j α_ij W x_j + b, over j ∈ N(i) ∪ {i}, where

        α_ij = softmax_j LeakyReLU₀.₂(a_sender · W x_j + a_receiver · W x_i).

    Dropout acts on the input and on α; see `GAT` for the two switches.
    """

    heads: int
    width: int
    bias: bool = True
    dropout: float = 0.0
    mask_per_head: bool = False
    drop_messages: bool = False

    @nn.compact
    def __call__(
        self, x: Features, graph: GraphView, edges: Edges, *, train: bool
    ) -> Float[Array, "receivers heads width"]:
        if edges.directions:
            return mean_of_directions(
                edges, lambda edges, name: self.clone(parent=self, name=name)(x, graph, edges, train=train)
            )
        drop, shape = Dropout(self.dropout, train), (self.heads, self.width)
        kernel = self.param("kernel", glorot, (x.shape[1], self.heads * self.width)).reshape(-1, *shape)
        h = ops.project(drop(x, graph, self.heads if self.mask_per_head and self.heads > 1 else None), kernel)

        sent = (h * self.param("sender", glorot, shape)).sum(-1)
        received = (ops.own_rows(edges, h) * self.param("receiver", glorot, shape)).sum(-1)
        scores = nn.leaky_relu(ops.at_senders(edges, sent) + ops.at_receivers(edges, received), 0.2)
        attention = ops.edge_softmax(edges, scores)
        self.sow("intermediates", "attention", attention)

        h = ops.aggregate(edges, drop(attention, edges), drop(h, graph) if self.drop_messages else h)
        return add_bias(h, self.param("bias", nn.initializers.zeros, shape)) if self.bias else h


class GAT(nn.Module):
    """Attention layers whose heads are concatenated under ELU, and averaged at the output."""

    classes: int
    hidden: int = fields.width(8, "The width of one hidden head.")
    heads: int = setting(8, "Heads in each hidden layer.", (1, 256))
    output_heads: int = setting(1, "Heads in the last layer.", (1, 256))
    layers: int = fields.depth(2, "Attention layers, each of which reads one hop further.")
    dropout: float = fields.rate(0.6, "The rate of dropout on each layer's input and on its attention weights.")
    mask_per_head: bool = setting(False, "Whether each head drops the input with its own mask, as in the paper's code.")
    drop_messages: bool = setting(False, "Whether W x is dropped too, after scoring, as in the paper's code.")
    bias: bool = setting(True, "Whether layers add a bias.")

    has_attention = True
    mixes_nodes = False

    @property
    def hops(self) -> int | None:
        return hops_if_shallow(self.layers)

    @property
    def repeated(self) -> Repeated:
        return middle_layers(self.layers)

    @nn.compact
    def __call__(self, x: Features, graph: GraphView, *, train: bool) -> Float[Array, "nodes classes"]:
        def attend(x: Features, hop: int, heads: int, width: int, name: str) -> Float[Array, "nodes heads width"]:
            shared = self.bias, self.dropout, self.mask_per_head, self.drop_messages
            return GATConv(heads, width, *shared, name=name)(x, graph, graph.hop(hop), train=train)

        def hide(x: Features, hop: int, name: str) -> Float[Array, "nodes hidden"]:
            return elu(attend(x, hop, self.heads, self.hidden, name).reshape(-1, self.heads * self.hidden))

        x, last = hidden_layers(self, hide, x), self.layers - 1
        return attend(x, last, self.output_heads, self.classes, f"layer_{last}").mean(axis=1)
