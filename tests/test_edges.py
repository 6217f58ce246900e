"""Weights, direction and edge features, against dense NumPy, from each source, and through crops, hiding and saving."""

import dataclasses
import functools

import jax
import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from flax import linen
from scipy.special import softmax

import jaxcite
from jaxcite import InputError, nn, ops
from jaxcite.graph import layout
from tests.helpers import assert_close, assert_same_runs
from tests.test_models import random_weights

NODES = 400


@pytest.fixture(scope="module")
def cited():
    """[i, j] is the weight with which i cites j. Some papers cite each other."""
    rng = np.random.default_rng(0)
    matrix = (rng.random((NODES, NODES)) < 0.004) * rng.uniform(0.2, 3, (NODES, NODES)) * (1 - np.eye(NODES))
    matrix[:, :50] += (matrix.T[:, :50] > 0) * (matrix[:, :50] == 0) * 0.7
    return np.float32(matrix)


@pytest.fixture(scope="module")
def data(small, cited):
    ends = np.argwhere(cited)
    values = {"weights": cited[cited > 0], "edge_features": np.c_[cited[cited > 0], ends[:, 0] % 2]}
    return jaxcite.from_arrays(ends, small.features, small.labels, split=small.split, **values)


def by_hand(kind, p, x, adjacency):
    """`adjacency` has a row for each receiver, and no loops."""
    looped = adjacency + np.eye(NODES)
    if kind == "gcn":
        return looped / np.sqrt(looped.sum(1, keepdims=True) * looped.sum(0)) @ x @ p["kernel"] + p["bias"]
    if kind == "sage":
        mean = adjacency / np.maximum(adjacency.sum(1, keepdims=True), 1e-9)
        return x @ p["own"]["kernel"] + p["own"]["bias"] + mean @ x @ p["neighbours"]["kernel"]
    h = x @ p["kernel"]
    scores = h @ p["sender"][0] + (h @ p["receiver"][0])[:, None]
    with np.errstate(divide="ignore"):
        return softmax(np.maximum(scores, 0.2 * scores) + np.log(looped), 1) @ h + p["bias"]


@pytest.mark.parametrize("kind", ["gcn", "sage", "gat"])
@pytest.mark.parametrize(("weighted", "directed"), [(True, False), (False, True), (True, True)])
def test_a_layer_follows_its_equation(data, cited, kind, weighted, directed):
    model, inputs = (
        nn.MODELS[kind](3, layers=1),
        jaxcite.model_inputs(data, "none", weighted=weighted, directed=directed),
    )
    weights, matrix = random_weights(model, inputs), cited if weighted else np.float32(cited > 0)
    layer, x = weights["params"]["layer_0"], data.features.toarray()
    if directed:
        expected = (by_hand(kind, layer["cited"], x, matrix) + by_hand(kind, layer["citing"], x, matrix.T)) / 2
    else:
        expected = by_hand(kind, layer, x, np.maximum(matrix, matrix.T))
    assert_close(jax.jit(functools.partial(model.apply, train=False))(weights, *inputs), expected, 1e-4)


class ReadsEdges(linen.Module):
    width: int

    @linen.compact
    def __call__(self, x, edges):
        gate = linen.Dense(1)(ops.edge_features(edges))[..., 0] * ops.edge_weights(edges)
        return ops.aggregate(edges, gate, nn.Dense(self.width)(x))


def test_a_users_layer_reads_each_edges_weight_and_features(data, cited):
    edges = jaxcite.model_inputs(data, weighted=True, directed=True).graph.hop(0)
    from_cited, from_citing = ops.directions(edges)
    assert_close(ops.edge_sum(from_cited, ops.edge_weights(from_cited)), cited.sum(1) + 1)
    assert_close(ops.edge_sum(from_citing, ops.edge_features(from_citing))[:, 0], cited.sum(0))
    assert_close(ops.edge_sum(edges, ops.edge_features(edges))[:, 0], np.where(cited.T > 0, cited.T, cited).sum(1))


def test_they_survive_cropping_inductive_hiding_and_saving(data, cited, monkeypatch, tmp_path):
    options = {"conv": ReadsEdges, "hidden": 8, "layers": 2, "weighted": True, "directed": True, "scaling": "l2"}
    fit = functools.partial(jaxcite.fit, "resgnn", seeds=1, epochs=10, **options)
    hidden = fit(data, inductive=True, out=tmp_path)
    kept = np.argwhere(cited)
    kept = kept[~np.isin(kept, data.split.test).any(axis=1)]
    weights = cited[tuple(kept.T)]
    cut = jaxcite.Graph.from_edges(*kept.T, NODES, weights=weights, features=np.c_[weights, kept[:, 0] % 2])
    monkeypatch.setattr(layout, "WORTH_CROPPING", 0)
    assert_close(fit(data.with_edges(cut)).runs.weights, hidden.runs.weights, 1e-3)
    loaded = jaxcite.load_result(tmp_path, ReadsEdges)
    assert_close(loaded.data.graph.citations.arrays(), data.graph.citations.arrays(), 0)
    np.testing.assert_array_equal(loaded.predict().classes, hidden.runs.predictions[0])
    with pytest.raises(InputError, match=r"differs in .*'edges'"):
        fit(data.with_edges(np.argwhere(cited), weights=2 * cited[cited > 0]), inductive=True, out=tmp_path, conv="gcn")


