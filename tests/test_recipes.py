import dataclasses
import json

import pytest
from jaxcite.recipes.configure import configure

from experiments.accuracy import search_best, settle_default, steady_best
from experiments.harness import read_cells
from jaxcite import InputError, fit, nn
from jaxcite.recipes.recipe import NAMES, SELECTORS


@pytest.fixture
def settings(small):
    def resolve(model, recipe, data="other", split="public", **overrides):
        chosen = configure(model, dataclasses.replace(small, name=data), recipe, split, overrides)
        return vars(chosen.model) | vars(chosen.settings) | {"notes": chosen.notes}

    return resolve


@pytest.mark.parametrize("recipe", NAMES)
def test_every_recipe_covers_every_case_with_its_own_kind_of_decay(settings, recipe):
    kinds = {
        settings(model, recipe, data, split)["decay_kind"]
        for model in nn.MODELS
        for data in SELECTORS["data"]
        for split in SELECTORS["split"]
    }
    assert kinds == {"default": {"decoupled"}, "best": {"coupled", "decoupled"}}.get(recipe, {"coupled"})


@pytest.mark.parametrize(
    ("data", "split", "expected", "borrowed"),
    [
        ("cora", "public", (2, 0.01, 5e-4, 0.5, 1000, 4, (0.0,)), False),
        ("citeseer", "public", (4, 0.005, 5e-4, 0.5, 1000, 4, ()), False),
        ("pubmed", "public", (4, 0.008, 1e-3, 0.5, 400, 4, ()), False),
        ("cora", "random", (3, 0.01, 5e-4, 0.5, 1000, 4, (0.0,)), False),
        ("citeseer", "random", (4, 0.01, 5e-4, 0.5, 1000, 4, ()), False),
        ("pubmed", "balanced", (4, 0.008, 1e-3, 0.5, 1000, 4, ()), True),
        ("cora", "kfold", (3, 0.04, 5e-4, 0.25, 500, 1, (0.0,)), False),
        ("pubmed", "kfold", (3, 0.04, 5e-4, 0.25, 500, 1, (0.0,)), True),
        ("mine", "public", (2, 0.01, 5e-4, 0.5, 1000, 4, (0.0,)), True),
    ],
)
def test_agnn_has_its_papers_settings_and_says_when_it_borrows(settings, data, split, expected, borrowed):
    chosen = settings("agnn", "paper", data, split)
    keys = "layers", "lr", "decay", "dropout", "epochs", "window", "fixed_betas"
    assert tuple(chosen[key] for key in keys) == expected
    assert bool(chosen["notes"]) == borrowed


def test_a_file_builds_on_its_base_and_flags_beat_both(settings, tmp_path):
    path = tmp_path / "mine.toml"
    path.write_text('base = "pyg"\r\nlr = 0.2\r\nhidden = 4\r\n[[case]]\r\nmodel = "GAT"\r\nheads = 2\r\n', "utf-8-sig")
    gat = settings("GAT", path, hidden=5)
    assert (gat["decay_kind"], gat["lr"], gat["heads"], gat["hidden"]) == ("coupled", 0.2, 2, 5)
    assert settings("gcn", path)["hidden"] == 4


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("dropuot = 0.1", "Did you mean 'dropout'.*hidden.*epochs"),
        ('[[case]]\nmodel = "gcn"\nhiden = 2', "Did you mean 'hidden'"),
        ('[[case]]\nmodel = "gnc"', "Unknown model 'gnc'"),
        ('[[case]]\nmodel = "gat"\nhaeds = 2', "Did you mean 'heads'"),
        ('split = "random"\nlr = 0.5', "belongs in a"),
        ('decay_kind = "coupled"', "give decay too"),
        ('lr = "fast"', "lr must be a number"),
        ("lr = 0,01", "mine.toml.*line 1"),
        ('base = "papers"', "Did you mean 'paper'"),
        ("[case]", r"\[\[case\]\]"),
    ],
)
def test_a_mistake_in_a_file_is_refused(settings, tmp_path, text, message):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=message):
        settings("gcn", tmp_path / "mine.toml")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"heads": 8}, "gcn.*'heads'.*hidden, layers, dropout"),
        ({"recipe": "papre"}, "Did you mean 'paper'"),
        ({"recipe": "gone.toml"}, "gone.toml"),
        ({"decay_kind": "coupled"}, "give decay too"),
        ({"recipe": "paper", "patience": 0}, "no patience"),
        ({"dropout": 1}, "dropout"),
        ({"hidden": 0}, "hidden"),
        ({"lr": float("nan")}, "lr"),
        ({"epochs": 2.5}, "epochs"),
        ({"bias": "no"}, "bias"),
        ({"seeds": 0}, "seeds"),
        ({"seeds": 10**9}, "seeds"),
        ({"first_seed": -1}, "first_seed"),
        ({"select_on_reported_fold": True}, "kfold"),
    ],
)
def test_a_bad_setting_is_refused(small, options, message):
    with pytest.raises(InputError, match=message):
        fit("gcn", small, **options)


@pytest.mark.parametrize("model", settle_default.CANDIDATES)
def test_default_is_what_validation_chose(settings, model):
    cells = read_cells("settle_default")
    for data in SELECTORS["data"]:
        chosen = settle_default.choice(cells, model, data)
        recipe = settings(model, "default", data)
        recipe["scaling"] = recipe["scaling"].replace("auto", "l2")  # For words, they are the same.
        assert json.dumps({key: recipe[key] for key in chosen}) == json.dumps(chosen)


@pytest.mark.parametrize("model", nn.MODELS)
def test_best_is_what_validation_chose_and_elsewhere_says_that_it_is_default(settings, model):
    searches = read_cells("search_best")
    for data in SELECTORS["data"]:
        best = settings(model, "best", data)
        if search := searches.get(f"{model} {data}"):
            finished = [trial for trial in search["trials"] if len(trial[-1]) == search_best.SEEDS[data]]
            *values, _ = max(finished, key=lambda trial: round(sum(score or 0 for score in trial[-1]), 6))
            winner = dict(zip(search["columns"], values, strict=False))
            if second_round := read_cells("steady_best").get(f"{model} {data}"):
                chosen = steady_best.chosen(second_round)
                assert chosen["candidate"] == "winner"
                winner["consistency_warmup"] = chosen["consistency_warmup"]
            expected = settings(model, search_best.START, data, **winner)
        else:
            expected = settings(model, "default", data)
            assert "default" in best["notes"][-1]
        assert best | {"notes": [], "_id": None} == expected | {"notes": [], "_id": None}
