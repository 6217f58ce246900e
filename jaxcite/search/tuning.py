"""`find_recipe` and `tune`: from a model and a data set to its best settings, and their score."""

import dataclasses
import sys
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import jax

from jaxcite.data.load import DataLike, as_dataset
from jaxcite.data.protocol import Protocol, SplitKind
from jaxcite.data.split import Split
from jaxcite.declarations import declarations, parse, take
from jaxcite.errors import InputError, check_count
from jaxcite.fitting import fit
from jaxcite.jobs.configure import Configuration, Ground, configure, ground_of
from jaxcite.jobs.job import MAX_RUNS, Method, as_dict, fingerprints
from jaxcite.jobs.models import ModelLike, plain
from jaxcite.jobs.writing import recipe_text
from jaxcite.progress import progress_bar
from jaxcite.recipes.recipe import RecipeLike
from jaxcite.results.disk.journal import Journal
from jaxcite.results.result import Result
from jaxcite.results.search import Search, SearchTrial
from jaxcite.search.budget import Budget
from jaxcite.search.proposals import propose
from jaxcite.search.scoring import Configure, Scorer, without_test_labels
from jaxcite.search.space import Space, default_space, describe_space, extremes, grid_size, holds, read_space
from jaxcite.training.hooks import Hooks, Loss, Optimizer
from jaxcite.training.settings import Settings
from jaxcite.training.workload import check

SURVIVING = 0.25


