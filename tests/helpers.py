import dataclasses

import jax
import numpy as np
import scipy.sparse as sp

import jaxcite
from jaxcite.data.scaling import scaled_features
from jaxcite.jobs.configure import configure, ground_of
from jaxcite.search import scoring


def dataset(senders, receivers, features, labels=None, **fields):
    nodes = np.shape(features)[0]
    labels = np.arange(nodes) % 2 if labels is None else labels
    graph = jaxcite.Graph.from_edges(senders, receivers, nodes)
    return jaxcite.Dataset("made-up", graph, features, labels, ("a", "b"), **fields)


def dense_adjacency(graph):
    """A + I, built without the package's help."""
    adjacency = np.eye(graph.num_nodes)
    adjacency[graph.receivers, graph.senders] = 1
    return adjacency


def normalised(adjacency):
    scale = adjacency.sum(1) ** -0.5
    return scale[:, None] * adjacency * scale


def assert_close(actual, expected, tolerance=1e-5):
    """Each array of two pytrees agrees, relative to its largest entry."""

    def check(one, other):
        scale = max(np.nanmax(np.abs(other), initial=0), 1e-6)
        np.testing.assert_allclose(one, other, rtol=0, atol=tolerance * scale)

    jax.tree.map(check, actual, expected)


def assert_same_runs(one, other, tolerance=1e-4):
    for name in ("split", "seed", "best_epoch", "epochs", "diverged", "predictions"):
        np.testing.assert_array_equal(getattr(one, name), getattr(other, name), err_msg=name)
    length = one.epochs.max()
    assert_close(one.with_epochs(length).curves, other.with_epochs(length).curves, tolerance)
    assert_close(one.weights, other.weights, tolerance)


def with_runs(result, **fields):
    return dataclasses.replace(result, runs=dataclasses.replace(result.runs, **fields))


def scaled(features, scaling):
    """Bare features, as a model would get them."""
    return sp.csr_array(scaled_features(dataset([], [], features), scaling)).toarray()


def configured(model, data, recipe, split="public", **overrides):
    return configure(model, ground_of(data, {"split": split}), recipe, overrides)


def held_out_scores(model, data, seeds, first_seed=scoring.FIRST_SEED, **settings):
    """A search's scores, from two plain sweeps in which half of the validation nodes validate and half are tested."""
    val = scoring.in_halves(data.split, data.labels).val
    first, second = np.split(val, [len(val) // 2])
    splits = [jaxcite.Split(data.split.train, *parts) for parts in ((first, second), (second, first))]
    results = [jaxcite.fit(model, data, split=each, seeds=seeds, first_seed=first_seed, **settings) for each in splits]
    return np.mean([result.test_score.per_seed for result in results], axis=0)
