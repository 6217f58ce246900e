"""The models against their equations in NumPy, and cropped against whole."""

import dataclasses

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.sparse as sp
from flax import linen
from scipy.special import softmax

import jaxcite
from jaxcite import nn
from jaxcite.graph.layout import Layout
from jaxcite.nn import depth
from jaxcite.training import inference
from tests.helpers import assert_close, dataset, dense_adjacency, normalised

KEY = jax.random.key(0)


def random_weights(model, inputs):
    rng = np.random.default_rng(0)
    shapes = jax.eval_shape(lambda: model.init(KEY, *inputs, train=False))
    return jax.tree.map(lambda shape: jnp.asarray(rng.normal(0, 0.5, shape.shape), jnp.float32), shapes)


def stack(p, x, mix, activation):
    for index in range(3):
        x = mix @ (activation(x) if index else x) @ p[f"layer_{index}"]["kernel"] + p[f"layer_{index}"]["bias"]
    return x


def relu(x):
    return np.maximum(x, 0)


def gat(p, x, adjacency):
    for index in range(3):
        layer, heads = p[f"layer_{index}"], []
        for kernel, sender, receiver, bias in zip(
            np.split(layer["kernel"], len(layer["bias"]), 1),
            layer["sender"],
            layer["receiver"],
            layer["bias"],
            strict=True,
        ):
            h = x @ kernel
            scores = h @ sender + (h @ receiver)[:, None]
            heads.append(softmax(np.where(adjacency, np.maximum(scores, 0.2 * scores), -np.inf), 1) @ h + bias)
        x = np.hstack(heads)
        x = np.where(x > 0, x, np.expm1(x))
    return np.mean(heads, axis=0)


def agnn(p, x, adjacency):
    h = relu(x @ p["layer_0"]["kernel"] + p["layer_0"]["bias"])
    for beta in (0, 2, p["step_2"]["beta"]):
        unit = h / np.maximum(np.linalg.norm(h, axis=1, keepdims=True), 1e-12)
        h = softmax(np.where(adjacency, beta * unit @ unit.T, -np.inf), 1) @ h
    return h @ p["layer_1"]["kernel"] + p["layer_1"]["bias"]


def sage(p, x, adjacency):
    neighbours = adjacency - np.eye(len(x))
    mean = neighbours / np.maximum(neighbours.sum(1, keepdims=True), 1)
    for index in range(2):
        layer, x = p[f"layer_{index}"], relu(x) if index else x
        x = x @ layer["own"]["kernel"] + layer["own"]["bias"] + mean @ x @ layer["neighbours"]["kernel"]
    return x


def sgc(p, x, adjacency):
    return np.linalg.matrix_power(normalised(adjacency), 3) @ x @ p["layer_0"]["kernel"] + p["bias"]


def appnp(p, x, adjacency):
    z = first = relu(x @ p["layer_0"]["kernel"] + p["layer_0"]["bias"]) @ p["layer_1"]["kernel"] + p["layer_1"]["bias"]
    for _ in range(3):
        z = 0.8 * normalised(adjacency) @ z + 0.2 * first
    return z


def grand(p, x, adjacency):
    """In the paper's order, which propagates the features themselves."""
    mixed = np.mean([np.linalg.matrix_power(normalised(adjacency), power) @ (0.7 * x) for power in range(4)], axis=0)
    return relu(mixed @ p["layer_0"]["kernel"] + p["bias"]) @ p["layer_1"]["kernel"] + p["layer_1"]["bias"]


MODELS = {
    nn.SGC(3, layers=3): sgc,
    nn.APPNP(3, hidden=8, layers=3, alpha=0.2): appnp,
    nn.GRAND(3, hidden=8, layers=3, node_dropout=0.3): grand,
    nn.SAGE(3): sage,
    nn.MLP(3, layers=3): lambda p, x, a: stack(p, x, np.eye(len(a)), relu),
    nn.GCN(3, layers=3): lambda p, x, a: stack(p, x, normalised(a), relu),
    nn.GLN(3, layers=3): lambda p, x, a: stack(p, x, normalised(a), lambda h: h),
    nn.GAT(3, hidden=4, heads=3, output_heads=2, layers=3, mask_per_head=True, drop_messages=True): gat,
    nn.AGNN(3, layers=3, fixed_betas=(0.0, 2.0)): agnn,
}
each_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)


@each_model
def test_logits_follow_the_equation_for_sparse_and_dense_features(small, model):
    x, graph = jaxcite.model_inputs(small, "none")
    weights, dense = random_weights(model, (x, graph)), small.features.toarray()
    expected = MODELS[model](weights["params"], dense, dense_adjacency(small.graph))
    for features in (x, dense):
        assert_close(jax.jit(lambda *args: model.apply(*args, train=False))(weights, features, graph), expected)


