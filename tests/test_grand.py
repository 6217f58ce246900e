"""GRAND in its authors' order, and GRAND+ with its steps on sampled nodes."""

import dataclasses
from pathlib import Path

import jax
import jax.extend
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from scipy.special import log_softmax

import jaxcite
from jaxcite import fitting, nn, ops
from jaxcite.graph import neighbourhoods
from jaxcite.graph.channels import EdgeUse
from jaxcite.ops import neighbourhoods as means
from jaxcite.training import sampling
from tests.helpers import assert_close, assert_same_runs, dense_adjacency, normalised

NO_DROPOUT = {"dropout": 0.0, "input_dropout": 0.0, "node_dropout": 0.0}


def pagerank(adjacency, alpha, steps):
    step = adjacency / adjacency.sum(1, keepdims=True)
    total = sum((1 - alpha) ** k * np.linalg.matrix_power(step, k) for k in range(steps + 1))
    return total / total.sum(1, keepdims=True)


def test_with_batch_norm_grand_trains_as_the_authors_network_does_in_torch(small):
    torch = pytest.importorskip("torch")
    options = NO_DROPOUT | {"recipe": "paper", "batch_norm": True, "layers": 3, "selection": "last", "clip": 0.5}
    start, trained = (jaxcite.fit("grand", small, seeds=1, epochs=8, lr=lr, **options).runs[0] for lr in (0.0, 0.01))
    params, x = jax.tree.map(torch.tensor, start.weights["params"]), small.features.toarray()
    powers = [np.linalg.matrix_power(normalised(dense_adjacency(small.graph)), k) for k in range(4)]
    mixed = torch.tensor(np.mean(powers, 0) @ (x / x.sum(1, keepdims=True)), dtype=torch.float32)
    first, last = torch.nn.Linear(60, 32), torch.nn.Linear(32, 3)
    first.weight.data, first.bias.data = params["layer_0"]["kernel"].T, params["bias"]
    last.weight.data, last.bias.data = params["layer_1"]["kernel"].T, params["layer_1"]["bias"]
    network = torch.nn.Sequential(torch.nn.BatchNorm1d(60), first, torch.nn.ReLU(), torch.nn.BatchNorm1d(32), last)
    optimizer, labels = (
        torch.optim.Adam(network.parameters(), 0.01, weight_decay=5e-4),
        torch.tensor(small.labels).long(),
    )

    def cross_entropy(logits, nodes):
        return torch.nn.functional.cross_entropy(logits[nodes.copy()], labels[nodes.copy()])

    losses = []
    for _ in range(8):
        optimizer.zero_grad()
        logits = [network.train()(mixed) for _ in range(4)][-1]  # Each view moves the running statistics.
        p = logits.softmax(1)
        target = (p**2 / (p**2).sum(1, keepdim=True)).detach()
        (loss := cross_entropy(logits, small.split.train) + ((p - target) ** 2).sum(1).mean()).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 0.5)
        optimizer.step()
        losses.append([loss.item(), cross_entropy(network.eval()(mixed), small.split.val).item()])
    assert_close(np.c_[trained.curves["train_loss"], trained.curves["val_loss"]], np.array(losses), 2e-3)


def test_the_two_orders_are_one_function_until_input_dropout_parts_them(small):
    inputs, keys = jaxcite.model_inputs(small), {"dropout": jax.random.key(0)}
    weights = nn.GRAND(3, layers=2).init(jax.random.key(1), *inputs, train=False)

    def gap(rate):
        models = (nn.GRAND(3, layers=2, order=order, input_dropout=rate) for order in ("authors", "cheap"))
        return np.abs(np.subtract(*(each.apply(weights, *inputs, train=True, rngs=keys) for each in models))).max()

    assert gap(0.0) < 1e-6 < 1e-2 < gap(0.5)


def test_the_shifted_initialiser_has_the_authors_mean_and_spread():
    params = nn.Dense(400, initializer="shifted").init(jax.random.key(0), jnp.ones((1, 9)))["params"]
    for values in params.values():
        assert (values.mean(), values.std()) == pytest.approx((-1 / 20, 1 / 20), rel=0.15)


def test_wide_values_are_diffused_in_strips_to_the_same_sums(small):
    values, graph = (
        np.random.default_rng(0).normal(size=(400, 150)).astype(np.float32),
        jaxcite.model_inputs(small).graph,
    )
    mix = normalised(dense_adjacency(small.graph))
    diffused = jax.jit(ops.diffuse)(graph, values, np.array([0.5, 0.3, 0.2], np.float32))
    assert_close(diffused, 0.5 * values + 0.3 * mix @ values + 0.2 * mix @ mix @ values)


def test_a_grand_with_batch_norm_saved_in_format_2_keeps_its_order(tmp_path):
    jaxcite.load_result(Path(__file__).parent / "saved" / "format-2-grand").save(tmp_path)
    result = jaxcite.load_result(tmp_path)
    assert result.model.order == "cheap"
    np.testing.assert_array_equal(result.predict().classes, result.runs.predictions[0])


def test_each_node_keeps_its_largest_pagerank_weights(small):
    model, nodes = nn.GRANDPlus(3, layers=5, alpha=0.3), np.array([5, 399, 0, 77])
    step = neighbourhoods.transitions(small.graph, EdgeUse())
    members, weights = neighbourhoods.likeliest_ends(step, nodes, model.sampling.walks, 12)
    exact = pagerank(dense_adjacency(small.graph), 0.3, 5)[nodes]
    assert_close(weights, -np.sort(-exact)[:, :12], 1e-4)
    assert_close(weights, np.take_along_axis(exact, members, 1) * (weights > 0), 1e-4)


