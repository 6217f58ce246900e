"""`compare`: on one data set, or as a table of models × data sets."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from jaxcite.analysis.comparison import Comparison, Entry, name_results
from jaxcite.errors import InputError, check_choice
from jaxcite.metrics import METRICS, MetricName
from jaxcite.results.result import Result
from jaxcite.results.statistics import Scores
from jaxcite.results.tuned_splits import TunedSplits
from jaxcite.table import MISSING, Bold, Number, Table, percent

Entries = Iterable[Result | TunedSplits] | Mapping[str, Entry | Sequence[Result]]


@dataclass(frozen=True, repr=False)
class ComparisonGrid:
    """A `Comparison` for each data set, by its name. Nothing is tested across data sets."""

    comparisons: dict[str, Comparison]

    @property
    def notes(self) -> list[str]:
        return [f"{data}: {note}" for data, comparison in self.comparisons.items() for note in comparison.notes]

    def scores_table(self) -> Table:
        """Models × data sets, with the best in bold, and with it those that cannot be told from it."""
        models = dict.fromkeys(name for comparison in self.comparisons.values() for name in comparison.entries)
        rows = [[name, *(_cell(comparison, name) for comparison in self.comparisons.values())] for name in models]
        titles = {data: METRICS[comparison.metric].title for data, comparison in self.comparisons.items()}
        usual = max(titles.values(), key=list(titles.values()).count)
        columns = [data if title == usual else f"{data} ({title})" for data, title in titles.items()]
        caption = (
            f"Test {usual} (%), mean ± standard deviation over runs. Marked: the best, and those that cannot be told "
            "from it on other nodes of the graph (Holm's p ≥ 0.05)"
        )
        settings = [f"{comparison.setting}." for comparison in self.comparisons.values()]
        return Table(["model", *columns], rows, caption, [*settings, *self.notes])

    def differences_table(self) -> Table:
        tables = {data: comparison.differences_table() for data, comparison in self.comparisons.items()}
        rows = [[data, *row] for data, table in tables.items() for row in table.rows]
        columns = ["data", *next(iter(tables.values())).columns]
        return Table(columns, rows, "Differences in test score (points)", self.scores_table().notes, naming_columns=3)

    def to_dict(self) -> dict[str, Any]:
        return {"data": {data: each.to_dict() for data, each in self.comparisons.items()}, "notes": self.notes}

    def summary(self) -> str:
        """The scores as plain text, without the notes."""
        rates = (
            f"{data} {percent(next(iter(each.results.values())).majority_rate)}"
            for data, each in self.comparisons.items()
        )
        return f"{self.scores_table()}\n\nMajority rates: {', '.join(rates)}"

    def __str__(self) -> str:
        return "\n".join([self.summary(), *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__

    def _repr_html_(self) -> str:
        return self.scores_table()._repr_html_()


def compare(
    entries: Entries, outside: Mapping[str, Scores] | None = None, *, metric: MetricName | None = None
) -> Comparison | ComparisonGrid:
    """Test every pair of models on each data set. Copies with other edges or features count as their original.

    Args:
        entries: Results as a list, or as a dict that names them. A name may have a list, for several data sets.
        outside: Further rows, from `read_scores`.
        metric: What to compare by, if not the metric that the results were trained under.

    Returns:
        A `Comparison` or, on several data sets, a `ComparisonGrid`.
    """
    if metric is not None:
        check_choice("metric", metric, METRICS)
    groups = by_data_set(entries, outside)
    comparisons = {title: Comparison.of(group, metric) for title, group in groups.items()}
    return next(iter(comparisons.values())) if len(comparisons) == 1 else ComparisonGrid(comparisons)


def by_data_set(entries: Entries, outside: Mapping[str, Scores] | None = None) -> dict[str, dict[str, Entry]]:
    """The entries under their names, for each data set under its title."""
    if isinstance(entries, Mapping):
        lists = {str(name): each if isinstance(each, list | tuple) else [each] for name, each in entries.items()}
        named: list[tuple[str | None, Any]] = [(name, entry) for name, each in lists.items() for entry in each]
    else:
        named = [(entry.name if isinstance(entry, TunedSplits) else None, entry) for entry in entries]
    named += [(f"{name} (outside)" if name in dict(named) else name, each) for name, each in (outside or {}).items()]
    if not named or not all(isinstance(entry, Result) or (name and isinstance(entry, Entry)) for name, entry in named):
        raise InputError("Give at least one result from `fit`. Scores from `read_scores` need their names.")

    titles: dict[str, str] = {}
    for data in (entry.data for _, entry in named if not isinstance(entry, Scores)):
        if data.lineage not in titles and data.title in titles.values():
            raise InputError(
                f"Results on different data are all called {data.title}. Make a copy with with_edges or with_features, "
                "which can be compared with its original, or give it another name."
            )
        titles.setdefault(data.lineage, data.title)
    if len(titles) > 1 and any(isinstance(entry, Scores) for _, entry in named):
        raise InputError("Scores from elsewhere can be compared on one data set only.")

    def on(lineage: str) -> list[tuple[str | None, Any]]:
        return [(name, each) for name, each in named if isinstance(each, Scores) or each.data.lineage == lineage]

    return {title: _with_names(on(lineage)) for lineage, title in (titles or {"": ""}).items()}


def _with_names(entries: list[tuple[str | None, Any]]) -> dict[str, Entry]:
    found: dict[str, Entry] = dict(name_results([entry for name, entry in entries if name is None]))
    uses = [name for name, _ in entries]
    for name, entry in entries:
        if name is None:
            continue
        if uses.count(name) > 1:  # It has results on several copies of the data.
            name = f"{name} on {entry.data.title}"
        while name in found:
            name += " (outside)" if isinstance(entry, Scores) else " again"
        found[name] = entry
    return found


def _cell(comparison: Comparison, name: str) -> Number:
    scores = comparison.scores.get(name)
    if scores is None or scores.mean is None:
        return Number(MISSING)
    text = percent(scores.mean, ".1f") + ("" if scores.std is None else f" ± {percent(scores.std, '.1f')}")
    return Bold(text) if name in comparison.leaders else Number(text)
