"""A search on one split: rounds of trials for each model, and then the final."""

import dataclasses
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from jaxcite.jobs.configure import Ground
from jaxcite.jobs.job import as_dict, fingerprints
from jaxcite.jobs.models import plain
from jaxcite.jobs.writing import recipe_text
from jaxcite.progress import progress_bar
from jaxcite.results.disk.folder import already_taken
from jaxcite.results.disk.journal import Journal
from jaxcite.results.search import Search, SearchTrial
from jaxcite.search.budget import Budget
from jaxcite.search.entrants import Entrant
from jaxcite.search.final import hold_final
from jaxcite.search.proposals import propose
from jaxcite.search.scoring import Scorer
from jaxcite.search.space import describe_space, grid_size, holds
from jaxcite.training.hooks import Hooks

SURVIVING = 0.25


def search_split(
    entrants: Sequence[Entrant],
    ground: Ground,
    budget: Budget,
    hooks: Hooks,
    *,
    out: Path | None,
    overwrite: bool,
    progress: bool,
) -> Search:
    count = sum(budget.count(entrant.space) for entrant in entrants)
    journal = Journal(out, _job(entrants, ground, budget), count, overwrite=overwrite)
    was_set_against = [each.settings for each in journal.finalists if each.from_recipe]
    if out and journal.finalists and was_set_against != [each.own for each in entrants if each.own is not None]:
        if not overwrite:
            raise already_taken(out, "a search whose recipe had other values")
        journal.finalists = []
    if progress and journal.trials:
        print(f"{out} already holds {len(journal.trials)} of the {count} trials, so they are kept.", file=sys.stderr)
    left = count * budget.seeds - sum(budget.seeds if trial.pruned else len(trial.scores) for trial in journal.trials)
    left += 0 if journal.finalists else (len(entrants) + min(count, budget.leaders)) * budget.seeds_of_final

    start, names = time.perf_counter(), ", ".join(entrant.name for entrant in entrants)
    with progress_bar(f"Tuning {names} on {ground.data.title}", left, enabled=progress) as advance:
        scorer = Scorer(entrants, ground, hooks, advance)
        for entrant in entrants:
            _run_rounds(entrant, journal, scorer, budget, advance)
        # A search that was finished without held-out scores keeps the winner that it had.
        if not journal.finalists and any(trial.held_out for trial in journal.trials):
            journal.finalists = hold_final(journal.trials, entrants, scorer, budget)
            journal.write()

    seconds = {"propose": time.perf_counter() - start - sum(scorer.seconds.values())} | scorer.seconds
    title, metric = ground.data.title, entrants[0].method.training.metric
    search = Search("", title, {}, budget.seeds, journal.trials, "", seconds, metric, journal.finalists)
    winner = search.winner
    entrant = next(each for each in entrants if each.name == winner.model)
    note = f"Tuned for {entrant.name} on the validation nodes of {title}, in a search of {count} trials."
    text = recipe_text(entrant.configured(winner.settings), ground.data.metric, note)
    journal.write_recipe(text)
    return dataclasses.replace(search, model=entrant.name, space=plain(describe_space(entrant.space)), recipe=text)


def _job(entrants: Sequence[Entrant], ground: Ground, budget: Budget) -> dict[str, Any]:
    first, *others = (
        {
            "method": as_dict(entrant.method),
            "fingerprints": fingerprints(ground.data, ground.splits, entrant.method),
            "space": plain(describe_space(entrant.space)),
        }
        for entrant in entrants
    )
    spending = {key: value for key, value in vars(budget).items() if key != "trials"}  # More may follow later.
    return first | {"budget": spending} | ({"models": others} if others else {})


def _run_rounds(
    entrant: Entrant, journal: Journal, scorer: Scorer, budget: Budget, advance: Callable[[float], None]
) -> None:
    space, count = entrant.space, budget.count(entrant.space)
    trials = [trial for trial in journal.trials if trial.model == entrant.name]
    _score_all(trials, journal, scorer, budget, advance)  # What a killed search left unfinished.
    on_grid = count == grid_size(space)
    while len(trials) < count:
        first = [entrant.own] if entrant.own and holds(space, entrant.own) and not (trials or on_grid) else []
        size, seed = min(budget.round_size, count - len(trials)), None if on_grid else budget.search_seed
        proposed = [
            SearchTrial(settings, from_recipe=settings == entrant.own, model=entrant.name)
            for settings in propose(space, trials, size, seed, first)
        ]
        trials += proposed
        journal.trials += proposed
        journal.finalists = []
        _score_all(trials, journal, scorer, budget, advance)


def _score_all(
    trials: Sequence[SearchTrial], journal: Journal, scorer: Scorer, budget: Budget, advance: Callable[[float], None]
) -> None:
    seeds = budget.seeds

    def score(count: int) -> None:
        scorer.score([trial for trial in trials if not trial.pruned], count, lambda: journal.write(at_once=False))

    if not (unfinished := [trial for trial in trials if not trial.pruned and len(trial.scores) < seeds]):
        return
    try:
        if budget.prune and seeds > 1:
            score(1)
            for trial in unfinished:
                trial.pruned = (trial.scores[0] or 0) < _bar(
                    [each for each in trials if each.held_out == trial.held_out]
                )
                if trial.pruned:
                    advance(seeds - 1)
        score(seeds)
    finally:
        journal.write()


def _bar(trials: Sequence[SearchTrial]) -> float:
    first_scores = sorted((trial.scores[0] or 0 for trial in trials), reverse=True)
    return first_scores[int(SURVIVING * (len(first_scores) - 1))]
