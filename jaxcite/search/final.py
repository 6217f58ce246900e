"""The final of a search, in which its leaders meet the recipe's own settings on fresh seeds."""

from collections.abc import Sequence

from jaxcite.results.search import Finalist, SearchTrial, best_first
from jaxcite.results.statistics import Scores, Variance
from jaxcite.search.budget import Budget
from jaxcite.search.entrants import Entrant
from jaxcite.search.scoring import Scorer, as_list


def hold_final(
    trials: Sequence[SearchTrial], entrants: Sequence[Entrant], scorer: Scorer, budget: Budget
) -> list[Finalist]:
    """The best of many trials is partly the luckiest. Its luck with the seeds does not come again."""
    untuned = [Finalist(each.own, from_recipe=True, model=each.name) for each in entrants if each.own is not None]
    finalists = untuned + [Finalist(each.settings, model=each.model) for each in _leaders(trials, budget.leaders)]
    scores = scorer.score_afresh(finalists, budget.seeds_of_final)
    for finalist, own in zip(finalists, scores, strict=True):
        finalist.scores, finalist.held_out = as_list(own), True
    if sound := best_first(untuned):
        to_beat = scores[finalists.index(sound[0])]
        for finalist, own in zip(finalists, scores, strict=True):
            if finalist.score is not None and not finalist.from_recipe:
                finalist.noise = round(noise_of_gain(own, to_beat), 6)
    return finalists


def noise_of_gain(scores: Scores, over: Scores) -> float:
    """The standard error of a gain, from the seeds and from the validation nodes being a sample, both paired."""
    assert scores.sample is not None and over.sample is not None
    gains = Scores(scores.per_seed - over.per_seed, scores.split)
    from_seeds = Variance((gains.std_between_seeds or 0) ** 2 / len(gains.per_seed), len(gains.per_seed))
    return float(Variance.total(scores.sample.less(over.sample).variance, from_seeds).value ** 0.5)


def _leaders(trials: Sequence[SearchTrial], count: int) -> list[SearchTrial]:
    """Scores that were not held out run higher, so such trials are ranked among themselves."""
    ranked = best_first([trial for trial in trials if not trial.from_recipe])
    return [each for kind in (True, False) for each in [trial for trial in ranked if trial.held_out == kind][:count]]