def tune(
    model: ModelLike,
    data: DataLike,
    *,
    space: Mapping[str, Any] | None = None,
    final_seeds: int = 100,
    out: str | Path | None = None,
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
    search = find_recipe(model, data, space=space, out=out, **options)
    shared = {key: value for key, value in options.items() if key not in declarations(Budget)}
    shared["splits"] = 1
    result = fit(model, data, seeds=final_seeds, out=out, **shared, **search.winner.settings)
    if result.search is None or result.search.trials != search.trials:
        result = dataclasses.replace(result, search=search)
        if out is not None:
            result.save(out, overwrite=True)
    return result


def find_recipe(
    model: ModelLike,
    data: DataLike,
    *,
    space: Mapping[str, Any] | None = None,
    recipe: RecipeLike = "default",
    split: SplitKind | Split = "public",
    loss: Loss | None = None,
    optimizer: Optimizer | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = True,
    **settings: Any,
) -> Search:
    """Find the settings with the best mean validation score. No test label is read.

    Args:
        model: A model's name, or a Linen module or its class.
        data: A data set, or a name or path for `load_dataset`.
        space: For each setting to search, a `Range` or a list of choices. By default, the optimiser's
            numbers and the rates of dropout.
        recipe: The recipe that gives all other settings.
        split: The first `public` split, one `random` or `balanced` one, or a `Split`.
        loss: As for `fit`.
        optimizer: As for `fit`.
        out: A folder for the trials and the winner's recipe file. The same call resumes there after a kill.
        overwrite: Whether to replace another search in `out`.
        progress: Whether long work shows a progress bar on a terminal.
        **settings: Whatever else `jaxcite tune --help` lists: `trials`, `seeds`, `prune`, `round_size` and
            `search_seed`; `split_seed`, `train_per_class` and `val_per_class`; and overrides of the recipe, which
            hold in every trial.
    """
    if jax.process_count() > 1:
        raise InputError("A search runs on the devices of one host, not under jax.distributed.")
    budget, hooks = parse(Budget, take(Budget, settings)), Hooks(loss, optimizer)
    ground = without_test_labels(_one_split(data, take(Protocol, settings) | {"split": split}))
    fixed = {key: value for key, value in settings.items() if key not in declarations(Budget) | declarations(Protocol)}

    def configured(trial: dict[str, Any]) -> Configuration:
        return configure(model, ground, recipe, fixed | trial, hooks)

    given = {} if space is None else read_space(space, model)
    base = _check_space(given, fixed, configured)
    checked = check(base.model, base.settings, hooks, ground.data, ground.splits, trace=True)
    usual = default_space(base, checked.findings.traced, optimizer is not None)
    searched = given or {key: dimension for key, dimension in usual.items() if key not in fixed}
    if not searched:
        raise InputError("Every setting that is searched by default is set. Name others with --vary (space=).")

    method, count, described = Method.of(checked), budget.count(searched), plain(describe_space(searched))
    job = {
        "method": as_dict(method),
        "fingerprints": fingerprints(ground.data, ground.splits, method),
        "space": described,
        "budget": {key: value for key, value in vars(budget).items() if key != "trials"},  # More may follow later.
    }
    journal = Journal(None if out is None else Path(out), job, count, overwrite=overwrite)
    if progress and journal.trials:
        print(f"{out} already holds {len(journal.trials)} of the {count} trials, so they are kept.", file=sys.stderr)

    scorer, start = Scorer(configured, ground, hooks, checked.findings.traced), time.perf_counter()
    left = count * budget.seeds - sum(budget.seeds if trial.pruned else len(trial.scores) for trial in journal.trials)
    with progress_bar(f"Tuning {base.name} on {ground.data.title}", left, enabled=progress) as advance:
        _score_all(journal, scorer, budget, advance)  # What a killed search left unfinished.
        on_grid = count == grid_size(searched)
        while len(journal.trials) < count:
            first = [] if journal.trials or on_grid else _recipes_own(searched, configured)
            size, seed = min(budget.round_size, count - len(journal.trials)), None if on_grid else budget.search_seed
            proposed = propose(searched, journal.trials, size, seed, first)
            journal.trials += [SearchTrial(each, from_recipe=each in first) for each in proposed]
            _score_all(journal, scorer, budget, advance)

    seconds = {"propose": time.perf_counter() - start - sum(scorer.seconds.values())} | scorer.seconds
    title, metric = ground.data.title, base.settings.metric
    search = Search(base.name, title, described, budget.seeds, journal.trials, "", seconds, metric)
    note = f"Tuned for {base.name} on the validation nodes of {title}, as the best of {count} trials."
    text = recipe_text(configured(search.winner.settings), ground.data.metric, note)
    journal.write_recipe(text)
    return dataclasses.replace(search, recipe=text)


def _one_split(data: DataLike, options: dict[str, Any]) -> Ground:
    is_several = isinstance(options["split"], list | tuple) and len(options["split"]) > 1
    if is_several or options["split"] == "kfold" or options.get("splits", 1) != 1:
        raise InputError(
            "A search takes one split: across several, the validation nodes of one are test nodes of another. "
            "Search on one, then run the recipe that it writes on any splits."
        )
    return ground_of(as_dataset(data), options | {"splits": 1})


def _check_space(space: Space, fixed: Mapping[str, Any], configured: Configure) -> Configuration:
    """Refuse any choice, or end of a range, that is not valid. Returns the configuration of the first of each."""
    if both := sorted(space.keys() & fixed.keys()):
        raise InputError(f"{both[0]} is both searched and set to one value. Leave one of them out.")
    if "metric" in space:
        raise InputError("Trials that are scored by different metrics cannot be ranked. Set one metric.")
    first = {key: values[0] for key, values in extremes(space).items()}
    for key, values in extremes(space).items():
        for value in values[1:]:
            configured(first | {key: value})
    base = configured(first)
    for key, declared in declarations(Settings).items():
        if key in space and declared.needs and declared.needs not in space and not base.values[declared.needs]:
            raise InputError(f"{key} has no effect while {declared.needs} is 0. Set that too, or search it.")
    return base


def _recipes_own(space: Space, configured: Configure) -> list[dict[str, Any]]:
    """The recipe's values as a trial, if it has any and they lie in the space."""
    try:
        values = plain(configured({}).values)
    except InputError:  # Only the search gives some setting a value.
        return []
    return [{key: values[key] for key in space}] if holds(space, values) else []


def _score_all(journal: Journal, scorer: Scorer, budget: Budget, advance: Callable[[float], None]) -> None:
    seeds = budget.seeds

    def score(count: int) -> None:
        alive = [trial for trial in journal.trials if not trial.pruned]
        scorer.score(alive, count, advance, lambda: journal.write(at_once=False))

    if not (unfinished := [trial for trial in journal.trials if not trial.pruned and len(trial.scores) < seeds]):
        return
    try:
        if budget.prune and seeds > 1:
            score(1)
            first_scores = sorted((trial.scores[0] or 0 for trial in journal.trials), reverse=True)
            bar = first_scores[int(SURVIVING * (len(first_scores) - 1))]
            for trial in unfinished:
                trial.pruned = (trial.scores[0] or 0) < bar
                if trial.pruned:
                    advance(seeds - 1)
        score(seeds)
    finally:
        journal.write()
