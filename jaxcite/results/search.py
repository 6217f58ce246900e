"""The record of a hyperparameter search."""

import dataclasses
from collections.abc import Sequence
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
        model: The name of the model that they are for.
        held_out: Whether the scores come from validation nodes that did not choose the epoch, as since version 0.3.
    """

    settings: dict[str, Any]
    scores: list[float | None] = field(default_factory=list)
    pruned: bool = False
    from_recipe: bool = False
    model: str = ""
    held_out: bool = False

    @property
    def score(self) -> float | None:
        """The mean validation score, or None if any seed diverged."""
        mean = np.array(self.scores, float).mean()
        return None if np.isnan(mean) else round(float(mean), 6)


@dataclass
class Finalist(SearchTrial):
    """A leading trial, or a recipe's own settings, with its scores on the fresh seeds of the final.

    Attributes:
        noise: The standard error, over seeds, of its gain over the recipe's own settings.
    """

    noise: float | None = None


def best_first[Ranked: SearchTrial](trials: Sequence[Ranked]) -> list[Ranked]:
    """Those that ran all of their seeds soundly. Of equals, the earlier comes first."""
    sound = [trial for trial in trials if not trial.pruned and trial.score is not None]
    return sorted(sound, key=lambda trial: -(trial.score or 0))


@dataclass(frozen=True, repr=False)
class Search:
    """Every trial of a search, and the recipe that won. It holds no test score.

    Attributes:
        model: The name of the winner's model.
        data: The data set's.
        space: For each of that model's searched settings, a list of choices, or a range's `low`, `high` and `log`.
        seeds: Runs of each trial.
        trials: In the order in which they were proposed.
        recipe: The winner's settings, as the text of a recipe file.
        seconds: Time taken to `propose` trials, to lay out and `compile`, and to `train`, since the last resume.
        metric: What the trials were scored by.
        finalists: The recipe's own settings for each model, and the leading trials.
    """

    model: str
    data: str
    space: dict[str, Any]
    seeds: int
    trials: list[SearchTrial]
    recipe: str
    seconds: dict[str, float]
    metric: str = "accuracy"
    finalists: list[Finalist] = field(default_factory=list)

    @property
    def untuned(self) -> Finalist | None:
        """The finalist to beat: the recipe's own settings, for the model that does best with them."""
        return next((each for each in best_first(self.finalists) if each.from_recipe), None)

    @property
    def winner(self) -> SearchTrial:
        """The best finalist that beats the recipe's own settings by more than its `noise`; or else those."""
        ranked, untuned = best_first(self.finalists), self.untuned
        if untuned is None:
            return (ranked or self.ranked())[0]
        bar = untuned.score or 0
        return next(
            (each for each in ranked if each.noise is not None and (each.score or 0) > bar + each.noise), untuned
        )

    def ranked(self) -> list[SearchTrial]:
        """The trials that ran all of their seeds soundly, best first."""
        if not (sound := best_first(self.trials)):
            raise InputError("Every trial diverged. Search lower learning rates.")
        return sound

    def place_of(self, finalist: SearchTrial) -> int | None:
        """Where it is among the `trials`. The recipe's own settings may lie outside the space."""
        same = (trial.model == finalist.model and trial.settings == finalist.settings for trial in self.trials)
        return next((index for index, is_same in enumerate(same) if is_same), None)

    def table(self, top: int = 5) -> Table:
        """The best finalists, the winner and the recipe's own settings."""
        entered: Sequence[SearchTrial] = self.finalists or self.trials
        shown, winner, untuned = best_first(entered)[:top], self.winner, self.untuned
        shown += [each for each in entered if (each.from_recipe or each is winner) and each not in shown]

        def name(each: SearchTrial) -> str:
            number = "recipe" if each.from_recipe else str(1 + (self.place_of(each) or 0))
            return f"{number} (winner)" if each is winner else number

        def gain(each: SearchTrial) -> str:
            if not isinstance(each, Finalist) or each.noise is None or untuned is None:
                return ""
            return Number(f"{100 * ((each.score or 0) - (untuned.score or 0)):+.2f} ± {100 * each.noise:.2f}")

        names, cells = shown_settings(shown)
        rows = [[name(each), percent(each.score), gain(each), *own] for each, own in zip(shown, cells, strict=True)]
        header = ["trial", f"validation {METRICS[self.metric].title} (%)", "gain ± noise", *names]
        return Table(header, rows, self._caption())

    def _caption(self) -> str:
        pruned = sum(trial.pruned for trial in self.trials)
        diverged = sum(trial.score is None for trial in self.trials)
        lost = "".join(f", {count} {fate}" for count, fate in ((pruned, "pruned"), (diverged, "diverged")) if count)
        models = ", ".join(dict.fromkeys(each.model for each in (*self.finalists, *self.trials)))
        final = f"; scored again on {len(self.finalists[0].scores)} fresh seeds" if self.finalists else ""
        return f"{models} on {self.data}: the best of {len(self.trials)} trials × {self.seeds} seeds{lost}{final}"

    def to_dict(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"winner": self.winner.settings}

    @classmethod
    def from_dict(cls, record: dict[str, Any]) -> Self:
        fields: Any = {each.name: record[each.name] for each in dataclasses.fields(cls) if each.name in record}
        trials = [SearchTrial(**{"model": record["model"]} | trial) for trial in record["trials"]]
        return cls(
            **fields | {"trials": trials, "finalists": [Finalist(**each) for each in record.get("finalists", [])]}
        )

    def __str__(self) -> str:
        return f"{self.table()}\n\nseconds: " + ", ".join(f"{step} {time:.1f}" for step, time in self.seconds.items())

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def shown_settings(trials: Sequence[SearchTrial]) -> tuple[list[str], list[list[str]]]:
    """The headings of a table's columns, and each trial's cells. The model is among them if there are several."""
    several = len({trial.model for trial in trials}) > 1
    values = [({"model": trial.model} if several else {}) | trial.settings for trial in trials]
    names = list(dict.fromkeys(name for own in values for name in own))
    return names, [[_cell(own.get(name, "")) for name in names] for own in values]


def _cell(value: Any) -> str:
    return Number(f"{value:g}") if isinstance(value, int | float) and not isinstance(value, bool) else str(value)
