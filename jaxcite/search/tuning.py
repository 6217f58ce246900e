"""`find_recipe` and `tune`: from a model and a data set to its best settings, and their score."""

import dataclasses
import inspect
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax

from jaxcite.data.dataset import Dataset
from jaxcite.data.load import as_dataset
from jaxcite.data.scaling import scale
from jaxcite.data.splits import Protocol, SplitKind, fingerprints
from jaxcite.errors import InputError, check_count
from jaxcite.fitting import MAX_RUNS, fit
from jaxcite.progress import progress_bar
from jaxcite.recipes.configure import Configuration, ModelLike, configure, fractional_keys, plain
from jaxcite.recipes.recipe import RecipeLike
from jaxcite.recipes.writing import recipe_text
from jaxcite.results.journal import Journal
from jaxcite.results.result import Result
from jaxcite.results.search import Search, SearchTrial
from jaxcite.search.proposals import propose
from jaxcite.search.scoring import Configure, Scorer, without_test_labels
from jaxcite.search.space import Range, Space, default_space, describe_space, extremes, grid_size, holds, read_space
from jaxcite.training.model_check import check_model, traceable_fields

DEFAULT_TRIALS, MAX_TRIALS, MAX_SEEDS = 100, 10_000, 1000
SURVIVING = 0.25


def tune(
    model: ModelLike,
    data: Dataset | str | Path,
    *,
    final_seeds: int = 100,
    recipe: RecipeLike = "default",
    split: SplitKind = "public",
    split_seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **options: Any,
) -> Result:
    """Search settings with `find_recipe`, which takes the same options, then score the winner once on fresh seeds.

    Args:
        final_seeds: The runs of the winner. They start at seed 0, which no trial has used.
        out: A folder for the search, its recipe file and the winner's runs.

    Returns:
        The winner's result, whose `search` holds the trials and the recipe.

    >>> result = tune("gcn", "synthetic:nodes=300", space={"lr": [0.0, 0.05]}, seeds=2, final_seeds=2, epochs=20)
    >>> result.search.winner.settings
    {'lr': 0.05}
    """
    check_count("final_seeds", final_seeds, 1, MAX_RUNS)
    data = as_dataset(data)
    shared: Any = {"recipe": recipe, "split": split, "split_seed": split_seed}
    shared |= {"out": out, "overwrite": overwrite, "progress": progress}
    search = find_recipe(model, data, **shared, **options)
    settings = {key: value for key, value in options.items() if key not in inspect.signature(find_recipe).parameters}
    result = fit(model, data, seeds=final_seeds, splits=1, **shared, **settings, **search.winner.settings)
    if result.search is None or result.search.trials != search.trials:
        result = dataclasses.replace(result, search=search)
        if out is not None:
            result.save(out, overwrite=True)
    return result


