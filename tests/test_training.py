import dataclasses
import functools
from types import SimpleNamespace

import jax
import numpy as np
import optax
import pytest

import jaxcite
from jaxcite import InputError, memory
from jaxcite.graph import layout
from jaxcite.graph.channels import EdgeUse, channels
from jaxcite.graph.layout import Layout
from jaxcite.ops import backend
from jaxcite.training import plan, sweep, trainer
from tests.helpers import assert_close, assert_same_runs, dense_adjacency, normalised


@pytest.fixture
def fit(small):
    return functools.partial(jaxcite.fit, "gcn", small, seeds=6, epochs=50)


@pytest.mark.parametrize("model", ["mlp", "gcn", "gat", "agnn"])
def test_models_learn(fitted, model):
    assert fitted(model).test_accuracy.mean > 0.45  # Chance is a third.
    assert len(np.unique(fitted(model).runs.curves["train_loss"][:, 0])) == 6


def test_test_labels_change_nothing_but_the_score(small, fitted):
    labels = small.labels.copy()
    labels[small.split.test] = np.random.default_rng(0).permutation(labels[small.split.test])
    shuffled = jaxcite.fit("gcn", dataclasses.replace(small, labels=labels), seeds=6, epochs=50)
    assert_same_runs(shuffled.runs, fitted("gcn").runs, tolerance=0)
    assert shuffled.test_accuracy.mean < 0.45


@pytest.mark.parametrize("model", ["gcn", "gat"])
def test_a_seed_is_the_same_alone_among_100_and_in_another_batch_size(small, model):
    fit = functools.partial(jaxcite.fit, model, small, epochs=50, patience=8)
    among = fit(seeds=100).runs
    assert len(set(among.epochs[5:12])) > 1
    assert_same_runs(fit(seeds=1, first_seed=7).runs, among[7:8])
    with jax.default_prng_impl("rbg"):
        assert_same_runs(fit(seeds=7, first_seed=5, batch_size=4).runs, among[5:12])


def test_cropped_and_whole_graph_runs_agree_with_dropout_on(small, fitted, monkeypatch):
    assert layout.Layout(small.graph, small.features, [small.split.train], hops=2).cropped
    cropped = fitted("gat")
    monkeypatch.setattr(layout, "WORTH_CROPPING", 0)
    assert_same_runs(jaxcite.fit("gat", small, seeds=6, epochs=50).runs, cropped.runs)


def test_each_seed_keeps_its_own_best_weights_and_is_frozen_once_it_stops(fit, small):
    result = fit(epochs=500, patience=10, batch_size=6, selection="accuracy")
    runs, curves = result.runs, result.runs.curves["val_accuracy"]
    assert len(set(runs.best_epoch)) > 2
    np.testing.assert_array_equal(runs.best_epoch, np.nanargmax(curves, axis=1) + 1)
    np.testing.assert_array_equal(runs.epochs, runs.best_epoch + 10)
    np.testing.assert_array_equal(np.isfinite(curves).sum(axis=1), runs.epochs)
    np.testing.assert_allclose(result.val_accuracy.per_seed, np.nanmax(curves, axis=1), atol=1e-6)
    inputs, test = jaxcite.model_inputs(small, result.config["scaling"]), small.split.test
    for index, reported in enumerate(result.test_accuracy.per_seed):
        predicted = result.model.apply(jax.device_put(runs[index].weights), *inputs, train=False).argmax(1)
        assert (predicted[test] == small.labels[test]).mean() == pytest.approx(reported)


def test_a_sweep_ends_with_its_last_seed(fit):
    result = fit(epochs=1_000_000, patience=5)
    assert result.runs.curves["train_loss"].shape[1] == result.runs.epochs.max() < 200


def test_epochs_need_not_fill_the_last_chunk(fit, fitted):
    curves = fit(epochs=31).runs.curves
    assert_close(curves, {name: curve[:, :31] for name, curve in fitted("gcn").runs.curves.items()}, 0)


