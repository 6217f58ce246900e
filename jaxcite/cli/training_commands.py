"""The commands that train: `run`, `compare` and `tune`. Their flags come from the declared settings."""

import dataclasses
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

import jaxcite
from jaxcite.cli.flags import Reading, Switch, flag_group, keywords
from jaxcite.cli.jax_settings import prepare_jax
from jaxcite.cli.own_code import resolved
from jaxcite.cli.printing import show
from jaxcite.data.columns import Columns
from jaxcite.data.dataset import Dataset
from jaxcite.data.protocol import Protocol
from jaxcite.declarations import Declaration, declarations
from jaxcite.errors import InputError, check_choice
from jaxcite.jobs.job import Repeats
from jaxcite.jobs.models import model_fields
from jaxcite.nn.registry import MODELS, USUALLY_COMPARED
from jaxcite.outputs import check_output
from jaxcite.recipes.recipe import FILE_IN_FOLDER, NAMES
from jaxcite.search.budget import Budget
from jaxcite.table import SUFFIXES
from jaxcite.training import hosts
from jaxcite.training.settings import Settings

MODEL_HELP = f"{', '.join(MODELS)}; or your own module, as file.py:Class."
Model = Annotated[str, Parameter(help=MODEL_HELP)]
Data = Annotated[str, Parameter(help="A benchmark that `info` lists, synthetic, an export, a graph file or a folder.")]
Recipe = Annotated[str, Parameter(help=f"{', '.join(NAMES)}, or a TOML file.")]
Largest = Annotated[Switch, Parameter(help="Keep only the largest connected part of the graph.")]
Distributed = Annotated[Switch, Parameter(help="Share the runs among the processes of a Slurm, MPI or TPU job.")]
BatchSize = Annotated[int | None, Parameter(help="Runs trained as one. By default it suits the device and its memory.")]
Json = Annotated[Switch, Parameter(help="Print one JSON object instead.")]


def run(
    model: Model,
    data: Data,
    /,
    *,
    recipe: Recipe = "default",
    runs: Any = None,
    training: Any = None,
    fields: Any = None,
    reading: Reading = None,
    largest_component: Largest = False,
    batch_size: BatchSize = None,
    out: Path | None = None,
    overwrite: Switch = False,
    distributed: Distributed = False,
    json: Json = False,
) -> None:
    """Train one model from many seeds.

    Args:
        out: A folder to save the run in. The same command resumes there after a kill.
        overwrite: Replace a run that is already in that folder.
    """
    prepare_jax(distributed)
    start = time.perf_counter()
    with hosts.together():
        dataset = _load(data, reading, largest_component)
    loading, options = time.perf_counter() - start, _options(runs, training, fields)
    result = jaxcite.fit(
        resolved(model), dataset, recipe=recipe, batch_size=batch_size, out=out, overwrite=overwrite, **options
    )
    result = dataclasses.replace(result, seconds=result.seconds | {"load": result.seconds["load"] + loading})
    show(result.to_dict() if json else result.summary(), result.notes)


def compare(
    *data: Data,
    models: str = ",".join(USUALLY_COMPARED),
    recipe: Recipe = "default",
    runs: Any = None,
    training: Any = None,
    fields: Any = None,
    reading: Reading = None,
    largest_component: Largest = False,
    batch_size: BatchSize = None,
    scores: Annotated[list[Path] | None, Parameter(negative="")] = None,
    table: Path | None = None,
    differences: Path | None = None,
    out: Path | None = None,
    overwrite: Switch = False,
    distributed: Distributed = False,
    json: Json = False,
) -> None:
    """Train several models on the same seeds and splits of one or more data sets, and test their differences.

    Args:
        models: Names, or file.py:Class, with commas between. An override applies to the models that have it.
        scores: A CSV file of per-seed test scores from elsewhere, as a further row. May be repeated.
        table: Also write the scores to this .md, .tex or .csv file.
        differences: Also write the differences to this .md, .tex or .csv file.
        out: A folder to save the runs in, each under its model's name.
        overwrite: Replace runs that are already there, and tables that jaxcite did not write or that were edited.
    """
    exports = [path for path in (table, differences) if path]
    for path in exports:
        check_choice("table format", path.suffix.lower(), SUFFIXES)
    if len({path.resolve() for path in exports} - {path.resolve() for path in scores or []}) < len(exports):
        raise InputError("--table, --differences and --scores must name different files.")
    if not data or (scores and len(data) > 1):
        raise InputError("--scores takes one data set." if data else "compare needs DATA: one or more data sets.")
    prepare_jax(distributed)
    with hosts.together():
        outside = jaxcite.read_scores(*scores) if scores else None
        datasets = [_load(name, reading, largest_component) for name in data]
        for path in exports:
            check_output(path, overwrite=overwrite)
    options = {"recipe": recipe, "batch_size": batch_size} | _options(runs, training, fields)
    results = jaxcite.fit_all(
        _models(models), datasets if len(datasets) > 1 else datasets[0], out=out, overwrite=overwrite, **options
    )
    comparison = jaxcite.compare(results, outside)
    show(comparison.to_dict() if json else comparison.summary(), comparison.notes)
    if table and hosts.is_first_host():
        comparison.scores_table().save(table, overwrite=overwrite)
    if differences and hosts.is_first_host():
        comparison.differences_table().save(differences, overwrite=overwrite)


