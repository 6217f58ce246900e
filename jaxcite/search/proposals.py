"""Which settings to try next: the rest of a grid, or what optuna makes of the trials so far."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution

from jaxcite.results.search import SearchTrial
from jaxcite.search.space import Dimension, Range, Space, grid_size

DIGITS = 3  # More would only make a recipe harder to read.


def propose(
    space: Space, history: Sequence[SearchTrial], count: int, seed: int | None, first: Sequence[dict[str, Any]]
) -> list[dict[str, Any]]:
    """`count` settings: from `first`, then optuna if it has a `seed`, then the grid. On a grid, none is tried twice."""
    drawn = [] if seed is None else _from_optuna(space, history, count - len(first), seed)
    if math.isinf(grid_size(space)):
        return [*first, *drawn]
    tried, chosen = {repr([trial.settings[key] for key in space]) for trial in history}, []
    for settings in itertools.chain(first, drawn, _grid(space)):
        if (values := repr(list(settings.values()))) not in tried:
            tried.add(values)
            chosen.append(settings)
        if len(chosen) == count:
            break
    return chosen


def _grid(space: Space) -> Iterator[dict[str, Any]]:
    choices = (range(int(each.low), int(each.high) + 1) if isinstance(each, Range) else each for each in space.values())
    for values in itertools.product(*choices):
        yield dict(zip(space, values, strict=True))


def _from_optuna(space: Space, history: Sequence[SearchTrial], count: int, seed: int) -> list[dict[str, Any]]:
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