def test_the_test_curve_is_there_on_request_and_changes_nothing(fit, fitted):
    assert "test_accuracy" not in fitted("gcn").runs.curves
    result = fit(test_curve=True)
    at_best = result.runs.curves.pop("test_accuracy")[np.arange(6), result.runs.best_epoch - 1]
    np.testing.assert_allclose(at_best, result.test_accuracy.per_seed, atol=1e-6)
    assert_same_runs(result.runs, fitted("gcn").runs)


def test_a_run_whose_loss_overflows_is_reported_and_not_scored(fit):
    result = fit(lr=1e25)
    assert result.runs.diverged.all()
    assert result.runs.epochs.max() < 5
    assert result.test_accuracy.mean is None
    assert "6 of 6 runs" in str(result)


def test_decay_reaches_only_the_weights_that_it_is_meant_for(small):
    def weights(**settings):
        result = jaxcite.fit("agnn", small, seeds=1, epochs=1, lr=0.1, layers=1, fixed_betas=[], **settings)
        params = result.runs[0].weights["params"]
        return params["layer_0"]["kernel"], params["layer_1"]["kernel"], params["step_0"]["beta"]

    free = weights(decay=0)
    for decay_on, expected in {"all": (1, 1, 1), "first-layer": (1, 0, 0), "all-but-beta": (1, 1, 0)}.items():
        decayed = weights(decay=1, decay_on=decay_on)
        assert tuple(not np.allclose(a, b, atol=1e-5) for a, b in zip(free, decayed, strict=True)) == expected


def test_splits_seeds_and_learning_rates_share_one_compilation(small, monkeypatch):
    traces, advance = [], trainer.Trainer.advance
    monkeypatch.setattr(trainer.Trainer, "advance", lambda *args: traces.append(1) or advance(*args))
    fit = functools.partial(jaxcite.fit, "gcn", small, hidden=5, split="random", splits=3, seeds=2)
    first, second = fit(epochs=30), fit(epochs=40, lr=0.1, decay=0.1, dropout=0.1, first_seed=9)
    assert len(first.runs) == len(second.runs) == 6
    assert len(traces) == 1


@pytest.mark.parametrize("protocol", [{"split": "random", "splits": 3}, {"split": "kfold", "folds": 3}])
def test_a_split_in_a_sweep_trains_as_it_does_alone(small, protocol):
    fit = functools.partial(jaxcite.fit, "gcn", seeds=2, epochs=25)
    result = fit(small, **protocol)
    assert_same_runs(fit(small, batch_size=4, **protocol).runs, result.runs)
    assert_same_runs(fit(dataclasses.replace(small, split=result.splits[0])).runs, result.runs[:2])


def test_only_recipe_paper_chooses_the_epoch_on_the_reported_fold_and_it_says_so(small):
    fit = functools.partial(jaxcite.fit, "agnn", small, split="kfold", folds=3, epochs=25, layers=1, test_curve=True)
    paper, honest = fit(recipe="paper"), fit()
    np.testing.assert_allclose(paper.test_accuracy.per_seed, paper.runs.curves["test_accuracy"].max(1), atol=1e-6)
    assert "chosen on the reported fold" in str(paper)
    assert not np.allclose(honest.runs.curves["val_accuracy"], honest.runs.curves["test_accuracy"])
    assert "reported fold" not in str(honest)


def test_batches_shrink_to_fit_and_a_run_that_cannot_fit_is_refused(fit, fitted, monkeypatch):
    sizes, train = [], sweep.Sweep.train_batch
    monkeypatch.setattr(
        sweep.Sweep, "train_batch", lambda self, *args: sizes.append(self.plan.batch_size) or train(self, *args)
    )
    monkeypatch.setattr(backend, "free_memory", lambda: 400_000)
    assert_same_runs(fit(batch_size=6).runs, fitted("gcn").runs)
    assert 1 <= sizes[0] < 6
    with pytest.raises(InputError, match=r"One run needs [\d.]+ GiB"):
        fit(hidden=16_384, layers=3)


