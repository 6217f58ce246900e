"""`load_result`: from a folder back to a result."""

from pathlib import Path

from jaxcite.errors import InputError
from jaxcite.nn import MODELS
from jaxcite.recipes.configure import ModelLike, build_as_saved, describe
from jaxcite.results import format_1, storage
from jaxcite.results.result import Result
from jaxcite.results.search import Search


def load_result(folder: str | Path, model: ModelLike | None = None) -> Result:
    """Read what `Result.save` or `--out` wrote.

    No code is stored. To apply a module of your own again, pass it, or its class, as `model`.
    """
    record, data, splits, runs = storage.read_run(Path(folder))
    config = record["config"]
    if model is None and config["model_fingerprint"] is None:
        if config["model"] not in MODELS:
            raise InputError(f"{folder} holds the model {config['model']!r}, which needs a newer jaxcite.")
        model = config["model"]
    module = None if model is None else build_as_saved(model, data, config)
    for key, value in describe(module).items() if module else ():
        if config.get(key, value) != value:
            raise InputError(f"{folder} was trained with {key} = {config[key]!r}, but this module has {value!r}.")
    runs = format_1.stack_layers(runs, module)
    search = Search.from_dict(record["search"]) if "search" in record else None
    notes = tuple(record["recipe_notes"])
    return Result(config, data, splits, runs, module, record["seconds"], record["versions"], notes, search)


def load_results(folder: str | Path) -> list[Result]:
    """The run in `folder` and, as `compare --out` leaves them, those in its subfolders, simplest model first."""
    folder = Path(folder)
    inside = {path.parent for name in (storage.RECORD, storage.UNFINISHED) for path in folder.glob(f"*/{name}")}
    folders = [folder] * (storage.holds_run(folder) or not inside) + sorted(inside)
    rank = {name: index for index, name in enumerate(MODELS)}
    return sorted(map(load_result, folders), key=lambda result: rank.get(result.name, len(rank)))
