"""With the same weights, jaxcite and PyTorch Geometric compute the same thing on the real data."""

import functools
import re

import jax
import numpy as np
import optax
import pytest
from flax.traverse_util import flatten_dict

import jaxcite
from jaxcite import nn
from tests.helpers import assert_close

torch = pytest.importorskip("torch", reason="parity tests need the `torch` extra")
pytest.importorskip("torch_geometric", reason="parity tests need the `torch` extra")

from experiments.peer import models as pyg_models  # noqa: E402
from experiments.peer import train as pyg_train  # noqa: E402

pytestmark = pytest.mark.filterwarnings("ignore:Sparse (CSR|invariant)")

TOLERANCE = 1e-4
TWO_HOPS, STRONGER = ["gcn", "gat", "agnn"], ["sgc", "appnp", "gcnii", "grand"]
each_case = pytest.mark.parametrize(
    ("name", "data_name"),
    [*((name, "cora") for name in TWO_HOPS + STRONGER), *((name, "citeseer") for name in TWO_HOPS)],
)
SHAPES = {"gcnii": {"layers": 5}}
WITHOUT_DROPOUT = {"sgc": {}, "grand": {"dropout": 0.0, "input_dropout": 0.0, "node_dropout": 0.0}}

GAT_NAMES = {"bias": "bias", "sender": "att_src", "receiver": "att_dst"}
DENSE_NAMES = {"layer_0/bias": "first.bias", "layer_1/kernel": "last.weight", "layer_1/bias": "last.bias"}
NAMES = {
    "gcn": {"layer_0/bias": "conv1.bias", "layer_1/kernel": "conv2.lin.weight", "layer_1/bias": "conv2.bias"},
    "gat": {"layer_1/kernel": "conv2.lin.weight"}
    | {f"layer_{i}/{ours}": f"conv{i + 1}.{theirs}" for i in (0, 1) for ours, theirs in GAT_NAMES.items()},
    "agnn": DENSE_NAMES | {"step_1/beta": "steps.1.beta"},
    "sgc": {"bias": "first.bias"},
    "appnp": DENSE_NAMES,
    "gcnii": DENSE_NAMES,
    "grand": {"bias": "first.bias", "layer_1/kernel": "last.weight", "layer_1/bias": "last.bias"},
}


@pytest.fixture(scope="module")
def both(real, tmp_path_factory):
    """A data set through our reader and through PyG's."""
    return functools.cache(lambda name: (real(name), pyg_models.load(name, tmp_path_factory.mktemp("pyg"))))


def counterparts(name, net, tree):
    """Each of our arrays in torch's orientation, beside torch's parameter for it."""
    arrays = flatten_dict(tree["params"], sep="/")
    for layer, kernel in enumerate(arrays.get("LayerStack_0/layer/kernel", [])):
        yield np.array(kernel), net.steps[layer].weight1
    for ours, theirs in (NAMES[name] | {"layer_0/kernel": "first.weight"}).items():
        array, parameter = np.array(arrays[ours]), net.get_parameter(theirs)
        yield (array.T if ours.endswith("kernel") else array).reshape(parameter.shape), parameter


def twin(name, data, weights):
    net = pyg_train.NETS[name](data.num_features, data.num_classes, dropout=0.0, tuned=False, **SHAPES.get(name, {}))
    pairs = list(counterparts(name, net, weights))
    assert len(pairs) == len(list(net.parameters()))
    assert sum(array.size for array, _ in pairs) == sum(leaf.size for leaf in jax.tree.leaves(weights))
    for array, parameter in pairs:
        parameter.data = torch.tensor(array).contiguous()
    return net


def torch_loss(net, theirs):
    logits = net(theirs.x, net.prepare(theirs))
    return torch.nn.functional.cross_entropy(logits[theirs.train_mask], theirs.y[theirs.train_mask]), logits