def test_a_sweep_whose_results_cannot_fit_is_refused_before_it_trains(fit, monkeypatch):
    monkeypatch.setattr(memory, "free_host_memory", lambda: 50_000_000)
    with pytest.raises(InputError, match=r"100,000 runs need \d\.\d GiB"):
        fit(seeds=100_000)


def test_an_accelerator_takes_all_seeds_in_one_batch_with_the_same_result(small, monkeypatch):
    fit = functools.partial(jaxcite.fit, "agnn", small, seeds=6, epochs=10)
    expected, sizes, train = fit().runs, [], sweep.Sweep.train_batch
    monkeypatch.setattr(
        sweep.Sweep, "train_batch", lambda self, *args: sizes.append(self.plan.batch_size) or train(self, *args)
    )
    monkeypatch.setattr(backend, "on_cpu", lambda: False)
    monkeypatch.setattr(backend, "free_memory", lambda: 2**32)
    assert_same_runs(fit().runs, expected)
    assert sizes == [6]


@pytest.mark.parametrize("stats", [None, {}, {"bytes_limit": 0, "bytes_in_use": 0}])
def test_a_device_and_a_compiler_that_count_no_memory_still_train(fit, fitted, monkeypatch, stats):
    assert backend._free_on(SimpleNamespace(memory_stats=lambda: stats)) == backend.UNREPORTED_MEMORY
    monkeypatch.setattr(jax.stages.Compiled, "memory_analysis", lambda self: None)
    assert_same_runs(fit().runs, fitted("gcn").runs)


def test_an_option_that_xla_has_dropped_is_left_out_and_the_others_stay(fit, monkeypatch):
    usual = backend.compiler_options(one_core=True)
    assert usual.items() >= backend.CPU_OPTIONS.items()
    monkeypatch.setitem(backend.CPU_OPTIONS, "xla_cpu_dropped_long_ago", True)
    assert backend.compiler_options(one_core=True) == usual
    assert fit(hidden=3, seeds=2).test_accuracy.mean > 0.4


def test_training_stays_in_float32_when_the_process_does_not(fit, fitted):
    with jax.enable_x64(True):
        result = fit(seeds=2, hidden=7)
    assert {leaf.dtype for leaf in jax.tree.leaves(result.runs.weights)} == {np.dtype(np.float32)}


