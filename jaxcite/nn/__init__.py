"""Flax Linen layers and models, each written for one seed."""

from jaxcite.graph.layout import Features
from jaxcite.graph.view import Edges, GraphView
from jaxcite.nn.agnn import AGNN, AGNNConv
from jaxcite.nn.appnp import APPNP
from jaxcite.nn.dense import Dense
from jaxcite.nn.depth import scan_layers
from jaxcite.nn.dropout import Dropout
from jaxcite.nn.gat import GAT, GATConv
from jaxcite.nn.gcn import GCN, GLN, GCNConv
from jaxcite.nn.gcnii import GCNII
from jaxcite.nn.grand import GRAND
from jaxcite.nn.grand_plus import GRANDPlus
from jaxcite.nn.label_propagation import LabelPropagation
from jaxcite.nn.mlp import MLP
from jaxcite.nn.registry import MODELS
from jaxcite.nn.resgnn import ResGNN
from jaxcite.nn.sage import SAGE, SAGEConv
from jaxcite.nn.sgc import SGC

__all__ = [
    "AGNN",
    "APPNP",
    "GAT",
    "GCN",
    "GCNII",
    "GLN",
    "GRAND",
    "MLP",
    "MODELS",
    "SAGE",
    "SGC",
    "AGNNConv",
    "Dense",
    "Dropout",
    "Edges",
    "Features",
    "GATConv",
    "GCNConv",
    "GRANDPlus",
    "GraphView",
    "LabelPropagation",
    "ResGNN",
    "SAGEConv",
    "scan_layers",
]
