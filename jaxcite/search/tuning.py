"""`find_recipe` and `tune`: from models and a data set to the best settings, and their score."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import jax

from jaxcite.data.dataset import Dataset
from jaxcite.data.load import DataLike, as_dataset
from jaxcite.data.protocol import Protocol, SplitKind
from jaxcite.data.split import SplitLike
from jaxcite.declarations import declarations, parse, take
from jaxcite.errors import InputError, check_count
from jaxcite.fitting import fit
from jaxcite.jobs.configure import ground_of
from jaxcite.jobs.job import MAX_RUNS
from jaxcite.jobs.models import ModelLike, model_name, share_out
from jaxcite.recipes.recipe import RecipeLike
from jaxcite.results.disk.folder import check_fits_splits, split_folder
from jaxcite.results.result import Result
from jaxcite.results.search import Search
from jaxcite.results.tuned_splits import TunedSplits
from jaxcite.search.budget import Budget
from jaxcite.search.entrants import enter
from jaxcite.search.rounds import search_split
from jaxcite.search.scoring import without_test_labels
from jaxcite.training.hooks import Hooks, Loss, Optimizer
from jaxcite.training.settings import Settings

SEEDS_ON_ONE_SPLIT, SEEDS_ON_EACH_SPLIT = 100, 10

Models = ModelLike | Sequence[ModelLike]


def tune(
    model: Models,
    data: DataLike,
    *,
    space: Mapping[str, Any] | None = None,
    final_seeds: int | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Any:
    """Search settings with `find_recipe`, which takes the same options, then score the winner once on fresh seeds.

    Args:
        final_seeds: The winner's runs: 100, or 10 on each of several splits. They start at seed 0, which no trial has.
        out: A folder for the search, its recipe file and the winner's runs.

    Returns:
        The winner's `Result`, whose `search` holds the trials and the recipe. On several splits, `TunedSplits`.

    >>> result = tune("gcn", "synthetic:nodes=300", space={"lr": [0.01, 0.05]}, seeds=2, final_seeds=2, epochs=20)
    >>> len(result.search.trials), len(result.runs)
    (2, 2)
    """
    if final_seeds is not None:
        check_count("final_seeds", final_seeds, 1, MAX_RUNS)
    data = as_dataset(data)
    places = _places(data, out, options)
    seeds = final_seeds or (SEEDS_ON_ONE_SPLIT if len(places) == 1 else SEEDS_ON_EACH_SPLIT)
    others = {key: value for key, value in options.items() if key not in declarations(Protocol)}
    results = [_tune_split(_listed(model), data, space, seeds, others | place) for place in places]
    return results[0] if len(results) == 1 else TunedSplits(results)


def find_recipe(
    model: Models,
    data: DataLike,
    *,
    space: Mapping[str, Any] | None = None,
    recipe: RecipeLike = "default",
    split: SplitKind | SplitLike = "public",
    loss: Loss | None = None,
    optimizer: Optimizer | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Any:
    """Find settings that beat the recipe's on validation nodes, or else keep the recipe's. No test label is read.

    Args:
        model: A model's name, or a Linen module or its class; or a list of models to choose among.
        data: A data set, or a name or path for `load_dataset`.
        space: For each setting to search, a `Range` or a list of choices. By default, the optimiser's
            numbers and the rates of dropout.
        recipe: The recipe to beat, which also gives all other settings.
        split: As for `fit`, but a single `public`, `random` or `balanced` one unless `splits` asks for more.
        loss: As for `fit`.
        optimizer: As for `fit`.
        out: A folder for the trials and the winner's recipe file. The same call resumes there after a kill.
        overwrite: Whether to replace another search in `out`.
        progress: Whether long work shows a progress bar on a terminal.
        **settings: Whatever else `jaxcite tune --help` lists, such as `trials`, `seeds` and `prune`; and overrides of
            the recipe, which hold in every trial.

    Returns:
        A `Search`. On several splits, a list with one for each, which knows nothing of the others.
    """
    if jax.process_count() > 1:
        raise InputError("A search runs on the devices of one host, not under jax.distributed.")
    data, budget, hooks = as_dataset(data), parse(Budget, take(Budget, settings)), Hooks(loss, optimizer)
    fixed = {key: value for key, value in settings.items() if key not in declarations(Budget) | declarations(Protocol)}
    searches: list[Search] = []
    for place in _places(data, out, settings | {"split": split}):
        ground = without_test_labels(ground_of(data, take(Protocol, place)))
        entrants = enter(_listed(model), ground, recipe, space, fixed | take(Settings, place), hooks)
        output = {"out": place["out"], "overwrite": overwrite, "progress": progress}
        searches.append(search_split(entrants, ground, budget, hooks, **output))
    return searches[0] if len(searches) == 1 else searches


def _tune_split(
    models: list[ModelLike], data: Dataset, space: Mapping[str, Any] | None, seeds: int, options: dict[str, Any]
) -> Result:
    search = find_recipe(models, data, space=space, **options)
    index = list(map(model_name, models)).index(search.model)
    shared = share_out({key: value for key, value in options.items() if key not in declarations(Budget)}, models)[index]
    result = fit(models[index], data, seeds=seeds, **shared, **search.winner.settings)
    if result.search is None or (result.search.trials, result.search.finalists) != (search.trials, search.finalists):
        result = dataclasses.replace(result, search=search)
        if options["out"] is not None:
            result.save(options["out"], overwrite=True)
    return result


def _places(data: Dataset, out: str | Path | None, options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """For each split that is asked for, the keywords that choose it alone, and its folder."""
    if options.get("select_on_reported_fold"):
        raise InputError("A search reads no test label, and so cannot take select_on_reported_fold.")
    chosen, folder = take(Protocol, options), None if out is None else Path(out)
    if (
        chosen.get("splits") is None
        and chosen.get("only_split") is None
        and not isinstance(chosen.get("split"), list | tuple)
    ):
        chosen["splits"] = 1
    count = len(ground_of(data, chosen).splits)
    if folder:
        check_fits_splits(folder, count)
    if (
        isinstance(chosen.get("split"), str) and chosen["split"] == "kfold"
    ):  # Where a recipe may choose the epoch on the test nodes.
        chosen["select_on_reported_fold"] = False
    if count == 1:
        return [chosen | {"out": folder}]
    return [chosen | {"only_split": index, "out": folder and split_folder(folder, index)} for index in range(count)]


def _listed(model: Models) -> list[ModelLike]:
    return list(model) if isinstance(model, Sequence) and not isinstance(model, str) else [model]
