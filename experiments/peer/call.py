"""Calling the PyTorch side, which may live in another environment."""

import json
import statistics
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path
from typing import Any

TOP = Path(__file__).parents[2]
MODELS = ("gcn", "gat", "agnn")
TORCH_PYTHON = {"default": sys.executable, "help": "a Python that has torch and torch_geometric"}


def train_in_pyg(
    python: str, model: str, data: str, seeds: Iterable[int], epochs: int, **options: str
) -> list[dict[str, Any]]:
    """Each seed's score and time. `options` are the flags of train.py."""
    flags = [part for name, value in options.items() for part in (f"--{name}", value)]
    command = [python, "-m", "experiments.peer.train", model, data, *flags, "--epochs", epochs, "--seeds", *seeds]
    output = subprocess.check_output(list(map(str, command)), cwd=TOP, text=True)
    return sorted(map(json.loads, output.splitlines()), key=lambda run: run["seed"])


def pyg_seconds_an_epoch(python: str, model: str, data: str, seeds: int, epochs: int, **options: str) -> float:
    """The median over some short runs, divided by the runs that go on side by side."""
    runs = train_in_pyg(python, model, data, range(seeds), epochs, **options)
    return statistics.median(run["seconds"] / run["workers"] for run in runs) / epochs
