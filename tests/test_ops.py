"""Every op, in the CPU's forms and in the accelerator's, against dense arithmetic."""

import jax
import jax.numpy as jnp
import jraph
import numpy as np
import pytest
from flax import linen

import jaxcite
from jaxcite import InputError, ops
from jaxcite.graph.view import GraphView
from jaxcite.ops import backend, dense, kernels
from tests.helpers import assert_close, dataset, dense_adjacency, normalised

NODES = 30
rng = np.random.default_rng(0)
# Node 0 is a hub that takes several tiles, and the last node has no neighbour.
DATA = dataset(
    np.r_[np.zeros(20, int), rng.integers(NODES - 1, size=30)],
    np.r_[np.arange(20), rng.integers(NODES - 1, size=30)],
    rng.random((NODES, 50)) * (rng.random((NODES, 50)) < 0.15),
)
ADJACENCY, X = dense_adjacency(DATA.graph), DATA.features.toarray()
NEIGHBOURS = ADJACENCY - np.eye(NODES)


@pytest.fixture(params=["cpu", "accelerator"])
def inputs(request, monkeypatch):
    monkeypatch.setattr(backend, "cpu_forms", lambda: request.param == "cpu")
    jax.clear_caches()
    return jaxcite.model_inputs(DATA, "none")


def on_edges(values, filler):
    return jnp.where(ADJACENCY.reshape(NODES, NODES, *[1] * (values.ndim - 2)), values, filler)


def attend(x, edges, h):
    return ops.aggregate(edges, ops.edge_softmax(edges, ops.edge_dot(edges, h, jnp.sin(h))), h)


def attend_densely(h):
    weights = jax.nn.softmax(on_edges(jnp.einsum("i...w,j...w->ij...", h, jnp.sin(h)), -jnp.inf), axis=1)
    return jnp.einsum("ij...,j...w->i...w", weights, h)


def messages(edges, h):
    return jnp.cos(ops.at_senders(edges, h) + 2 * ops.at_receivers(edges, h))


