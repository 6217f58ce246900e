"""`load_result`: from a folder back to a result."""

import dataclasses
from pathlib import Path
from typing import Any

import jax
import numpy as np
from flax import linen
from flax.traverse_util import flatten_dict
from scipy.special import log_softmax

from jaxcite.errors import InputError, some_of
from jaxcite.jobs.job import Method
from jaxcite.jobs.models import ModelLike, build, field_values, model_class, model_fields, plain
from jaxcite.nn.registry import MODELS, has_users_code
from jaxcite.results.disk import migration, storage
from jaxcite.results.disk.classified import read_classification
from jaxcite.results.disk.folder import RECORD, UNFINISHED, holds_run, holds_search, reading, split_folder
from jaxcite.results.result import Result
from jaxcite.results.tuned_splits import TunedSplits
from jaxcite.training.model_check import shapes_of_params
from jaxcite.training.trainer import probed_nodes

ROUNDING = 2e-3  # In a log probability. Another device or library version stays far below it.


def load_result(folder: str | Path, model: ModelLike | None = None) -> Any:
    """Read what `Result.save` or `--out` wrote: a `Result`, a `Classification`, or `TunedSplits`.

    No code is stored. To apply a module of your own again, pass it, or its class, as `model`. It is refused
    unless it gives the saved predictions from the saved weights.
    """
    if model is None and storage.holds_classification(Path(folder)):
        return read_classification(Path(folder))
    if _holds_tuned_splits(Path(folder)):
        first = load_result(split_folder(Path(folder), 0), model)
        count = first.job.protocol.splits * (first.job.protocol.folds or 1)
        return TunedSplits(
            [first, *(load_result(split_folder(Path(folder), index), model) for index in range(1, count))]
        )
    result = read_result(Path(folder), model)
    had_code = "model" in result.job.method.code
    if model is not None and (
        had_code or has_users_code(result.module) or type(result.module) is not MODELS.get(result.name)
    ):
        _check_is_as_trained(Path(folder), result)
    return result


def load_results(folder: str | Path) -> list[Any]:
    """The run in `folder` and, as `compare --out` leaves them, those below it, simplest model first."""
    folder = Path(folder)
    if _holds_tuned_splits(folder):
        return [load_result(folder)]
    patterns = (f"{above}/{name}" for above in ("*", "*/*") for name in (RECORD, UNFINISHED))
    folders = sorted({path.parent for pattern in patterns for path in folder.glob(pattern)})
    if holds_run(folder) or not folders:
        folders.insert(0, folder)
    rank = {name: index for index, name in enumerate(MODELS)}
    return sorted((read_result(each, None) for each in folders), key=lambda result: rank.get(result.name, len(rank)))


def _holds_tuned_splits(folder: Path) -> bool:
    return holds_search(split_folder(folder, 0)) and not holds_run(folder)


def read_result(folder: Path, model: ModelLike | None) -> Result:
    """As `load_result`, for a model that is known to be the one that was trained."""
    record = storage.read_record(folder)
    trained, method = storage.read_trained(folder, record), record.job.method
    if model is None and "model" not in method.code:
        if method.model not in MODELS:
            raise InputError(f"{folder} holds the model {method.model!r}, which needs a newer jaxcite.")
        model = method.model
    if model is not None:
        with reading(folder / RECORD):
            module = model if isinstance(model, linen.Module) else _rebuilt(model, method, trained.data.num_classes)
        for key, value in plain(field_values(module)).items():
            if method.fields.get(key, value) != value:
                raise InputError(
                    f"{folder} was trained with {key} = {method.fields[key]!r}, but this module has {value!r}."
                )
        trained = dataclasses.replace(trained, model=module, runs=migration.stack_layers(trained.runs, module))
    about = record.seconds, record.versions, record.recipe_notes, record.search
    return Result(trained.job, trained.data, trained.splits, trained.scalers, trained.runs, trained.model, *about)


def _rebuilt(model: ModelLike, method: Method, classes: int) -> linen.Module:
    """From its class, or from the class of a user's layer that a built-in model held."""
    kind = model_class(model)
    fields: dict[str, Any] = {key: kind if value == kind.__name__ else value for key, value in method.fields.items()}
    if method.model in MODELS and kind in fields.values():
        return build(MODELS[method.model], classes, fields)
    if "model" in method.code and kind in MODELS.values():
        raise InputError(f"This run was trained with code of your own. Pass that class, and not {kind.__name__}.")
    # A function was saved by its name alone, so the class's own stands.
    settable = [key for key, field in model_fields(kind).items() if not callable(field.default)]
    return build(kind, classes, {key: method.fields[key] for key in settable if key in method.fields})


def _check_is_as_trained(folder: Path, result: Result) -> None:
    if result.runs.diverged.all():
        return
    run, inference = result.runs[np.flatnonzero(~result.runs.diverged)[:1]], result.inference()
    problem = f"{type(result.module).__name__} is not the module that was trained in {folder}, or has changed since"
    wanted = shapes_of_params(result.module, result.inputs(int(np.argmin(result.runs.diverged))))
    theirs, ours = (
        flatten_dict(jax.tree.map(np.shape, params), sep="/") for params in (run[0].weights["params"], wanted)
    )
    if differing := sorted(name for name in theirs | ours if theirs.get(name) != ours.get(name)):
        raise InputError(f"{problem}: its weights differ in {some_of(differing)}.")
    logs = log_softmax(next(inference.logits(run)), axis=1)
    surest, tolerance = logs.max(axis=1), ROUNDING * max(1, -logs.min() / 10)
    agrees = (np.take_along_axis(logs, run.predictions.T, 1)[:, 0] >= surest - tolerance).all()
    if not agrees or (
        run.probe is not None and not np.allclose(run.probe[0], surest[probed_nodes(len(logs))], 0, tolerance)
    ):
        raise InputError(f"{problem}: from the saved weights it gives other predictions.")
