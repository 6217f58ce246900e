import dataclasses
import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy
from scipy import stats

import jaxcite
from jaxcite import InputError, Scores
from jaxcite.results.disk import checkpoint, storage
from jaxcite.training import sweep
from tests.helpers import assert_close, assert_same_runs, configured, with_runs

OLD_DEFAULT = {"lr": 0.02, "decay": 0.25, "eps": 1e-3, "selection": "accuracy", "decay_on": "all"}
RNG = np.random.default_rng(0)


def test_statistics_on_one_split_match_scipy():
    values = RNG.normal(0.8, 0.01, 9)
    scores = Scores(values, np.zeros(9, int))
    assert (scores.mean, scores.std, scores.stderr) == pytest.approx(
        (values.mean(), stats.tstd(values), stats.sem(values))
    )
    assert scores.interval == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert scores.std_between_splits is None


def test_on_many_splits_the_split_is_the_unit():
    values = RNG.normal(0.8, 0.02, (4, 1)) + RNG.normal(0, 0.002, (4, 50))
    scores = Scores(values.ravel(), np.repeat(np.arange(4), 50))
    assert scores.stderr == pytest.approx(stats.sem(values.mean(1)))
    assert scores.interval == pytest.approx(stats.ttest_1samp(values.mean(1), 0).confidence_interval())
    assert scores.std_between_splits == pytest.approx(
        (stats.tvar(values.mean(1)) - values.var(1, ddof=1).mean() / 50) ** 0.5
    )
    assert scores.std_between_seeds == pytest.approx(values.var(1, ddof=1).mean() ** 0.5)


def test_one_seed_shows_no_spread(fitted):
    alone = dataclasses.replace(fitted("gcn"), runs=fitted("gcn").runs[:1])
    assert "±" not in str(alone)
    assert [alone.to_dict()["test_accuracy"][key] for key in ("std", "stderr", "runs_interval")] == [None] * 3


def test_a_seed_that_stops_far_too_early_is_kept_and_pointed_out(fitted):
    usual = fitted("gcn")
    assert usual.notes == []
    predictions, epochs = usual.runs.predictions.copy(), usual.runs.epochs.copy()
    predictions[4], epochs[4] = 0, 12
    result = with_runs(usual, predictions=predictions, epochs=epochs)
    scores = result.test_accuracy.per_seed
    assert result.test_accuracy.mean == pytest.approx(scores.mean())
    assert "seed 4" in result.notes[0]
    assert f"median test accuracy is {np.median(scores):.2%}" in result.notes[0]


@pytest.mark.parametrize("model", ["gat", "agnn"])
def test_a_saved_run_opens_whole(fitted, tmp_path, model):
    result = fitted(model)
    result.save(tmp_path / "a" / "run")
    loaded = jaxcite.load_result(tmp_path / "a" / "run")
    assert sorted(file.suffix for file in (tmp_path / "a" / "run").iterdir()) == [".json", ".safetensors"]
    assert loaded.to_dict() == result.to_dict()
    assert loaded.data.summary() == result.data.summary()
    assert loaded.model == result.model
    assert_same_runs(loaded.runs, result.runs, tolerance=0)
    one = dataclasses.replace(loaded, runs=loaded.runs[3:4])
    np.testing.assert_array_equal(one.predict(result.data).classes, result.runs.predictions[3])


def test_scaling_is_saved_with_the_model(tmp_path):
    data = jaxcite.synthetic(nodes=200, features=8, classes=2, dense=True)
    result = jaxcite.fit("mlp", data, seeds=1, epochs=25, out=tmp_path)
    # Far-off new nodes would shift the others, if features were standardised afresh.
    grown = jaxcite.from_arrays([], np.r_[data.features, 50 + data.features], np.tile(data.labels, 2))
    assert_close(jaxcite.load_result(tmp_path).predict(grown).probabilities[:200], result.predict().probabilities)
    with pytest.raises(InputError, match="trained on 8 features"):
        result.predict("synthetic:nodes=200")


