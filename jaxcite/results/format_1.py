"""Bringing a run that was saved in format version 1 up to date. The numbers here are those of version 2, for good."""

import dataclasses
from typing import Any

import jax
import numpy as np
from flax import linen

from jaxcite.nn import AGNN, GAT, GCN, MLP
from jaxcite.training.runs import Runs

NEW_SETTINGS = {
    "stack_decay": None,
    "consistency": 0.0,
    "consistency_views": 2,
    "consistency_temperature": 0.5,
    "consistency_warmup": 0,
}
MOST_UNROLLED = 6


def upgrade_record(record: dict[str, Any]) -> dict[str, Any]:
    return record | {"config": NEW_SETTINGS | record["config"]}


def stack_layers(runs: Runs, model: linen.Module | None) -> Runs:
    """Stack the weights of the layers that a deep built-in model, or a subclass, scans over, unless they are."""
    if not isinstance(model, MLP | GCN | GAT | AGNN) or model.layers <= MOST_UNROLLED:
        return runs
    if isinstance(model, AGNN):
        kind, scanned = "step", range(len(model.fixed_betas), model.layers)
    else:
        kind, scanned = "layer", range(1, model.layers - 1)
    params, names = dict(runs.weights["params"]), [f"{kind}_{index}" for index in scanned]
    rewritten = type(model).__call__ not in (MLP.__call__, GCN.__call__, GAT.__call__, AGNN.__call__)
    if names and params.keys() >= set(names) and not rewritten:
        params["LayerStack_0"] = {kind: jax.tree.map(lambda *arrays: np.stack(arrays, 1), *map(params.pop, names))}
    return dataclasses.replace(runs, weights=runs.weights | {"params": params})
