import dataclasses
import json
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import log_softmax
from sklearn.metrics import f1_score, precision_recall_fscore_support

import jaxcite
from jaxcite import InputError
from jaxcite.classifying import networks, portfolio, stacking
from jaxcite.classifying.folds import Folds
from jaxcite.results.classified.quality import Quality
from tests.papers import TOPICS, read_rows, write_papers

FLIPPED, QUICK = 4, 0.01


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    top = tmp_path_factory.mktemp("classified")
    truth = write_papers(top / "papers", flipped=FLIPPED)
    found = jaxcite.classify(top / "papers", out=top / "out")
    return SimpleNamespace(found=found, truth=truth, papers=top / "papers", out=top / "out")


def accuracy_on_hidden(found, truth):
    hidden = np.flatnonzero(found.data.labels < 0)
    return np.mean([found.predictions.predicted[row] == truth[found.data.ids[row]] for row in hidden])


def test_the_graph_classifies_titles_that_say_nothing_and_the_estimate_says_so(done):
    quality = done.found.quality
    assert accuracy_on_hidden(done.found, done.truth) > 0.97
    assert quality.accuracy.low < 0.95 < quality.accuracy.high
    assert quality.accuracy_without_graph.value < 0.87
    assert quality.gain_from_graph.low > 0


def test_the_files_have_their_columns_and_users_text_stays_text(done):
    predictions, review = read_rows(done.out / "predictions.csv"), read_rows(done.out / "review.csv")
    assert list(predictions[0]) == ["id", "predicted", "confidence", "agreement"]
    assert [row["id"] for row in predictions] == list(done.truth)
    assert {row["predicted"] for row in predictions} == {"Optics", "植物学", "'=Markets<b>"}
    assert list(review[0]) == ["id", "reason", "label", "predicted", "confidence", "title"]
    assert {row["id"] for row in review[:FLIPPED]} == set(list(done.truth)[:FLIPPED])
    assert [row["reason"] for row in review] == sorted((row["reason"] for row in review), reverse=True)
    assert {row["label"] for row in review if row["reason"] == "label next"} == {""}
    page = (done.out / "report.html").read_text(encoding="utf-8")
    assert "<i>" not in page and "Markets<b>" not in page and "://" not in page
    assert page.index("Expect about") < page.index("The data") < page.index("植物学</text>") < page.index("Methods")


def test_the_folder_is_a_saved_run_for_predict_report_and_the_same_command(done, call, tmp_path):
    call(f"predict {done.out} {done.papers} --out again.csv")
    before, after = read_rows(done.out / "predictions.csv"), read_rows(tmp_path / "again.csv")
    assert [row["predicted"] for row in after] == [row["predicted"] for row in before]
    np.testing.assert_allclose(*([float(row["confidence"]) for row in rows] for rows in (before, after)), atol=1e-4)
    call(f"report {done.out}")
    assert (tmp_path / "report.html").read_bytes() == (done.out / "report.html").read_bytes()
    output = call(f"classify {done.papers} --out {done.out} --json")
    assert "not made again" in output.err
    assert json.loads(output.out)["accuracy"] == done.found.quality.accuracy._asdict()


def test_a_grown_graph_without_labels_is_predicted(done, tmp_path):
    truth = write_papers(tmp_path / "grown", nodes=300, labelled=0)
    predictions = jaxcite.load_result(done.out).predict(tmp_path / "grown")
    assert (
        np.mean([name == truth[each] for each, name in zip(predictions.ids, predictions.predicted, strict=True)][240:])
        > 0.9
    )


def test_other_labels_and_an_edited_review_are_not_written_over(done, tmp_path):
    write_papers(tmp_path / "more", labelled=100)
    with pytest.raises(InputError, match="another run, which differs in 'data'"):
        jaxcite.classify(tmp_path / "more", out=done.out)
    with pytest.raises(InputError, match="another run, of another kind"):
        jaxcite.fit("mlp", tmp_path / "more", out=done.out)
    shutil.copytree(done.out, tmp_path / "copy", ignore=shutil.ignore_patterns("predictions.csv", "report.html"))
    (tmp_path / "copy/review.csv").write_text("my notes")
    with pytest.raises(InputError, match=r"review\.csv exists"):
        jaxcite.classify(done.papers, out=tmp_path / "copy")


