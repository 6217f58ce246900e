"""SGC, APPNP, GCNII and GRAND in PyTorch Geometric, in the shapes of recipe `pyg`."""

from collections.abc import Callable
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric import nn
from torch_geometric.data import Data
from torch_geometric.nn.conv.gcn_conv import gcn_norm

from experiments.peer.models import Net


class Propagating(Net):
    """A model whose `hops` are the arguments of PyG's layers: the edges and, if tuned, their weights."""

    def prepare(self, data: Data) -> Any:
        return gcn_norm(data.edge_index, num_nodes=data.num_nodes) if self.tuned else (data.edge_index,)


class SGC(Propagating):
    """Stock `SGConv` caches the dense Â^K X. Projecting the sparse X first is faster, so the tuned model does."""

    def __init__(self, features: int, classes: int, dropout: float, tuned: bool) -> None:
        super().__init__(0.0, tuned)
        self.conv = nn.SGConv(features, classes, K=2, cached=True)
        self.first, self.powers = self.conv.lin, nn.APPNP(K=2, alpha=0, normalize=False)

    def forward(self, x: Any, hops: Any) -> Tensor:
        return self.powers(self.embed(x), *hops) + self.first.bias if self.tuned else self.conv(x, *hops)


class APPNP(Propagating):
    def __init__(self, features: int, classes: int, dropout: float, tuned: bool) -> None:
        super().__init__(dropout, tuned)
        self.first, self.last = torch.nn.Linear(features, 64), torch.nn.Linear(64, classes)
        self.steps = nn.APPNP(K=10, alpha=0.1, normalize=not tuned)

    def forward(self, x: Any, hops: Any) -> Tensor:
        return self.steps(self.last(self.drop((self.embed(x) + self.first.bias).relu())), *hops)


class GCNII(Propagating):
    def __init__(self, features: int, classes: int, dropout: float, tuned: bool, layers: int = 64) -> None:
        super().__init__(dropout, tuned)
        self.first, self.last = torch.nn.Linear(features, 64), torch.nn.Linear(64, classes)
        steps = (nn.GCN2Conv(64, 0.1, 0.5, 1 + layer, normalize=not tuned) for layer in range(layers))
        self.steps = torch.nn.ModuleList(steps)

    def forward(self, x: Any, hops: Any) -> Tensor:
        h = first = (self.embed(x) + self.first.bias).relu()
        for step in self.steps:
            h = step(self.drop(h), first, *hops).relu()
        return self.last(self.drop(h))


class GRAND(Propagating):
    """In jaxcite's cheap form, which projects before it propagates, so that both sides do the same work."""

    VIEWS, POWERS, TEMPERATURE = 4, 8, 0.5

    def __init__(self, features: int, classes: int, dropout: float, tuned: bool) -> None:
        super().__init__(dropout, tuned)
        self.first, self.last = torch.nn.Linear(features, 32), torch.nn.Linear(32, classes)
        self.step = nn.APPNP(K=1, alpha=0, normalize=not tuned)

    def forward(self, x: Any, hops: Any) -> Tensor:
        h = self.embed(x)
        total = h = h * self.drop(h.new_full((len(h), 1), 1 - self.dropout))
        for _ in range(self.POWERS):
            total = total + (h := self.step(h, *hops))
        return self.last(self.drop((total / (self.POWERS + 1) + self.first.bias).relu()))

    def loss(self, logits: Callable[[], Tensor], rows: Tensor, labels: Tensor) -> Tensor:
        views = torch.stack([logits() for _ in range(self.VIEWS)])
        predictions = views.softmax(-1)
        target = F.normalize(predictions.detach().mean(0) ** (1 / self.TEMPERATURE), p=1)
        supervised = F.cross_entropy(views[:, rows].flatten(0, 1), labels.repeat(self.VIEWS))
        return supervised + (predictions - target).square().sum(-1).mean()


STRONGER = {"sgc": SGC, "appnp": APPNP, "gcnii": GCNII, "grand": GRAND}