def test_a_run_saved_in_format_1_still_opens():
    result = jaxcite.load_result(Path(__file__).parent / "saved" / "format-1")
    record = json.loads((Path(__file__).parent / "saved" / "format-1" / "run.json").read_text())
    assert result.test_accuracy.per_seed.tolist() == record["test_accuracy"]["per_seed"]
    assert (result.data.ids[0], result.data.origin.encoding.vocabulary[0]) == ("=1+1", "apple")
    assert result.fingerprints == record["fingerprints"]
    assert result.runs.curves["val_loss"].shape == (2, 25)
    first = dataclasses.replace(result, runs=result.runs[:1])
    np.testing.assert_array_equal(first.predict().classes, result.runs.predictions[0])


@pytest.mark.parametrize("model", ["sage", "agnn"])
def test_a_deep_run_saved_in_format_1_opens_with_its_layers_stacked(model, tmp_path):
    saved = Path(__file__).parent / "saved" / "format-1-deep" / model
    jaxcite.load_result(saved).save(tmp_path)
    result, arrays = jaxcite.load_result(tmp_path), safetensors.numpy.load_file(next(saved.glob("arrays-*")))
    path = {"sage": "layer_{}/own/kernel", "agnn": "step_{}/beta"}[model]
    stacked = result.runs.to_arrays()[f"weights/params/LayerStack_0/{path.replace('_{}', '')}"]
    for place in range(stacked.shape[1]):
        np.testing.assert_array_equal(stacked[:, place], arrays[f"runs/weights/params/{path.format(1 + place)}"])
    np.testing.assert_array_equal(result.predict().classes, result.runs.predictions[0])
    if model == "agnn":
        np.testing.assert_array_equal(jaxcite.analysis.learned_betas(result), np.c_[[1], stacked])


def test_the_job_that_saved_a_run_in_format_1_still_finds_it_finished(tmp_path):
    shutil.copytree(Path(__file__).parent / "saved" / "format-1-deep" / "sage", tmp_path, dirs_exist_ok=True)
    data = jaxcite.load_result(tmp_path).data
    result = jaxcite.fit("sage", data, seeds=1, epochs=10, hidden=4, layers=7, out=tmp_path, **OLD_DEFAULT)
    assert result.versions["jaxcite"] == "0.1.0"


def test_a_search_and_its_winner_saved_in_format_2_still_open(tmp_path):
    shutil.copytree(Path(__file__).parent / "saved" / "format-2", tmp_path, dirs_exist_ok=True)
    result, record = jaxcite.load_result(tmp_path), json.loads((tmp_path / "run.json").read_text())
    trials = [trial | {"model": "gcnii", "held_out": False} for trial in record["search"]["trials"]]
    assert result.search.to_dict() == record["search"] | {"metric": "accuracy", "trials": trials, "finalists": []}
    np.testing.assert_array_equal(result.predict().classes, result.runs.predictions[0])

    options = {
        "space": {"lr": [0.01, 0.05]},
        "seeds": 2,
        "epochs": 10,
        "hidden": 4,
        "layers": 3,
        "consistency": 1,
    } | OLD_DEFAULT
    del options["lr"]
    again = jaxcite.find_recipe("gcnii", result.data, out=tmp_path, **options)
    assert (again.trials, again.seconds["train"]) == (result.search.trials, 0)
    assert configured("gcnii", result.data, tmp_path).values.items() <= result.config.items()

    unfinished = json.loads((Path(__file__).parent / "saved" / "format-2" / "search.json").read_text())
    unfinished["trials"][1]["scores"] = []
    (folder := tmp_path / "unfinished").mkdir()
    (folder / "search.json").write_text(json.dumps(unfinished))
    resumed = jaxcite.find_recipe("gcnii", result.data, out=folder, **options)
    assert (resumed.trials[0], resumed.trials[1].held_out) == (result.search.trials[0], True)
    assert {each.settings["lr"] for each in resumed.finalists} == {0.01, 0.05}


