"""Several models side by side on one data set: their scores, and which differences are real."""

import dataclasses
import itertools
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxcite.analysis.differences import Gap, are_paired, gap, holm
from jaxcite.errors import InputError
from jaxcite.metrics import METRICS
from jaxcite.results.result import Result
from jaxcite.results.statistics import Interval, Scores
from jaxcite.results.tuned_splits import TunedSplits
from jaxcite.table import MISSING, Number, Table, percent

Entry = Result | TunedSplits | Scores

SIGNIFICANCE = 0.05
KEY = (
    "The 95% intervals and p are for other nodes of the graph: they count the finite test set, the seeds and the\n"
    "overlap of splits. 'stderr' and 'std' are over seeds or splits alone, as papers give them."
)


@dataclass(frozen=True)
class Difference:
    """The test score of `first` less that of `second`, in shares. `first` has the higher mean.

    Attributes:
        paired: Whether runs were matched by split and seed.
        interval: The 95% interval for other nodes of the graph, not corrected for the number of pairs.
        p_holm: `p_value`, which goes with that interval, after Holm's correction over all pairs.
        runs_interval: The interval over seeds or splits alone, which holds for these very test nodes.
        runs_p_holm: `runs_p_value`, which goes with that one, after the correction.
        node_margin: Half the 95% interval that the finite test set alone gives, if its nodes are known.
    """

    first: str
    second: str
    paired: bool
    mean: float | None
    interval: Interval | None
    p_value: float | None
    p_holm: float | None
    runs_interval: Interval | None
    runs_p_value: float | None
    runs_p_holm: float | None
    node_margin: float | None

    @property
    def is_real(self) -> bool:
        return self.p_holm is not None and self.p_holm < SIGNIFICANCE

    @property
    def verdict(self) -> str:
        if self.p_holm is None:
            return "too few different runs to tell"
        if self.is_real:
            return "better over runs" if self.node_margin is None else "better"
        if self.runs_p_holm is not None and self.runs_p_holm < SIGNIFICANCE:
            return "better on these test nodes only"
        return "cannot be told apart"


