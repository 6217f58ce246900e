"""How good a classification is expected to be on the unlabelled nodes, judged by out-of-fold predictions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcite.metrics import METRICS, Answers
from jaxcite.table import Number, Table, percent

Z = 1.96
# Folds share most of their training labels, so their errors vary together, and more than independent ones would.
SHARED_TRAINING = 1.25
# Error is taken to fall with at most this power of the labels, of which each fold lacks a share.
LEARNING = 0.2
CONFIDENCES = (0.9, 0.7, 0.5, 0.0)


class Estimate(NamedTuple):
    """A share, with its 95% interval."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.1%} ({percent(self.low, '.1f')} to {percent(self.high, '.1f')})"


@dataclass(frozen=True, eq=False)
class Quality:
    """
    Attributes:
        labels: Those of the labelled nodes.
        probabilities: For each of them, from the models and the weights that were fitted without its fold.
        without_graph: The classes that they get in the same way from the models that read no edge.
        unlabelled: How many nodes the estimates are for.
        distinct: How many papers the labelled nodes are, with copies counting once.
    """

    class_names: tuple[str, ...]
    labels: Int[np.ndarray, " labelled"]
    probabilities: Float[np.ndarray, "labelled classes"]
    without_graph: Int[np.ndarray, " labelled"]
    folds: int
    unlabelled: int
    distinct: int

    @property
    def predicted(self) -> Int[np.ndarray, " labelled"]:
        return self.probabilities.argmax(axis=1)

    @property
    def accuracy(self) -> Estimate:
        return self._estimate("accuracy", self.predicted)

    @property
    def macro_f1(self) -> Estimate:
        return self._estimate("macro-f1", self.predicted)

    @property
    def accuracy_without_graph(self) -> Estimate:
        return self._estimate("accuracy", self.without_graph)

    @property
    def gain_from_graph(self) -> Estimate:
        gains = (self.predicted == self.labels).astype(float) - (self.without_graph == self.labels)
        reach = Z * np.sqrt(SHARED_TRAINING * (gains.var() + 1 / len(gains)) / self.distinct)
        return Estimate(*np.clip(gains.mean() + np.array([0, -reach, reach]), -1, 1).tolist())

    @property
    def majority_rate(self) -> float:
        return float(np.bincount(self.labels).max() / len(self.labels))

    def by_class(self, classes: Int[np.ndarray, " unlabelled"]) -> Table:
        """`classes` are those that the unlabelled nodes are given."""
        hits = self.labels[self.predicted == self.labels]
        counts = (np.bincount(each, minlength=len(self.class_names)) for each in (self.labels, classes, self.predicted))
        rows = []
        for index, (name, labelled, given, predicted) in enumerate(zip(self.class_names, *counts, strict=True)):
            shares = (percent((hits == index).sum() / of if of else None, ".0f") for of in (predicted, labelled))
            rows.append([name, Number(f"{labelled:,}"), Number(f"{given:,}"), *shares])
        return Table(["class", "labelled", "predicted", "precision (%)", "recall (%)"], rows)

    def by_confidence(self, confidence: Float[np.ndarray, " unlabelled"]) -> Table:
        """How often held-out predictions were right at each level of confidence."""
        own, right, rows = self.probabilities.max(axis=1), self.predicted == self.labels, []
        for low, high in zip(CONFIDENCES, (np.inf, *CONFIDENCES), strict=False):
            checked, given = ((low <= each) & (each < high) for each in (own, confidence))
            shares = (percent(each[checked].mean() if checked.any() else None, ".0f") for each in (own, right))
            level = f"{100 * low:.0f} to {100 * min(high, 1):.0f}%"
            rows.append([level, Number(f"{given.sum():,}"), Number(f"{checked.sum():,}"), *shares])
        return Table(["confidence", "predictions", "checked on", "claimed (%)", "right (%)"], rows)

    def _estimate(self, metric: str, predicted: Int[np.ndarray, " labelled"]) -> Estimate:
        """Wilson's interval, for as many independent nodes as would give the score its variance."""
        count = len(self.labels)
        score, pull = METRICS[metric].measure(Answers(self.labels, predicted, np.ones(count), len(self.class_names)))
        variance = (pull**2).sum()
        worth = min(count, score * (1 - score) / variance) if variance > 1e-12 else count
        # The unlabelled nodes are a sample too, and a few of them may well do better or worse than expected.
        worth /= SHARED_TRAINING * count / self.distinct + (count / self.unlabelled if self.unlabelled else 0)
        centre = (score + Z**2 / (2 * worth)) / (1 + Z**2 / worth)
        reach = Z * np.sqrt(score * (1 - score) / worth + Z**2 / (4 * worth**2)) / (1 + Z**2 / worth)
        high = 1 - (1 - centre - reach) * (1 - 1 / self.folds) ** LEARNING
        return Estimate(float(score), max(float(centre - reach), 0.0), min(float(high), 1.0))
