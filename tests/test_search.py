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
from scipy import stats

import jaxcite
from jaxcite import InputError, Range, nn
from jaxcite.results.disk import journal
from jaxcite.results.search import Finalist
from jaxcite.search import scoring
from jaxcite.training import sweep
from jaxcite.training.held_out import halves
from tests.helpers import assert_same_runs, configured, held_out_scores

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


@pytest.mark.parametrize("count", [2, 7, 40])
def test_the_halves_hold_every_validation_node_once_and_share_each_class(small, count):
    split = dataclasses.replace(small.split, val=small.split.val[:count])
    first, second = (scoring.in_halves(split, small.labels).val[half] for half in halves(count))
    assert (sorted([*first, *second]), len(first)) == (split.val.tolist(), count // 2)
    assert np.abs(np.subtract(*(np.bincount(small.labels[half], minlength=3) for half in (first, second)))).max() <= 1


@pytest.mark.parametrize(
    ("model", "options"),
    [
        ("gcn", {"selection": "rising-loss", "window": 3}),
        ("grand-plus", {"patience": 3, "steps_per_epoch": 1, "layers": 2, "neighbours": 400, "consistency": 0.0}),
    ],
)
def test_each_half_stops_in_its_own_time(small, model, options):
    (trial,) = jaxcite.find_recipe(model, small, space={"lr": [0.2]}, seeds=3, epochs=50, **options).trials
    np.testing.assert_allclose(trial.scores, held_out_scores(model, small, 3, lr=0.2, epochs=50, **options), atol=1e-6)


def test_a_trial_scores_what_a_plain_run_does_on_the_nodes_that_did_not_choose_its_epoch(small, tuned):
    trials = tuned[0].search.trials
    assert list(trials[0].settings) == ["lr", "decay", "eps", "dropout"]
    assert trials[0].settings.items() <= configured("gcn", small, "default").values.items(), "the recipe's own"
    assert len({trial.score for trial in trials}) > 5
    for trial in trials[::4]:
        np.testing.assert_allclose(
            trial.scores, held_out_scores("gcn", small, 3, epochs=50, **trial.settings), atol=1e-6
        )


def test_the_leaders_meet_the_recipes_own_settings_on_fresh_seeds(small, tuned):
    search = tuned[0].search
    leaders = [trial.settings for trial in search.ranked() if not trial.from_recipe][:4]
    assert [each.settings for each in search.finalists] == [search.trials[0].settings, *leaders]
    for each in search.finalists[:2]:
        afresh = held_out_scores("gcn", small, 6, scoring.FIRST_SEED_OF_FINAL, epochs=50, **each.settings)
        np.testing.assert_allclose(each.scores, afresh, atol=1e-6)


def test_the_recipe_wins_unless_it_is_beaten_beyond_noise(tuned):
    def winner(*gains_and_noise):
        own = Finalist({"lr": 0}, [0.7], from_recipe=True)
        others = [Finalist({"lr": 1 + n}, [0.7 + gain], noise=noise) for n, (gain, noise) in enumerate(gains_and_noise)]
        return dataclasses.replace(tuned[0].search, finalists=[own, *others]).winner.settings["lr"]

    assert winner((0.01, 0.02), (0.0, 0.0), (-0.1, 0.01)) == 0
    assert winner((0.05, 0.06), (0.02, 0.01), (0.03, 0.01)) == 3


def test_a_recipe_outside_the_space_can_win_and_a_poor_one_loses(find, tmp_path):
    kept = find(space={"lr": [0.0, 1e-5]})
    assert (kept.winner.settings, kept.winner.from_recipe, len(kept.trials)) == ({"lr": 0.05}, True, 2)
    assert "recipe (winner)" in str(kept)
    (tmp_path / "poor.toml").write_text("lr = 0.0")
    assert find(space={"lr": [1e-5, 0.05]}, recipe=tmp_path / "poor.toml").winner.settings == {"lr": 0.05}


def test_a_recipe_whose_rule_has_no_patience_meets_trials_that_have_one(find):
    search = find(space={"selection": ["accuracy"], "patience": [10]}, recipe="paper")
    assert [each.settings for each in search.finalists] == [{"selection": "rising-loss"}, search.trials[0].settings]


def test_noise_is_the_standard_error_of_the_paired_gain(tuned):
    untuned, *leaders = tuned[0].search.finalists
    expected = [stats.sem(np.subtract(each.scores, untuned.scores)) for each in leaders]
    np.testing.assert_allclose([each.noise for each in leaders], expected, atol=1e-6)
    assert max(expected) > 1e-3


def test_each_of_several_splits_has_a_search_that_its_test_nodes_never_inform(small, tmp_path):
    options = {"space": {"lr": [0.003, 0.1]}, "seeds": 2, "epochs": 50}
    splits = list(jaxcite.draw_splits(small, split="random", splits=2))
    tuned = jaxcite.tune("gcn", small, split="random", splits=2, final_seeds=2, out=tmp_path, **options)
    labels = small.labels.copy()
    labels[splits[0].test] = (labels[splits[0].test] + 1) % 3
    first, second = jaxcite.find_recipe("gcn", dataclasses.replace(small, labels=labels), split=splits, **options)
    assert (first.trials, first.finalists) == (tuned.results[0].search.trials, tuned.results[0].search.finalists)
    assert second.trials != tuned.results[1].search.trials, "some of those nodes validate the second split"
    saved = [jaxcite.load_result(tmp_path / f"split-{index}") for index in range(2)]
    right = [(each.runs.predictions == small.labels)[:, own.test] for each, own in zip(saved, splits, strict=True)]
    assert tuned.test_score.mean == pytest.approx(np.mean(right))
    assert tuned.test_score.nodes == len({*splits[0].test, *splits[1].test})

    assert jaxcite.load_result(tmp_path).test_score.to_dict() == tuned.test_score.to_dict()
    untuned = jaxcite.fit("gcn", small, split="random", splits=2, seeds=2, epochs=50)
    (difference,) = jaxcite.compare([*jaxcite.load_results(tmp_path), untuned]).differences
    assert (difference.paired, difference.mean) == (True, pytest.approx(abs(np.mean(right) - untuned.test_score.mean)))
    jaxcite.write_report(tuned, tmp_path / "page.html")
    assert f"gcn tuned on each split of {small.title}" in (tmp_path / "page.html").read_text(encoding="utf-8")
    for folder, count in ((tmp_path, 1), (tmp_path / "split-0", 2)):
        with pytest.raises(InputError, match="another number of splits"):
            jaxcite.tune("gcn", small, split="random", splits=count, out=folder, overwrite=True, **options)


def test_each_fold_has_the_recipes_case_for_kfold_but_never_chooses_on_its_test_nodes(small, tmp_path):
    (tmp_path / "mine.toml").write_text(
        '[[case]]\nsplit = "kfold"\nsteps = 3\nselect_on_reported_fold = true\nmodel = "lp"'
    )
    options = {"split": "kfold", "folds": 2, "recipe": tmp_path / "mine.toml", "seeds": 1, "final_seeds": 1}
    results = jaxcite.tune("lp", small, space={"alpha": [0.5]}, **options).results
    assert [(each.config["steps"], each.config["select_on_reported_fold"]) for each in results] == [(3, False)] * 2
    assert sorted([*results[0].splits[0].test, *results[1].splits[0].test]) == small.labelled.tolist()


def test_a_final_is_held_again_if_the_recipe_to_beat_has_changed(small, tmp_path):
    def find(alpha, **options):
        (tmp_path / "mine.toml").write_text(f"alpha = {alpha}")
        options |= {"space": {"alpha": [0.5]}, "recipe": tmp_path / "mine.toml", "out": tmp_path, "seeds": 1}
        return jaxcite.find_recipe("lp", small, **options).untuned.settings

    assert find(0.9) == {"alpha": 0.9}
    with pytest.raises(InputError, match="recipe had other values"):
        find(0.3)
    assert find(0.3, overwrite=True) == {"alpha": 0.3}


def test_a_search_over_models_gives_each_its_own_settings_and_scores_the_best(small, tmp_path):
    space, options = {"alpha": [0.5, 0.9], "dropout": [0.2]}, {"seeds": 2, "epochs": 50, "hidden": 16, "out": tmp_path}
    result = jaxcite.tune(["lp", "mlp", "gcn"], small, space=space, final_seeds=2, **options)
    tried = [(trial.model, *trial.settings) for trial in result.search.trials]
    assert tried == [("lp", "alpha"), ("lp", "alpha"), ("mlp", "dropout"), ("gcn", "dropout")]
    assert [each.model for each in result.search.finalists if each.from_recipe] == ["lp", "mlp", "gcn"]
    assert (result.name, result.search.model, result.config["hidden"]) == ("gcn", "gcn", 16)
    again = jaxcite.find_recipe(["lp", "mlp", "gcn"], small, space=space, **options)
    assert (again.finalists, again.seconds["train"]) == (result.search.finalists, 0)
    jaxcite.write_report([result], tmp_path / "page.html")
    assert "lp, mlp, gcn on small" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_an_inductive_search_is_blind_to_the_test_nodes_features(small):
    def trials(sign):
        x = small.features.toarray() + 1
        x[small.split.test] *= 50 * sign
        options = {"space": {"lr": [0.05]}, "seeds": 2, "epochs": 25, "scaling": "none", "inductive": True}
        return jaxcite.find_recipe("gcn", dataclasses.replace(small, features=x), **options).trials

    assert trials(1) == trials(-1)


def test_the_search_never_sees_test_labels(small, tuned, monkeypatch):
    given, prepare = [], scoring.prepare
    monkeypatch.setattr(
        scoring, "prepare", lambda checked, **how: given.append(checked.data.labels) or prepare(checked, **how)
    )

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
    find(space={"dropout": [0.5]}, lr=0.03, recipe=tmp_path / "mine.toml", out=tmp_path)
    configure = functools.partial(configured, data=small)
    gcn, gat = (configure(model, recipe=tmp_path / "recipe.toml").values for model in ("gcn", "gat"))
    assert (gcn["hidden"], gcn["lr"], gcn["decay_kind"], gcn["epochs"]) == (5, 0.03, "coupled", 50)
    assert gat == configure("gat", recipe=tmp_path / "mine.toml").values


def test_a_grid_tries_each_combination_and_compiles_once_for_each_architecture(find, compilations):
    space = {"hidden": "8, 16", "lr": [0.01, 0.1], "dropout": np.array([0, 0.5]), "eps": [1e-3], "decay": range(2)}
    trials = find(space=space, trials=None).trials
    assert len({tuple(trial.settings.values()) for trial in trials}) == len(trials) == 16
    assert sorted(run.model.hidden for run in compilations) == [8, 16, 32], "the last is the recipe's own"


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
    again = held_out_scores(Gate, small, 4, scoring.FIRST_SEED_OF_FINAL, recipe=tmp_path / "recipe.toml")
    np.testing.assert_allclose(again, search.winner.scores, atol=1e-6)


def test_pruning_gives_up_the_worst_first_seeds(find):
    search = find(prune=True, round_size=14)
    pruned, kept = ([trial.scores for trial in search.trials if trial.pruned == fate] for fate in (True, False))
    assert ({*map(len, pruned)}, {*map(len, kept)}) == ({1}, {3})
    assert max(pruned)[0] < min(kept)[0]
    assert len(kept) >= 14 / 4


def test_a_trial_that_diverges_cannot_win(find):
    assert [trial.score is None for trial in find(space={"lr": [1e30, 0.02]}).trials] == [True, False]
    assert find(space={"lr": [1e30]}).winner.from_recipe
    with pytest.raises(InputError, match="Every trial diverged"):
        find(space={"dropout": [0.1]}, lr=1e30)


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
    resumed = find(prune=prune, out=tmp_path)
    assert (resumed.trials, resumed.finalists) == (expected.trials, expected.finalists)
    assert 0 < saved == sum(len(each.scores) for each in (*expected.trials, *expected.finalists)) - len(trained)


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
        ({"split": jaxcite.Split([0, 1], [2], [3])}, "two validation nodes"),
        ({"splits": 3}, "one public split"),
        ({"split": "random", "splits": 2, "only_split": 2}, "only_split must be"),
        ({"split": "kfold", "select_on_reported_fold": True}, "reads no test label"),
        ({"trials": 10**6}, "trials must be"),
    ],
)
def test_a_mistake_is_refused_before_anything_trains(find, compilations, options, message):
    with pytest.raises(InputError, match=message):
        find(**options)
    assert not compilations