def test_a_killed_classification_resumes_to_the_same_answer(done, tmp_path, monkeypatch):
    kinds, cross_validate = [], networks.cross_validate

    def die_at_the_second_network(group, *more):
        kinds.append(group[0].kind)
        if len(kinds) == 2:
            raise KeyboardInterrupt
        cross_validate(group, *more)

    monkeypatch.setattr(networks, "cross_validate", die_at_the_second_network)
    with pytest.raises(KeyboardInterrupt):
        jaxcite.classify(done.papers, out=tmp_path)
    jaxcite.classify(done.papers, out=tmp_path)
    assert kinds == ["perceptron", "smoothing", "smoothing", "convolution", "residual"]
    assert (tmp_path / "predictions.csv").read_bytes() == (done.out / "predictions.csv").read_bytes()
    assert not (tmp_path / "unfinished-run").exists()


@pytest.mark.parametrize("edges", [0, 1500])
def test_it_holds_without_a_graph_with_one_that_misleads_and_with_a_class_of_one(edges):
    data = jaxcite.synthetic(
        nodes=300, edges=edges, features=60, classes=3, words=8, signal=0.7, off_topic=0, homophily=0
    )
    labels = np.where(np.arange(300) < 100, data.labels, -1)
    labels[0] = 3
    found = jaxcite.classify(
        dataclasses.replace(data, labels=labels, class_names=tuple("abcd"), split=None), minutes=QUICK
    )
    assert (found.predictions.classes == data.labels)[100:].mean() > 0.95
    assert found.quality.gain_from_graph.low < 0
    assert "little to learn or to judge by: 'd'" in str(found)


def test_choosing_among_many_useless_models_is_not_mistaken_for_skill(small):
    rng, folds = np.random.default_rng(0), Folds(np.arange(60), np.arange(60) % 10)
    tried = [log_softmax(rng.normal(size=(11, small.num_nodes, 3)), axis=2) for _ in range(60)]
    stacked = stacking.stack_models(tried, small, folds)[0]
    in_sample = sum(
        weight * stacking.out_of_fold(runs, folds) for weight, runs in zip(stacked.weights, tried, strict=False)
    )
    assert (in_sample.argmax(axis=1) == small.labels[:60]).mean() > 0.6
    assert (stacked.held_out.argmax(axis=1) == small.labels[:60]).mean() < 0.47


def test_a_held_out_label_reaches_neither_its_own_prediction_nor_those_of_its_fold(small):
    rng, folds = np.random.default_rng(0), Folds(np.arange(400), np.arange(400) % 5)
    tried = [log_softmax(rng.normal(size=(6, 400, 3)) + np.eye(3)[small.labels], axis=2)]
    shuffled = small.labels.copy()
    shuffled[::5] = rng.permutation(shuffled[::5])
    first, again = (
        stacking.stack_models(tried, dataclasses.replace(small, labels=each), folds)
        for each in (small.labels, shuffled)
    )
    np.testing.assert_array_equal(first[0].held_out[::5], again[0].held_out[::5])
    second = stacking.stack_surroundings(tried, again[1], dataclasses.replace(small, labels=shuffled), folds)
    assert (second.held_out[::5].argmax(axis=1) == shuffled[::5]).mean() < 0.47


@pytest.mark.parametrize(("labelled", "hidden"), [(30, 2000), (3000, 2000), (3000, 100)])
def test_the_interval_covers_the_accuracy_on_the_hidden_nodes(labelled, hidden):
    rng, covered = np.random.default_rng(0), []
    for _ in range(200):
        labels = rng.integers(2, size=labelled)
        predicted = np.where(rng.random(labelled) < 0.8, labels, 1 - labels)
        _, low, high = Quality(("a", "b"), labels, np.eye(2)[predicted], predicted, 10, hidden, labelled).accuracy
        covered.append(low <= rng.binomial(hidden, 0.8) / hidden <= high)
    assert np.mean(covered) >= 0.94
    assert high - low < 6 * np.sqrt(0.16 * (1 / labelled + 1 / hidden))


def test_the_scores_by_class_are_scikit_learns(done):
    quality = done.found.quality
    assert quality.macro_f1.value == pytest.approx(f1_score(quality.labels, quality.predicted, average="macro"))
    expected = np.array(precision_recall_fscore_support(quality.labels, quality.predicted, average=None)[:2]).T
    np.testing.assert_allclose(
        np.array([row[3:] for row in done.found.class_table().rows], float), 100 * expected, atol=0.5
    )


def test_time_decides_how_many_models_are_tried(small):
    counts = [len(portfolio.candidates({"features": small}, 11, minutes)) for minutes in (QUICK, 0.2, 1, 3)]
    assert counts[0] == 2 and counts == sorted(set(counts))


