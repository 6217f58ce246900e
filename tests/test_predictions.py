import csv
import dataclasses
import subprocess
import sys

import jax
import numpy as np
import polars as pl
import pytest
from scipy.special import softmax

import jaxcite
from jaxcite import InputError
from jaxcite.results.predictions import _temperature
from tests.conftest import BENCHMARK_FILES
from tests.helpers import assert_close

CLASSES = {"=1+1": "apple pear plum", "<b>": "iron zinc tin"}
IDS = ["=1+1", "'=2", "007", "7", "-5", *(f"n{index}" for index in range(25))]
LABELS = [list(CLASSES)[index % 2] for index in range(30)]
NODES = pl.DataFrame(
    {
        "id": ["'" + name if "=" in name else name for name in IDS],
        "label": [label if index < 20 else None for index, label in enumerate(LABELS)],
        "title": [CLASSES[label] for label in LABELS],
        "a": [index % 2 + index / 100 for index in range(30)],
        "b": range(30),
    }
)
EDGES = pl.DataFrame({"source": NODES["id"][:-2], "target": NODES["id"][2:]})


def write(folder, nodes=NODES, edges=EDGES):
    folder.mkdir(exist_ok=True)
    nodes.write_csv(folder / "nodes.csv")
    edges.write_csv(folder / "edges.csv")
    return folder


def command(*arguments):
    subprocess.run([sys.executable, "-m", "jaxcite", *arguments], check=True)


def read(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    jaxcite.fit("gcn", write(folder / "graph"), seeds=3, epochs=50, selection="loss", out=folder)
    return folder


def test_a_fresh_process_predicts_new_nodes_with_columns_in_another_order(run, tmp_path):
    new = pl.DataFrame({"id": ["linked", "alone"], "title": ["novel", "zinc tin"], "a": [0.0, 1.0], "b": [15, 15]})
    nodes = pl.concat([new, NODES.drop("label")]).select("b", "title", "id", pl.col("a").alias("A"))
    grown = write(
        tmp_path / "grown", nodes, pl.concat([EDGES, pl.DataFrame({"source": ["linked"], "target": ["007"]})])
    )
    command("predict", run, grown, "--out", tmp_path / "p.csv", "--probabilities", "--embeddings")
    rows = read(tmp_path / "p.csv")
    assert list(rows[0])[:7] == ["id", "predicted", "confidence", "agreement", "p(<b>)", "p(=1+1)", "embedding_0"]
    assert [row["id"] for row in rows] == nodes["id"].to_list()
    assert [row["predicted"] for row in rows] == ["'=1+1", "<b>"] * 16
    assert jaxcite.load_result(run).data.ids == IDS


def test_columns_that_do_not_match_are_named(run, tmp_path):
    with pytest.raises(InputError, match=r"lacks 'b'.*also has 'c'"):
        jaxcite.load_result(run).predict(write(tmp_path, NODES.rename({"b": "c"})))
    with pytest.raises(InputError, match=r"like=result\.data"):
        jaxcite.load_result(run).predict(jaxcite.from_frames(NODES.with_columns(title=pl.lit("other words")), EDGES))


@pytest.mark.parametrize(("model", "columns"), [("gcn", ["a", "b"]), ("gcn", []), ("lp", [])])
def test_the_order_of_rows_and_columns_does_not_matter(model, columns):
    result = jaxcite.fit(model, jaxcite.from_frames(NODES["id", "label", *columns], EDGES), seeds=2, epochs=25)
    shuffled = jaxcite.from_frames(NODES["id", "label", *columns[::-1]].reverse(), EDGES)
    assert set(result.predict().predicted) == set(CLASSES)
    assert_close(result.predict(shuffled).probabilities[::-1], result.predict().probabilities, 1e-4)


def test_the_ensemble_is_the_mean_of_the_seeds(fitted, small):
    result, inputs = fitted("gcn"), jaxcite.model_inputs(small)
    each = [
        softmax(result.model.apply(jax.device_put(result.runs[i].weights), *inputs, train=False), 1) for i in range(6)
    ]
    predictions = result.predict()
    assert_close(predictions.probabilities, softmax(np.log(np.mean(each, 0)) / predictions.temperature, 1), 1e-4)
    np.testing.assert_allclose(predictions.agreement, (result.runs.predictions == predictions.classes).mean(0))
    labels = small.labels.copy()
    labels[small.split.test] = 0
    blind = dataclasses.replace(result, data=dataclasses.replace(small, labels=labels))
    assert blind.predict().temperature == predictions.temperature


def test_calibration_undoes_a_known_temperature_and_a_few_right_nodes_give_no_certainty():
    rng = np.random.default_rng(0)
    logits = 2 * rng.normal(size=(5000, 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    assert _temperature([softmax(logits / 4, 1)], [labels]) == pytest.approx(1 / 4, rel=0.1)
    timid = np.tile([0.6, 0.4], (4, 1))
    assert softmax(np.log(timid[0]) / _temperature([timid], [np.zeros(4, int)]))[0] == pytest.approx(5 / 6, abs=0.02)


def test_raw_cora_with_most_labels_blanked(tmp_path):
    if not (linqs := BENCHMARK_FILES.parent / "linqs").exists():
        pytest.skip("needs linqs/ beside the folder of JAXCITE_DATA")
    nodes, edges = (
        pl.read_csv(linqs / f"cora.{part}", separator="\t", has_header=False, infer_schema=False)
        for part in ("content", "cites")
    )
    nodes = nodes.rename({nodes.columns[0]: "id", nodes.columns[-1]: "label"})
    blanked = np.random.default_rng(0).permutation(2708)[: round(0.85 * 2708)]
    write(tmp_path / "graph", nodes.with_columns(nodes["label"].clone().scatter(blanked, None)), edges)
    command("run", "gcn", tmp_path / "graph", "--out", tmp_path / "run")
    command("predict", tmp_path / "run", "--out", tmp_path / "p.csv")
    right = np.array([row["predicted"] for row in read(tmp_path / "p.csv")]) == nodes["label"].to_numpy()
    print(f"{right[blanked].mean():.2%} of the blanked nodes are right")
    assert right[blanked].mean() >= 0.78


def test_a_feature_named_like_a_label_stays_a_feature_and_unknown_ids_are_refused():
    trained_on = jaxcite.from_frames(NODES["id", "label", "b"].rename({"b": "y"}), EDGES)
    unlabelled = jaxcite.from_frames(NODES["id", "b"].rename({"b": "y"}), EDGES, like=trained_on)
    np.testing.assert_array_equal(unlabelled.features, trained_on.features)
    with pytest.raises(InputError, match="none of its ids"):
        jaxcite.from_frames({"id": ["x", "z"]}, {"a": ["x"], "b": ["z"]}, like=jaxcite.from_frames(NODES[:, :2], EDGES))
