"""Recipe `pyg` in PyTorch Geometric: the peer in benchmarks, and the reference in parity tests."""

import os
import shutil
import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor
from torch_geometric.data import Data
from torch_geometric.datasets import Planetoid
from torch_geometric.nn import AGNNConv, GATConv, GCNConv
from torch_geometric.nn.conv.gcn_conv import gcn_norm
from torch_geometric.transforms import NormalizeFeatures
from torch_geometric.utils import add_self_loops

warnings.filterwarnings("ignore", message="Sparse (CSR tensor support|invariant checks)")

DROPOUT = defaultdict(lambda: 0.5, gat=0.6, gcnii=0.6)
LR = defaultdict(lambda: 0.01, gat=0.005, sgc=0.1)
DECAY = 5e-4


def load(name: str, root: Path, scaled: bool = True) -> Data:
    """A data set through PyG's own reader, which downloads it unless `JAXCITE_DATA` holds its files.

    Any other name is an .npz file of `x`, `y`, `edge_index` and the three masks.
    """
    if name.endswith(".npz"):
        return Data(**{key: torch.from_numpy(array) for key, array in np.load(name).items()})
    title = {"cora": "Cora", "citeseer": "CiteSeer", "pubmed": "PubMed"}[name]
    raw = root / title / "raw"
    raw.mkdir(parents=True, exist_ok=True)
    if folder := os.environ.get("JAXCITE_DATA"):
        for file in Path(folder).glob(f"ind.{name}.*"):
            shutil.copyfile(file, raw / file.name)
    return Planetoid(str(root), title, transform=NormalizeFeatures() if scaled else None)[0]


class SparseProduct(torch.autograd.Function):
    """A constant CSR matrix times a dense one, with the transpose for the backward pass built beforehand."""

    @staticmethod
    def forward(ctx: Any, matrix: Tensor, transposed: Tensor, dense: Tensor) -> Tensor:
        ctx.transposed = transposed
        return matrix @ dense

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        return None, None, ctx.transposed @ gradient


class SparseFeatures:
    """CSR features, whose dropout touches the stored values only."""

    def __init__(self, dense: Tensor) -> None:
        self.matrix = dense.to_sparse_csr()
        places = _with_values(self.matrix, torch.arange(len(self.matrix.values()), device=dense.device))
        self.transposed_places = places.t().to_sparse_csr()
        self.transposed = self.matrix.t().to_sparse_csr()

    def project(self, weight: Tensor, dropout: float, training: bool) -> Tensor:
        if not training:
            return self.matrix @ weight.t().contiguous()
        if not dropout:
            return SparseProduct.apply(self.matrix, self.transposed, weight.t().contiguous())
        values = F.dropout(self.matrix.values(), dropout)
        transposed = _with_values(self.transposed_places, values[self.transposed_places.values()])
        return SparseProduct.apply(_with_values(self.matrix, values), transposed, weight.t().contiguous())


def _with_values(matrix: Tensor, values: Tensor) -> Tensor:
    return torch.sparse_csr_tensor(matrix.crow_indices(), matrix.col_indices(), values, matrix.shape)


class Net(torch.nn.Module):
    """What the models share.

    Stock models take dense features and a plain edge list, as in PyG's examples. Tuned ones take
    `SparseFeatures`, and edges whose loops and normalisation were worked out beforehand by `prepare`.
    """

    def __init__(self, dropout: float, tuned: bool) -> None:
        super().__init__()
        self.dropout, self.tuned = dropout, tuned

    def prepare(self, data: Data) -> Any:
        """The edges of each of the two hops."""
        edges = add_self_loops(data.edge_index, num_nodes=data.num_nodes)[0] if self.tuned else data.edge_index
        return edges, edges

    def loss(self, logits: Callable[[], Tensor], rows: Tensor, labels: Tensor) -> Tensor:
        return F.cross_entropy(logits()[rows], labels)

    def drop(self, x: Tensor) -> Tensor:
        return F.dropout(x, self.dropout, self.training)

    def embed(self, x: Tensor | SparseFeatures) -> Tensor:
        """Dropout and the first projection, `self.first`."""
        if isinstance(x, SparseFeatures):
            return x.project(self.first.weight, self.dropout, self.training)
        return F.linear(self.drop(x), self.first.weight)


def _detach_projection(conv: GCNConv | GATConv) -> torch.nn.Module:
    """Take a layer's projection out of it, so that `embed` can feed it either kind of features."""
    projection, conv.lin = conv.lin, torch.nn.Identity()
    return projection


class GCN(Net):
    def __init__(self, features: int, classes: int, dropout: float, tuned: bool, hidden: int = 16) -> None:
        super().__init__(dropout, tuned)
        self.conv1 = GCNConv(features, hidden, normalize=not tuned)
        self.conv2 = GCNConv(hidden, classes, normalize=not tuned)
        self.first = _detach_projection(self.conv1)

    def prepare(self, data: Data) -> Any:
        if not self.tuned:
            return super().prepare(data)
        return (gcn_norm(data.edge_index, num_nodes=data.num_nodes),) * 2

    def forward(self, x: Any, hops: Any) -> Tensor:
        one, two = hops if self.tuned else [(edges,) for edges in hops]
        return self.conv2(self.drop(self.conv1(self.embed(x), *one).relu()), *two)


class GAT(Net):
    def __init__(self, features: int, classes: int, dropout: float, tuned: bool) -> None:
        super().__init__(dropout, tuned)
        self.conv1 = GATConv(features, 8, heads=8, dropout=dropout, add_self_loops=not tuned)
        self.conv2 = GATConv(64, classes, heads=1, dropout=dropout, add_self_loops=not tuned)
        self.first = _detach_projection(self.conv1)

    def forward(self, x: Any, hops: Any) -> Tensor:
        return self.conv2(self.drop(F.elu(self.conv1(self.embed(x), hops[0]))), hops[1])


class AGNN(Net):
    def __init__(self, features: int, classes: int, dropout: float, tuned: bool, layers: int = 2) -> None:
        super().__init__(dropout, tuned)
        self.first, self.last = torch.nn.Linear(features, 16), torch.nn.Linear(16, classes)
        steps = (AGNNConv(requires_grad=step > 0, add_self_loops=not tuned) for step in range(layers))
        self.steps = torch.nn.ModuleList(steps)
        for layer in (self.first, self.last):
            torch.nn.init.xavier_uniform_(layer.weight)
            torch.nn.init.zeros_(layer.bias)

    def forward(self, x: Any, hops: Any) -> Tensor:
        h = (self.embed(x) + self.first.bias).relu()
        for step in self.steps:
            h = step(h, hops[step is self.steps[-1]])
        return self.last(self.drop(h))


MODELS = {"gcn": GCN, "gat": GAT, "agnn": AGNN}
