"""Bringing a run that was saved in format version 1 up to date. The numbers here are those of version 2, for good."""

import dataclasses
from typing import Any

import jax
import numpy as np

from jaxcite.training.runs import Runs

NEW_SETTINGS = {"stack_decay": None, "consistency": 0.0, "consistency_views": 2, "consistency_temperature": 0.5}
MOST_UNROLLED = 6


def upgrade_record(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"config": NEW_SETTINGS | record["config"]}


def upgrade_runs(runs: Runs, config: dict[str, Any]) -> Runs:
    """Stack the weights of those layers that a deep built-in model scans over."""
    if config["model_fingerprint"] is not None or config.get("layers", 0) <= MOST_UNROLLED:
        return runs
    if config["model"] == "agnn":
        kind, scanned = "step", range(len(config["fixed_betas"]), config["layers"])
    else:
        kind, scanned = "layer", range(1, config["layers"] - 1)
    params = dict(runs.weights["params"])
    if layers := [params.pop(f"{kind}_{index}") for index in scanned]:
        params["stack"] = {kind: jax.tree.map(lambda *arrays: np.stack(arrays, axis=1), *layers)}
    return dataclasses.replace(runs, weights=runs.weights | {"params": params})
