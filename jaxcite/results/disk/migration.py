"""Bringing runs of formats 1 and 2, and searches of format 1, up to date.

The names and numbers here are those formats', for good.
"""

import dataclasses
from typing import Any

import numpy as np
from flax import linen

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Scaler, Standardise, Step, UnitRows, dense
from jaxcite.data.scaling import medians
from jaxcite.nn.traits import traits_of
from jaxcite.training.runs import Runs

TRAINING = (
    *("epochs", "lr", "decay", "decay_kind", "eps", "decay_on", "selection", "patience", "window", "scaling"),
    *("inductive", "select_on_reported_fold"),
)
NEW_IN_FORMAT_2 = ("stack_decay", "consistency", "consistency_views", "consistency_temperature", "consistency_warmup")
PROTOCOL = ("split", "splits", "folds", "split_seed")
REPEATS = ("seeds", "first_seed", "test_curve")
NAMES = ("data", "synthetic", "recipe")
LEADERS = 4
BENCHMARKS = ("cora", "citeseer", "pubmed")
TOKENISER = {"word": r"[\p{L}\p{N}_]{2,}", "normal_form": None, "unspaced": None}


def job_of_run(record: dict[str, Any]) -> dict[str, Any]:
    """From the flat `config`, in which every key that is not one of these is a field of the model."""
    config = dict(record["config"])
    job = _popped(config, NAMES) | {"protocol": _popped(config, PROTOCOL), "repeats": _popped(config, REPEATS)}
    model, fingerprint = config.pop("model"), config.pop("model_fingerprint")
    training = TRAINING if record["format_version"] == 1 else TRAINING + NEW_IN_FORMAT_2
    return job | {"method": _method(model, fingerprint, config, training), "fingerprints": record["fingerprints"]}


def job_of_search(job: dict[str, Any]) -> dict[str, Any]:
    method = _method(job["model"], job["model_fingerprint"], dict(job["settings"]), TRAINING + NEW_IN_FORMAT_2)
    budget = {key: job[key] for key in ("seeds", "prune", "round_size", "search_seed")} | {"leaders": LEADERS}
    return {"method": method, "fingerprints": job["fingerprints"], "space": job["space"], "budget": budget}


def data_of_run(
    arrays: dict[str, np.ndarray], description: dict[str, Any], names: dict[str, Any]
) -> tuple[dict[str, np.ndarray], dict[str, Any], dict[str, Any]]:
    origin = dict(names["origin"])
    if encoding := origin["encoding"]:  # A category was a word of the text.
        origin["encoding"] = encoding | {"tags": encoding["categories"], "categories": {}, "tokeniser": TOKENISER}
    is_benchmark = description["name"] in BENCHMARKS and origin["cleaning"] is None
    if is_benchmark:
        origin["benchmark"] = description["name"]
    return (
        {name.replace("data/split/", "data/splits/0/"): array for name, array in arrays.items()},
        description | {"metric": "accuracy", "published_splits": is_benchmark},
        names | {"origin": origin},
    )


def scaler_of_run(data: Dataset, scaling: str) -> Scaler:
    """The scaling that these formats did not save, but worked out from the saved features each time."""
    x, fill = data.features, medians(data, np.arange(data.num_nodes))
    if scaling == "none":
        return Scaler(fill, ())
    if scaling != "auto":
        return Scaler(fill, (UnitRows(np.arange(x.shape[1]), np.array(1 if scaling == "l1" else 2)),))
    filled = (x != 0).sum(axis=0) / x.shape[0]
    measured = (filled >= 0.9) | (((x < 0).sum(axis=0) > 0) & (filled >= 0.5))
    steps: list[Step] = []
    if not measured.all():
        steps.append(UnitRows(np.flatnonzero(~measured), np.array(2)))
    if measured.any():
        known = dense(x[:, measured])
        mean, spread = known.mean(axis=0, dtype=np.float64), known.std(axis=0, dtype=np.float64)
        count, constant = measured.sum() if measured.all() else max(measured.sum(), 16), spread <= 1e-7 * np.abs(mean)
        centre, spread = np.where(constant, 0, mean), np.where(constant, np.abs(mean), spread) * count**0.5
        steps.append(Standardise(np.flatnonzero(measured), centre.astype(np.float32), spread.astype(np.float32)))
    return Scaler(fill, tuple(steps))


def stack_layers(runs: Runs, model: linen.Module) -> Runs:
    """Format 1 held each layer of a deep built-in model, or of a subclass that calls as it does, by itself."""
    repeated, params = traits_of(model).repeated, runs.weights["params"]
    calls_as_built_in = type(model).__call__.__module__.startswith("jaxcite.nn.")
    if repeated is None or not (repeated.is_scanned and calls_as_built_in and params.keys() >= set(repeated.names)):
        return runs
    return dataclasses.replace(runs, weights=runs.weights | {"params": repeated.as_scanned(params)})


def _method(model: str, fingerprint: str | None, settings: dict[str, Any], training: tuple[str, ...]) -> dict[str, Any]:
    code = {} if fingerprint is None else {"model": fingerprint}
    if settings.keys() >= {"node_dropout", "input_dropout", "batch_norm"}:  # GRAND, which had one order only.
        settings |= {"order": "cheap" if settings["batch_norm"] else "auto", "initializer": "glorot"} | settings
    return {"model": model, "training": _popped(settings, training), "fields": settings, "code": code}


def _popped(source: dict[str, Any], keys: tuple[str, ...]) -> dict[str, Any]:
    return {key: source.pop(key) for key in keys}
