"""The residual network of Luo et al. 2024 from PyTorch Geometric's layers, on a CSR adjacency where they take one."""

from typing import Any

import torch
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.nn import GATConv, GCNConv, SAGEConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.utils import add_self_loops, to_torch_csr_tensor

from experiments.peer.models import Net, SparseFeatures

CONVOLUTIONS = {
    "gcn": lambda inputs, width: GCNConv(inputs, width, normalize=False),
    "sage": SAGEConv,
    "gat": lambda inputs, width: GATConv(inputs, width, add_self_loops=False, bias=False),
}
NORMS = {"layer": torch.nn.LayerNorm, "batch": torch.nn.BatchNorm1d, "none": torch.nn.Identity}


class ResGNN(Net):
    def __init__(
        self,
        features: int,
        classes: int,
        dropout: float,
        tuned: bool,
        conv: str = "gcn",
        hidden: int = 64,
        layers: int = 2,
        norm: str = "layer",
        residual: bool = True,
        dense_first: bool = True,
        jumping: bool = False,
    ) -> None:
        super().__init__(dropout, tuned)
        self.conv, self.jumping = conv, jumping
        self.first = torch.nn.Linear(features, hidden) if dense_first else None
        inputs = [hidden if dense_first else features, *[hidden] * (layers - 1)]
        self.convs = torch.nn.ModuleList(CONVOLUTIONS[conv](each, hidden) for each in inputs)
        self.residuals = torch.nn.ModuleList(torch.nn.Linear(each, hidden) for each in inputs if residual)
        self.norms = torch.nn.ModuleList(NORMS[norm](hidden) for _ in inputs)
        self.last = torch.nn.Linear(hidden, classes)

    def prepare(self, data: Data) -> Any:
        edges, nodes = add_self_loops(data.edge_index, num_nodes=data.num_nodes)[0], data.num_nodes
        if self.conv == "gat":  # Its attention is computed edge by edge in any case.
            return edges
        if self.conv == "gcn":
            return to_torch_csr_tensor(*gcn_norm(edges, num_nodes=nodes, add_self_loops=False), size=nodes)
        return to_torch_csr_tensor(edges, size=nodes)

    def forward(self, x: Any, edges: Any) -> Tensor:
        if isinstance(x, SparseFeatures):
            x = self.drop(x.project(self.first.weight, 0, self.training) + self.first.bias)
        elif self.first is not None:
            x = self.drop(self.first(x))
        outputs = []
        for index, (conv, norm) in enumerate(zip(self.convs, self.norms, strict=True)):
            h = conv(x, edges)
            if self.residuals:
                h = h + self.residuals[index](x)
            outputs.append(x := self.drop(norm(h).relu()))
        return self.last(sum(outputs) if self.jumping else x)