def test_a_containers_memory_limit_counts(tmp_path, monkeypatch):
    (tmp_path / "job" / "step").mkdir(parents=True)
    (tmp_path / "job" / "memory.max").write_text("1000\n")
    (tmp_path / "job" / "step" / "memory.max").write_text("max\n")
    (tmp_path / "own").write_text("0::/job/step\n")
    assert memory.free_host_memory() > 0
    monkeypatch.setattr(memory, "OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "ALL_GROUPS", tmp_path)
    assert memory.free_host_memory() == 0


def test_inductive_training_is_training_on_the_graph_without_the_test_nodes(small):
    fit = functools.partial(jaxcite.fit, "sage", seeds=2, epochs=25, scaling="l2")
    inductive = fit(small, inductive=True)
    kept = ~np.isin([small.graph.senders, small.graph.receivers], small.split.test).any(axis=0)
    cut = jaxcite.Graph.from_edges(small.graph.senders[kept], small.graph.receivers[kept], 400)
    expected = fit(dataclasses.replace(small, graph=cut))
    assert_close(inductive.runs.weights, expected.runs.weights, 1e-4)
    assert (inductive.runs.predictions != expected.runs.predictions).any()  # The edges are back for testing.
    weights = channels(small.graph, EdgeUse(), small.split.test)[0].value
    np.testing.assert_allclose(weights[weights > 0], cut.propagation.data)


def test_label_propagation_follows_its_equation_from_each_splits_own_labels(small):
    result = jaxcite.fit("lp", small, split="random", splits=2, steps=5, alpha=0.8)
    for split, predicted in zip(result.splits, result.runs.predictions, strict=True):
        z = y = np.eye(3)[small.labels] * np.isin(np.arange(400), split.train)[:, None]
        for _ in range(5):
            z = 0.8 * normalised(dense_adjacency(small.graph)) @ z + 0.2 * y
        clear = np.diff(np.sort(z), axis=1)[:, -1] > 1e-6
        assert clear.sum() > 300
        np.testing.assert_array_equal(predicted[clear], z.argmax(1)[clear])


@pytest.mark.parametrize("batch_size", [1, 2])
def test_bfloat16_trains_nearly_alike_and_its_weights_predict_as_reported(small, batch_size):
    options = {"seeds": 2, "epochs": 10, "layers": 1, "hidden": 32}
    exact = jaxcite.fit("resgnn", small, **options)
    rounded = jaxcite.fit("resgnn", small, precision="bfloat16", batch_size=batch_size, **options)
    gap = np.abs(rounded.runs.curves["train_loss"] - exact.runs.curves["train_loss"]).max()
    assert 1e-5 < gap < 0.02
    again = np.array(list(rounded.inference().logits(rounded.runs))).argmax(axis=2)
    np.testing.assert_array_equal(again, rounded.runs.predictions)


def test_on_an_accelerator_the_compilers_count_enlarges_a_batch_as_well_as_cutting_it():
    card = plan.Machine(devices=1, cores=8, on_cpu=False, free_memory=1000)
    guess = plan.first_plan(card, 100, 3, None)
    assert guess.batch_size == 10
    sizes = [plan.revised(guess, card, 100, needed, may_grow=True).batch_size for needed in (50, 200, 800, 2000)]
    assert sizes == [100, 50, 10, 5]


def test_a_searchs_larger_group_is_not_held_to_the_batch_of_its_first(small, monkeypatch):
    sizes, train = [], sweep.Sweep.train_batch
    monkeypatch.setattr(
        sweep.Sweep, "train_batch", lambda self, *args: sizes.append(self.plan.batch_size) or train(self, *args)
    )
    monkeypatch.setattr(backend, "on_cpu", lambda: False)
    monkeypatch.setattr(backend, "free_memory", lambda: 2**32)
    jaxcite.find_recipe("mlp", small, space={"lr": [0.0, 0.05]}, seeds=7, prune=True, epochs=10)
    assert sizes[:2] == [2, 6]


def test_programs_compile_for_devices_that_are_only_described_and_fit_their_memory(small):
    def batch(memory):
        programs = jaxcite.compile_for(jax.devices(), memory, "mlp", small, seeds=8, epochs=5, batch_size=8)
        return len(programs["predict"].out_info.predictions)

    assert batch(2**30) == 8
    assert batch(200_000) < 8


def test_a_users_module_has_the_whole_graph_laid_out_once(small, monkeypatch):
    class Mine(jaxcite.nn.GCN):
        hops = None

    laid_out, inputs = [], Layout.inputs
    monkeypatch.setattr(Layout, "inputs", lambda self, index=0: laid_out.append(self.cropped) or inputs(self, index))
    jaxcite.fit(Mine, small, seeds=1, epochs=2, optimizer=optax.sgd)
    assert laid_out.count(False) == 1


def test_a_cosine_schedule_is_optaxs_and_the_last_weights_are_kept(small):
    options = {"seeds": 1, "epochs": 12, "decay": 0.0, "selection": "last"}
    ours = jaxcite.fit("mlp", small, lr_schedule="cosine", eps=1e-8, **options)
    falling = optax.cosine_decay_schedule(1.0, 12)
    theirs = jaxcite.fit("mlp", small, optimizer=lambda lr: optax.adam(lambda step: lr * falling(step)), **options)
    np.testing.assert_allclose(ours.runs.curves["val_loss"], theirs.runs.curves["val_loss"], rtol=1e-4)
    assert ours.runs.best_epoch.tolist() == [12]