def test_arrays_that_are_not_contiguous_are_saved_rightly(fitted, tmp_path):
    result = with_runs(fitted("gcn"), predictions=np.asfortranarray(fitted("gcn").runs.predictions))
    result.save(tmp_path)
    np.testing.assert_array_equal(jaxcite.load_result(tmp_path).runs.predictions, result.runs.predictions)


def test_another_run_is_replaced_only_if_asked_and_other_files_never(fitted, small, tmp_path):
    fitted("gcn").save(tmp_path)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="already holds another run"):
        fitted("mlp").save(tmp_path)
    with pytest.raises(InputError, match="already holds another run"):
        jaxcite.fit("gcn", small, seeds=7, epochs=50, out=tmp_path)
    assert jaxcite.load_result(tmp_path).name == "gcn"
    fitted("mlp").save(tmp_path, overwrite=True)
    assert jaxcite.load_result(tmp_path).name == "mlp"
    assert len(list(tmp_path.iterdir())) == 3
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_a_save_that_fails_half_way_leaves_the_old_run(fitted, tmp_path, monkeypatch):
    fitted("gcn").save(tmp_path)
    write = storage.write_atomically

    def disk_full(path, content):
        if path.name == "run.json":
            raise OSError("No space left on device")
        write(path, content)

    monkeypatch.setattr(storage, "write_atomically", disk_full)
    with pytest.raises(OSError, match="No space"):
        fitted("mlp").save(tmp_path, overwrite=True)
    assert_same_runs(jaxcite.load_result(tmp_path).runs, fitted("gcn").runs)


@pytest.mark.parametrize(
    ("pattern", "damage", "message"),
    [
        ("*.safetensors", lambda content: content[:-1] + b"\xff", "missing or damaged"),
        ("run.json", lambda content: content[:100], "damaged"),
        ("run.json", lambda content: content.replace(b'"job"', b'"other"'), "lacks job"),
        ("run.json", lambda content: content.replace(b'"class_names"', b'"other"'), "lacks class_names"),
        ("run.json", lambda content: content.replace(b'"training": {', b'"training": {"x": 1,'), "run.json.*'x'"),
        ("run.json", lambda content: b"[]", "damaged"),
        ("run.json", lambda content: content.replace(b'_version": 3', b'_version": 4'), "newer jaxcite"),
    ],
)
def test_a_damaged_run_is_refused(fitted, tmp_path, pattern, damage, message):
    fitted("gcn").save(tmp_path)
    (file,) = tmp_path.glob(pattern)
    file.write_bytes(damage(file.read_bytes()))
    with pytest.raises(InputError, match=message):
        jaxcite.load_result(tmp_path)


def test_an_interrupted_sweep_trains_only_what_is_left_or_was_cut_short(fitted, small, tmp_path, monkeypatch):
    expected, add, train, trained = fitted("gcn").runs, checkpoint.Checkpoint.add, sweep.Sweep.train_batch, []

    def interrupt_after_two(self, *part):
        add(self, *part)
        if len(self.parts()) == 2:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(checkpoint.Checkpoint, "add", interrupt_after_two)
        jaxcite.fit("gcn", small, seeds=6, epochs=50, out=tmp_path)
    with pytest.raises(InputError, match=r"part of another run.*differs in 'lr'"):
        jaxcite.fit("gcn", small, seeds=6, epochs=50, lr=0.2, out=tmp_path)
    cut_short = next((tmp_path / "unfinished-run").glob("*.safetensors"))
    cut_short.write_bytes(cut_short.read_bytes()[:-9])

    monkeypatch.setattr(
        sweep.Sweep, "train_batch", lambda self, ids, *rest: trained.append(len(ids)) or train(self, ids, *rest)
    )
    for _ in range(2):  # The second time it is finished, and is only read.
        assert_same_runs(jaxcite.fit("gcn", small, seeds=6, epochs=50, out=tmp_path).runs, expected, tolerance=0)
    assert sum(trained) == 5
    assert not (tmp_path / "unfinished-run").exists()