@pytest.mark.parametrize("data_name", ["cora", "citeseer"])
def test_the_readers_agree(both, data_name):
    ours, theirs = both(data_name)
    np.testing.assert_array_equal(ours.features.toarray() > 0, theirs.x > 0)
    np.testing.assert_array_equal(ours.labels[ours.labelled], theirs.y[ours.labelled])
    np.testing.assert_array_equal(ours.split.test, np.flatnonzero(theirs.test_mask))
    assert set(zip(ours.graph.senders, ours.graph.receivers, strict=True)) == set(
        map(tuple, theirs.edge_index.T.tolist())
    )


@each_case
def test_logits_and_gradients_agree(both, name, data_name):
    (ours, theirs), rng = both(data_name), np.random.default_rng(0)
    fields = (SHAPES | WITHOUT_DROPOUT | {"agnn": {"fixed_betas": (1.0,)}}).get(name, {})
    model = nn.MODELS[name](ours.num_classes, **fields)
    inputs, train = jaxcite.model_inputs(ours, "l1"), ours.split.train
    shapes = jax.eval_shape(lambda: model.init(jax.random.key(0), *inputs, train=False))
    # Large kernels and small biases, so that scores fall on both sides of every ReLU and no gradient is zero.
    weights = jax.tree.map_with_path(
        lambda path, shape: np.float32(rng.normal(0, 0.02 if path[-1].key == "bias" else 1, shape.shape)), shapes
    )

    def loss(weights, inputs):
        logits = model.apply(weights, *inputs, train=False)
        return optax.softmax_cross_entropy_with_integer_labels(logits[train], ours.labels[train]).mean(), logits

    gradient, logits = jax.jit(jax.grad(loss, has_aux=True))(weights, inputs)
    net = twin(name, ours, weights)
    expected_loss, expected_logits = torch_loss(net, theirs)
    expected_loss.backward()
    assert_close(logits, expected_logits.detach().numpy(), TOLERANCE)
    for array, parameter in counterparts(name, net, gradient):
        assert_close(array, parameter.grad.numpy(), TOLERANCE)


OPTIMIZERS = {
    "coupled": (torch.optim.Adam, {"decay_kind": "coupled", "lr": 0.01, "decay": 5e-4, "eps": 1e-8}),
    "decoupled": (torch.optim.AdamW, {"decay_kind": "decoupled", "lr": 0.05, "decay": 0.5, "eps": 1e-3}),
}


@pytest.mark.parametrize(
    ("name", "data_name", "decay_kind"),
    [
        *((name, "cora", "coupled") for name in TWO_HOPS + STRONGER),
        *((name, "citeseer", "decoupled") for name in TWO_HOPS),
        ("gcnii", "cora", "decoupled"),
    ],
)
def test_the_loss_agrees_over_20_steps(both, name, data_name, decay_kind):
    optimizer, settings = OPTIMIZERS[decay_kind]
    ours, theirs = both(data_name)
    fields = WITHOUT_DROPOUT.get(name, {"dropout": 0.0}) | SHAPES.get(name, {})
    fields |= {"scaling": "l1", "stack_decay": 10 * settings["decay"]}
    fit = functools.partial(jaxcite.fit, name, ours, recipe="pyg", seeds=1, epochs=20, **fields)
    net = twin(name, ours, fit(**settings | {"lr": 0}).runs[0].weights)  # At lr 0, the initial weights.
    groups = [
        {"params": [weight], "weight_decay": fields["stack_decay"] if "weight1" in key else settings["decay"]}
        for key, weight in net.named_parameters()
    ]
    adam, losses, train = optimizer(groups, settings["lr"], eps=settings["eps"]), [], theirs.train_mask
    for _ in range(20):
        adam.zero_grad()
        (loss := net.loss(lambda: net(theirs.x, net.prepare(theirs)), train, theirs.y[train])).backward()
        adam.step()
        losses.append(loss.item())
    assert losses[0] - losses[-1] > 20 * TOLERANCE
    np.testing.assert_allclose(fit(**settings).runs.curves["train_loss"][0], losses, rtol=0, atol=TOLERANCE)