def test_without_the_flags_they_change_nothing_and_info_says_so(data):
    plain = data.with_edges([data.graph.senders, data.graph.receivers])
    assert_same_runs(*(jaxcite.fit("gcn", each, seeds=2, epochs=10).runs for each in (data, plain)), tolerance=0)
    assert "only with --weighted" in data.summary()["notes"][-1]
    assert (plain.summary()["weighted"], plain.summary()["directed"]) == (False, False)


def test_tables_scipy_networkx_and_jraph_all_keep_them(data, cited, tmp_path):
    (tmp_path / "nodes.csv").write_text("id,label\n" + "".join(f"{n},{n % 2}\n" for n in range(NODES)))
    halves = [f"{j};{i};{cited[i, j] / 2:.9f}".replace(".", ",") for i, j in np.argwhere(cited)] * 2
    (tmp_path / "edges.csv").write_text("\n".join(["Cited;Citing;Weight", *halves]))
    graph = nx.from_numpy_array(cited, create_using=nx.DiGraph)
    nx.set_node_attributes(graph, dict(enumerate(data.labels.tolist())), "label")
    others = (
        jaxcite.load_dataset(tmp_path),
        jaxcite.from_arrays(sp.csr_array(cited), None, data.labels),
        jaxcite.from_networkx(graph),
    )
    for other in others:
        np.testing.assert_array_equal(other.graph.citations.cites, cited[data.graph.senders, data.graph.receivers] > 0)
        assert_close(other.graph.citations.weight, cited[data.graph.senders, data.graph.receivers])
    assert not jaxcite.from_networkx(graph.to_undirected()).graph.has_direction
    assert_close(jaxcite.from_jraph(jaxcite.to_jraph(data)).graph.weights, data.graph.weights)


def test_pyg_keeps_them_and_several_splits(data, cited):
    torch = pytest.importorskip("torch", reason="needs the `torch` extra")
    masks = {
        f"{part}_mask": torch.arange(NODES)[:, None] % 4 == torch.tensor([at, at + 1])
        for at, part in enumerate(data.split.parts)
    }
    ends, weights = torch.tensor(np.argwhere(cited).T), torch.tensor(cited[cited > 0])
    theirs = pytest.importorskip("torch_geometric").data.Data(
        None, ends, y=torch.tensor(data.labels), edge_weight=weights, **masks
    )
    ours = jaxcite.from_pyg(theirs)
    assert_close(ours.graph.citations.weight, data.graph.citations.weight)
    assert [split.test[0] for split in ours.splits] == [2, 3]


class IgnoresDirection(linen.Module):
    @linen.compact
    def __call__(self, x, graph, *, train):
        return ops.propagate(graph.hop(0), nn.Dense(3)(x))


def test_a_flag_that_would_do_nothing_or_harm_is_refused(data, small):
    negative = data.with_edges([[0], [1]], weights=[-1.0])
    for model, graph, flag, message in [
        ("gcn", small, "weighted", "has none"),
        ("gcn", negative, "weighted", "not negative"),
        ("gcn", data.with_edges(data.graph.without_direction()), "directed", "go both ways"),
        ("sgc", data, "directed", "no use for directed"),
        (IgnoresDirection, data, "directed", "makes no use of direction"),
        (nn.ResGNN(3, conv=ReadsEdges), data, "directed", "needs --weighted"),
    ]:
        with pytest.raises(InputError, match=message):
            jaxcite.fit(model, graph, seeds=1, epochs=1, **{flag: True})


def test_the_largest_component_keeps_ids_weights_and_splits(data, cited):
    largest = sorted(max(nx.weakly_connected_components(nx.from_numpy_array(cited, create_using=nx.DiGraph)), key=len))
    part = data.largest_component()
    assert part.ids == list(map(str, largest)) != data.node_ids
    assert_close(part.graph.citations.weight, cited[np.ix_(largest, largest)][part.graph.senders, part.graph.receivers])
    assert np.array(largest)[part.split.val].tolist() == sorted(set(largest) & set(data.split.val))
    np.testing.assert_array_equal(part.labels, data.labels[largest])
    assert dataclasses.replace(part, split=None).lineage != data.lineage


def test_direction_goes_to_the_models_that_can_use_it():
    data = jaxcite.from_frames({"id": range(12), "label": [0, 1] * 6}, {"from": range(10), "to": range(2, 12)})
    results = jaxcite.fit_all(["mlp", "gcn", "lp"], data, directed=True, seeds=1, epochs=1)
    assert [each.config["directed"] for each in results] == [False, True, False]