def tune(
    model: Annotated[str, Parameter(help=f"{MODEL_HELP} Or several to choose among, with commas between.")],
    data: Data,
    /,
    *,
    vary: Annotated[list[str] | None, Parameter(negative="", consume_multiple=True)] = None,
    final_seeds: int | None = None,
    recipe: Recipe = "default",
    search: Any = None,
    training: Any = None,
    fields: Any = None,
    reading: Reading = None,
    largest_component: Largest = False,
    out: Path | None = None,
    overwrite: Switch = False,
    json: Json = False,
) -> None:
    """Search a model's settings on validation nodes, then score the winner once on fresh seeds.

    Args:
        vary: Settings to search, as a range or a list: lr=0.001..0.1 hidden=16,64. By default, the
            optimiser's numbers and dropout.
        final_seeds: Runs of the winner, which alone is scored on the test nodes: 100, or 10 on each of several splits.
        out: A folder for the trials, recipe.toml and the winner's runs. The same command resumes there after a kill.
        overwrite: Replace a search or a run that is already in that folder.
    """
    space, dataset = None if vary is None else _space(vary), _load(data, reading, largest_component)
    prepare_jax()
    options: dict[str, Any] = {"final_seeds": final_seeds, "recipe": recipe} | _options(search, training, fields)
    result = jaxcite.tune(_models(model), dataset, space=space, out=out, overwrite=overwrite, **options)
    if isinstance(result, jaxcite.TunedSplits):
        show(result.to_dict() if json else result.summary(), result.notes)
        return
    show(result.to_dict() if json else f"{result.search}\n\n{result.summary()}", result.notes)
    hint = f"Use the winner with --recipe {out / FILE_IN_FOLDER}" if out else "With --out DIR, the recipe is saved too."
    print(hint, file=sys.stderr)


def with_flags(name: str, own_classes: Sequence[type]) -> Callable[..., None]:
    """The command of that name, with a flag for each setting, and for each field of the user's own classes."""
    commands: dict[str, Callable[..., None]] = {"run": run, "compare": compare, "tune": tune}
    command, protocol = commands[name], declarations(Protocol)
    each_alone = dataclasses.replace(
        protocol["splits"], help="Splits, or repeats of k-fold (1). Each gets its own search."
    )
    groups = {
        "runs": flag_group("Runs", 1, declarations(Repeats) | protocol),
        "search": flag_group("The search", 1, declarations(Budget) | protocol | {"splits": each_alone}),
        "training": flag_group("Training, over the recipe", 2, declarations(Settings)),
    }
    taken = {*command.__annotations__, *Columns.__annotations__}
    taken.update(*map(declarations, (Repeats, Protocol, Budget, Settings)))
    fields = {key: each for key, each in _fields_of_models(own_classes).items() if key not in taken}
    groups["fields"] = flag_group("The model, over the recipe", 3, fields)
    command.__annotations__.update({key: group for key, group in groups.items() if key in command.__annotations__})
    return command


def _fields_of_models(own_classes: Sequence[type]) -> dict[str, Declaration]:
    owners: dict[str, list[str]] = {}
    fields: dict[str, Declaration] = {}
    for name, kind in MODELS.items():
        for key, declared in declarations(kind).items():
            owners.setdefault(key, []).append(name)
            fields.setdefault(key, declared)
    fields = {
        key: dataclasses.replace(each, help=f"{each.help} For {', '.join(owners[key])}.")
        for key, each in fields.items()
    }
    for own in own_classes:
        for key, field in model_fields(own).items():
            if key not in fields or fields[key].kind != field.type:
                fields[key] = Declaration(f"A field of {own.__name__}.", kind=field.type)
    return fields


def _load(data: str, reading: Columns | None, largest_component: bool) -> Dataset:
    return jaxcite.load_dataset(data, largest_component=largest_component, **keywords(reading))


def _models(names: str) -> list[Any]:
    return [resolved(name) for part in names.split(",") for name in ([part] if ".py" in part else part.split())]


def _options(*groups: object) -> dict[str, Any]:
    return {key: resolved(value) for key, value in keywords(*groups).items()}


def _space(vary: list[str]) -> dict[str, str]:
    space = {}
    for text in vary:
        name, equals, values = text.partition("=")
        key = name.strip().lower().replace("-", "_")
        if not equals or key in space:
            raise InputError(f"--vary takes each setting once, as in lr=0.001..0.1 or hidden=16,64, not {text!r}.")
        space[key] = values
    return space