@pytest.mark.parametrize(
    ("name", "variant"), [*((name, "tuned") for name in TWO_HOPS + STRONGER), *((name, "cropped") for name in TWO_HOPS)]
)
def test_the_faster_baselines_compute_what_stock_pyg_does(both, name, variant):
    outcomes = []
    for kind in ("stock", variant):
        trainer = pyg_train.Trainer(name, both("cora")[1], kind, **SHAPES.get(name, {}))
        torch.manual_seed(0)
        net, part = trainer.build(), trainer.train
        for module in net.modules():
            module.dropout = 0.0
        logits = net(part.x, part.hops)[part.rows]
        torch.nn.functional.cross_entropy(logits, part.labels).backward()
        outcomes.append((logits.detach().numpy(), net.first.weight.grad.numpy()))
    assert_close(*outcomes, TOLERANCE)


@pytest.mark.parametrize(
    "fields",
    [
        {"conv": "gcn", "norm": "batch", "layers": 7, "dense_first": False},
        {"conv": "sage", "norm": "layer", "layers": 3, "jumping": True},
        {"conv": "gat", "norm": "none", "layers": 2, "residual": False},
    ],
    ids=lambda fields: fields["conv"],
)
def test_resgnn_has_pygs_logits_and_losses_from_the_same_weights(both, fields):
    (ours, theirs), shape = both("cora"), fields | {"hidden": 16}
    fit = functools.partial(
        jaxcite.fit, "resgnn", ours, recipe="pyg", seeds=1, epochs=5, dropout=0.0, eps=1e-3, **shape
    )
    start = fit(lr=0.0)
    params = start.runs[0].weights["params"]
    net = pyg_train.NETS["resgnn"](ours.num_features, ours.num_classes, 0.0, False, **shape)

    names = {
        "input": "first",
        "output": "last",
        "kernel": "weight",
        "scale": "weight",
        "own": "lin_r",
        "neighbours": "lin_l",
    }
    names |= {"sender": "att_src", "receiver": "att_dst"}
    stack = params.pop("LayerStack_0", {}).get("layer")
    if stack:
        params |= {f"layer_{i}": jax.tree.map(lambda x, i=i: x[i - 1], stack) for i in range(1, fields["layers"])}
    state = {}
    for path, array in flatten_dict(params).items():
        name = ".".join(names.get(step, step) for step in path)
        name = re.sub(r"layer_(\d)\.(conv|residual|norm)", r"\2s.\1", name)
        name = re.sub(r"(convs\.\d)\.weight", r"\1.lin.weight", name).replace("lin_r.bias", "lin_l.bias")
        state[name] = torch.tensor(array.T if path[-1] == "kernel" else array).reshape(net.get_parameter(name).shape)
    assert state.keys() == dict(net.named_parameters()).keys()
    net.load_state_dict(state, strict=False)

    adam, losses = torch.optim.Adam(net.parameters(), 0.01, eps=1e-3, weight_decay=5e-4), []
    for step in range(5):
        adam.zero_grad()
        loss, logits = torch_loss(net, theirs)
        if step == 0:
            inputs, rngs = jaxcite.model_inputs(ours, "l1"), {"dropout": jax.random.key(0)}
            apply = jax.jit(functools.partial(start.model.apply, train=True, rngs=rngs, mutable="batch_stats"))
            assert_close(apply(start.runs[0].weights, *inputs)[0], logits.detach().numpy(), 10 * TOLERANCE)
        loss.backward()
        adam.step()
        losses.append(loss.item())
    assert losses[0] - losses[-1] > 20 * TOLERANCE
    np.testing.assert_allclose(fit().runs.curves["train_loss"][0], losses, rtol=0, atol=10 * TOLERANCE)
