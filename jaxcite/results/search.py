"""The record of a hyperparameter search."""

import dataclasses
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from jaxcite.errors import InputError
from jaxcite.metrics import METRICS
from jaxcite.table import Number, Table, percent


@dataclass
class SearchTrial:
    """One choice of the searched settings.

    Attributes:
        settings: Their values.
        scores: The validation score of each seed so far, or None for one that diverged.
        pruned: Whether it was given up after its first seed.
        from_recipe: Whether these are the values that the recipe had.
    """

    settings: dict[str, Any]
    scores: list[float | None] = field(default_factory=list)
    pruned: bool = False
    from_recipe: bool = False

    @property
    def score(self) -> float | None:
        """The mean validation score, or None if any seed diverged."""
        mean = np.array(self.scores, float).mean()
        return None if np.isnan(mean) else round(float(mean), 6)


@dataclass(frozen=True, repr=False)
class Search:
    """Every trial of a search, and the recipe that won. It holds no test score.

    Attributes:
        model: The model's name.
        data: The data set's.
        space: For each searched setting, a list of choices, or a range's `low`, `high` and `log`.
        seeds: Runs of each trial.
        trials: In the order in which they were proposed.
        recipe: The winner's settings, as the text of a recipe file.
        seconds: Time taken to `propose` trials, to lay out and `compile`, and to `train`, since the last resume.
        metric: What the trials were scored by.
    """

    model: str
    data: str
    space: dict[str, Any]
    seeds: int
    trials: list[SearchTrial]
    recipe: str
    seconds: dict[str, float]
    metric: str = "accuracy"

    @property
    def winner(self) -> SearchTrial:
        return self.ranked()[0]

    def ranked(self) -> list[SearchTrial]:
        """The trials that ran all of their seeds soundly, best first. Of equals, the earlier comes first."""
        sound = [trial for trial in self.trials if not trial.pruned and trial.score is not None]
        if not sound:
            raise InputError("Every trial diverged. Search lower learning rates.")
        return sorted(sound, key=lambda trial: -(trial.score or 0))

    def table(self, top: int = 5) -> Table:
        """The best trials and, to show the gain, the one with the recipe's own values."""
        shown = self.ranked()[:top]
        shown += [trial for trial in self.trials if trial.from_recipe and trial not in shown]
        rows = [
            [
                f"{1 + self.trials.index(trial)}{' (recipe)' if trial.from_recipe else ''}",
                percent(trial.score),
                *(_cell(trial.settings[key]) for key in self.space),
            ]
            for trial in shown
        ]
        pruned = sum(trial.pruned for trial in self.trials)
        diverged = sum(trial.score is None for trial in self.trials)
        lost = "".join(f", {count} {fate}" for count, fate in ((pruned, "pruned"), (diverged, "diverged")) if count)
        caption = f"{self.model} on {self.data}: the best of {len(self.trials)} trials × {self.seeds} seeds{lost}"
        return Table(["trial", f"validation {METRICS[self.metric].title} (%)", *self.space], rows, caption)

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"winner": self.winner.settings}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        fields: Any = {each.name: record[each.name] for each in dataclasses.fields(cls) if each.name in record}
        return cls(**fields | {"trials": [SearchTrial(**trial) for trial in record["trials"]]})

    def __str__(self) -> str:
        return f"{self.table()}\n\nseconds: " + ", ".join(f"{step} {time:.1f}" for step, time in self.seconds.items())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def _cell(value: Any) -> str:
    return Number(f"{value:g}") if isinstance(value, int | float) and not isinstance(value, bool) else str(value)
