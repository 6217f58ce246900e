import jax
import jraph
import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

import jaxcite
from jaxcite import InputError, nn
from tests.helpers import assert_close


def assert_same_data(one, other):
    np.testing.assert_array_equal(
        [one.graph.senders, one.graph.receivers], [other.graph.senders, other.graph.receivers]
    )
    np.testing.assert_array_equal(sp.csr_array(one.features).toarray(), sp.csr_array(other.features).toarray())
    np.testing.assert_array_equal(one.labels, other.labels)


def test_arrays_in_each_form(small):
    ends = np.array([small.graph.senders, small.graph.receivers])
    for edges in (ends, ends.T, small.graph.propagation):
        assert_same_data(jaxcite.from_arrays(edges, small.features, small.labels), small)
    assert jaxcite.from_arrays([], None, [10.0, np.nan, 3.0]).labels.tolist() == [1, -1, 0]
    with pytest.raises(InputError, match="label -2"):
        jaxcite.from_arrays([], None, [0, 1, -2])


def test_data_frames_and_networkx(small):
    x, names = small.features.toarray(), np.array(small.class_names)[small.labels]
    nodes = pd.DataFrame({"ID": range(400), "Label": names, "x": list(x)})
    edges = pd.DataFrame({"src": small.graph.senders, "dst": small.graph.receivers.astype(float)})
    assert_same_data(jaxcite.from_frames(nodes, edges), small)
    graph = nx.DiGraph()
    graph.add_nodes_from((f"n{i}", {"label": names[i], "x": x[i]}) for i in range(400))
    graph.add_edges_from((f"n{a}", f"n{b}") for a, b in zip(small.graph.senders, small.graph.receivers, strict=True))
    assert_same_data(jaxcite.from_networkx(graph), small)
    nodes.loc[3, "Label"] = None
    assert jaxcite.from_frames(nodes, edges).labels[3] == -1


def test_pyg(small):
    torch = pytest.importorskip("torch", reason="needs the `torch` extra")
    nodes = {name: torch.tensor(array) for name, array in jaxcite.to_jraph(small).nodes.items()}
    edges = torch.tensor(np.array([small.graph.senders, small.graph.receivers]))
    data = pytest.importorskip("torch_geometric").data.Data(
        nodes.pop("features"), edges, y=nodes.pop("labels"), **nodes
    )
    assert_same_data(converted := jaxcite.from_pyg(data), small)
    np.testing.assert_array_equal(converted.split.val, small.split.val)


def test_jraph_both_ways_and_its_convolution_agrees(small):
    graph = jaxcite.to_jraph(small)
    assert_same_data(back := jaxcite.from_jraph(graph), small)
    np.testing.assert_array_equal(back.split.test, small.split.test)
    kernel, (x, view) = jax.random.normal(jax.random.key(0), (60, 4)), jaxcite.model_inputs(small, "none")
    convolve = jraph.GraphConvolution(lambda nodes: nodes["features"] @ kernel, add_self_edges=True)
    assert_close(nn.GCNConv(4, bias=False).apply({"params": {"kernel": kernel}}, x, view.hop(0)), convolve(graph).nodes)


def test_npz_with_dense_attributes_and_with_a_pickle_of_another_class(small, tmp_path):
    a = small.graph.propagation
    arrays = {"adj_data": a.data, "adj_indices": a.indices, "adj_indptr": a.indptr, "adj_shape": a.shape}
    np.savez(tmp_path / "g.npz", attr_matrix=small.features.toarray(), labels=small.labels, **arrays)
    assert_same_data(jaxcite.load_dataset(tmp_path / "g.npz"), small)
    np.savez(tmp_path / "g.npz", labels=np.array([tmp_path] * 400), **arrays)
    with pytest.raises(InputError, match=r"g\.npz.*names pathlib.*not read"):
        jaxcite.load_dataset(tmp_path / "g.npz")
