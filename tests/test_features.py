"""From columns to what a model gets: no column swamps another, any script has words, and test nodes tell nothing."""

import dataclasses
import json
import unicodedata
from pathlib import Path

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

import jaxcite
from jaxcite import InputError, Split
from jaxcite.data import scaling
from jaxcite.data.features.scaler import Scaler
from jaxcite.data.scaling import fit_scaler, scaled_features
from tests.helpers import assert_close, assert_same_runs, scaled

NODES = 300
CLASS = np.arange(NODES) % 3
SPLIT = Split(np.arange(120), np.arange(120, 200), np.arange(200, NODES))


def titles(seed=0, spell="w{}".format, space=" "):
    rng = np.random.default_rng(seed)
    words = np.where(
        rng.random((NODES, 8)) < 0.5,
        3 * rng.integers(20, size=(NODES, 8)) + CLASS[:, None],
        rng.integers(60, size=(NODES, 8)),
    )
    return [space.join(map(spell, row)) for row in words]


def table(like=None, **columns):
    nodes = {"id": range(NODES), "label": [f"c{each}" for each in CLASS]} | columns
    return jaxcite.from_frames(nodes, {"source": range(NODES - 3), "target": range(3, NODES)}, like=like)


def dense(data, how="auto"):
    return sp.csr_array(scaled_features(data, how)).toarray()


def measurement(seed, zeros, unit, skew):
    rng = np.random.default_rng(seed)
    return np.where(rng.random(NODES) < zeros, 0, unit * (5 + rng.lognormal(0, skew, NODES)))


measurements = st.builds(
    measurement, st.integers(0, 99), st.floats(0, 0.97), st.sampled_from([1, 400, 1e9]), st.floats(0.01, 4)
)


@given(measurements)
def test_no_column_of_a_table_swamps_the_words_whatever_its_zeros_skew_or_unit(values):
    words, both = dense(table(title=titles())), dense(table(title=titles(), cited=values))
    np.testing.assert_allclose(both[:, 1:], words)
    assert np.abs(both[:, 0]).max() < 0.87
    assert both[:, 0].var() <= 1 / 15
    assert (np.diff(both[np.argsort(values), 0]) >= 0).all()


@pytest.mark.parametrize("kind", [np.array, sp.csr_array])
@given(measurements)
def test_in_bare_arrays_a_measurement_is_told_from_word_counts_by_its_size(kind, values):
    counts = np.random.default_rng(0).poisson(0.1, (NODES, 80))
    both = scaled(kind(np.c_[counts[:, :40], values, counts[:, 40:]]), "auto")
    if (values**2).mean() > 1:  # Rarer and smaller values may pass for counts, and do no harm.
        assert_close(np.delete(both, 40, axis=1), counts / np.maximum(np.linalg.norm(counts, axis=1, keepdims=True), 1))
    assert (both[:, 40] ** 2).mean() < 0.1


def test_a_few_counts_keep_their_sizes_and_an_embedding_its_shape():
    sizes = np.c_[CLASS * 10, CLASS * 20]  # Rows of unit length would make two of the classes one.
    assert len(np.unique(scaled(sizes, "auto"), axis=0)) == 3
    vectors = np.random.default_rng(0).normal(3, 5, (NODES, 32))
    assert_close(scaled(vectors, "auto"), (vectors - vectors.mean(0)) / vectors.std(0) / 32**0.5)
    assert_close(dense(table(vector=vectors[:, :4])), (vectors - vectors.mean(0))[:, :4] / vectors.std(0)[:4] / 2)


def test_a_category_has_a_feature_for_each_value_and_a_small_share():
    data = table(title=titles(), venue=["US", "us", "No", None] * 75)
    assert data.encoding.categories == {"venue": ["no", "us"]}
    np.testing.assert_array_equal(dense(data)[:4, :2], [[0, 0.25], [0, 0.25], [0.25, 0], [0, 0]])


def test_blank_numbers_are_the_median_and_are_counted():
    years = [None, "NA", "#N/A", *map(str, range(1703, 2000))]
    data = table(title=titles(), year=years)
    assert data.summary()["filled_in"] == {"year": 3}
    np.testing.assert_array_equal(sp.csr_array(data.features).toarray()[:4, 0], [1851, 1851, 1851, 1703])
    other = table(like=data, title=titles(), year=[None] + ["3000"] * (NODES - 1))
    assert fit_scaler(data, "none")(other.features, other.blanks)[0, 0] == 1851


def test_tf_idf_is_scikit_learns():
    texts = [f"The {title} of a X" for title in titles()]
    reference = TfidfVectorizer(stop_words="english", sublinear_tf=True, min_df=2, token_pattern=r"\w+")
    data = table(title=texts)
    assert_close(sp.csr_array(data.features).toarray(), reference.fit_transform(texts).toarray())
    assert data.encoding.vocabulary == reference.get_feature_names_out().tolist()


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (unicodedata.normalize("NFD", "Café RÉSUMÉ ｗｉｄｅ"), ["café", "résumé", "wide"]),
        ("भाषा विज्ञान", ["भाषा", "विज्ञान"]),
        ("தமிழ் மொழி", ["தமிழ்", "மொழி"]),
        ("GNN图神经，网", ["gnn", "图", "图神", "神", "神经", "经", "网"]),
        ("ที่นี่", ["ที่", "ที่นี่", "นี่"]),
        ("データ", ["タ", "デ", "デー", "ー", "ータ"]),
    ],
)
def test_text_in_any_script_gives_words(text, words):
    assert table(title=[text] * NODES).encoding.vocabulary == words


