"""The metrics against scikit-learn, on the host, in a compiled run, and in what a result reports."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn import metrics

import jaxcite
from jaxcite.metrics import METRICS, Answers
from tests.helpers import held_out_scores

each_metric = pytest.mark.parametrize("name", METRICS)


def reference(name, labels, logs, weights=None):
    predicted = logs.argmax(1)
    if name == "roc-auc":
        each = (metrics.roc_auc_score(labels == c, logs[:, c], sample_weight=weights) for c in np.unique(labels))
        return np.mean(list(each))
    if name == "macro-f1":
        return metrics.f1_score(labels, predicted, average="macro", sample_weight=weights)
    score = metrics.accuracy_score if name == "accuracy" else metrics.balanced_accuracy_score
    return score(labels, predicted, sample_weight=weights)


def drawn(classes, present, nodes=60):
    """With many ties, and perhaps a class that has no node."""
    rng = np.random.default_rng(classes)
    labels = rng.choice(present, nodes, p=np.arange(1, present + 1) / (present * (present + 1) / 2))
    logits = (np.eye(classes)[labels] + rng.normal(size=(nodes, classes))).round()
    return labels, np.float32(log_softmax(logits - logits.max(1, keepdims=True), axis=1).round(4))


@each_metric
@pytest.mark.filterwarnings("ignore:y_pred contains classes")
@pytest.mark.parametrize(("classes", "present"), [(2, 2), (4, 4), (4, 3)])
def test_score_and_pulls_match_scikit_learn_and_padding_counts_for_nothing(name, classes, present):
    labels, logs = drawn(classes, present)
    score, pull = METRICS[name].measure(Answers(labels, logs.argmax(1), np.ones(60), classes, logs))
    assert score == pytest.approx(reference(name, labels, logs))
    for node in range(0, 60, 7):
        nudged = reference(name, labels, logs, 1 + 1e-6 * (np.arange(60) == node))
        assert pull[node] == pytest.approx((nudged - score) / 1e-6, abs=1e-6)

    @jax.jit
    def padded(labels, logs):
        return (
            METRICS[name]
            .measure(Answers(labels, logs.argmax(1), jnp.float32(jnp.arange(70) < 60), classes, logs))
            .score
        )

    assert padded(np.r_[labels, labels[:10]], np.r_[logs, logs[-10:]]) == pytest.approx(score, abs=1e-6)


@pytest.mark.parametrize("name", ["macro-f1", "roc-auc"])
def test_a_metric_chooses_the_epoch_and_is_what_is_reported_saved_and_tuned(small, tmp_path, name):
    options = {"metric": name, "epochs": 25, "selection": "accuracy"}
    jaxcite.fit("mlp", small, seeds=2, out=tmp_path, **options)
    result = jaxcite.load_result(tmp_path)
    curves, (x, graph), test = result.runs.curves["val_score"], jaxcite.model_inputs(small), small.split.test
    np.testing.assert_allclose(result.val_score.per_seed, np.nanmax(curves, axis=1), atol=1e-4)
    logs = log_softmax(result.model.apply(jax.device_put(result.runs[1].weights), x, graph, train=False), axis=1)
    assert result.test_score.per_seed[1] == pytest.approx(reference(name, small.labels[test], logs[test]), abs=1e-4)
    assert (result.to_dict()["metric"], result.to_dict()["test_score"]["mean"]) == (name, result.test_score.mean)
    assert f"test {METRICS[name].title}" in str(result)
    search = jaxcite.find_recipe("mlp", small, space={"lr": [0.03]}, seeds=1, **options)
    assert search.trials[0].scores == pytest.approx(held_out_scores("mlp", small, 1, lr=0.03, **options), abs=1e-5)
    assert result.val_score.mean != result.val_accuracy.mean


def test_results_can_be_compared_by_another_metric_but_not_by_two(small, fitted):
    by_auc = jaxcite.compare([fitted("mlp"), fitted("gcn")], metric="roc-auc")
    assert by_auc.scores["gcn"].mean > fitted("gcn").test_accuracy.mean
    assert "ROC AUC" in by_auc.scores_table().columns
    with pytest.raises(jaxcite.InputError, match="different metrics"):
        jaxcite.compare([fitted("gcn"), jaxcite.fit("lp", small, seeds=1, metric="macro-f1")])
