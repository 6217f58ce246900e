"""Several devices, and several processes, give each seed the result that one device gives it."""

import json
import os
import signal
import socket
import subprocess
import sys
import time

import pytest

import jaxcite
from jaxcite.cli.jax_settings import own_gpus
from tests.helpers import assert_same_runs

DATA = "synthetic:nodes=3000,edges=2000,features=60,classes=3,words=6"
ON_CPU = {"JAX_PLATFORMS": "cpu"}


def command(model, out, **options):
    flags = [part for name, value in options.items() for part in (f"--{name.replace('_', '-')}", str(value))]
    return [sys.executable, "-m", "jaxcite", "run", model, DATA, "--out", out, "--json", *flags]


@pytest.mark.parametrize(
    ("model", "options"), [("gat", {"seeds": 7}), ("gcn", {"split": "random", "splits": 5, "batch_size": 6})]
)
def test_three_devices(tmp_path, model, options):
    options = options | {"epochs": 60, "patience": 10}
    environment = os.environ | ON_CPU | {"JAX_NUM_CPU_DEVICES": "3"}
    subprocess.run(command(model, tmp_path, **options), env=environment, check=True)
    spread = jaxcite.load_result(tmp_path)
    assert spread.versions["device"].startswith("3 ×")
    assert_same_runs(spread.runs, jaxcite.fit(model, DATA, **options).runs)


@pytest.fixture
def slurm():
    """Starts a command for each of two ranks, as `srun` would."""
    # JAX's CPU collectives listen at the address of the host's name, and these tests stay on loopback.
    if not socket.gethostbyname(socket.gethostname()).startswith("127."):
        pytest.skip("this host's name is not a loopback address")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    job = {"SLURM_JOB_ID": "1", "SLURM_STEP_NODELIST": "127.0.0.1", "SLURM_NTASKS": "2", "SLURM_LOCALID": "0"}
    job |= {"JAX_COORDINATOR_ADDRESS": address, "JAX_COORDINATOR_BIND_ADDRESS": address}
    environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()} | ON_CPU | job
    processes = []

    def start(*lines):
        for rank, line in enumerate(lines):
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
            processes.append(
                subprocess.Popen([*line, "--distributed"], env=environment | {"SLURM_PROCID": str(rank)}, **pipes)
            )
        return processes

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.mark.parametrize("seeds", [5, 1])
def test_two_processes_under_slurm(slurm, tmp_path, seeds):
    options = {"seeds": seeds, "epochs": 60, "patience": 10}
    processes = slurm(*[command("gcn", tmp_path, **options)] * 2)
    first, second = (process.communicate(timeout=180)[0] for process in processes)
    assert [process.returncode for process in processes] == [0, 0]
    assert json.loads(first)["versions"]["device"].startswith("2 ×")
    assert second == ""
    assert_same_runs(jaxcite.load_result(tmp_path).runs, jaxcite.fit("gcn", DATA, **options).runs)


def test_a_host_that_finishes_long_after_the_other_loses_nothing(slurm):
    arguments = ["run", "lp", DATA, "--seeds", "2", "--json"]
    late = (
        "import time; from jaxcite import fitting; from jaxcite.cli.main import main; train = fitting.train\n"
        "fitting.train = lambda *args: (time.sleep(40), train(*args)); main()"
    )
    processes = slurm([sys.executable, "-m", "jaxcite", *arguments], [sys.executable, "-c", late, *arguments])
    assert json.loads(processes[0].communicate(timeout=180)[0])["runs"]["seed"] == [0, 1]
    assert processes[1].wait(60) == 0


def test_an_error_on_the_first_host_stops_the_others_with_its_message(slurm, tmp_path):
    (tmp_path / "taken").touch()
    processes = slurm(command("lp", tmp_path / "taken"), command("lp", tmp_path / "free"))
    assert "Process 0 failed, so this one stops too" in processes[1].communicate(timeout=120)[1]
    assert [process.wait(60) for process in processes] == [2, 2]


def test_sigterm_ends_a_distributed_job(slurm, tmp_path):
    processes = slurm(*[command("mlp", tmp_path, seeds=100_000, hidden=2)] * 2)
    while not (tmp_path / "unfinished-run").exists():
        assert processes[0].poll() is None
        time.sleep(0.05)
    for process in processes[::-1]:
        process.terminate()
    assert processes[0].wait(20) == -signal.SIGTERM


@pytest.mark.parametrize(
    ("visible", "tasks", "local", "more", "gpus"),
    [
        ("0,1,2,3", "1(x2)", 0, {}, [0, 1, 2, 3]),
        ("0,1,2,3", "4,2(x2)", 1, {"SLURM_NODEID": "2"}, [1, 3]),
        ("0,1,2,3", "4", 3, {}, [3]),
        ("5", "4", 3, {}, [0]),
        ("2,3", "2", 1, {"SLURM_GPUS_PER_TASK": "2"}, [0, 1]),
        ("0,1", "1", 0, {"JAX_LOCAL_DEVICE_IDS": "1"}, None),
    ],
)
def test_under_slurm_the_processes_of_a_node_share_all_of_its_gpus(visible, tasks, local, more, gpus):
    environment = {"CUDA_VISIBLE_DEVICES": visible, "SLURM_STEP_TASKS_PER_NODE": tasks, "SLURM_LOCALID": str(local)}
    assert own_gpus(environment | more) == gpus