@pytest.mark.parametrize(
    ("model", "dense"),
    [*((model, False) for model in MODELS), (nn.GAT(3), False), (nn.GAT(3, mask_per_head=True), True)],
    ids=lambda value: str(value) if isinstance(value, bool) else type(value).__name__,
)
def test_cropping_changes_neither_logits_nor_gradients_with_dropout_on(small, model, dense):
    features = small.features.toarray() if dense else small.features
    targets = [np.array([7, 3, 90]), np.arange(10)]  # The second makes the first take padding.
    whole = jax.device_put(Layout(small.graph, features).inputs())
    cropped = Layout(small.graph, features, targets, model.hops, always_crop=True).inputs(0)
    assert cropped.features.shape[0] < small.num_nodes
    weights = random_weights(model, whole)

    @jax.jit
    def logits_and_gradient(inputs, rows):
        def loss(weights):
            logits = model.apply(weights, *inputs, train=True, rngs={"dropout": KEY})[rows]
            return jnp.sin(logits).sum(), logits

        gradient, logits = jax.grad(loss, has_aux=True)(weights)
        return logits, jnp.concatenate([leaf.ravel() for leaf in jax.tree.leaves(gradient)])

    assert_close(logits_and_gradient(cropped, np.arange(3)), logits_and_gradient(whole, targets[0]), 1e-4)


DEEP = [nn.MLP(3), nn.GCN(3), nn.GAT(3, hidden=2, heads=2), nn.AGNN(3, fixed_betas=(0.5,))]


@pytest.mark.parametrize("model", DEEP, ids=lambda model: type(model).__name__)
def test_a_scanned_model_computes_and_sows_what_an_unrolled_one_does(small, model, monkeypatch):
    model, inputs = model.clone(layers=4), jaxcite.model_inputs(small)

    def apply(weights):
        def outputs(inputs):
            attention = isinstance(model, nn.GAT | nn.AGNN) and inference.sown(model, "attention", weights, inputs)
            return model.apply(weights, *inputs, train=False), attention or []

        return jax.jit(outputs)(inputs)

    weights = random_weights(model, inputs)
    unrolled, params = apply(weights), dict(weights["params"])
    kind, scanned = ("step", (1, 2, 3)) if isinstance(model, nn.AGNN) else ("layer", (1, 2))
    params["LayerStack_0"] = {
        kind: jax.tree.map(lambda *x: jnp.stack(x), *(params.pop(f"{kind}_{i}") for i in scanned))
    }
    monkeypatch.setattr(depth, "SHALLOW", 3)
    assert_close(apply({"params": params}), unrolled)


@pytest.mark.parametrize("name", sorted(nn.MODELS.keys() - {"lp"}))
def test_the_program_does_not_grow_with_depth(small, name):
    def lines(layers):
        def logits(inputs):
            return nn.MODELS[name](3, layers=layers).init_with_output(KEY, *inputs, train=True)[0]

        return str(jax.make_jaxpr(logits)(jaxcite.model_inputs(small))).count(" = ")

    assert lines(8) == lines(200)


@pytest.mark.parametrize("made", ["inside", "outside", "by linen, outside"])
def test_each_scanned_layer_has_its_own_weights_and_dropout_mask(small, made):
    class Masks(linen.Module):
        @linen.compact
        def __call__(self, graph):
            ours, linens = nn.Dropout(0.5, train=True), linen.Dropout(0.5, deterministic=False)

            def layer(h, _):
                h += 0 * nn.Dense(10, name="layer")(h)
                drop = {"inside": nn.Dropout(0.5, train=True), "outside": ours}.get(made)
                return drop(h, graph) if drop else linens(h)

            return nn.scan_layers(layer, jnp.ones((400, 10)), 3)

    kept, weights = jax.jit(Masks().init_with_output)(KEY, jaxcite.model_inputs(small).graph)
    assert (kept > 0).mean() == pytest.approx(1 / 8, abs=0.02)
    assert len(np.unique(weights["params"]["LayerStack_0"]["layer"]["kernel"], axis=0)) == 3


