"""Which settings to try next: the rest of a grid, or what optuna makes of the trials so far."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from jaxcite.results.search import SearchTrial
from jaxcite.search.space import Dimension, Range, Space

DIGITS = 3  # More would only make a recipe harder to read.


def from_grid(space: Space, start: int, count: int) -> list[dict[str, Any]]:
    choices: Any = space.values()
    combinations = itertools.islice(itertools.product(*choices), start, start + count)
    return [dict(zip(space, values, strict=True)) for values in combinations]


def from_optuna(space: Space, history: Sequence[SearchTrial], count: int, seed: int) -> list[dict[str, Any]]:
    """The study is built anew from `history` each time, so a search that resumes proposes what it would have."""
    distributions = {key: _distribution(dimension) for key, dimension in space.items()}
    round_seed = int(np.random.SeedSequence([seed, len(history)]).generate_state(1)[0])
    sampler = optuna.samplers.TPESampler(seed=round_seed, multivariate=True, constant_liar=True)
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.WARNING)  # Or it announces each study.
    try:
        study = optuna.create_study(direction="maximize", sampler=sampler)
    finally:
        optuna.logging.set_verbosity(verbosity)
    study.add_trials(
        optuna.trial.create_trial(
            params=_encoded(space, trial.settings), distributions=distributions, value=trial.score or 0
        )
        for trial in history
        if all(trial.settings[key] in dimension for key, dimension in space.items())
    )
    return [_decoded(space, study.ask(distributions).params) for _ in range(count)]


def _distribution(dimension: Dimension) -> BaseDistribution:
    if not isinstance(dimension, Range):  # By index, because a choice may be a list.
        return CategoricalDistribution(range(len(dimension)))
    kind: Any = IntDistribution if dimension.whole else FloatDistribution
    return kind(dimension.low, dimension.high, log=dimension.log)


def _encoded(space: Space, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {key: settings[key] if isinstance(each, Range) else each.index(settings[key]) for key, each in space.items()}


def _decoded(space: Space, params: Mapping[str, Any]) -> dict[str, Any]:
    def value(dimension: Dimension, drawn: Any) -> Any:
        if not isinstance(dimension, Range):
            return dimension[drawn]
        return drawn if dimension.whole else min(max(float(f"{drawn:.{DIGITS}g}"), dimension.low), dimension.high)

    return {key: value(dimension, params[key]) for key, dimension in space.items()}
