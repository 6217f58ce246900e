"""The loss on unlabelled nodes."""

import dataclasses

import jax
import numpy as np
import pytest
from scipy.special import softmax

import jaxcite
from jaxcite.training.task import consistency_loss
from tests.helpers import assert_close, assert_same_runs


def test_the_loss_follows_its_equation_and_holds_the_target_still():
    logits, seen = np.random.default_rng(0).normal(0, 2, (3, 5, 4)), np.array([1.0, 1, 0, 1, 1])
    p = softmax(logits, -1)
    target = p.mean(0) ** 4 / (p.mean(0) ** 4).sum(-1, keepdims=True)
    gap = (p - target) * seen[:, None]
    loss, gradient = jax.jit(jax.value_and_grad(consistency_loss))(logits, seen, 0.7, 0.25)
    assert_close(loss, 0.7 * (gap**2).sum() / 12)
    assert_close(gradient, 0.7 * 2 * p * (gap - (gap * p).sum(-1, keepdims=True)) / 12)


def test_a_bar_of_confidence_leaves_the_unsure_nodes_out():
    logits = np.log([[[0.7, 0.2, 0.1], [0.6, 0.3, 0.1]]] * 2)
    sure_alone = consistency_loss(logits, np.array([1.0, 0]), 1.0, 0.5)
    assert (
        consistency_loss(logits, np.ones(2), 1.0, 0.5, 2.0)
        == sure_alone
        != consistency_loss(logits, np.ones(2), 1, 0.5)
    )
    assert consistency_loss(logits, np.ones(2), 1.0, 0.5, 3.0) == 0


def test_views_differ_and_any_model_can_use_them(small):
    def first_loss(weight):  # At temperature 1, equal views would add nothing.
        options = {"consistency": weight, "consistency_temperature": 1.0, "scaling": "none"}
        return jaxcite.fit("agnn", small, seeds=2, epochs=2, **options).runs.curves["train_loss"][:, 0]

    once, twice, thrice = map(first_loss, (10.0, 20.0, 30.0))
    assert (twice - once > 0.01).all()
    assert_close(thrice - twice, twice - once, 1e-3)


def test_a_warm_up_raises_the_weight_evenly_and_then_holds_it(small):
    def losses(weight, warmup):  # With no learning, every run has the same weights and masks in each epoch.
        options = {"consistency": weight, "consistency_warmup": warmup, "lr": 0.0, "scaling": "none"}
        return jaxcite.fit("agnn", small, seeds=2, epochs=6, **options).runs.curves["train_loss"]

    once = losses(20.0, 0) - losses(10.0, 0)
    assert (once > 0.01).all()
    assert_close((losses(20.0, 4) - losses(10.0, 4)) / once, np.tile([0.25, 0.5, 0.75, 1, 1, 1], (2, 1)), 1e-3)


def test_an_inductive_run_leaves_the_test_nodes_out_of_it(small):
    def weights(nodes):
        features = small.features.toarray()
        features[nodes] = features[nodes, ::-1]  # The same number of words, so the same layout.
        data = dataclasses.replace(small, features=features)
        return jaxcite.fit("mlp", data, seeds=1, epochs=10, consistency=1.0, inductive=True, dropout=0.0).runs.weights

    assert_close(weights(small.split.test), weights([]))
    with pytest.raises(AssertionError):
        assert_close(weights(np.arange(200, 400)), weights([]), 1e-3)


def test_grand_with_batch_norm_is_saved_whole_and_is_never_inductive(small, tmp_path):
    result = jaxcite.fit("grand", small, seeds=2, epochs=25, batch_norm=True, consistency_views=2, out=tmp_path)
    assert np.abs(result.runs.weights["batch_stats"]["BatchNorm_1"]["mean"]).max() > 0.01
    assert_same_runs(jaxcite.load_result(tmp_path).runs, result.runs)
    with pytest.raises(jaxcite.InputError, match="would see the hidden nodes"):
        jaxcite.fit("grand", small, batch_norm=True, inductive=True)
