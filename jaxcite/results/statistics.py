"""Summaries of scores over seeds, splits and test nodes.

The interval answers: how would these runs do on other nodes of this graph? It adds two variances. One comes from
the test nodes being a sample, which no further seed or split of the same nodes shrinks. The other is that of the
mean over runs, in which splits that overlap count as only so many as would fit side by side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from jaxtyping import Float, Int
from scipy.special import betaincinv, ndtri, stdtrit

from jaxcite.data.protocol import splits_fingerprint
from jaxcite.data.split import Split
from jaxcite.metrics import Answers, Metric
from jaxcite.table import percent

Interval = tuple[float, float]

TAIL = 0.025
NORMAL_95 = float(ndtri(1 - TAIL))


class Variance(NamedTuple):
    """An estimate of a variance, with its degrees of freedom."""

    value: float
    freedom: float

    @classmethod
    def total(cls, *terms: Variance | None) -> Self:
        """With Satterthwaite's degrees of freedom."""
        known = [term for term in terms if term is not None]
        value, doubt = sum(term.value for term in known), sum(term.value**2 / term.freedom for term in known)
        return cls(value, value**2 / doubt if doubt else np.inf)

    @property
    def reach(self) -> float:
        """Half of Student's 95% interval."""
        return float(stdtrit(self.freedom, 1 - TAIL)) * self.value**0.5


@dataclass(frozen=True, eq=False)
class Sample:
    """The nodes behind some scores.

    Attributes:
        pull: Each node's pull on the mean score, summed over the splits that test it.
        tested: How many different nodes were scored.
        effective: How many of equal weight they are worth.
        separate_splits: How many of the splits would fit side by side, by their test or their training nodes.
        splits: A fingerprint of them.
    """

    pull: Float[np.ndarray, " nodes"]
    tested: int
    effective: float
    separate_splits: float
    splits: str

    @property
    def variance(self) -> Variance | None:
        if self.tested < 2:
            return None
        return Variance(float((self.pull**2).sum()) * self.tested / (self.tested - 1), self.tested - 1)

    def less(self, other: Self) -> Self:
        """That of the difference of two scores on one graph, node by node."""
        return replace(self, pull=self.pull - other.pull, tested=min(self.tested, other.tested))


