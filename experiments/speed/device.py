"""The whole check of a GPU, in one command, into results/device-NAME.json, which the docs' tables read.

It times the nine cells beside CUDA-graphed PyG, sets their accuracy beside the CPU's, trains a seed twice, and times a
wide model in each precision. `--device cpu` rehearses it beside tuned PyG. Beyond JAX, Flax, optax, torch and PyG:

    pip install --no-deps . && pip install jaxtyping lazy-loader platformdirs psutil safetensors
"""

import argparse
import os
import re
import sys
from typing import Any

import jax
import numpy as np

from experiments.harness import Experiment
from experiments.peer.call import MODELS, TORCH_PYTHON, pyg_seconds_an_epoch
from experiments.speed.residual import PRECISIONS, WIDE
from experiments.speed.training import EPOCHS, SEEDS

PEERS = {"cuda": "graphed", "cpu": "tuned"}
PEER_SEEDS = 3


def take_device(args: argparse.Namespace) -> str:
    """Keep JAX to the device that was asked for, and name the result file after it."""
    os.environ["XLA_PYTHON_CLIENT_PREALLOCATE"] = "false"  # PyG needs some of the memory.
    jax.config.update("jax_platforms", args.device)
    jax.config.update("jax_enable_compilation_cache", False)
    try:
        kind = jax.devices()[0].device_kind
    except RuntimeError, AssertionError:
        sys.exit("JAX sees no GPU. Install the `cuda` extra, or rehearse with --device cpu.")
    return "device-" + re.sub(r"\W+", "-", kind.lower())


def side_by_side(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    """The second sweep is timed, as PyG is after its warm-up. It also shows how far the seeds repeat."""
    first, second = (experiment.fit(model, data, recipe="pyg", seeds=SEEDS, progress=False) for _ in range(2))
    python, device = experiment.args.torch_python, experiment.args.device
    epochs = 5 if experiment.quick else EPOCHS
    an_epoch = pyg_seconds_an_epoch(python, model, data, PEER_SEEDS, epochs, variant=PEERS[device], device=device)
    gaps = np.abs(first.test_accuracy.per_seed - second.test_accuracy.per_seed)
    return {
        "device": first.versions["device"],
        "compile": first.seconds["compile"],
        "train": second.seconds["train"],
        "pyg": an_epoch * SEEDS * EPOCHS,
        "accuracy": first.test_accuracy.mean,
        "repeated": float((first.runs.predictions == second.runs.predictions).all(axis=1).mean()),
        "largest gap": float(gaps.max()),
    }


def wide(experiment: Experiment, precision: str) -> dict[str, Any]:
    options = {"hidden": 2 * WIDE, "layers": 3, "epochs": 100, "seeds": 10, "precision": precision}
    result = experiment.fit("resgnn", experiment.datasets[-1], progress=False, recipe="pyg", **options)
    return result.seconds | {"accuracy": result.test_accuracy.mean}


def main() -> None:
    devices = {"choices": list(PEERS), "default": "cuda"}
    experiment = Experiment(take_device, __doc__, torch_python=TORCH_PYTHON, device=devices)
    for data in experiment.datasets:
        for model in MODELS[:1] if experiment.quick else MODELS:
            experiment.cell(f"{model} {data}", side_by_side, experiment, model, data)
    for precision in PRECISIONS:
        experiment.cell(precision, wide, experiment, precision)


if __name__ == "__main__":
    main()
