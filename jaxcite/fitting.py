"""`fit`: from a model and a data set to a result."""

import dataclasses
import inspect
import platform
import sys
import time
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxcite.data.dataset import Dataset, Split
from jaxcite.data.load import as_dataset
from jaxcite.data.scaling import scale
from jaxcite.data.splits import Protocol, SplitKind, fingerprints
from jaxcite.errors import InputError, check_count
from jaxcite.loading import load_result
from jaxcite.nn import MODELS
from jaxcite.progress import progress_bar
from jaxcite.recipes.configure import ModelLike, configure, describe, model_keys, plain
from jaxcite.recipes.recipe import RecipeLike
from jaxcite.results.checkpoint import Checkpoint
from jaxcite.results.result import Result
from jaxcite.training import hosts
from jaxcite.training.model_check import check_model
from jaxcite.training.runs import Runs
from jaxcite.training.sweep import Job, Sweep, train

MAX_RUNS = 100_000


def fit(
    model: ModelLike,
    data: Dataset | str | Path,
    *,
    seeds: int | None = None,
    first_seed: int = 0,
    recipe: RecipeLike = "default",
    split: SplitKind = "public",
    splits: int | None = None,
    folds: int | None = None,
    split_seed: int = 0,
    test_curve: bool = False,
    batch_size: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Train a model from many seeds.

    Args:
        model: One of the names in `nn.MODELS`, such as `gcn`, or a Linen module or its class.
        data: A data set, or a name or path for `load_dataset`.
        seeds: Runs on each split: by default 100 on a single split, and 1 on each of many.
        first_seed: Seeds count up from this one. A run depends on its seed and its split alone.
        recipe: `default`, `paper`, `pyg`, `case-study`, `best`, a TOML file, or a `Search`.
        split: `public`, `random`, `balanced` or `kfold`.
        splits: Draws of a random or balanced split (20), or repeats of k-fold (1).
        folds: Folds in k-fold (10).
        split_seed: Which splits are drawn.
        test_curve: Also record test accuracy at each epoch. It never affects a run.
        batch_size: Runs trained as one. By default it suits the device and its memory.
        out: A folder to save the result in. The same call resumes there after a kill, or
            returns the result if it is finished.
        overwrite: Whether to replace a run that is already in `out`.
        progress: Whether long work shows a progress bar on a terminal.
        **settings: Overrides of the recipe, such as `epochs`, `lr` or `hidden`.

    >>> result = fit("gcn", "synthetic:nodes=300", seeds=2, epochs=20)
    >>> result.runs.curves["val_accuracy"].shape
    (2, 20)
    """
    clock = [time.perf_counter()]
    data = as_dataset(data)
    protocol = Protocol(split, splits, folds, split_seed)
    name, module, training, source, notes = configure(model, data, recipe, split, settings)
    drawn = protocol.draw(data)
    seeds = (100 if len(drawn) == 1 else 1) if seeds is None else seeds
    check_count("seeds", seeds, 1, MAX_RUNS // len(drawn))
    check_count("first_seed", first_seed, 0, 2**32 - seeds)
    if batch_size is not None:
        check_count("batch_size", batch_size, 1, MAX_RUNS)

    features = scale(data.features, training.scaling)
    fingerprint = check_model(module, data, features, drawn[0].train)
    config = plain(
        describe(module)
        | {"model": name, "data": data.name, "synthetic": data.synthetic, "recipe": source.name}
        | {"seeds": seeds, "first_seed": first_seed, "test_curve": test_curve}
        | dataclasses.asdict(protocol)
        | dataclasses.asdict(training)
        | {"model_fingerprint": fingerprint}
    )

    checkpoint = None
    if out is not None:
        with hosts.first_host_first():
            checkpoint = Checkpoint(Path(out), config, fingerprints(data, drawn), overwrite=overwrite)
        if checkpoint.finished:
            if progress:
                print(f"{out} already holds this run, so it was read and not trained again.", file=sys.stderr)
            return load_result(out, module)

    used = [_peeking(each) for each in drawn] if training.select_on_reported_fold else drawn
    sweep = Sweep(module, training, data, features, used, test_curve=test_curve)
    wanted = hosts.own_share([(index, first_seed + seed) for index in range(len(drawn)) for seed in range(seeds)])
    batches = checkpoint.batches() if checkpoint else []
    done = {run for batch in batches for run in zip(batch.split.tolist(), batch.seed.tolist(), strict=True)}
    remaining = [Job(*run) for run in wanted if run not in done]
    clock.append(time.perf_counter())

    def keep(_: Sequence[Job], batch: Runs) -> None:
        batches.append(batch)
        if checkpoint:
            checkpoint.add(batch)

    shown = progress and hosts.is_first_host()
    with progress_bar(f"{name} on {data.title}", len(remaining), enabled=shown) as advance:
        sweep.compile(max(len(remaining), 1), batch_size)
        clock.append(time.perf_counter())
        train({sweep: remaining}, advance, keep)
    runs = hosts.gather(Runs.join(batches))
    clock.append(time.perf_counter())

    seconds = dict(zip(("load", "compile", "train"), np.diff(clock).tolist(), strict=True))
    result = Result(config, data, drawn, runs, module, seconds, _versions(), tuple(notes))
    if checkpoint and hosts.is_first_host():
        result.save(checkpoint.folder, overwrite=overwrite)
        checkpoint.discard()
    hosts.wait_for_all()
    return result


def fit_all(
    models: Sequence[ModelLike], data: Dataset | str | Path, *, out: str | Path | None = None, **options: Any
) -> list[Result]:
    """`fit` several models on the same seeds and splits, ready for `compare`.

    A model's own setting, such as `heads`, goes to the models that have it. With `out`, each run is saved in
    a subfolder named after its model.
    """
    data = as_dataset(data)
    if isinstance(models, str) or not models:
        raise InputError(f"Give a list of models, from: {', '.join(MODELS)}.")
    own_keys = {key for model in models for key in model_keys(model)}
    jobs = {}
    for model in models:  # Refuse a mistake in the last model before training the first.
        given = {key: value for key, value in options.items() if key not in own_keys or key in model_keys(model)}
        settings = {key: value for key, value in given.items() if key not in inspect.signature(fit).parameters}
        name = configure(model, data, given.get("recipe", "default"), given.get("split", "public"), settings).name
        if name in jobs:
            raise InputError(f"{name} is listed twice.")
        jobs[name] = model, given
    return [fit(model, data, out=out and Path(out) / name, **given) for name, (model, given) in jobs.items()]


def _peeking(split: Split) -> Split:
    """The AGNN paper's k-fold: nothing is held out, and the reported fold chooses the epoch."""
    return Split(np.union1d(split.train, split.val), split.test, split.test)


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("jaxcite", "jax", "jaxlib", "flax", "optax", "numpy", "scipy")}
    device = f"{jax.device_count()} × {jax.local_devices()[0].device_kind}"
    return libraries | {"python": platform.python_version(), "device": device}
