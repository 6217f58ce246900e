"""The final of a search, in which its leaders meet the recipe's own settings on fresh seeds."""

from collections.abc import Sequence

import numpy as np

from jaxcite.results.search import Finalist, SearchTrial, best_first
from jaxcite.search.budget import Budget
from jaxcite.search.entrants import Entrant
from jaxcite.search.scoring import Scorer


def hold_final(
    trials: Sequence[SearchTrial], entrants: Sequence[Entrant], scorer: Scorer, budget: Budget
) -> list[Finalist]:
    """The best of many trials is partly the luckiest. Its luck with the seeds does not come again."""
    untuned = [Finalist(each.own, from_recipe=True, model=each.name) for each in entrants if each.own is not None]
    finalists = untuned + [Finalist(each.settings, model=each.model) for each in _leaders(trials, budget.leaders)]
    for finalist, scores in zip(finalists, scorer.score_afresh(finalists, budget.seeds_of_final), strict=True):
        finalist.scores, finalist.held_out = scores, True
    if sound := best_first(untuned):
        for finalist in best_first(finalists[len(untuned) :]):
            gains = np.array(finalist.scores, float) - np.array(sound[0].scores, float)
            finalist.noise = round(float(gains.std(ddof=1)) / len(gains) ** 0.5, 6)
    return finalists


def _leaders(trials: Sequence[SearchTrial], count: int) -> list[SearchTrial]:
    """Scores that were not held out run higher, so such trials are ranked among themselves."""
    ranked = best_first([trial for trial in trials if not trial.from_recipe])
    return [each for kind in (True, False) for each in [trial for trial in ranked if trial.held_out == kind][:count]]
