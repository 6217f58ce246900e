"""The registry against the published sizes, and a short live check of published accuracy."""

import numpy as np
import pytest

import jaxcite
from jaxcite.data.benchmarks.registry import BENCHMARKS
from tests.conftest import BENCHMARK_FILES

# Nodes, edges, features and classes.
SIZES = {
    "cora-ml": (2995, 8158, 2879, 7),
    "amazon-photo": (7650, 119_081, 745, 8),
    "amazon-computers": (13_752, 245_861, 767, 10),
    "coauthor-cs": (18_333, 81_894, 6805, 15),
    "coauthor-physics": (34_493, 247_962, 8415, 5),
    "actor": (7600, 26_659, 932, 5),
    "cornell": (183, 277, 1703, 5),
    "texas": (183, 279, 1703, 5),
    "wisconsin": (251, 450, 1703, 5),
    "chameleon-filtered": (890, 8854, 2325, 5),
    "squirrel-filtered": (2223, 46_998, 2089, 5),
    "minesweeper": (10_000, 39_402, 7, 2),
    "tolokers": (11_758, 519_000, 10, 2),
}


@pytest.mark.parametrize("name", SIZES)
def test_a_benchmark_has_its_published_sizes_and_what_the_registry_says(real, name):
    summary, entry = real(name).summary(), BENCHMARKS[name]
    assert tuple(summary[key] for key in ("nodes", "edges", "features", "classes")) == SIZES[name]
    assert (summary["splits"], summary["directed"]) == (entry.splits or 1, entry.directed)
    assert summary["metric"] == ("roc-auc" if name in ("minesweeper", "tolokers") else "accuracy")


def test_the_largest_components_are_shchurs(real):
    assert [real(name).largest_component().num_nodes for name in ("amazon-photo", "amazon-computers")] == [7487, 13_381]


def test_a_file_of_the_same_layout_works_by_its_path_with_its_splits(small, tmp_path):
    order = np.array([np.random.default_rng(seed).permutation(400) for seed in range(10)])
    masks = {"train_masks": order < 200, "val_masks": (order >= 200) & (order < 300), "test_masks": order >= 300}
    edges = np.c_[small.graph.senders, small.graph.receivers]
    np.savez(tmp_path / "g.npz", node_features=small.features.toarray(), node_labels=small.labels, edges=edges, **masks)
    result = jaxcite.fit("lp", tmp_path / "g.npz")
    assert result.data.fingerprint == small.fingerprint
    assert [split.test.tolist() for split in result.splits] == [np.flatnonzero(row >= 300).tolist() for row in order]


@pytest.mark.parametrize(
    ("model", "name", "recipe", "published"),
    [
        ("gcn", "cora", "paper", 81.5),
        ("gcn", "pubmed", "paper", 79.0),
        ("gcn", "cora", "default", 81.5),
        ("agnn", "cora", "paper", 83.1),
    ],
)
def test_the_published_accuracy_is_reached(real, model, name, recipe, published):
    scores = jaxcite.fit(model, real(name), recipe=recipe, seeds=10).test_accuracy
    assert 100 * (scores.mean + 2 * scores.stderr) > published - 0.5


def test_default_suits_39_classes():
    if not (folder := BENCHMARK_FILES.parent / "arxiv-titles").exists():
        pytest.skip("needs arxiv-titles/ beside the folder of JAXCITE_DATA")
    assert jaxcite.fit("gcn", folder, seeds=1).val_accuracy.mean >= 0.775
