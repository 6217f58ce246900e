"""What keeps the design easy to change: one declaration a setting, one file a model, and parts that name no model."""

import ast
import dataclasses
import json
from pathlib import Path

import pytest
from flax import linen

import jaxcite
from jaxcite import nn
from jaxcite.declarations import declarations, setting
from jaxcite.jobs.job import Job, as_dict
from jaxcite.jobs.models import model_fields
from jaxcite.nn import fields
from jaxcite.training.settings import Settings

PACKAGE = Path(jaxcite.__file__).parent
EXPERIMENTS = Path(__file__).parents[1] / "experiments"
DATA = "synthetic:nodes=100,features=20,classes=2,words=4"


def names_in(file):
    """The identifiers and the whole strings of a file's code, which leaves comments and prose out."""
    nodes = list(ast.walk(ast.parse(file.read_text(encoding="utf-8"))))
    values = (getattr(node, key, None) for node in nodes for key in ("id", "attr", "name", "arg", "value"))
    return {value for value in values if isinstance(value, str)}


def test_every_field_of_every_model_and_of_training_is_declared_and_has_a_flag(call, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    assert [name for name, kind in nn.MODELS.items() if model_fields(kind).keys() != declarations(kind).keys()] == []
    assert [field.name for field in dataclasses.fields(Settings)] == list(declarations(Settings))
    keys = {key for kind in (*nn.MODELS.values(), Settings) for key in declarations(kind)}
    for command in ("run", "compare", "tune"):
        words = call(f"{command} --help").out.split()
        assert [key for key in keys if f"--{key.replace('_', '-')}" not in words] == []


def test_a_new_model_needs_only_its_class_and_its_name_in_the_registry(call, capsys, monkeypatch):
    class Novel(linen.Module):
        classes: int
        gain: float = setting(1.0, "What the logits are multiplied by.", (0, 9), traced=True, search=(0.5, 2.0))
        dropout: float = fields.rate(0.1, "The rate of dropout.")
        hops = 0

        @linen.compact
        def __call__(self, x, graph, *, train):
            return self.gain * nn.Dense(self.classes)(nn.Dropout(self.dropout, train)(x, graph))

    monkeypatch.setitem(nn.MODELS, "novel", Novel)
    assert (
        json.loads(call(f"run novel {DATA} --gain 2 --seeds 1 --epochs 2 --out run --json").out)["config"]["gain"] == 2
    )
    assert jaxcite.load_result("run").model.gain == 2
    assert jaxcite.find_recipe("novel", DATA, trials=1, seeds=1, epochs=2).space["gain"]["high"] == 2
    with pytest.raises(SystemExit):
        call(f"run novel {DATA} --gain 10")
    assert "gain must be a number from 0 to 9" in capsys.readouterr().err


def test_a_training_setting_is_named_only_where_it_is_declared_and_used(fitted):
    for key, used_in in {"consistency_warmup": "task.py", "consistency_views": "trainer.py"}.items():
        files = {file.name for file in PACKAGE.rglob("*.py") if key in names_in(file)}
        assert files - {"migration.py"} == {"settings.py", used_in}
    job = as_dict(fitted("mlp").job)
    del job["method"]["training"]["consistency_warmup"]
    assert Job.from_dict(job) == fitted("mlp").job, "a run that was saved without it needs no migration"


def test_outside_nn_the_code_names_no_model():
    models = {*nn.MODELS, *(kind.__name__ for kind in nn.MODELS.values()), "LayerStack", "LayerStack_0"}
    outside = [file for file in PACKAGE.rglob("*.py") if file.parent.name != "nn"]
    assert {file.name: named for file in outside if (named := models & names_in(file))} == {}


def test_the_experiments_use_the_public_api():
    for file in EXPERIMENTS.rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("jaxcite"):
                assert node.module == "jaxcite", file
                assert {each.name for each in node.names} <= set(jaxcite.__all__), file
            if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) == "jaxcite":
                assert node.attr in jaxcite.__all__, file


OWN_FILE = """
from flax import linen
from jaxcite import nn, ops

class Mine(linen.Module):
    classes: int
    gain: float = 1.0
    squash: bool = False

    @linen.compact
    def __call__(self, x, graph, *, train):
        return self.gain * nn.Dense(self.classes)(x)

class Conv(linen.Module):
    width: int

    @linen.compact
    def __call__(self, x, edges):
        return ops.neighbour_mean(edges, nn.Dense(self.width)(x))

open("imported", "w").close()
"""


def test_a_class_in_a_file_is_a_model_with_flags_and_a_saved_run_never_imports_it(call, capsys, tmp_path):
    (tmp_path / "models.py").write_text(OWN_FILE)
    line = f"compare {DATA} {DATA},seed=1 --models lp,models.py:Mine --gain 3 --squash --seeds 2 --epochs 2 --out runs"
    output = json.loads(call(f"{line} --table t.md --json").out)
    assert output["data"][DATA]["models"]["Mine"]["config"].items() >= {"gain": 3, "squash": True}.items()
    assert (tmp_path / "t.md").read_text().startswith(f"| model | {DATA} | {DATA},seed=1 |")
    (tmp_path / "imported").unlink()
    assert len(jaxcite.load_results("runs")) == 4
    saved = min(tmp_path.glob("runs/*/Mine"))
    with pytest.raises(SystemExit):
        call(f"predict {saved}")
    assert "--model FILE.py:CLASS" in capsys.readouterr().err
    assert not (tmp_path / "imported").exists()
    call(f"predict {saved} --model models.py:Mine")

    call(f"run resgnn {DATA} --conv models.py:Conv --hidden 4 --layers 1 --no-residual --seeds 1 --epochs 2 --out own")
    assert "100 predictions" in call("predict own --model models.py:Conv").err


def test_lists_and_names_are_flags_too(call):
    line = f"run agnn {DATA} --fixed-betas -1,2 --layers 1 --class-weights 1,2 --metric Macro-F1 --seeds 1 --epochs 1"
    config = json.loads(call(f"{line} --json").out)["config"]
    assert [config[key] for key in ("fixed_betas", "class_weights", "metric")] == [[-1, 2], [1, 2], "macro-f1"]