@pytest.mark.parametrize("dense", [False, True])
def test_a_neighbourhoods_mean_is_that_of_its_members_rows(small, dense, monkeypatch):
    monkeypatch.setattr(means, "NODES_AT_ONCE", 150)
    x = small.features.toarray()
    x[[3, 399]] = 0
    plan = nn.GRANDPlus(3, neighbours=5).sampling
    layout = neighbourhoods.NeighbourhoodLayout(small.graph, x if dense else sp.csr_array(x), [[0]], plan, EdgeUse())
    around = jax.device_put(layout.inputs().features)
    weights = around.weights * (np.random.default_rng(0).random((400, 5)) < 0.5)
    expected = np.einsum("nk,nkf->nf", weights, x[around.members]) / np.maximum(weights.sum(1, keepdims=True), 1e-12)
    assert (weights.sum(1) == 0).any()
    assert_close(jax.jit(means.weighted_mean)(around, weights), expected)


@pytest.mark.parametrize("more", [{}, {"hidden": 0, "unit_rows": True, "weighted": True}], ids=["mlp", "linear"])
def test_grand_plus_predicts_by_exact_pagerank_and_validates_on_the_same_if_it_keeps_all(small, more):
    edges, adjacency = (small.graph.senders, small.graph.receivers), dense_adjacency(small.graph)
    strengths = 1.0 + (edges[0] + edges[1]) % 3
    if more:
        adjacency[edges] = strengths
    options = {"layers": 3, "neighbours": 400, "scaling": "none", "epochs": 2, "selection": "last"} | more
    result = jaxcite.fit("grand-plus", small.with_edges(edges, weights=strengths), seeds=1, **options)
    p, x = result.runs[0].weights["params"], pagerank(adjacency, 0.2, 3) @ small.features.toarray()
    if more:
        logits = x / np.linalg.norm(x, axis=1, keepdims=True) @ p["layer_0"]["kernel"] + p["layer_0"]["bias"]
    else:
        hidden = np.maximum(x @ p["layer_0"]["kernel"] + p["layer_0"]["bias"], 0)
        logits = hidden @ p["layer_1"]["kernel"] + p["layer_1"]["bias"]
    assert_close(next(result.inference().logits(result.runs)), logits)
    val = small.split.val
    assert_close(result.runs.curves["val_loss"][0, -1], -log_softmax(logits, 1)[val, small.labels[val]].mean(), 1e-4)


def test_a_step_takes_training_nodes_with_their_labels_and_unlabelled_ones_from_the_whole_graph(small):
    splits = [jaxcite.Split(np.arange(count), small.split.val, small.split.test) for count in (10, 24)]
    options = {"labelled_batch": 200, "unlabelled_batch": 5000, "neighbours": 1, "alpha": 0.9}
    checked = fitting._order("grand-plus", small, split=splits, **options).checked
    workload = fitting.prepare(checked)
    train = workload.arguments([workload.example], 1)[1].parts["train"]
    train = train._replace(targets=jax.tree.map(lambda array: array[0], train.targets))
    sample = sampling.draw(train, np.int32(10), checked.model.sampling, jax.random.key(0))
    nodes = np.asarray(sample.inputs.features.members[:, 0])  # A node's likeliest end is itself.
    assert (set(nodes[:200]), set(nodes[200:])) == (set(range(10)), set(range(400)))
    np.testing.assert_array_equal(sample.targets.labels, small.labels[nodes[:200]])
    np.testing.assert_array_equal(sample.targets.seen, np.arange(5200) >= 200)


def test_no_array_that_a_step_writes_grows_with_the_graph():
    def largest_output(nodes):
        data = jaxcite.synthetic(nodes=nodes, features=8, dense=True, classes=3)
        workload = fitting.prepare(fitting._order("grand-plus", data, unlabelled_pool=100, neighbours=4).checked)
        numbers, batch = workload.arguments([workload.example], 1)

        def epochs(numbers, parts):
            return workload.trainer.advance(workload.trainer.start(numbers, parts), numbers, parts)

        def sizes(program):
            for equation in program.eqns:
                yield from (variable.aval.size for variable in equation.outvars)
                for inner in jax.extend.core.jaxprs_in_params(equation.params):
                    yield from sizes(inner)

        return max(sizes(jax.make_jaxpr(jax.vmap(epochs, (0, workload.feed.axes.parts)))(numbers, batch.parts).jaxpr))

    assert largest_output(2000) == largest_output(100_000) < 100_000


def test_grand_plus_learns_reads_no_other_label_and_depends_on_its_seed_and_split_alone(small):
    options = {"split": "random", "seeds": 2, "epochs": 10, "batch_norm": True}
    alone, among = (jaxcite.fit("grand-plus", small, splits=count, **options) for count in (1, 2))
    assert alone.test_score.mean > 0.7
    assert_same_runs(among.runs[:2], alone.runs)
    (split,), labels = alone.splits, small.labels.copy()
    labels[np.setdiff1d(np.arange(400), np.r_[split.train, split.val])] = 0
    relabelled = jaxcite.fit("grand-plus", dataclasses.replace(small, labels=labels), splits=1, **options)
    assert_same_runs(relabelled.runs, alone.runs)
    assert jaxcite.explain(alone, 70).predicted == alone.predict().predicted[70]
    with pytest.raises(jaxcite.InputError, match="would see the hidden nodes"):
        jaxcite.fit("grand-plus", small, inductive=True)
