import functools
import gc
import os
import shlex
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

import jaxcite
from jaxcite.cache import cache_folder
from jaxcite.cli import jax_settings
from jaxcite.cli.main import main
from jaxcite.data.benchmarks.registry import BENCHMARKS

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=25)
settings.load_profile("seeded")

# Most of the tests' time goes to tracing and compiling. `fit` passes its own level, so it runs as it does for users.
os.environ["XLA_FLAGS"] = "--xla_backend_optimization_level=0 " + os.environ.get("XLA_FLAGS", "")
gc.set_threshold(500_000)

BENCHMARK_FILES = Path(os.environ.get("JAXCITE_DATA") or cache_folder("planetoid")).resolve()


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail the run if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter.stats.get("skipped"):
        reporter.write_line("\nA test was skipped, which --no-skips forbids.", red=True)
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def private_folders(tmp_path_factory):
    """Tests write nothing to the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("JAXCITE_DATA", str(BENCHMARK_FILES))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def real():
    """Loads a real data set, and skips the test where that would take a download."""

    @functools.cache
    def load(name):
        if not all((BENCHMARK_FILES / file).exists() for file in BENCHMARKS[name].checksums):
            pytest.skip(f"the real {name} is not here: set JAXCITE_DATA, and run `jaxcite info {name}` once")
        return jaxcite.load_dataset(name)

    return load


@pytest.fixture(scope="session")
def small():
    """A graph that trains in a moment, and whose splits are small enough to gain from cropping."""
    data = jaxcite.synthetic(nodes=400, edges=600, features=60, classes=3, words=6, signal=0.4, off_topic=0)
    split = jaxcite.Split(np.arange(24), np.arange(24, 64), np.arange(64, 200))
    return jaxcite.Dataset("small", data.graph, data.features, data.labels, data.class_names, split)


@pytest.fixture(scope="session")
def fitted(small):
    """Six seeds of a model on `small`, trained once for all tests."""
    return functools.cache(lambda model: jaxcite.fit(model, small, seeds=6, epochs=50))


@pytest.fixture
def call(capsys, monkeypatch, tmp_path):
    """Runs a command in this process, whose JAX settings it leaves alone."""
    monkeypatch.setattr(jax_settings, "_keep_compilations", lambda: None)
    monkeypatch.chdir(tmp_path)

    def run(line):
        main(shlex.split(line))
        return capsys.readouterr()

    return run
