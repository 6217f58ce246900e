"""Where a model is right: test accuracy by class and by degree, over all runs."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcite.analysis.differences import are_paired, paired_scores
from jaxcite.errors import InputError
from jaxcite.results.result import Result
from jaxcite.results.statistics import Scores

DEGREE_STARTS = (0, 2, 5, 10, 50)


class Group(NamedTuple):
    """Some test nodes: how many a split has on average, and each run's score on them."""

    nodes: float
    scores: Scores


def degree_buckets(
    degrees: Int[np.ndarray, " nodes"], starts: Sequence[int] = DEGREE_STARTS
) -> tuple[list[str], Int[np.ndarray, " nodes"]]:
    """The buckets' names, and each node's bucket.

    >>> degree_buckets(np.array([1, 2, 70]))[0]
    ['0–1', '2–4', '5–9', '10–49', '50+']
    """
    if not len(starts) or starts[0] != 0 or (np.diff(starts) <= 0).any():
        raise InputError(f"Degree buckets must start at 0 and rise, not {list(starts)}.")
    names = [f"{low}–{high - 1}" if high > low + 1 else str(low) for low, high in pairwise(starts)]
    return [*names, f"{starts[-1]}+"], np.digitize(degrees, starts) - 1


def accuracy_by_class(result: Result) -> dict[str, Group]:
    """Accuracy on the test nodes of each class."""
    return _accuracy_by(result, result.data.class_names, result.data.labels)


def accuracy_by_degree(result: Result, starts: Sequence[int] = DEGREE_STARTS) -> dict[str, Group]:
    """Accuracy in buckets of degree, which begin at `starts`. An empty bucket's mean is None."""
    return _accuracy_by(result, *degree_buckets(result.data.graph.degrees, starts))


def gain_by_degree(result: Result, baseline: Result, starts: Sequence[int] = DEGREE_STARTS) -> dict[str, Group]:
    """The paired difference in accuracy from `baseline`, in each bucket of degree."""
    if not are_paired(result, baseline):
        raise InputError("A gain needs two results with the same graph, splits and seeds.")
    ours, theirs = accuracy_by_degree(result, starts), accuracy_by_degree(baseline, starts)
    return {name: Group(nodes, paired_scores(scores, theirs[name].scores)) for name, (nodes, scores) in ours.items()}


def confusion_matrix(result: Result) -> Float[np.ndarray, "true predicted"]:
    """Test nodes of each true class by predicted class, in the mean run."""
    runs, classes = result.sound_runs, result.data.num_classes
    counts = np.zeros((classes, classes))
    for split, predicted in zip(runs.split, runs.predictions, strict=True):
        nodes = result.splits[split].test
        np.add.at(counts, (result.data.labels[nodes], predicted[nodes]), 1)
    return counts / len(runs)


def _accuracy_by(result: Result, names: Sequence[str], group_of_node: Int[np.ndarray, " nodes"]) -> dict[str, Group]:
    runs = result.runs
    sizes, hits = np.zeros((2, len(runs), len(names)))
    for run, (split, predicted) in enumerate(zip(runs.split, runs.predictions, strict=True)):
        nodes = result.splits[split].test
        sizes[run] = np.bincount(group_of_node[nodes], minlength=len(names))
        hits[run] = np.bincount(group_of_node[nodes], predicted[nodes] == result.data.labels[nodes], len(names))
    accuracy = hits / np.where((sizes > 0) & ~runs.diverged[:, None], sizes, np.nan)
    return {
        name: Group(float(sizes[:, index].mean()), Scores(accuracy[:, index], runs.split))
        for index, name in enumerate(names)
    }