def test_stacks_may_be_several_and_nested_and_hold_state_and_all_take_stack_decay(small):
    class Twice(linen.Module):
        @linen.compact
        def __call__(self, h, train):
            for _ in range(2):
                h = nn.scan_layers(lambda h, _: linen.BatchNorm(not train)(h), h, jnp.arange(2))
            return h

    class Outer(linen.Module):
        @linen.compact
        def __call__(self, x, graph, *, train):
            return Twice()(nn.Dense(3)(x), train)

    # With so large an ε only decay moves a weight: by lr · decay of itself.
    weights = (
        jaxcite.fit(Outer, small, seeds=1, epochs=1, lr=0.1, eps=1e9, decay=0.0, stack_decay=5.0, decay_on="all")
        .runs[0]
        .weights
    )
    for stack in ("LayerStack_0", "LayerStack_1"):
        assert_close(weights["params"]["Twice_0"][stack]["BatchNorm_0"]["scale"], np.full((2, 3), 0.5))
        assert weights["batch_stats"]["Twice_0"][stack]["BatchNorm_0"]["var"].shape == (2, 3)


def test_agnn_has_finite_gradients_at_an_all_zero_row():
    data = dataset([0, 1], [1, 2], sp.csr_array(([1.0], ([0], [0])), (4, 5)))
    model, inputs = nn.AGNN(2), jaxcite.model_inputs(data)
    gradient = jax.jit(jax.grad(lambda weights: model.apply(weights, *inputs, train=False).sum()))
    weights = jax.jit(lambda: model.init(KEY, *inputs, train=False))()
    assert all(np.isfinite(leaf).all() for leaf in jax.tree.leaves(gradient(weights)))


def test_attention_for_four_nodes_and_seven_directed_edges():
    # Directions are dropped, so these seven become four edges: 8 rows, and 4 loops.
    senders, receivers = [0, 1, 1, 2, 2, 3, 0], [1, 0, 2, 1, 3, 2, 3]
    data = dataset(senders, receivers, np.eye(4) + 0.1, split=jaxcite.Split([0, 1], [2], [3]))
    layers = jaxcite.fit("gat", data, seeds=1, epochs=2, heads=3).attention()
    assert [(layer.layer, layer.weight.shape) for layer in layers] == [(0, (12, 3)), (1, (12, 1))]
    expected = {*zip(senders, receivers, strict=True), (3, 0), *zip(range(4), range(4), strict=True)}
    for layer in layers:
        assert set(zip(layer.source, layer.target, strict=True)) == expected
        np.testing.assert_allclose([layer.weight[layer.target == node].sum(0) for node in range(4)], 1, rtol=1e-6)


def test_the_torch_initialiser_draws_weights_and_biases_from_its_range():
    params = nn.Dense(200, initializer="torch").init(KEY, jnp.ones((1, 100)))["params"]
    for values in params.values():
        assert -0.1 <= values.min() < -0.09
        assert 0.09 < values.max() <= 0.1


@pytest.mark.parametrize("features", [np.zeros((400, 9)), np.ones((400, 1))], ids=["all zero", "one column"])
def test_a_graph_with_no_edges_and_empty_features_trains(small, features):
    data = dataclasses.replace(small, graph=jaxcite.Graph.from_edges([], [], 400), features=features)
    assert not jaxcite.fit("agnn", data, seeds=1, epochs=3).runs.diverged.any()


def test_cheap_grands_batch_norm_follows_its_equation_in_training_and_keeps_running_statistics(small):
    rates = {"dropout": 0.0, "input_dropout": 0.0, "node_dropout": 0.0}
    model = nn.GRAND(3, hidden=8, layers=2, batch_norm=True, order="cheap", **rates)
    inputs, mix = jaxcite.model_inputs(small, "none"), normalised(dense_adjacency(small.graph))
    weights = jax.tree.map(jnp.abs, random_weights(model, inputs))
    p, old = weights["params"], weights["batch_stats"]
    for train in (True, False):
        h, new = (np.eye(400) + mix + mix @ mix) / 3 @ small.features.toarray() @ p["layer_0"]["kernel"] + p["bias"], {}
        for name, after in (("BatchNorm_0", relu), ("BatchNorm_1", lambda h: h)):
            now = {"mean": h.mean(0), "var": h.var(0)} if train else old[name]
            unbiased = now | {"var": h.var(0, ddof=1)} if train else now
            new[name] = {key: 0.9 * old[name][key] + 0.1 * unbiased[key] for key in now}
            h = after((h - now["mean"]) / np.sqrt(now["var"] + 1e-5) * p[name]["scale"] + p[name]["bias"])
        apply = jax.jit(
            lambda *args, train=train: model.apply(*args, train=train, rngs={"dropout": KEY}, mutable="batch_stats")
        )
        logits, changed = apply(weights, *inputs)
        assert_close((logits, changed["batch_stats"]), (h @ p["layer_1"]["kernel"] + p["layer_1"]["bias"], new), 1e-4)
