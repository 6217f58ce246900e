"""How a search spends its runs."""

from dataclasses import dataclass

from jaxcite.declarations import setting
from jaxcite.errors import check_count
from jaxcite.search.space import Range, Space, grid_size

DEFAULT_TRIALS, MAX_TRIALS = 100, 10_000


@dataclass(frozen=True)
class Budget:
    trials: int | None = setting(None, "Settings to try: 100, or every combination of lists.", (1, MAX_TRIALS))
    seeds: int = setting(5, "Runs of each trial.", (1, 1000))
    prune: bool = setting(False, "Give a trial up after one seed, unless that is among the best quarter so far.")
    round_size: int = setting(20, "Trials that are proposed, and trained, together.", (1, MAX_TRIALS))
    search_seed: int = setting(0, "Which trials are drawn.", (0, 2**32 - 1))

    def count(self, space: Space) -> int:
        has_range = any(isinstance(each, Range) for each in space.values())
        trials = self.trials or (DEFAULT_TRIALS if has_range else int(grid_size(space)))
        check_count("trials", trials, 1, MAX_TRIALS)
        return int(min(trials, grid_size(space)))
