"""No output replaces a user's file unasked, and none ever replaces an input."""

import gzip
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import jaxcite
from jaxcite import InputError, memory
from jaxcite.data.tables import formats


@pytest.fixture
def graph(tmp_path):
    (tmp_path / "nodes.csv").write_text("id,label\n" + "".join(f"p{n},{n % 2}\n" for n in range(30)))
    (tmp_path / "edges.csv").write_text("source,target\n" + "".join(f"p{n},p{n + 2}\n" for n in range(28)))
    return tmp_path


WRITERS = {
    "t.tex": lambda result, path, **more: jaxcite.compare([result]).scores_table().save(path, **more),
    "p.csv": lambda result, path, **more: result.predict().save(path, **more),
    "r.html": lambda result, path, **more: jaxcite.write_report(result, path, **more),
    "f.png": lambda result, path, **more: jaxcite.plot_scores([result], "lr", path, **more),
}


@pytest.mark.parametrize("name", WRITERS)
def test_jaxcites_own_file_is_replaced_and_a_foreign_or_edited_one_only_if_asked(fitted, tmp_path, name):
    path, write = tmp_path / name, WRITERS[name]
    path.write_text("mine")
    with pytest.raises(InputError, match="did not write it"):
        write(fitted("gcn"), path)
    write(fitted("gcn"), path, overwrite=True)
    first = path.read_bytes()
    write(fitted("mlp"), path)
    assert path.read_bytes() != first
    path.write_bytes(edited := path.read_bytes() + b" and mine")
    with pytest.raises(InputError, match="edited since"):
        write(fitted("gcn"), path)
    assert path.read_bytes() == edited


def test_a_figure_in_the_way_stops_the_whole_report(fitted, tmp_path):
    (tmp_path / "02-small-curves.png").write_text("mine")
    with pytest.raises(InputError, match="02-small-curves"):
        jaxcite.write_report(fitted("mlp"), tmp_path / "r.html", figures=tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["02-small-curves.png"]


@pytest.mark.parametrize("line", ["compare . --models lp --out runs --table", "predict run . --out"])
def test_an_input_is_never_replaced_by_whatever_name(call, capsys, graph, line):
    before = (graph / "nodes.csv").read_text()
    call("run lp . --seeds 1 --out run")
    (graph / "link").symlink_to(graph)
    with pytest.raises(SystemExit):
        call(f"{line} link/nodes.csv --overwrite")
    assert "was read as an input" in capsys.readouterr().err
    assert (graph / "nodes.csv").read_text() == before
    assert not (graph / "runs").exists()


def test_a_taken_subfolder_is_found_before_any_model_trains(small, fitted, tmp_path):
    fitted("mlp").save(tmp_path / "gcn")
    with pytest.raises(InputError, match="already holds another run"):
        jaxcite.fit_all(["lp", "gcn"], small, out=tmp_path)
    assert not (tmp_path / "lp").exists()


def test_a_damaged_search_is_named_or_replaced(small, tmp_path):
    options = {"space": {"alpha": [0.5]}, "seeds": 1, "out": tmp_path}
    jaxcite.find_recipe("lp", small, **options)
    (tmp_path / "search.json").write_text((tmp_path / "search.json").read_text()[:200])
    with pytest.raises(InputError, match=r"search\.json is damaged"):
        jaxcite.find_recipe("lp", small, **options)
    assert jaxcite.find_recipe("lp", small, overwrite=True, **options).trials[0].settings == {"alpha": 0.5}


def test_a_compiled_program_that_was_cut_short_is_rebuilt_in_silence(graph, monkeypatch):
    monkeypatch.delenv("JAX_COMPILATION_CACHE_DIR", raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(graph / "cache"))
    command = [sys.executable, "-m", "jaxcite", "run", "lp", graph, "--seeds", "1"]
    first = subprocess.run(command, capture_output=True, text=True, check=True)
    entries = {file: file.stat().st_size for file in (graph / "cache").rglob("*-cache")}
    for file, size in entries.items():
        file.write_bytes(file.read_bytes()[: size // 2])
    second = subprocess.run(command, capture_output=True, text=True, check=True)
    assert (second.stderr, second.stdout.splitlines()[:3]) == (first.stderr, first.stdout.splitlines()[:3])
    assert entries
    assert all(not file.exists() or file.stat().st_size > size // 2 for file, size in entries.items())


def test_a_packed_file_past_the_limit_is_refused_without_being_held(tmp_path, monkeypatch):
    monkeypatch.setattr(formats, "MAX_BYTES", 100 * 2**20)
    (tmp_path / "nodes.csv.gz").write_bytes(gzip.compress(b"0" * 2**20) * 101)
    tracemalloc.start()
    with pytest.raises(InputError, match="over the limit"):
        formats.read_table(tmp_path / "nodes.csv.gz", ())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 25 * 2**20


@pytest.mark.parametrize(("nodes", "classes"), [(200_000, 2), (30_000, 10_000)])
def test_a_graph_without_features_or_with_10_000_classes_is_refused_before_it_trains(monkeypatch, nodes, classes):
    monkeypatch.setattr(memory, "free_host_memory", lambda: 2**30)
    monkeypatch.setattr("jaxcite.fitting.train", lambda *args: pytest.fail("it began to train"))
    data = jaxcite.from_arrays([np.arange(nodes - 1), np.arange(1, nodes)], None, np.arange(nodes) % classes)
    with pytest.raises(InputError, match="GiB of memory"):
        jaxcite.fit("gcn", data)
