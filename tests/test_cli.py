import json
import os
import subprocess
import sys
import time

import pytest

import jaxcite
from tests.helpers import assert_same_runs

DATA = "synthetic:nodes=300,features=60,classes=3,words=6"
COMMAND = [sys.executable, "-m", "jaxcite"]


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [(["--help"], "Train one model"), (["info"], "tolokers"), (["info", "synthetic"], "homophily")],
)
def test_help_and_info_do_not_load_jax(arguments, shown):
    code = f"import sys; from jaxcite.cli.main import main; main({arguments}); assert 'jax' not in sys.modules"
    assert shown in subprocess.check_output([sys.executable, "-c", code], text=True)


def test_info(call):
    info = json.loads(call(f"info {DATA.upper()} --json").out)
    assert (info["nodes"], info["features"], info["classes"], info["unlabelled"]) == (300, 60, 3, 0)
    assert f"{info['edges']:,}" in call(f"info {DATA}").out


def test_run_prints_one_object_that_matches_the_python_api(call):
    output = json.loads(call(f"run GCN {DATA} --seeds 3 --first-seed 2 --epochs 25 --lr 0.02 --json").out)
    expected = jaxcite.fit("gcn", DATA, seeds=3, first_seed=2, epochs=25, lr=0.02)
    assert output["test_accuracy"]["per_seed"] == expected.test_accuracy.per_seed.tolist()
    assert {"mean", "std", "stderr", "per_seed"} <= output["val_accuracy"].keys()
    assert output["seconds"].keys() == {"load", "compile", "train"}
    assert (output["config"]["decay_kind"], output["config"]["synthetic"]) == ("decoupled", True)
    assert "jax" in output["versions"]


def test_tables_go_to_standard_output_and_notes_to_standard_error(call):
    out, err = call(f"run gcn {DATA} --seeds 2 --epochs 25 --recipe Paper")
    assert "gcn on synthetic" in out
    assert "coupled decay" in out
    assert "takes Cora's" in err
    assert "takes Cora's" not in out


def test_tune_writes_a_recipe_that_run_takes(call):
    line = f"tune gcn {DATA} --vary LR=0.01..0.1 --vary dropout=0,.5 eps=1e-3 --trials 4 --seeds 2 --epochs 25"
    out, err = call(f"{line} --final-seeds 3 --out tuned")
    assert "the best of 4 trials × 2 seeds" in out
    assert "--recipe tuned/recipe.toml" in err
    tuned = json.loads(call(f"{line} --final-seeds 3 --out tuned --json").out)
    again = json.loads(call(f"run gcn {DATA} --recipe tuned/recipe.toml --seeds 3 --json").out)
    assert again["test_accuracy"] == tuned["test_accuracy"]
    assert list(tuned["search"]["winner"]) == ["lr", "dropout", "eps"]
    call("report tuned")


def test_compare_exports_saves_and_reports(call, tmp_path):
    (tmp_path / "torch.csv").write_text("accuracy\n0.5\n0.6\n")
    line = f"compare {DATA} --models mlp,gat --heads 2 --seeds 2 --epochs 25 --scores torch.csv --out runs"
    assert "torch" in call(f"{line} --table t.tex --differences d.csv").out
    assert r"\begin{tabular}" in (tmp_path / "t.tex").read_text()
    assert len((tmp_path / "d.csv").read_text().splitlines()) == 4
    models = json.loads(call(f"{line} --json").out)["models"]
    assert (list(models), models["gat"]["config"]["heads"]) == (["mlp", "gat", "torch"], 2)
    call("report runs --out page.html")
    assert "Gain over mlp" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("run gcn synthetic --heads 8", "hidden, layers"),
        ("compare synthetic --models mlp,gcn --heads 8", "heads"),
        ("compare synthetic --models gcn,gta", "gat"),
        ("compare synthetic --models gcn,GCN", "twice"),
        ("compare synthetic --table t.docx", ".md, .tex, .csv"),
        ("compare synthetic --scores a.csv --table a.csv", "different files"),
        ("compare synthetic --scores gone.csv", "gone.csv"),
        ("run gcn synthetic --seeds many", "many"),
        ("run gcn synthetic --sedes 3", "--sedes"),
        ("run gcn synthetic --split folds", "kfold"),
        ("run gcn", "DATA"),
        ("report nowhere", "not a saved run"),
        ("report", "at least one"),
    ],
)
def test_a_mistake_is_one_message_and_status_2(call, capsys, line, message):
    with pytest.raises(SystemExit) as stop:
        call(line)
    out, err = capsys.readouterr()
    assert (stop.value.code, out, err.count("\n")) == (2, "", 1)
    assert message in err


def test_a_killed_run_resumes_under_another_hash_seed_with_the_same_result(tmp_path):
    command = [*COMMAND, "run", "gcn", DATA, "--seeds", "200", "--epochs", "100", "--out", tmp_path]
    with subprocess.Popen(command, env=os.environ | {"PYTHONHASHSEED": "1"}) as process:
        while process.poll() is None and not any(tmp_path.glob("unfinished-run/*.safetensors")):
            time.sleep(0.005)
        process.kill()
    assert not (tmp_path / "run.json").exists()
    subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": "2"}, check=True)
    resumed, expected = jaxcite.load_result(tmp_path), jaxcite.fit("gcn", DATA, seeds=200, epochs=100)
    assert resumed.data.class_names == expected.data.class_names
    assert_same_runs(resumed.runs, expected.runs, tolerance=0)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal")
def test_long_work_shows_a_bar_on_a_terminal():
    code = (
        "import time; from jaxcite import progress; progress.QUIET_SECONDS = 0.3\n"
        "with progress.progress_bar('brief', 2): pass\n"
        "with progress.progress_bar('[long]', 2) as advance: advance(1); time.sleep(1)"
    )
    screen, terminal = os.openpty()
    subprocess.run([sys.executable, "-c", code], stderr=terminal, env=os.environ | {"TERM": "xterm"}, check=True)
    shown = os.read(screen, 100_000).decode(errors="replace")
    assert "[long]" in shown
    assert "50%" in shown
    assert "brief" not in shown