def find_recipe(
    model: ModelLike,
    data: Dataset | str | Path,
    *,
    space: Mapping[str, Any] | None = None,
    trials: int | None = None,
    seeds: int = 5,
    prune: bool = False,
    round_size: int = 20,
    search_seed: int = 0,
    recipe: RecipeLike = "default",
    split: SplitKind = "public",
    split_seed: int = 0,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Search:
    """Find the settings with the best mean validation accuracy. No test label is read.

    Args:
        model: A model's name, or a Linen module or its class.
        data: A data set, or a name or path for `load_dataset`.
        space: For each setting to search, a `Range` or a list of choices. By default, the optimiser's
            numbers and the rates of dropout.
        trials: How many settings to try: by default all combinations of lists, or 100 if there is a range.
            Where that is not all of them, optuna proposes them, after the recipe's own if that is in the space.
        seeds: Runs of each trial.
        prune: Give a trial up after one seed, unless that is among the best quarter of first seeds so far.
        round_size: Trials that are proposed, and trained, together.
        search_seed: Which trials optuna draws.
        recipe: The recipe that gives all other settings.
        split: `public`, or one `random` or `balanced` split.
        split_seed: Which one.
        out: A folder for the trials and the winner's recipe file. The same call resumes there after a kill.
        overwrite: Whether to replace another search in `out`.
        progress: Whether long work shows a progress bar on a terminal.
        **settings: Overrides of the recipe, which hold in every trial.
    """
    if split == "kfold" or "splits" in settings:
        raise InputError(
            "A search takes one split: across several, the validation nodes of one are test nodes of another. "
            "Search on split public, random or balanced, then run the recipe that it writes on any splits."
        )
    if jax.process_count() > 1:
        raise InputError("A search runs on the devices of one host, not under jax.distributed.")
    check_count("seeds", seeds, 1, MAX_SEEDS)
    check_count("round_size", round_size, 1, MAX_TRIALS)
    check_count("search_seed", search_seed, 0, 2**32 - 1)
    data = as_dataset(data)
    (nodes,) = Protocol(split, 1, None, split_seed).draw(data)
    blind = without_test_labels(data, nodes)

    def configured(trial: dict[str, Any]) -> Configuration:
        return configure(model, blind, recipe, split, settings | trial)

    given = {} if space is None else read_space(space, fractional_keys(model))
    base = _check_space(given, settings, configured)
    features = scale(blind.features, base.settings.scaling)
    fingerprint = check_model(base.model, blind, features, nodes.train)
    traced = traceable_fields(base.model, blind, features)
    usual = {key: each for key, each in default_space(base.name, base.values, traced).items() if key not in settings}
    if not (searched := given or usual):
        raise InputError("Every setting that is searched by default is set. Name others with --vary (space=).")
    if trials is None:
        has_range = any(isinstance(each, Range) for each in searched.values())
        trials = DEFAULT_TRIALS if has_range else int(grid_size(searched))
    check_count("trials", trials, 1, MAX_TRIALS)
    count, on_grid = int(min(trials, grid_size(searched))), trials >= grid_size(searched)

    job: dict[str, Any] = {"model": base.name, "model_fingerprint": fingerprint, "settings": base.values}
    job |= {"fingerprints": fingerprints(blind, [nodes]), "space": describe_space(searched)}
    job |= {"seeds": seeds, "prune": prune, "round_size": round_size, "search_seed": search_seed}
    journal = Journal(None if out is None else Path(out), plain(job), count, overwrite=overwrite)

    if progress and journal.trials:
        print(f"{out} already holds {len(journal.trials)} of the {count} trials, so they are kept.", file=sys.stderr)

    scorer, start = Scorer(configured, blind, nodes, traced), time.perf_counter()
    left = count * seeds - sum(seeds if trial.pruned else len(trial.scores) for trial in journal.trials)
    with progress_bar(f"Tuning {base.name} on {data.title}", left, enabled=progress) as advance:
        _score_all(journal, scorer, seeds, prune, advance)  # What a killed search left unfinished.
        while len(journal.trials) < count:
            first = [] if journal.trials or on_grid else _recipes_own(searched, configured)
            size, seed = min(round_size, count - len(journal.trials)), None if on_grid else search_seed
            proposed = propose(searched, journal.trials, size, seed, first)
            journal.trials += [SearchTrial(each, from_recipe=each in first) for each in proposed]
            _score_all(journal, scorer, seeds, prune, advance)

    seconds = {"propose": time.perf_counter() - start - sum(scorer.seconds.values())} | scorer.seconds
    search = Search(base.name, data.title, plain(job["space"]), seeds, journal.trials, "", seconds)
    note = f"Tuned for {base.name} on the validation nodes of {data.title}, as the best of {count} trials."
    text = recipe_text(configured(search.winner.settings), note)
    journal.write_recipe(text)
    return dataclasses.replace(search, recipe=text)


def _check_space(space: Space, fixed: Mapping[str, Any], configured: Configure) -> Configuration:
    """Refuse any choice, or end of a range, that is not valid. Returns the configuration of the first of each."""
    if both := sorted(space.keys() & fixed.keys()):
        raise InputError(f"{both[0]} is both searched and set to one value. Leave one of them out.")
    first = {key: values[0] for key, values in extremes(space).items()}
    for key, values in extremes(space).items():
        for value in values[1:]:
            configured(first | {key: value})
    base = configured(first)
    idle = sorted(space.keys() & {"consistency_views", "consistency_temperature", "consistency_warmup"})
    if idle and "consistency" not in space and not base.settings.consistency:
        raise InputError(f"{idle[0]} has no effect while consistency is 0. Set that too, or search it.")
    return base


def _recipes_own(space: Space, configured: Configure) -> list[dict[str, Any]]:
    """The recipe's values as a trial, if it has any and they lie in the space."""
    try:
        values = plain(configured({}).values)
    except InputError:  # Only the search gives some setting a value.
        return []
    return [{key: values[key] for key in space}] if holds(space, values) else []


def _score_all(journal: Journal, scorer: Scorer, seeds: int, prune: bool, advance: Callable[[float], None]) -> None:
    def score(count: int) -> None:
        alive = [trial for trial in journal.trials if not trial.pruned]
        scorer.score(alive, count, advance, lambda: journal.write(at_once=False))

    if not (unfinished := [trial for trial in journal.trials if not trial.pruned and len(trial.scores) < seeds]):
        return
    try:
        if prune and seeds > 1:
            score(1)
            first_scores = sorted((trial.scores[0] or 0 for trial in journal.trials), reverse=True)
            bar = first_scores[int(SURVIVING * (len(first_scores) - 1))]
            for trial in unfinished:
                trial.pruned = (trial.scores[0] or 0) < bar
                advance(trial.pruned * (seeds - 1))
        score(seeds)
    finally:
        journal.write()