def test_unspaced_titles_classify_as_spaced_ones_do():
    def accuracy(texts):
        return jaxcite.fit("mlp", table(title=texts), split=SPLIT, seeds=2, epochs=50).test_accuracy.mean

    unspaced = accuracy(titles(spell=lambda word: chr(0x4E00 + 2 * word) + chr(0x4E01 + 2 * word), space=""))
    assert unspaced > accuracy(titles()) - 0.06 > 0.6


def test_the_commonest_words_are_taken_and_ties_go_by_spelling(monkeypatch):
    monkeypatch.setattr(scaling, "MAX_WORDS", 3)
    data = table(title=["zz dd", "zz cc", "zz bb"] * 100)
    (kept,) = (step.columns for step in fit_scaler(data, "auto").steps if hasattr(step, "width"))
    assert [data.encoding.vocabulary[index] for index in kept] == ["bb", "cc", "zz"]
    assert_close(np.linalg.norm(dense(data), axis=1), np.ones(NODES))


def test_nodes_without_words_are_counted_and_predict_refuses_a_graph_of_them():
    data = table(title=["of the"] * 30 + titles()[30:], year=range(1, NODES + 1))
    assert data.summary()["featureless"] == 30
    assert "30 of 300 nodes have no word" in data.origin.notes[0]
    result = jaxcite.fit("mlp", data, seeds=1, epochs=5)
    with pytest.raises(InputError, match=r"200 of the 300 nodes .* no word that the model knows"):
        result.predict(table(like=data, title=titles(spell="z{}".format)[:200] + titles()[200:], year=range(NODES)))


@pytest.mark.parametrize("recipe", ["default", "pyg"])
def test_an_inductive_run_takes_no_word_or_statistic_from_a_test_node(recipe):
    def trained(test_titles, test_years, test_venue, **options):
        years = [None if node % 7 == 0 else float(node) for node in range(200)] + test_years
        data = table(
            title=["lonely", *titles()[1:200], *test_titles], year=years, venue=["a", "b"] * 100 + [test_venue] * 100
        )
        return jaxcite.fit("gcn", data, split=SPLIT, recipe=recipe, seeds=1, epochs=10, **options).runs.weights

    usual, other = (titles()[200:], [50.0] * 100, "a"), (["lonely new w1 w2"] * 100, [1e6, None] * 50, "c")
    assert_close(trained(*other, inductive=True), trained(*usual, inductive=True), 1e-4)
    with pytest.raises(AssertionError):
        assert_close(trained(*other), trained(*usual), 1e-2)


def test_each_split_of_an_inductive_sweep_has_its_own_scaling_which_is_saved(tmp_path):
    data = jaxcite.synthetic(nodes=NODES, features=20, classes=3, dense=True)
    fit = lambda data, **options: jaxcite.fit("gcn", data, inductive=True, epochs=10, **options)  # noqa: E731
    result = fit(data, split="kfold", folds=3, out=tmp_path)
    moved = data.features.copy()
    moved[result.splits[1].test] *= 100
    assert_close(fit(data.with_features(moved), split="kfold", folds=3).runs[1].weights, result.runs[1].weights, 1e-4)
    loaded = jaxcite.load_result(tmp_path)
    last = dataclasses.replace(loaded, runs=loaded.runs[2:])
    np.testing.assert_array_equal(last.predict().classes, result.runs.predictions[2])
    assert_same_runs(fit(data, split="kfold", folds=3, batch_size=3).runs, result.runs)


def test_a_scaler_survives_as_arrays():
    data = table(
        title=titles(),
        year=[None, *range(1, NODES)],
        venue=["a", "b"] * 150,
        vector=np.eye(NODES)[:, :2] + np.c_[CLASS, CLASS],
    )
    scaler = fit_scaler(data, "auto", SPLIT.test)
    again = Scaler.from_arrays(scaler.to_arrays())
    assert (
        sp.csr_array(again(data.features, data.blanks)) != sp.csr_array(scaler(data.features, data.blanks))
    ).nnz == 0


def test_a_run_saved_in_format_2_cuts_and_scales_new_text_as_it_did(tmp_path):
    saved = Path(__file__).parent / "saved" / "format-2-text"
    then = json.loads((saved / "predicted.json").read_text(encoding="utf-8"))
    jaxcite.load_result(saved).save(tmp_path)
    for result in map(jaxcite.load_result, (saved, tmp_path)):
        predictions = result.predict(jaxcite.from_frames(then["nodes"], then["edges"], like=result.data))
        assert_close(predictions.probabilities, np.array(then["probabilities"]), 1e-4)


@pytest.mark.parametrize("wrong", [1, 9])
@pytest.mark.parametrize("spell", ["topic {}".format, lambda index: 10 * index], ids=["names", "codes"])
def test_a_column_that_nearly_copies_the_labels_is_left_out(wrong, spell):
    copy = [spell(each) for each in np.r_[(CLASS[:wrong] + 1) % 3, CLASS[wrong:]].tolist()]
    data = table(title=titles(), field=copy)
    assert data.origin.notes == ["Column 'field' is not a feature: it gives the labels away."]
    assert data.fingerprint == table(title=titles()).fingerprint


def test_a_column_that_only_goes_with_the_labels_is_kept_unless_it_is_the_label_under_a_texts_name():
    venue = np.where(np.arange(NODES) % 10 < 3, (CLASS + 1) % 3, CLASS).astype(str)
    data = table(venue=["v" + each for each in venue], keywords=[f"C{each}" for each in CLASS])
    assert (data.encoding.columns, data.origin.columns.ignore_columns) == (["venue"], ["keywords"])


def test_words_that_were_replaced_are_scaled_again():
    data = table(title=titles())
    assert_close(dense(data.with_features(100 * data.features)), dense(data))
