"""`fit`: from a model and a data set to a result."""

import platform
import re
import sys
import time
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import jax

from jaxcite.data.load import DataLike, as_dataset
from jaxcite.data.protocol import Protocol, SplitKind
from jaxcite.data.split import SplitLike
from jaxcite.declarations import declarations, parse, take
from jaxcite.errors import InputError, check_count
from jaxcite.jobs.configure import configure, ground_of
from jaxcite.jobs.job import MAX_RUNS, Job, Method, Repeats, as_dict, fingerprints
from jaxcite.jobs.models import ModelLike, model_name, share_out
from jaxcite.nn.registry import MODELS
from jaxcite.ops import backend
from jaxcite.progress import progress_bar
from jaxcite.recipes.recipe import RecipeLike
from jaxcite.results.disk.checkpoint import Checkpoint
from jaxcite.results.loading import read_result
from jaxcite.results.result import Result
from jaxcite.training import hosts
from jaxcite.training.hooks import Hooks, Loss, Optimizer
from jaxcite.training.runs import Runs
from jaxcite.training.sweep import check_room_for_results, compile_sweep, train
from jaxcite.training.workload import Checked, Ticket, check, prepare, ticket

Variant = ModelLike | Mapping[str, Any]


def fit(
    model: ModelLike,
    data: DataLike,
    *,
    seeds: int | None = None,
    recipe: RecipeLike = "default",
    split: SplitKind | SplitLike = "public",
    loss: Loss | None = None,
    optimizer: Optimizer | None = None,
    batch_size: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Result:
    """Train a model from many seeds. A run depends on its seed and its split alone.

    Args:
        model: One of the names in `nn.MODELS`, or a Linen module or its class.
        data: A data set, or a name or path for `load_dataset`.
        seeds: Runs on each split: by default 100 on a single split, and 1 on each of many.
        recipe: `default`, `paper`, `pyg`, `case-study`, `best`, a TOML file, or a `Search`.
        split: `public`, `random`, `balanced` or `kfold`; or a `Split`, or a list of them.
        loss: In place of cross-entropy, a function from logits and class indices to each node's loss.
        optimizer: In place of Adam and the recipe's decay, a function from the learning rate to an optax
            transformation.
        batch_size: Runs trained as one. By default it suits the device and its memory.
        out: A folder to save the result in. The same call resumes there after a kill, or
            returns the result if it is finished.
        overwrite: Whether to replace a run that is already in `out`.
        progress: Whether long work shows a progress bar on a terminal.
        **settings: Whatever else `jaxcite run --help` lists: `first_seed`, `test_curve`, `splits`, `folds`,
            `split_seed`, `only_split`, `train_per_class` and `val_per_class`; and overrides of the recipe, such as
            `metric`, `epochs`, `lr` or `hidden`.

    >>> result = fit("gcn", "synthetic:nodes=300", seeds=2, epochs=20)
    >>> result.runs.curves["val_accuracy"].shape
    (2, 20)
    """
    options: dict[str, Any] = {"seeds": seeds, "recipe": recipe, "split": split, "loss": loss, "optimizer": optimizer}
    with hosts.together():
        order = _order(
            model, data, batch_size=batch_size, out=out, overwrite=overwrite, progress=progress, **options | settings
        )
    return _carry_out(order)


def fit_all(
    models: Sequence[ModelLike] | Mapping[str, Variant],
    data: DataLike | Sequence[DataLike],
    *,
    out: str | Path | None = None,
    **options: Any,
) -> Any:
    """`fit` several models on the same seeds and splits, ready for `compare`. All are checked before any trains.

    Args:
        models: A list; or a dict of names, each with a model or with a dict of `fit`'s arguments, such as
            `{"model": Mine, "recipe": "paper"}`, which beat `data` and `options`.
        data: One data set, or a list of them.
        out: A folder, which gets a subfolder for each model, within one for each of several data sets.
        **options: `fit`'s. A model's own setting, such as `heads`, goes to the models that have it, and
            `directed` to those that can use it.

    Returns:
        For a list, a list of results. For a dict, a dict of results or, on several data sets, of lists of them.
    """
    variants, on_one = _variants(models), isinstance(data, DataLike)
    shares = share_out(options, [variant["model"] for variant in variants.values()])
    orders = []
    with hosts.together():
        datasets = [
            as_dataset(each) for each in (data if isinstance(data, Sequence) and not isinstance(data, str) else [data])
        ]
        for dataset, place in zip(datasets, _folder_names([each.name for each in datasets]), strict=True):
            for (name, variant), given, leaf in zip(
                variants.items(), shares, _folder_names(list(variants)), strict=True
            ):
                folder = None if out is None else Path(out) / ("" if on_one else place) / leaf
                arguments: dict[str, Any] = {"data": dataset, "out": folder}
                orders.append((name, _order(**arguments | given | variant)))
    results = []
    while orders:  # An order holds its scaled features, so each is let go once it is carried out.
        name, order = orders.pop(0)
        results.append((name, _carry_out(order)))
    if not isinstance(models, Mapping):
        return [result for _, result in results]
    return dict(results) if on_one else {name: [each for owner, each in results if owner == name] for name in variants}


def compile_for(
    devices: Sequence[Any], memory: int, model: ModelLike, data: DataLike, **options: Any
) -> dict[str, jax.stages.Compiled]:
    """The programs that `fit` would run on devices that this machine need not have, to read the compiler's counts.

    Args:
        devices: Such as those of a topology from `jax.experimental.topologies`.
        memory: The bytes that each has.
        **options: `fit`'s.

    Returns:
        `start`, which draws the weights of a batch of runs; `advance`, a loop over epochs; and `predict`.
    """
    order = _order(model, data, **options)
    runs = len(order.checked.splits) * len(order.job.repeats.each_seed())
    before = backend.described.set(backend.Described(devices, memory))
    try:
        return compile_sweep(prepare(order.checked), runs, order.batch_size).programs._asdict()
    finally:
        backend.described.reset(before)


class _Order(NamedTuple):
    """A job that is known to be sound, and what is to become of it."""

    job: Job
    checked: Checked
    notes: list[str]
    batch_size: int | None
    checkpoint: Checkpoint | None
    overwrite: bool
    progress: bool
    seconds: float


def _order(
    model: ModelLike,
    data: DataLike,
    *,
    recipe: RecipeLike = "default",
    loss: Loss | None = None,
    optimizer: Optimizer | None = None,
    batch_size: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> _Order:
    start, hooks = time.perf_counter(), Hooks(loss, optimizer)
    ground = ground_of(as_dataset(data), take(Protocol, options))
    repeats = parse(Repeats, take(Repeats, options)).settled(len(ground.splits))
    overrides = {
        key: value for key, value in options.items() if key not in declarations(Protocol) | declarations(Repeats)
    }
    chosen = configure(model, ground, recipe, overrides, hooks)
    if batch_size is not None:
        check_count("batch_size", batch_size, 1, MAX_RUNS)
    checked = check(chosen.model, chosen.settings, hooks, ground.data, ground.splits)
    method, dataset = Method.of(checked), ground.data
    identity = fingerprints(dataset, ground.splits, method)
    job = Job(method, dataset.name, dataset.synthetic, chosen.recipe.name, ground.protocol, repeats, identity)
    checkpoint = None if out is None else Checkpoint(Path(out), as_dict(job), overwrite=overwrite)
    return _Order(job, checked, chosen.notes, batch_size, checkpoint, overwrite, progress, time.perf_counter() - start)


def _carry_out(order: _Order) -> Result:
    checked, checkpoint = order.checked, order.checkpoint
    if checkpoint and checkpoint.finished:
        if order.progress:
            print(f"{checkpoint.folder} already holds this run, so it was read and not trained again.", file=sys.stderr)
        return read_result(checkpoint.folder, checked.model)

    with hosts.together():
        if checkpoint and hosts.is_first_host():
            checkpoint.claim()
    with hosts.together():
        own, seconds = _train_own_share(order)
    trained = order.job, checked.data, tuple(checked.splits), checked.scalers, hosts.gather(own), checked.model
    result = Result(*trained, seconds, _versions(), tuple(order.notes))
    with hosts.together():
        if checkpoint and hosts.is_first_host():
            result.save(checkpoint.folder, overwrite=order.overwrite)
            checkpoint.discard()
    return result


def _train_own_share(order: _Order) -> tuple[Runs, dict[str, float]]:
    """This host's runs, those from the checkpoint included, and the time that each step took."""
    job, checked, checkpoint, start = order.job, order.checked, order.checkpoint, time.perf_counter()
    workload = prepare(checked, test_curve=job.repeats.test_curve)
    wanted = [(split, seed) for split in range(len(checked.splits)) for seed in job.repeats.each_seed()]
    batches = list(map(Runs.from_arrays, checkpoint.parts().values())) if checkpoint else []
    done = {run for batch in batches for run in zip(batch.split.tolist(), batch.seed.tolist(), strict=True)}
    remaining = [
        ticket(*run, checked.model, checked.settings, checked.findings.traced)
        for run in hosts.own_share(wanted)
        if run not in done
    ]
    prepared = time.perf_counter()

    def keep(_: Sequence[Ticket], batch: Runs) -> None:
        batches.append(batch)
        if checkpoint:
            checkpoint.add(f"split-{batch.split[0]}-seed-{batch.seed[0]}", batch.to_arrays())

    shown = order.progress and hosts.is_first_host()
    with progress_bar(f"{job.method.model} on {checked.data.title}", len(remaining), enabled=shown) as advance:
        sweep = compile_sweep(workload, max(len(remaining), 1), order.batch_size)
        check_room_for_results(sweep, len(wanted))
        compiled = time.perf_counter()
        train({sweep: remaining}, advance, keep)
    runs = Runs.join(batches)
    load = order.seconds + prepared - start
    return runs, {"load": load, "compile": compiled - prepared, "train": time.perf_counter() - compiled}


def _variants(models: Sequence[ModelLike] | Mapping[str, Variant]) -> dict[str, dict[str, Any]]:
    """Each one's name, and its own arguments for `fit`."""
    if not isinstance(models, Mapping | Sequence) or isinstance(models, str) or not models:
        raise InputError(f"Give a list or a dict of models, from: {', '.join(MODELS)}.")
    if not isinstance(models, Mapping):
        names = list(map(model_name, models))
        if repeated := [name for name in names if names.count(name) > 1]:
            raise InputError(f"{repeated[0]} is listed twice. To compare its variants, name them in a dict.")
        models = dict(zip(names, models, strict=True))
    variants = {name: dict(each) if isinstance(each, Mapping) else {"model": each} for name, each in models.items()}
    if lacking := [name for name, variant in variants.items() if "model" not in variant]:
        raise InputError(f"The variant {lacking[0]!r} needs the key 'model'.")
    return variants


def _folder_names(names: Sequence[object]) -> list[str]:
    """A plain name for each, different from the others even where letter case does not count."""
    found: list[str] = []
    for name in names:
        plain = re.sub(r"[^\w.=-]+", "-", str(name)).strip("-.")[-100:] or "run"
        while plain.casefold() in map(str.casefold, found):
            plain += "+"
        found.append(plain)
    return found


def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("jaxcite", "jax", "jaxlib", "flax", "optax", "numpy", "scipy")}
    device = f"{jax.device_count()} × {jax.local_devices()[0].device_kind}"
    return libraries | {"python": platform.python_version(), "device": device}
