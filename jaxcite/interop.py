"""Graphs from, and for, other libraries. Only `to_jraph` imports one."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy.sparse as sp

from jaxcite.data.arrays import from_arrays
from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.graph_files.networkx_files import source_of
from jaxcite.data.split import PARTS, Split
from jaxcite.data.tables.assembly import assemble
from jaxcite.errors import InputError


def from_networkx(graph: Any, **options: Any) -> Dataset:
    """A networkx graph, whose node attributes are read as the columns of a table.

    An attribute may be a vector. An edge's `weight` is kept. `options` are those of `from_frames`.
    """
    name, like = options.pop("name", "my graph"), options.pop("like", None)
    options.setdefault("id_column", "networkx node")
    return assemble(name, source_of(graph, "nodes", "networkx node"), Columns.of(options), like)


def from_pyg(data: Any, **options: Any) -> Dataset:
    """A PyTorch Geometric `Data` object, with any masks, `edge_weight` and `edge_attr`.

    An `edge_attr` of one number an edge serves as the weights too. `options` are those of `from_arrays`.
    """

    def array(name: str) -> Any:
        tensor = getattr(data, name, None)
        if tensor is None:
            return None
        if "sparse" not in str(tensor.layout):
            return tensor.detach().cpu().numpy()
        entries = tensor.detach().cpu().to_sparse_coo().coalesce()
        return sp.coo_array((entries.values().numpy(), tuple(entries.indices().numpy())), tuple(entries.shape))

    fields = {name: array(name) for name in ("x", "y", "edge_index", *(f"{part}_mask" for part in PARTS))}
    if fields["y"] is None or fields["edge_index"] is None:
        raise InputError("A PyG Data object needs `y` and `edge_index`.")
    weights, attributes = array("edge_weight"), array("edge_attr")
    if attributes is not None:  # Each edge's are flattened. Those left over from other edges are of no use.
        fits = attributes.shape[:1] == fields["edge_index"].shape[-1:] and attributes.size
        attributes = attributes.reshape(len(attributes), -1) if fits else None
    if weights is None and attributes is not None and attributes.size == len(attributes):
        weights = attributes.ravel()
    options = {"weights": weights, "edge_features": attributes} | options
    return from_arrays(fields["edge_index"], fields["x"], fields["y"], **_with_split(fields, options))


def to_jraph(data: Dataset) -> Any:
    """A `GraphsTuple` with each edge in both directions and no loops.

    Its nodes are a dict of dense, unscaled `features`, `labels` and, if there is a split, its three masks.
    If the edges have `weights` or `features`, they are a dict of those.
    """
    import jraph

    nodes = {"features": sp.csr_array(data.features).toarray(), "labels": data.labels}
    if data.split:
        parts = data.splits[0].parts.items()
        nodes |= {f"{part}_mask": np.isin(np.arange(data.num_nodes), members) for part, members in parts}
    senders, receivers = data.graph.senders, data.graph.receivers
    values = {"weights": data.graph.weights, "features": data.graph.edge_features}
    edges = {name: array for name, array in values.items() if array is not None}
    sizes = np.array([data.num_nodes]), np.array([len(senders)])
    return jraph.GraphsTuple(nodes, edges or None, receivers, senders, None, *sizes)


def from_jraph(graph: Any, labels: Any = None, **options: Any) -> Dataset:
    """One `GraphsTuple`, whose nodes are as `to_jraph` gives them, or are features with `labels` beside them."""
    if len(graph.n_node) != 1:
        raise InputError(f"This GraphsTuple holds {len(graph.n_node)} graphs. Unpad or unbatch it first.")
    nodes = dict(graph.nodes) if isinstance(graph.nodes, Mapping) else {"features": graph.nodes}
    labels = nodes.get("labels") if labels is None else labels
    if labels is None or "features" not in nodes:
        raise InputError("A GraphsTuple needs nodes with the keys 'features' and 'labels', or `labels` beside it.")
    if isinstance(graph.edges, Mapping):
        options = {"weights": graph.edges.get("weights"), "edge_features": graph.edges.get("features")} | options
    return from_arrays([graph.senders, graph.receivers], nodes["features"], labels, **_with_split(nodes, options))


def _with_split(fields: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    """`options`, with the split that the masks among `fields` stand for."""
    masks = [fields.get(f"{part}_mask") for part in PARTS]
    if masks[0] is None or "split" in options:
        return options
    return options | {
        "split": Split(*(np.array([], int) if mask is None else np.asarray(mask, bool) for mask in masks))
    }
