"""Several models side by side: their scores, and which differences are real."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxcite.analysis.differences import are_paired, holm, node_margin, paired_gap, unpaired_gap
from jaxcite.errors import InputError
from jaxcite.results.result import Result
from jaxcite.results.statistics import Interval, Scores, percent
from jaxcite.table import MISSING, Number, Table

Entry = Result | Scores

SIGNIFICANCE = 0.05


@dataclass(frozen=True)
class Difference:
    """The test accuracy of `first` less that of `second`, in shares. `first` has the higher mean.

    Attributes:
        paired: Whether runs were matched by split and seed. Otherwise Welch's test was used.
        interval: The 95% interval over runs, not corrected for the number of pairs.
        p_holm: `p_value` after Holm's correction over all pairs.
        node_margin: Half the 95% interval that the finite test set adds, if both had the same one.
    """

    first: str
    second: str
    paired: bool
    mean: float | None
    interval: Interval | None
    p_value: float | None
    p_holm: float | None
    node_margin: float | None

    @property
    def verdict(self) -> str:
        if self.mean is None or self.p_holm is None:
            return "too few different runs to tell"
        if self.p_holm >= SIGNIFICANCE:
            return "cannot be told apart"
        if self.node_margin is not None and abs(self.mean) <= self.node_margin:
            return "better on these test nodes only"
        return "better over runs" if self.node_margin is None else "better"


@dataclass(frozen=True, repr=False)
class Comparison:
    entries: dict[str, Entry]
    differences: list[Difference]

    @property
    def results(self) -> dict[str, Result]:
        return {name: entry for name, entry in self.entries.items() if isinstance(entry, Result)}

    @property
    def notes(self) -> list[str]:
        """Each result's notes, with one that several share given once."""
        owners: dict[str, list[str]] = {}
        for name, result in self.results.items():
            for note in result.notes:
                owners.setdefault(note, []).append(name)
        notes = [f"{', '.join(names)}: {note}" for note, names in owners.items()]
        if len({result.fingerprints["split"] for result in self.results.values()}) > 1:
            notes.append("These results are from different splits, which explain part of any difference.")
        if not all(difference.paired for difference in self.differences):
            notes.append("Runs that do not share their splits and seeds are not paired, but given Welch's test.")
        return notes

    def scores_table(self) -> Table:
        rows = []
        for name, entry in self.entries.items():
            scores, margin = _scores(entry), node_margin(entry) if isinstance(entry, Result) else None
            figures = scores.mean, scores.stderr, *(scores.interval or (None, None)), scores.std, margin
            spreads = (scores.std_between_splits, scores.std_between_seeds) if self._on_many_splits else ()
            rows.append([name, Number(len(scores.finite)), *map(percent, (*figures, *spreads))])
        columns = ["model", "runs", "accuracy", "stderr", "95% low", "95% high", "std", "nodes ±"]
        columns += ["std splits", "std seeds"] * self._on_many_splits
        return Table(columns, rows, f"Test accuracy (%). {self._setting()}", self.notes)

    def differences_table(self) -> Table:
        rows = [
            [
                each.first,
                each.second,
                *(percent(value, "+.2f") for value in (each.mean, *(each.interval or (None, None)))),
                Number(MISSING if each.p_holm is None else f"{each.p_holm:.2g}"),
                percent(each.node_margin),
                each.verdict + ("" if each.paired else " (unpaired)"),
            ]
            for each in self.differences
        ]
        columns = ["model", "against", "difference", "95% low", "95% high", "Holm p", "nodes ±", "verdict"]
        return Table(columns, rows, f"Differences in test accuracy (points). {self._setting()}", self.notes)

    def to_dict(self) -> dict[str, Any]:
        return {
            "models": {
                name: entry.to_dict() | {"node_margin": node_margin(entry)}
                if isinstance(entry, Result)
                else {"test_accuracy": entry.to_dict()}
                for name, entry in self.entries.items()
            },
            "differences": [dataclasses.asdict(each) | {"verdict": each.verdict} for each in self.differences],
            "notes": self.notes,
        }

    def summary(self) -> str:
        """Both tables as plain text, without the notes."""
        differences = [dataclasses.replace(self.differences_table(), caption="")] if self.differences else []
        return "\n\n".join(map(str, [self.scores_table(), *differences, KEY]))

    def __str__(self) -> str:
        return "\n".join([self.summary(), *(f"Note: {note}" for note in self.notes)])

    __repr__ = __str__

    @property
    def _on_many_splits(self) -> bool:
        return not all(_scores(entry).on_one_split for entry in self.entries.values())

    def _setting(self) -> str:
        headings = dict.fromkeys(result.heading() for result in self.results.values())
        return "; ".join(headings)


KEY = (
    "'95%' is the uncertainty from seeds and splits. 'nodes ±' is the 95% margin from testing on\n"
    "a finite set of nodes, which more seeds do not shrink."
)


def compare(entries: Iterable[Result] | Mapping[str, Entry], outside: Mapping[str, Scores] | None = None) -> Comparison:
    """Test every pair of models.

    Args:
        entries: Results on one data set, as a list, or as a dict that names them.
        outside: Further rows, from `read_scores`.
    """
    named: dict[str, Entry] = dict(entries) if isinstance(entries, Mapping) else dict(name_results(list(entries)))
    for name, scores in (outside or {}).items():
        named[f"{name} (outside)" if name in named else name] = scores
    if not named or not all(isinstance(entry, Entry) for entry in named.values()):
        raise InputError("compare takes results from `fit`, and scores from `read_scores`.")
    graphs = {entry.data.fingerprint: entry.data.title for entry in named.values() if isinstance(entry, Result)}
    if len(graphs) > 1:
        raise InputError(f"Results on different data cannot be compared: {', '.join(graphs.values())}.")

    ranked = sorted(named, key=lambda name: -(_scores(named[name]).mean or 0))
    differences = [_difference(first, second, named) for first, second in itertools.combinations(ranked, 2)]
    corrected = iter(holm(np.array([each.p_value for each in differences if each.p_value is not None])).tolist())
    return Comparison(
        named,
        [each if each.p_value is None else dataclasses.replace(each, p_holm=next(corrected)) for each in differences],
    )


def name_results(results: list[Result]) -> dict[str, Result]:
    """Each result under its model's name, with what tells it from others of that model."""
    if not all(isinstance(result, Result) for result in results):
        raise InputError("Only results from `fit` or `load_result` can go in the list.")
    named, uses = {}, Counter[str]()
    for result in results:
        siblings = [other.config for other in results if _kind(other) == _kind(result)]
        varying = [key for key, value in result.config.items() if any(each.get(key) != value for each in siblings)]
        telling = [key for key in ("recipe", "split") if key in varying] or varying[:3]
        name = " ".join([_kind(result), *(f"{key}={result.config[key]}" for key in telling)])
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} ({uses[name]})"] = result
    return named


def _kind(result: Result) -> str:
    return f"{result.name} tuned" if result.search else result.name


def _scores(entry: Entry) -> Scores:
    return entry.test_accuracy if isinstance(entry, Result) else entry


def _difference(first: str, second: str, entries: dict[str, Entry]) -> Difference:
    one, other = entries[first], entries[second]
    paired, margin = False, None
    if isinstance(one, Result) and isinstance(other, Result) and one.fingerprints == other.fingerprints:
        paired, margin = are_paired(one, other), node_margin(one, other)
    gap = (paired_gap if paired else unpaired_gap)(_scores(one), _scores(other))
    return Difference(first, second, paired, gap.mean, gap.interval, gap.p_value, None, margin)
