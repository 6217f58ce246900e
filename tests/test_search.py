"""The search: what it scores, what it never sees, what it compiles, and how it resumes."""

import dataclasses
import functools
import json
from collections.abc import Callable
from itertools import product

import jax.numpy as jnp
import numpy as np
import pytest
from flax import linen

import jaxcite
from jaxcite import InputError, Range, nn
from jaxcite.results.disk import journal
from jaxcite.search import scoring
from jaxcite.training import sweep
from tests.helpers import assert_same_runs, configured

SMALL = {"trials": 14, "round_size": 6, "seeds": 3, "epochs": 50}


@pytest.fixture(scope="module")
def find(small):
    return functools.partial(jaxcite.find_recipe, "gcn", small, **SMALL)


@pytest.fixture(scope="module")
def tuned(small, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    return jaxcite.tune("gcn", small, final_seeds=6, out=folder, **SMALL), folder


@pytest.fixture
def compilations(monkeypatch):
    seen, compile_programs = [], sweep.compile_programs
    monkeypatch.setattr(sweep, "_compiled", {})
    monkeypatch.setattr(sweep, "compile_programs", lambda *a, **k: seen.append(a[0]) or compile_programs(*a, **k))
    return seen


def test_a_trial_scores_what_a_plain_run_of_its_settings_validates(small, tuned):
    trials = tuned[0].search.trials
    assert list(trials[0].settings) == ["lr", "decay", "eps", "dropout"]
    assert trials[0].settings.items() <= configured("gcn", small, "default").values.items(), "the recipe's own"
    assert len({trial.score for trial in trials}) > 5
    for trial in trials[::4]:
        alone = jaxcite.fit("gcn", small, seeds=3, first_seed=scoring.FIRST_SEED, epochs=50, **trial.settings)
        np.testing.assert_allclose(trial.scores, alone.val_accuracy.per_seed, atol=1e-6)
    assert tuned[0].search.winner.score == max(trial.score for trial in trials)


def test_the_search_never_sees_test_labels(small, tuned, monkeypatch):
    given, prepare = [], scoring.prepare
    monkeypatch.setattr(scoring, "prepare", lambda checked: given.append(checked.data.labels) or prepare(checked))

    def with_wrong_labels(nodes):
        labels = small.labels.copy()
        labels[nodes] = (labels[nodes] + 1) % 3
        return jaxcite.find_recipe("gcn", dataclasses.replace(small, labels=labels), **SMALL).trials

    assert with_wrong_labels(small.split.test) == tuned[0].search.trials
    assert [set(labels[small.split.test]) for labels in given] == [{-1}]
    assert with_wrong_labels(small.split.val) != tuned[0].search.trials


def test_the_winner_is_scored_on_fresh_seeds_and_saved_with_its_search(tuned):
    result, folder = tuned
    assert result.runs.seed.tolist() == list(range(6))
    assert result.search.winner.settings.items() <= result.config.items()
    assert jaxcite.load_result(folder).search == result.search


def test_a_tuned_result_is_called_so_and_its_recipe_repeats_it_or_says_why_not(small, tuned, fitted):
    result, folder = tuned
    assert list(jaxcite.compare([result, fitted("gcn")]).entries) == ["gcn tuned", "gcn"]
    for recipe in (folder, result.search):
        assert_same_runs(jaxcite.fit("gcn", small, seeds=6, recipe=recipe).runs, result.runs)
    assert "No case of recipe tuned" in jaxcite.fit("mlp", small, seeds=6, epochs=50, recipe=result.search).notes[0]


def test_a_recipe_file_keeps_the_cases_of_the_file_that_it_started_from(find, small, tmp_path):
    (tmp_path / "mine.toml").write_text('base = "pyg"\nhidden = 5\n[[case]]\nmodel = "GAT"\nheads = 3\n')
    find(space={"lr": [0.03]}, recipe=tmp_path / "mine.toml", out=tmp_path)
    configure = functools.partial(configured, data=small)
    gcn, gat = (configure(model, recipe=tmp_path / "recipe.toml").values for model in ("gcn", "gat"))
    assert (gcn["hidden"], gcn["lr"], gcn["decay_kind"], gcn["epochs"]) == (5, 0.03, "coupled", 50)
    assert gat == configure("gat", recipe=tmp_path / "mine.toml").values


def test_a_grid_tries_each_combination_and_compiles_once_for_each_architecture(find, compilations):
    space = {"hidden": "8, 16", "lr": [0.01, 0.1], "dropout": np.array([0, 0.5]), "eps": [1e-3], "decay": range(2)}
    trials = find(space=space, trials=None).trials
    assert len({tuple(trial.settings.values()) for trial in trials}) == len(trials) == 16
    assert sorted(run.model.hidden for run in compilations) == [8, 16]


def test_part_of_a_grid_can_be_finished_later_and_repeats_no_trial(find, tmp_path):
    space = {"lr": [0.01, 0.03, 0.1, 0.2], "patience": Range(np.int64(5), np.int64(8))}
    part = find(space=space, trials=13, seeds=1, out=tmp_path).trials
    whole = find(space=dict(reversed(space.items())), trials=99, seeds=1, out=tmp_path).trials
    assert whole[:13] == part
    assert sorted((t.settings["lr"], t.settings["patience"]) for t in whole) == [*product(space["lr"], range(5, 9))]


def test_every_trial_lies_in_the_space_even_if_the_recipe_does_not(find):
    trials = find(space={"decay": Range(3e-5, 3e-4)}, decay_kind="coupled", trials=3, seeds=1).trials
    trials += find(space={"decay": Range(3e-5, 3e-4)}, trials=3, seeds=1).trials
    assert all(3e-5 <= trial.settings["decay"] <= 3e-4 for trial in trials)
    assert (Range(3e-5, 3e-4).log, Range(0.1, 0.9).log, Range(0, 1).log) == (True, False, False)


def test_trials_that_share_a_batch_keep_their_own_settings(find, tuned, monkeypatch):
    monkeypatch.setattr(scoring, "compile_sweep", functools.partial(sweep.compile_sweep, batch_size=6))
    assert find().trials == tuned[0].search.trials


class Gate(linen.Module):
    classes: int
    dropout: float = 0.5
    gain: float = 1.0
    eps: float = 1.0  # Not Adam's.
    activation: Callable = jnp.tanh

    @linen.compact
    def __call__(self, x, graph, *, train):
        logits = nn.Dense(self.classes)(nn.Dropout(self.dropout, train)(x, graph))
        return self.activation(self.eps * logits) if self.gain > 0 else 0 * logits


def test_a_users_module_has_its_fields_traced_where_it_allows_that(small, compilations, tmp_path):
    space = {"dropout": [0, 0.8], "gain": [0, 1]}
    search = jaxcite.find_recipe(Gate, small, space=space, seeds=2, epochs=np.int64(25), out=tmp_path)
    assert sorted(run.model.gain for run in compilations) == [0, 1]
    assert search.trials[1].scores != search.trials[3].scores
    again = jaxcite.fit(Gate, small, seeds=2, first_seed=scoring.FIRST_SEED, recipe=tmp_path / "recipe.toml")
    assert (again.config["gain"], again.config["epochs"]) == (1, 25)
    np.testing.assert_allclose(again.val_accuracy.per_seed, search.winner.scores, atol=1e-6)


def test_pruning_gives_up_the_worst_first_seeds(find):
    search = find(prune=True, round_size=14)
    pruned, kept = ([trial.scores for trial in search.trials if trial.pruned == fate] for fate in (True, False))
    assert ({*map(len, pruned)}, {*map(len, kept)}) == ({1}, {3})
    assert max(pruned)[0] < min(kept)[0]
    assert len(kept) >= 14 / 4


def test_a_trial_that_diverges_cannot_win(find):
    assert [trial.score is None for trial in find(space={"lr": [1e30, 0.02]}).trials] == [True, False]
    with pytest.raises(InputError, match="Every trial diverged"):
        find(space={"lr": [1e30]})


@pytest.mark.parametrize(("prune", "killed_at"), [(False, 9), (True, 3), (True, 8)])
def test_a_killed_search_resumes_to_the_same_trials(find, tmp_path, monkeypatch, prune, killed_at):
    expected, write, writes, trained = find(prune=prune), journal.Journal.write, [], []

    def write_until_killed(self, at_once=True):
        if len(writes) == killed_at:
            raise KeyboardInterrupt
        writes.append(write(self))

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(journal.Journal, "write", write_until_killed)
        find(prune=prune, out=tmp_path)
    saved = sum(len(trial["scores"]) for trial in json.loads((tmp_path / "search.json").read_text())["trials"])
    monkeypatch.setattr(
        scoring, "train", lambda work, *rest: trained.extend(*work.values()) or sweep.train(work, *rest)
    )
    assert find(prune=prune, out=tmp_path).trials == expected.trials
    assert 0 < saved == sum(len(trial.scores) for trial in expected.trials) - len(trained)


def test_a_folder_loses_nothing_unless_asked(find, tuned, small, tmp_path):
    (recipe := tmp_path / "recipe.toml").write_text("# mine")
    with pytest.raises(InputError, match=r"already holds a recipe\.toml"):
        find(out=tmp_path)
    find(out=tmp_path, trials=6, overwrite=True)
    recipe.write_text("# edited")
    find(out=tmp_path, trials=6)
    assert recipe.read_text() == "# edited"
    with pytest.raises(InputError, match="that this search did not write"):
        find(out=tmp_path)
    with pytest.raises(InputError, match="another search, which differs in 'lr'"):
        find(out=tmp_path, trials=6, lr=0.1)
    assert find(out=tmp_path, trials=6, overwrite=True).recipe == recipe.read_text()
    assert find(out=tmp_path).trials == tuned[0].search.trials, "more trials go on from those that are there"
    with pytest.raises(InputError, match="would use the test nodes twice"):
        find(out=tuned[1], trials=20)
    assert jaxcite.tune("gcn", small, final_seeds=6, out=tuned[1], **SMALL).search == tuned[0].search


def test_the_report_has_the_trials_and_their_sensitivity(tuned, tmp_path):
    jaxcite.write_report(jaxcite.load_results(tuned[1]), tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert "Sensitivity to each setting" in page
    assert "the best of 14 trials × 3 seeds" in page


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"space": {"hiden": [8]}}, "Did you mean 'hidden'"),
        ({"space": {"dropout": Range(0, 1)}}, "dropout must be a number from 0 to 0.999"),
        ({"space": {"hidden": "8,wide"}}, "hidden must be a whole number"),
        ({"space": {"lr": "0.1..0.01"}}, "wrong way round"),
        ({"space": {"lr": "0.01:0.1"}}, "Write a range as"),
        ({"space": {"consistency_views": [2, 4]}}, "no effect"),
        ({"space": {"lr": (0.001, 0.1)}}, "range or two choices"),
        ({"space": {"lr": []}}, "from 1 to"),
        ({"space": {"lr": 0.1}}, "Range or a list"),
        ({"space": {"lr": [0.1]}, "lr": 0.2}, "both searched and set"),
        ({"split": "kfold"}, "takes one split"),
        ({"split": "random", "splits": 3}, "takes one split"),
        ({"trials": 10**6}, "trials must be"),
    ],
)
def test_a_mistake_is_refused_before_anything_trains(find, compilations, options, message):
    with pytest.raises(InputError, match=message):
        find(**options)
    assert not compilations