@dataclass(frozen=True, repr=False)
class Comparison:
    """The scores of several models on one data set, and a test of each pair.

    Attributes:
        scores: Each entry's test scores, by `metric`.
    """

    entries: dict[str, Entry]
    metric: str
    scores: dict[str, Scores]
    differences: list[Difference]

    @classmethod
    def of(cls, entries: Mapping[str, Entry], metric: str | None) -> Comparison:
        """Test every pair of entries, which are on one data set or on copies of it."""
        metrics = {entry.metric for entry in entries.values() if isinstance(entry, Result)}
        if metric is None and len(metrics) > 1:
            raise InputError(
                f"These results have different metrics ({', '.join(sorted(metrics))}). Name one with metric=."
            )
        theirs = [_own_scores(entry).metric for entry in entries.values()]
        metric = metric or next(iter([*metrics, *(name for name in METRICS if METRICS[name] in theirs)]), "accuracy")
        scores = {name: _scores(entry, metric) for name, entry in entries.items()}
        for name, each in scores.items():
            if each.metric not in (None, METRICS[metric]):
                raise InputError(
                    f"The scores of {name!r} are by {each.metric and each.metric.title}, and the others by "
                    f"{METRICS[metric].title}. Choose one metric for all. In a file, call the column test_score."
                )
        ranked = sorted(entries, key=lambda name: -(scores[name].mean or 0))
        pairs = [
            (one, other, _are_paired(entries[one], entries[other])) for one, other in itertools.combinations(ranked, 2)
        ]
        gaps = [gap(scores[one], scores[other], paired=paired) for one, other, paired in pairs]
        on_nodes = _corrected([each.on_other_nodes.p_value for each in gaps])
        over_runs = _corrected([each.over_runs.p_value for each in gaps])
        return cls(dict(entries), metric, scores, list(map(_difference, pairs, gaps, on_nodes, over_runs, strict=True)))

    @property
    def results(self) -> dict[str, Result]:
        return {name: entry for name, entry in self.entries.items() if isinstance(entry, Result)}

    @property
    def leaders(self) -> list[str]:
        """The entry with the best mean, and those that cannot be told from it."""
        scored = [name for name, scores in self.scores.items() if scores.mean is not None]
        best = max(scored, key=lambda name: self.scores[name].mean or 0, default=None)
        beaten = {each.second for each in self.differences if each.first == best and each.is_real}
        return [name for name in scored if name not in beaten]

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

    @property
    def setting(self) -> str:
        return "; ".join(dict.fromkeys(result.heading() for result in self.results.values()))

    def scores_table(self) -> Table:
        title, on_many_splits = METRICS[self.metric].title, not all(each.on_one_split for each in self.scores.values())
        columns = ["model", "runs", title, "95% low", "95% high", "test nodes", "stderr", "std"]
        rows = []
        for name, scores in self.scores.items():
            estimate = map(percent, (scores.mean, *(scores.interval or (None, None))))
            nodes = Number(MISSING if scores.nodes is None else scores.nodes)
            rows.append(
                [name, Number(len(scores.finite)), *estimate, nodes, percent(scores.stderr), percent(scores.std)]
            )
            if on_many_splits:
                rows[-1] += [percent(scores.std_between_splits), percent(scores.std_between_seeds)]
        if on_many_splits:
            columns += ["std splits", "std seeds"]
        caption = f"Test {title} (%). {self.setting}"
        if rates := sorted({percent(result.majority_rate) for result in self.results.values()}):
            caption += f". Majority rate {', '.join(rates)}"
        return Table(columns, rows, caption, self.notes)

    def differences_table(self) -> Table:
        rows = [
            [
                each.first,
                each.second,
                *(percent(value, "+.2f") for value in (each.mean, *(each.interval or (None, None)))),
                Number(MISSING if each.p_holm is None else f"{each.p_holm:.2g}"),
                each.verdict if each.paired else f"{each.verdict} (unpaired)",
            ]
            for each in self.differences
        ]
        columns = ["model", "against", "difference", "95% low", "95% high", "Holm p", "verdict"]
        caption = f"Differences in test {METRICS[self.metric].title} (points). {self.setting}"
        return Table(columns, rows, caption, self.notes, naming_columns=2)

    def to_dict(self) -> dict[str, Any]:
        return {
            "metric": self.metric,
            "models": {name: self._entry_as_dict(name) for name in self.entries},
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

    def _repr_html_(self) -> str:
        return self.scores_table().to_html() + dataclasses.replace(self.differences_table(), caption=KEY)._repr_html_()

    def _entry_as_dict(self, name: str) -> dict[str, Any]:
        entry, scores = self.entries[name], self.scores[name]
        if not isinstance(entry, Result):
            return dict.fromkeys(
                ["test_score", "test_accuracy"] if self.metric == "accuracy" else ["test_score"], scores.to_dict()
            )
        variance = None if scores.sample is None else scores.sample.variance
        compared: dict[str, Any] = {}
        if self.metric != entry.metric:
            validation = entry.score(self.metric, entry.validating_part)
            compared = {"metric": self.metric, "test_score": scores.to_dict(), "val_score": validation.to_dict()}
        return entry.to_dict() | compared | {"node_margin": None if variance is None else variance.reach}


def name_results(results: Sequence[Result]) -> dict[str, Result]:
    """Each result under its model's name, with what tells it from others of that model."""
    named, uses = {}, Counter[str]()
    for result in results:
        siblings = [other.config for other in results if _kind(other) == _kind(result)]
        varying = [key for key, value in result.config.items() if any(each.get(key) != value for each in siblings)]
        telling = [key for key in ("data", "recipe", "split") if key in varying] or varying[:3]
        name = " ".join([_kind(result), *(f"{key}={result.config[key]}" for key in telling)])
        uses[name] += 1
        named[name if uses[name] == 1 else f"{name} ({uses[name]})"] = result
    return named


def _kind(result: Result) -> str:
    return f"{result.name} tuned" if result.search else result.name


def _scores(entry: Entry, metric: str) -> Scores:
    return entry.score(metric) if isinstance(entry, Result) and metric != entry.metric else _own_scores(entry)


def _own_scores(entry: Entry) -> Scores:
    return entry if isinstance(entry, Scores) else entry.test_score


def _are_paired(one: Entry, other: Entry) -> bool:
    if isinstance(one, Result) and isinstance(other, Result):
        return are_paired(one, other)
    # Another program's seeds have nothing to do with ours, but it may have had the same splits.
    ours, theirs = _own_scores(one), _own_scores(other)
    if ours.sample is None or theirs.sample is None or ours.on_one_split:
        return False
    return ours.sample.splits == theirs.sample.splits


def _corrected(p_values: list[float | None]) -> list[float | None]:
    corrected = iter(holm(np.array([each for each in p_values if each is not None])).tolist())
    return [None if each is None else next(corrected) for each in p_values]


def _difference(pair: tuple[str, str, bool], found: Gap, p_holm: float | None, runs_p_holm: float | None) -> Difference:
    nodes, runs = found.on_other_nodes, found.over_runs
    tests = nodes.interval, nodes.p_value, p_holm, runs.interval, runs.p_value, runs_p_holm
    return Difference(*pair, found.mean, *tests, found.node_margin)
