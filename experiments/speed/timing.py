"""Timing the `jaxcite` command in a process of its own."""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

import jax


def keep_to_the_cpu() -> None:
    """In this process and those that it starts, also on a machine that has a GPU."""
    os.environ["JAX_PLATFORMS"] = "cpu"
    jax.config.update("jax_platforms", "cpu")


def timed_command(line: str, cache: str | None = None) -> dict[str, Any]:
    """Run `jaxcite LINE`, with an empty compilation cache unless one is given. Peak memory is in GiB."""
    with tempfile.TemporaryDirectory() as empty:
        environment = os.environ | {
            "JAX_COMPILATION_CACHE_DIR": cache or empty,
            "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        }
        start = time.perf_counter()
        command = [sys.executable, "-m", "jaxcite", *line.split()]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            output = process.stdout and process.stdout.read()
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise subprocess.CalledProcessError(status, command)
    measured = {"wall": time.perf_counter() - start, "memory": usage.ru_maxrss / 2**20}
    if line.startswith("run"):
        result = json.loads(output or "")
        measured |= result["seconds"] | {"epochs": sum(result["runs"]["epochs"]), "jax": result["versions"]["jax"]}
        measured |= {"accuracy": result["test_accuracy"]["mean"], "device": result["versions"]["device"]}
    elif line.startswith("tune"):
        result = json.loads(output or "")
        measured |= result["search"]["seconds"] | {"accuracy": result["test_accuracy"]["mean"]}
    return measured


def cores() -> int:
    return os.process_cpu_count() or 1
