"""What `tune` gives on several splits."""

import functools
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxcite.data.dataset import Dataset
from jaxcite.metrics import METRICS
from jaxcite.results.result import Result
from jaxcite.results.search import shown_settings
from jaxcite.results.statistics import Scores
from jaxcite.table import Table, percent


@dataclass(frozen=True, eq=False, repr=False)
class TunedSplits:
    """A search and a winner for each split. Together they score the tuning, and not any one choice of settings.

    Attributes:
        results: Each split's winner, with its `search`.
    """

    results: list[Result]

    @property
    def name(self) -> str:
        return f"{', '.join(dict.fromkeys(result.name for result in self.results))} tuned on each split"

    @property
    def data(self) -> Dataset:
        return self.results[0].data

    @functools.cached_property
    def test_score(self) -> Scores:
        """Each winner's on its own split's test nodes."""
        first, splits = self.results[0], [result.splits[0] for result in self.results]
        answers = [each for result in self.results for each in result.answers_on("test", first.metric)]
        split_of_run = np.repeat(np.arange(len(splits)), [len(result.runs) for result in self.results])
        return Scores.measured(METRICS[first.metric], answers, split_of_run, splits, first.data.num_nodes)

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(note for result in self.results for note in result.notes))

    def table(self) -> Table:
        winners = [result.search.winner for result in self.results if result.search]
        names, cells = shown_settings(winners)
        rows = [
            [str(index), "recipe" if winner.from_recipe else "tuned", percent(result.test_score.mean), *own]
            for index, (result, winner, own) in enumerate(zip(self.results, winners, cells, strict=True))
        ]
        title, data = METRICS[self.results[0].metric].title, self.results[0].data.title
        return Table(["split", "winner", f"test {title} (%)", *names], rows, f"{self.name} of {data}")

    def summary(self) -> str:
        return f"{self.table()}\n\ntest {METRICS[self.results[0].metric].title}  {self.test_score}"

    def to_dict(self) -> dict[str, Any]:
        results = [result.to_dict() for result in self.results]
        return {"test_score": self.test_score.to_dict(), "notes": self.notes, "results": results}

    def __str__(self) -> str:
        return "\n".join([self.summary(), *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__