CASES = {
    "project": ((50, 2, 3), lambda x, e, w: ops.project(x, w), lambda w: jnp.tensordot(X, w, 1)),
    "convolve": ((50, 3), lambda x, e, w: ops.convolve(e, x, w), lambda w: normalised(ADJACENCY) @ X @ w),
    "convolve dense": (
        (NODES, 4),
        lambda x, e, h: ops.convolve(e, h, h[:4]),
        lambda h: normalised(ADJACENCY) @ h @ h[:4],
    ),
    "diffuse, with learned weights": (
        (NODES, 3),
        lambda x, e, h: ops.diffuse(GraphView(x.tiles.row[:NODES], (e,), False), h, h[:3, 0]),
        lambda h: sum(h[k, 0] * np.linalg.matrix_power(normalised(ADJACENCY), k) @ h for k in range(3)),
    ),
    "dense product, narrow and wide": (
        (NODES, 20),
        lambda x, e, h: dense.add_bias(ops.project(ops.project(h, h[:20]), h[:20, :3]) / 20, h[0, :3]),
        lambda h: h @ h[:20] @ h[:20, :3] / 20 + h[0, :3],
    ),
    "layer norm": (
        (NODES, 32),
        lambda x, e, h: dense.layer_norm(1e-5, h, h[0], h[1]),
        lambda h: linen.LayerNorm(1e-5).apply({"params": {"scale": h[0], "bias": h[1]}}, h),
    ),
    "elu": ((NODES, 4), lambda x, e, h: dense.elu(h), jax.nn.elu),
    "attention, narrow heads": ((NODES, 3, 5), attend, attend_densely),
    "attention, one wide head": ((NODES, 16), attend, attend_densely),
    "neighbour_mean": (
        (NODES, 4),
        lambda x, e, h: ops.neighbour_mean(e, h),
        lambda h: NEIGHBOURS @ h / np.maximum(NEIGHBOURS.sum(1, keepdims=True), 1),
    ),
    "edge_sum": (
        (NODES, 4),
        lambda x, e, h: ops.edge_sum(e, messages(e, h)),
        lambda h: on_edges(jnp.cos(h + 2 * h[:, None]), 0).sum(1),
    ),
    "edge_max": (
        (NODES, 4),
        lambda x, e, h: ops.edge_max(e, messages(e, h)),
        lambda h: on_edges(jnp.cos(h + 2 * h[:, None]), -jnp.inf).max(1),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_values_and_gradients_match_dense_arithmetic_under_vmap(inputs, case):
    shape, tiled, dense = CASES[case]
    arguments = jnp.asarray(np.random.default_rng(1).normal(size=(2, *shape)), jnp.float32)

    def value_and_gradient(function):
        def both(argument):
            value, pull_back = jax.vjp(function, argument)
            return value, pull_back(jnp.cos(value))

        return jax.vmap(both)(arguments)

    options = backend.compiler_options(one_core=True)
    actual = jax.jit(
        lambda x, graph: value_and_gradient(lambda argument: tiled(x, graph.hop(0), argument)),
        compiler_options=options,
    )(*inputs)
    assert_close(actual, jax.jit(lambda: value_and_gradient(dense))())


def test_edge_softmax_matches_jraph(inputs):
    edges, pairs = inputs.graph.hop(0), DATA.graph.propagation.tocoo()
    scores = jnp.asarray(rng.normal(size=(pairs.nnz, 2)), jnp.float32)
    ours = ops.edge_softmax(edges, scores[edges.tiles.entry])
    theirs = jraph.segment_softmax(scores, pairs.row, NODES)
    assert_close(ours[edges.is_edge], theirs[edges.tiles.entry[edges.is_edge]])


@pytest.mark.parametrize("data", [DATA, dataset([], [], np.ones((3, 2)))], ids=["isolated node", "no edges"])
def test_edge_softmax_survives_huge_scores(data):
    edges = jaxcite.model_inputs(data).graph.hop(0)
    scores = jnp.asarray(rng.choice([-1e4, 1e4], (*edges.shape_of_edges, 2)), jnp.float32).at[..., 0].set(-1e4)
    weights, pull_back = jax.vjp(lambda scores: ops.edge_softmax(edges, scores), scores)
    np.testing.assert_allclose(ops.edge_sum(edges, weights), np.ones((data.num_nodes, 2)), rtol=1e-6)
    assert np.isfinite(pull_back(scores)).all()


def test_arrays_of_the_wrong_size_are_refused(inputs):
    edges = inputs.graph.hop(0)
    with pytest.raises(InputError, match="reads 30 rows"):
        ops.propagate(edges, jnp.ones((NODES - 1, 2)))
    with pytest.raises(InputError, match="need weights of shape"):
        ops.aggregate(edges, jnp.ones(edges.shape_of_edges), jnp.ones((NODES, 2, 3)))
    with pytest.raises(InputError, match="expect 49 features"):
        ops.project(inputs.features, jnp.ones((49, 2)))


def test_sums_taken_in_stretches_are_those_of_the_dense_product(monkeypatch):
    crowded = dataset(*rng.integers(60, size=(2, 3000)), np.eye(60))
    edges, h = jaxcite.model_inputs(crowded, "none").graph.hop(0), jnp.float32(rng.normal(size=(60, 64)))
    monkeypatch.setattr(kernels, "UNCACHED_NUMBERS", 0)
    monkeypatch.setattr(kernels, "STRETCH_NUMBERS", 64 * (len(edges.tiles.row) // 2 - 1))  # The last one overlaps.
    assert "while" in jax.jit(ops.propagate).lower(edges, h).as_text()
    np.testing.assert_allclose(ops.propagate(edges, h), normalised(dense_adjacency(crowded.graph)) @ h, atol=1e-5)


def test_a_product_in_bfloat16_rounds_its_operands_and_sums_in_float32(inputs):
    x, kernel, g = (jnp.float32(rng.normal(size=shape)) for shape in ((300, 40), (40, 20), (300, 20)))
    with backend.numerics("bfloat16"):
        product, backward = jax.vjp(ops.project, x, kernel)
        found = product, *backward(g)
    assert np.abs(product - x @ kernel).max() > 1e-3
    x, kernel, g = (each.astype(jnp.bfloat16).astype(np.float32) for each in (x, kernel, g))
    for ours, expected in zip(found, (x @ kernel, g @ kernel.T, x.T @ g), strict=True):
        np.testing.assert_allclose(ours, expected, atol=1e-4)


def test_features_in_half_precision_get_a_full_gradient():
    x, kernel = jnp.ones((3, 2), jnp.bfloat16), jnp.ones((2, 1))
    gradient = jax.grad(lambda kernel: 1.001 * ops.project(x, kernel).sum())(kernel)
    np.testing.assert_allclose(gradient, np.full((2, 1), 3.003), rtol=1e-6)
