"""How a search spends its runs."""

from dataclasses import dataclass

from jaxcite.declarations import setting
from jaxcite.errors import check_count
from jaxcite.search.space import Range, Space, grid_size

DEFAULT_TRIALS, MAX_TRIALS = 100, 10_000


@dataclass(frozen=True)
class Budget:
    trials: int | None = setting(None, "Settings to try a model: 100, or every combination of lists.", (1, MAX_TRIALS))
    seeds: int = setting(5, "Runs of each trial.", (1, 1000))
    leaders: int = setting(4, "Trials that meet the recipe's own settings in the final, on twice the seeds.", (1, 100))
    prune: bool = setting(False, "Give a trial up after one seed, unless that is among the best quarter so far.")
    round_size: int = setting(20, "Trials that are proposed, and trained, together.", (1, MAX_TRIALS))
    search_seed: int = setting(0, "Which trials are drawn.", (0, 2**32 - 1))

    @property
    def seeds_of_final(self) -> int:
        return 2 * self.seeds

    def count(self, space: Space) -> int:
        if not space:
            return 0
        has_range = any(isinstance(each, Range) for each in space.values())
        trials = self.trials or (DEFAULT_TRIALS if has_range else int(grid_size(space)))
        check_count("trials", trials, 1, MAX_TRIALS)
        return int(min(trials, grid_size(space)))
