import dataclasses
import itertools

import pytest
import tomli_w

import jaxcite
from experiments.accuracy import published, search_best, settle_default
from experiments.harness import read_cells
from jaxcite import InputError, fit, nn
from jaxcite.data.origin import Origin
from jaxcite.recipes.recipe import NAMES, SELECTORS
from tests.helpers import configured


@pytest.fixture
def settings(small):
    def resolve(model, recipe, data="other", split="public", **overrides):
        chosen = configured(
            model, dataclasses.replace(small, origin=Origin(benchmark=data)), recipe, split, **overrides
        )
        return vars(chosen.model) | vars(chosen.settings) | {"notes": chosen.notes}

    return resolve


@pytest.mark.parametrize("recipe", NAMES)
def test_every_recipe_covers_every_case_with_its_own_kind_of_decay(settings, recipe):
    kinds = {
        settings(model, recipe, data, split)["decay_kind"]
        for model in nn.MODELS
        for data in ("cora", "citeseer", "pubmed", "minesweeper", "other")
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


def test_default_is_what_validation_chose(settings, tmp_path):
    for model, chosen in settle_default.choices(read_cells("settle_default")).items():
        (tmp_path / "chosen.toml").write_text(tomli_w.dumps(chosen))
        ignored = {"notes": [], "_id": None}
        assert settings(model, "default") | ignored == settings(model, tmp_path / "chosen.toml") | ignored


def test_default_follows_the_labels_and_the_classes_and_no_name(settings):
    def chosen(**shape):
        return configured("gcn", jaxcite.synthetic(nodes=12_000, **shape), "default").values

    few, many = chosen(train=100, classes=3), chosen(train=10_000, classes=40)
    assert few["eps"] == pytest.approx(10 * many["eps"])
    assert few["decay"] == pytest.approx(10 * (40 / 3) ** 1.5 * many["decay"], rel=0.1)
    assert many["hidden"] > few["hidden"]
    for model, data in itertools.product(nn.MODELS, SELECTORS["data"]):
        assert settings(model, "default", data) | {"_id": None} == settings(model, "default") | {"_id": None}


def test_a_name_or_a_folder_does_not_make_a_benchmark(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "pubmed").mkdir()
    (tmp_path / "pubmed" / "nodes.csv").write_text("id,label\n" + "".join(f"{n},{n % 2}\n" for n in range(30)))
    (tmp_path / "pubmed" / "edges.csv").write_text("source,target\n0,2\n")
    for data in (dataclasses.replace(small, name="pubmed"), jaxcite.load_dataset("./pubmed")):
        assert configured("gat", data, "paper").values["output_heads"] == 1
        assert "public" not in fit("lp", data, seeds=1).heading()


def test_a_copy_keeps_its_benchmarks_recipe_and_another_split_is_not_public(real):
    pubmed = real("pubmed")
    copy = pubmed.with_edges([pubmed.graph.senders[:999], pubmed.graph.receivers[:999]])
    assert configured("gat", copy, "paper").values["output_heads"] == 8
    assert "public split" in fit("lp", copy, seeds=1).heading()
    fewer = dataclasses.replace(pubmed.split, train=pubmed.split.train[:30])
    assert "public" not in fit("lp", copy, seeds=1, split=fewer).heading()


@pytest.mark.parametrize(("base", "selection", "window"), [("default", "rising-loss", 10), ("paper", "accuracy", 1)])
def test_a_rule_has_the_same_window_as_a_flag_and_in_a_file(settings, tmp_path, base, selection, window):
    (tmp_path / "mine.toml").write_text(f'base = "{base}"\nselection = "{selection}"')
    assert (
        settings("gcn", tmp_path / "mine.toml")["window"]
        == settings("gcn", base, selection=selection)["window"]
        == window
    )


def test_resgnn_has_a_row_for_each_graph_and_convolution_of_its_paper_and_says_when_it_borrows(settings):
    for data, conv in itertools.product(published.LUO, published.LUO_CONVOLUTIONS):
        assert settings("resgnn", "paper", data, conv=conv)["notes"] == []
    keys = "layers", "hidden", "norm", "residual", "scaling"
    for conv, row in {"gcn": (5, 512, "none", False, "none"), "gat": (2, 256, "batch", True, "none")}.items():
        assert tuple(map(settings("resgnn", "paper", "chameleon-filtered", conv=conv).get, keys)) == row
    assert "no settings" in settings("resgnn", "paper", "tolokers")["notes"][0]


@pytest.mark.parametrize("model", nn.MODELS)
def test_best_is_what_validation_chose_and_elsewhere_says_that_it_is_default(settings, model):
    searches = read_cells("search_best")
    assert search_best.RECIPE.read_text(encoding="utf-8") == search_best.recipe_text(searches)
    for data in ("cora", "citeseer", "pubmed", "other"):
        best = settings(model, "best", data)
        if search := searches.get(f"{model} {data}"):
            (published_score, _), *leaders = search["finalists"]
            assert search["published"] == all(score <= published_score + noise for score, noise in leaders)
            expected = settings(model, "paper", data, **{} if search["published"] else search["settings"])
        else:
            expected = settings(model, "default", data)
            assert "default" in best["notes"][-1]
        assert best | {"notes": [], "_id": None} == expected | {"notes": [], "_id": None}
