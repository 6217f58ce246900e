"""A result says when it should not be trusted, and `default` gives it little cause."""

import dataclasses

import numpy as np
import pytest

import jaxcite
from tests.helpers import with_runs


def test_every_result_shows_the_majority_rate_and_says_when_it_is_no_better(fitted, small):
    gcn, sizes = fitted("gcn"), np.bincount(small.labels[small.split.test])
    assert gcn.majority_rate == gcn.to_dict()["majority_rate"] == sizes.max() / sizes.sum()
    assert f"{100 * gcn.majority_rate:.2f}" in str(gcn)
    assert f"{100 * gcn.majority_rate:.2f}" in str(jaxcite.compare([gcn]))
    constant = with_runs(gcn, predictions=np.full_like(gcn.runs.predictions, sizes.argmax()))
    assert "is no better than giving every node the majority class" in constant.notes[0]


def test_a_class_that_is_next_to_never_predicted_is_named(fitted):
    predictions = fitted("gcn").runs.predictions.copy()
    predictions[:, 20:][predictions[:, 20:] == 2] = 0
    assert with_runs(fitted("gcn"), predictions=predictions).notes[-1].startswith("Class 'Topic_2': next to never")


@pytest.mark.parametrize(("model", "homophily", "said"), [("gcn", 0.0, True), ("mlp", 0.0, False), ("gcn", 0.8, False)])
def test_a_result_says_when_the_graph_works_against_the_model(model, homophily, said):
    data = jaxcite.synthetic(
        nodes=600, edges=2400, features=60, classes=3, words=8, off_topic=0, homophily=homophily, train=300
    )
    assert ("works against" in str(jaxcite.fit(model, data, seeds=2, epochs=50))) == said


def test_default_outlasts_a_plateau_at_the_majority_rate():
    data = jaxcite.synthetic(classes=14, off_topic=0, signal=0.3)
    rare = dataclasses.replace(data, labels=np.int32(data.labels == 0), class_names=("common", "rare"), split=None)
    result = jaxcite.fit("gcn", rare, seeds=4, lr=0.004)
    assert (result.runs.curves["val_accuracy"][:, 20:100].std(axis=1) < 1e-6).all(), "there is a plateau to outlast"
    assert result.test_accuracy.per_seed.min() > result.majority_rate + 0.03


def test_an_interval_from_a_handful_of_nodes_is_wide_and_within_0_and_100(small):
    few = jaxcite.Split(np.arange(24), np.arange(24, 64), np.arange(64, 70))
    low, high = jaxcite.score_predictions(np.tile(small.labels, (100, 1)), small, few).interval
    assert (low, high) == (pytest.approx(0.025 ** (1 / 6)), 1)


def test_it_says_so_too_where_good_neighbours_blur_a_few_sharp_measurements():
    graph = jaxcite.synthetic(nodes=600, edges=900, classes=3, homophily=0.8)
    sharp = 5 * np.eye(3)[graph.labels] + np.random.default_rng(0).standard_normal((600, 3))
    data = jaxcite.from_arrays(np.stack([graph.graph.senders, graph.graph.receivers]), sharp, graph.labels)
    assert "works against" in str(jaxcite.fit("gcn", data, seeds=2, epochs=50))