@dataclass(frozen=True, eq=False)
class Scores:
    """A score for each run, NaN for one that diverged. A statistic that there are too few runs for is None.

    On one split the runs are independent. On several, runs that share a split are not, so the mean and
    its standard error are those of the splits' means. Scores from elsewhere have no `sample`, and may not say
    by which `metric` they are.
    """

    per_seed: Float[np.ndarray, " runs"]
    split: Int[np.ndarray, " runs"]
    sample: Sample | None = None
    metric: Metric | None = None

    @classmethod
    def measured(
        cls,
        metric: Metric,
        answers: Sequence[Answers | None],
        split_of_run: Int[np.ndarray, " runs"],
        splits: Sequence[Split],
        num_nodes: int,
        part: str = "test",
    ) -> Self:
        """From each run's answers on its split's `part`, or None for a run that diverged."""
        scores, pull, weight = np.full(len(answers), np.nan), np.zeros(num_nodes), np.zeros(num_nodes)
        sound = np.bincount(split_of_run, [each is not None for each in answers])
        for run, (said, split) in enumerate(zip(answers, split_of_run.tolist(), strict=True)):
            if said is not None:
                nodes, share = getattr(splits[split], part), 1 / (sound[split] * np.count_nonzero(sound))
                scores[run], pulls = metric.measure(said)
                alike = 1 / np.bincount(said.labels)[said.labels] if metric.weighs_classes_alike else said.counted
                pull[nodes] += share * pulls
                weight[nodes] += share * alike / alike.sum()
        if not sound.any():
            return cls(scores, split_of_run, None, metric)
        used = [splits[index] for index in np.flatnonzero(sound).tolist()]
        separate = max(_side_by_side([getattr(split, name) for split in used], num_nodes) for name in ("train", part))
        sizes = int(np.count_nonzero(weight)), 1 / (weight**2).sum(), separate
        return cls(scores, split_of_run, Sample(pull, *sizes, splits_fingerprint(splits)), metric)

    @property
    def finite(self) -> Float[np.ndarray, " finite"]:
        return self.per_seed[np.isfinite(self.per_seed)]

    @property
    def on_one_split(self) -> bool:
        return len(np.unique(self.split)) == 1

    @property
    def units(self) -> Float[np.ndarray, " units"]:
        """The observations: the runs on one split, and the splits' means on several."""
        return self.finite if self.on_one_split else np.array([runs.mean() for runs in self._by_split()])

    @property
    def mean(self) -> float | None:
        return float(self.units.mean()) if len(self.finite) else None

    @property
    def median(self) -> float | None:
        return float(np.median(self.finite)) if len(self.finite) else None

    @property
    def std(self) -> float | None:
        """The sample standard deviation over all runs."""
        return _std(self.finite)

    @property
    def stderr(self) -> float | None:
        """The standard error over seeds or splits, as papers give it. It leaves the test nodes' share out."""
        spread = _std(self.units)
        return None if spread is None else spread / len(self.units) ** 0.5

    @property
    def nodes(self) -> int | None:
        """How many different nodes were scored."""
        return None if self.sample is None else self.sample.tested

    @property
    def variance_over_runs(self) -> Variance | None:
        """That of the mean, if the runs were independent."""
        return None if self.stderr is None else Variance(self.stderr**2, len(self.units) - 1)

    @property
    def variance_with_overlap(self) -> Variance | None:
        variance = self.variance_over_runs
        if variance is None or self.sample is None or self.on_one_split:
            return variance
        return variance._replace(value=variance.value * len(self.units) / self.sample.separate_splits)

    @property
    def runs_interval(self) -> Interval | None:
        """Student's 95% interval for the mean on these very nodes, over seeds or splits."""
        mean, variance = self.mean, self.variance_over_runs
        return None if mean is None or variance is None else (mean - variance.reach, mean + variance.reach)

    @property
    def interval(self) -> Interval | None:
        """The 95% interval for the score on other nodes of the graph; without a `sample`, that over runs.

        It is Clopper and Pearson's, for as many nodes as would give the variance (Korn & Graubard 1998). The
        nodes' share of that is at least a coin's, since a few nodes that all come out right show no spread.
        """
        if self.sample is None or self.mean is None:
            return self.runs_interval and (max(self.runs_interval[0], 0.0), min(self.runs_interval[1], 1.0))
        share, nodes = float(np.clip(self.mean, 0, 1)), self.sample.effective
        if coin := share * (1 - share):
            from_nodes = Variance(max(float((self.sample.pull**2).sum()), coin / nodes), np.inf)
            nodes = coin * (NORMAL_95 / Variance.total(from_nodes, self.variance_with_overlap).reach) ** 2
        right, wrong = nodes * share, nodes * (1 - share)
        low = betaincinv(right, wrong + 1, TAIL) if right else 0
        high = betaincinv(right + 1, wrong, 1 - TAIL) if wrong else 1
        return float(low), float(high)

    @property
    def std_between_splits(self) -> float | None:
        """The spread of the splits' means, less what the seeds add to it. That takes two seeds a split."""
        of_means, of_seeds = _std(self.units), self.std_between_seeds
        if self.on_one_split or of_means is None or of_seeds is None:
            return None
        from_seeds = of_seeds**2 * np.mean([1 / len(runs) for runs in self._by_split()])
        return float(max(of_means**2 - from_seeds, 0) ** 0.5)

    @property
    def std_between_seeds(self) -> float | None:
        """The standard deviation within a split, pooled over the splits."""
        groups = self._by_split()
        freedom = sum(len(runs) - 1 for runs in groups)
        return float(sum(len(runs) * runs.var() for runs in groups) / freedom) ** 0.5 if freedom else None

    def to_dict(self) -> dict[str, Any]:
        names = "mean", "interval", "nodes", "std", "stderr", "runs_interval", "median"
        per_seed = [score if np.isfinite(score) else None for score in self.per_seed.tolist()]
        figures = {name: getattr(self, name) for name in (*names, "std_between_splits", "std_between_seeds")}
        return figures | {"per_seed": per_seed}

    def __str__(self) -> str:
        if self.mean is None:
            return "none: every run diverged"
        if self.interval is None:
            return f"{self.mean:.2%}"
        low, high = self.interval
        source = "over runs" if self.nodes is None else f"from {self.nodes:,} nodes"
        return f"{self.mean:.2%}; 95% interval {percent(low)} to {percent(high)}, {source}"

    def _by_split(self) -> list[Float[np.ndarray, " _runs"]]:
        split = self.split[np.isfinite(self.per_seed)]
        return [self.finite[split == index] for index in np.unique(split)]


def _side_by_side(node_sets: Sequence[Int[np.ndarray, " _nodes"]], num_nodes: int) -> float:
    """How many such sets the nodes that any of them holds would fill."""
    held = np.zeros(num_nodes, bool)
    for nodes in node_sets:
        held[nodes] = True
    return float(held.sum() / np.mean([len(nodes) for nodes in node_sets]))


def _std(values: Float[np.ndarray, " values"]) -> float | None:
    return float(values.std(ddof=1)) if len(values) > 1 else None
