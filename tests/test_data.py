import dataclasses

import numpy as np
import pytest
import scipy.sparse as sp

import jaxcite
from jaxcite import InputError, Split
from jaxcite.data.protocol import Protocol, splits_fingerprint
from jaxcite.jobs.configure import ground_of
from tests.helpers import dataset, scaled


@pytest.mark.parametrize(
    ("name", "sizes", "entries", "split"),
    [
        ("cora", (2708, 5278, 1433, 7, 0, 0), 49_216, 140),
        ("citeseer", (3327, 4552, 3703, 6, 15, 48), 105_165, 120),
        ("pubmed", (19_717, 44_324, 500, 3, 0, 0), 988_031, 60),
    ],
)
def test_planetoid_has_its_published_sizes(real, name, sizes, entries, split):
    summary = real(name).summary()
    assert tuple(summary[key] for key in ("nodes", "edges", "features", "classes", "unlabelled", "isolated")) == sizes
    assert summary["split"] == {"train": split, "val": 500, "test": 1000}
    assert real(name).features.nnz == entries


def test_coras_classes_have_their_real_names(real):
    sizes = real("cora").summary()["class_sizes"]
    assert (sizes["Neural_Networks"], sizes["Theory"], sizes["Rule_Learning"]) == (818, 351, 180)
    assert real("cora").homophily == pytest.approx(0.810, abs=5e-4)


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"labels": [0, 1, 2, 0]}, "Node 2 has label 2"),
        ({"labels": [0, 1, -2, 0]}, "Node 2 has label -2"),
        ({"labels": [0.0, 1.0, 0.0, 1.0]}, "whole numbers"),
        ({"labels": [0, 1, -1, 0], "split": Split([0], [1], [2])}, "Node 2 is in split.test but has no label"),
        ({"split": Split([0], [1], [-1])}, r"split.test\[0\] is -1"),
        ({"split": Split([4], [1], [2])}, r"split.train\[0\] is 4"),
        ({"split": Split([0, 2], [1], [2])}, "Node 2 is in the split twice"),
        ({"split": Split([0], [], [2])}, "split.val is empty"),
        ({"features": np.diag([1, 1, np.nan, 1])}, "Feature 2 of node 2 is nan"),
        ({"features": np.full((4, 1), "a")}, "must be numbers"),
        ({"features": np.ones((3, 2))}, "each of the 4 nodes"),
        ({"class_names": ("a",)}, "at least two classes"),
    ],
)
def test_bad_data_is_refused_on_the_host(fields, message):
    with pytest.raises(InputError, match=message):
        dataclasses.replace(dataset([0], [1], np.eye(4)), **fields)


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
def test_scaling_is_finite_and_keeps_signs(kind):
    rows = kind(np.float32([[0, 0], [1, -1], [-3e30, 4e30]]))
    expected = {"l1": [[0, 0], [0.5, -0.5], [-3 / 7, 4 / 7]], "l2": [[0, 0], [0.5**0.5, -(0.5**0.5)], [-0.6, 0.8]]}
    for scaling, values in expected.items():
        np.testing.assert_allclose(scaled(rows, scaling), values, rtol=1e-6)


def test_the_fingerprint_follows_the_content_and_not_its_form(small):
    same = dataclasses.replace(small, name="other", features=small.features.toarray().astype(float))
    assert same.fingerprint == small.fingerprint
    assert dataclasses.replace(small, labels=small.labels[::-1]).fingerprint != small.fingerprint


def test_synthetic_at_no_signal_is_the_tutorials_graph():
    data = jaxcite.load_dataset("Synthetic:signal=0")
    assert (data.num_nodes, data.num_features, data.num_classes) == (2708, 1433, 7)
    assert 5380 < data.graph.num_edges <= 5429
    assert data.summary()["split"] == {"train": 140, "val": 500, "test": 1000}
    assert data.homophily == pytest.approx(0.8 + 0.2 / 7, abs=0.02)
    assert data.features.sum(axis=1).mean() == pytest.approx(30, abs=0.5)
    assert "synthetic" in dataclasses.replace(data, name="renamed").title


@pytest.mark.parametrize("signal", [0, 0.5])
def test_signal_is_the_share_of_words_from_a_nodes_class(signal):
    data = jaxcite.synthetic(signal=signal, off_topic=0)
    words = data.features.tocoo()
    assert (words.col % 7 == data.labels[words.row]).mean() == pytest.approx(signal + (1 - signal) / 7, abs=0.015)
    np.testing.assert_array_equal(data.graph.senders, jaxcite.synthetic().graph.senders)


def test_synthetic_can_be_tiny_or_dense_or_have_hubs():
    assert jaxcite.synthetic(nodes=10, classes=2).num_nodes == 10
    data = jaxcite.synthetic(dense=True, features=16, hubs=True)
    assert isinstance(data.features, np.ndarray)
    assert data.graph.degrees.max() > 5 * jaxcite.synthetic().graph.degrees.max()


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("coraa", "Did you mean 'cora'"),
        ("synthetic:node=5", "Did you mean 'nodes'"),
        ("synthetic:nodes=1000000000000", "whole number from"),
        ("synthetic:signal", "Write options like"),
        ("cora:nodes=5", "takes no options"),
    ],
)
def test_bad_names_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        jaxcite.load_dataset(name)


@pytest.fixture(scope="module")
def partly_labelled():
    data = jaxcite.synthetic()
    used = np.r_[data.split.train, data.split.val, data.split.test]
    labels = data.labels.copy()
    labels[np.setdiff1d(np.arange(2708), used)[:100]] = -1
    return dataclasses.replace(data, labels=labels)


@pytest.mark.parametrize("kind", ["random", "balanced"])
def test_drawn_splits_have_the_public_sizes_and_only_balanced_ones_are_balanced(partly_labelled, kind):
    splits = Protocol(kind, splits=5).draw(partly_labelled)
    assert {(len(s.train), len(s.val), len(s.test)) for s in splits} == {(140, 500, 1000)}
    assert len({splits_fingerprint([split]) for split in splits}) == 5
    assert all((np.bincount(partly_labelled.labels[s.train]) == 20).all() == (kind == "balanced") for s in splits)


def test_each_repeat_of_kfold_tests_every_labelled_node_once(partly_labelled):
    splits = Protocol("kfold", splits=2, folds=3).draw(partly_labelled)
    for repeat in (splits[:3], splits[3:]):
        assert sorted(np.concatenate([split.test for split in repeat])) == list(partly_labelled.labelled)
    assert all(sorted([*s.train, *s.val, *s.test]) == list(partly_labelled.labelled) for s in splits)
    assert len(splits[0].val) == round(0.1 * (len(splits[0].train) + len(splits[0].val)))
    assert set(splits[0].test) != set(splits[3].test)


def test_splits_depend_on_their_own_seed_alone(small):
    def drawn(**options):
        return splits_fingerprint(Protocol("random", **options).draw(small)[:2])

    assert drawn(splits=2) == drawn(splits=9) != drawn(splits=2, split_seed=1)


@pytest.mark.parametrize(
    "options", [{"splits": 5}, {"folds": 3}, {"split": "kfold", "folds": 1}, {"split": "kfold", "folds": 401}], ids=str
)
def test_a_protocol_that_makes_no_sense_is_refused(small, options):
    with pytest.raises(InputError):
        ground_of(small, options)