def test_too_few_labels_and_other_mistakes_are_named(small):
    with pytest.raises(InputError, match="too few to check"):
        jaxcite.classify(jaxcite.from_arrays([[0], [1]], np.eye(3), ["a", "b", None]))
    with pytest.raises(InputError, match="minutes must be"):
        jaxcite.classify(small, minutes=0)
    with pytest.raises(InputError, match="takes no 'labels'"):
        jaxcite.classify(small, labels="mine.csv")


def test_explain_names_the_telling_words_and_neighbours_whose_loss_does_lower_the_confidence(done, call):
    data = done.found.data
    told = json.loads(call(f"explain {done.out} 101 --json").out)
    assert told["predicted"] == done.truth["101"]
    assert told["words"][0]["word"] in TOPICS[told["predicted"]]
    silent = jaxcite.explain(done.found, "100")
    neighbour, edges = silent.neighbours[0], np.array([data.graph.senders, data.graph.receivers])
    assert neighbour.label == silent.predicted == done.truth["100"]
    without = done.found.predict(data.with_edges(edges[:, (edges != data.row_of(neighbour.id)).all(axis=0)]))
    assert without.confidence[100] == pytest.approx(neighbour.confidence_without, abs=1e-3)
    assert neighbour.confidence_without < silent.confidence


@pytest.mark.parametrize(
    ("model", "has_words", "has_neighbours"), [("gcn", True, True), ("mlp", True, False), ("lp", False, True)]
)
def test_explain_takes_any_model(done, model, has_words, has_neighbours):
    explanation = jaxcite.explain(jaxcite.fit(model, done.papers, seeds=2, epochs=25), "101")
    assert (bool(explanation.words), bool(explanation.neighbours)) == (has_words, has_neighbours)
    assert explanation.predicted in str(explanation)


@pytest.mark.filterwarnings("ignore:Glyph")
def test_ids_are_taken_as_typed(done, call, tmp_path):
    assert done.found.data.row_of("007") == 7
    with pytest.raises(InputError, match=r"no node with the id '7'\. Did you mean '007'"):
        jaxcite.explain(done.found, "7")
    call(f"run agnn {done.papers} --layers 1 --seeds 1 --epochs 2 --out run")
    call("report run --node 007")
    assert "neighbourhood of node 007" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_preprint_does_not_give_its_papers_label_away():
    rng = np.random.default_rng(0)
    titles = [" ".join(rng.choice([f"word{index}" for index in range(200)], 8)) for _ in range(150)]
    labels = [*rng.choice(["a", "b"], 50).tolist(), *[None] * 100]
    table = {
        "id": range(200),
        "title": titles + [each.upper() + "." for each in titles[:50]],
        "label": labels + labels[:50],
    }
    quality = jaxcite.classify(jaxcite.from_frames(table), minutes=QUICK).quality
    assert quality.distinct == 50
    assert quality.accuracy.low < 0.5 < quality.accuracy.high


def test_another_graphs_papers_do_not_get_the_labels_of_those_with_their_ids(done):
    data, moved = done.found.data, np.roll(done.found.data.ids, 1).tolist()
    clashing, apart = (dataclasses.replace(data, ids=ids) for ids in (moved, [f"x{each}" for each in moved]))
    np.testing.assert_array_equal(done.found.predict(clashing).probabilities, done.found.predict(apart).probabilities)


def test_a_changed_title_is_another_job_and_a_copied_folder_is_not(done, tmp_path):
    shutil.copytree(done.out, tmp_path / "out")
    assert jaxcite.classify(done.papers, out=tmp_path / "out").seconds == done.found.seconds
    changed = dataclasses.replace(done.found.data, titles=["Not so", *list(done.found.data.titles)[1:]])
    with pytest.raises(InputError, match="differs in 'texts'"):
        jaxcite.classify(changed, out=tmp_path / "out")


def test_explaining_a_suspect_says_that_its_label_was_learned_from(done):
    assert f"with it hidden, they said {done.truth['001']}" in str(jaxcite.explain(done.found, "001"))


def test_a_folder_with_nothing_but_its_nodes_is_classified_by_their_text(done, tmp_path):
    shutil.copy(done.papers / "nodes.csv", tmp_path)
    found = jaxcite.classify(tmp_path, minutes=QUICK)
    assert 0.7 < accuracy_on_hidden(found, done.truth) < 0.9
    assert "there are no edges" in str(found)
