"""The difference between two models, and how sure it is."""

from dataclasses import dataclass, replace

import numpy as np
from jaxtyping import Float
from scipy.special import stdtr

from jaxcite.errors import InputError
from jaxcite.results.result import Result
from jaxcite.results.statistics import Interval, Scores, Variance


@dataclass(frozen=True)
class TTest:
    """A difference's 95% interval and two-sided p-value, where there is enough to go on."""

    interval: Interval | None = None
    p_value: float | None = None


NO_TEST = TTest()


@dataclass(frozen=True)
class Gap:
    """A difference in mean score.

    Attributes:
        on_other_nodes: The test that counts the test nodes as a sample, and the overlap of splits.
        over_runs: The one that counts seeds and splits alone, as papers do.
        node_margin: Half of the 95% interval that the test nodes alone give, if they are known.
    """

    mean: float | None
    on_other_nodes: TTest = NO_TEST
    over_runs: TTest = NO_TEST
    node_margin: float | None = None


def are_paired(one: Result, other: Result) -> bool:
    """Whether the two saw the same nodes and splits and, on a single split, the same seeds."""
    same_splits = (one.data.lineage, one.fingerprints["split"]) == (other.data.lineage, other.fingerprints["split"])
    return same_splits and (len(one.splits) > 1 or np.array_equal(one.runs.seed, other.runs.seed))


def paired_scores(one: Scores, other: Scores) -> Scores:
    """`one` − `other`: run by run where their runs match, and otherwise split by split."""
    if np.array_equal(one.split, other.split):
        return Scores(one.per_seed - other.per_seed, one.split)
    splits = np.unique(one.split)

    def means(scores: Scores) -> Float[np.ndarray, " splits"]:
        finite = np.isfinite(scores.per_seed)
        sums = np.bincount(scores.split[finite], scores.finite, len(splits))
        counts = np.bincount(scores.split[finite], minlength=len(splits))
        return sums / np.where(counts, counts, np.nan)

    return Scores(means(one) - means(other), splits)


def gap(one: Scores, other: Scores, *, paired: bool) -> Gap:
    """Over runs this is Student's paired t-test, or else Welch's. The nodes' variance is then added to the runs'."""
    if one.mean is None or other.mean is None:
        return Gap(None)
    sides = [replace(paired_scores(one, other), sample=one.sample)] if paired else [one, other]
    mean = sides[0].mean if paired else one.mean - other.mean
    if mean is None:
        return Gap(None)
    over_runs = NO_TEST
    if all(side.variance_over_runs for side in sides):
        over_runs = _t_test(mean, Variance.total(*(side.variance_over_runs for side in sides)))
    if (nodes := _variance_from_nodes(one, other)) is None:
        return Gap(mean, over_runs, over_runs)
    # With a single run there is no telling how much of the gap is its seed's.
    if not all(side.variance_over_runs for side in sides):
        return Gap(mean, node_margin=nodes.reach)
    total = Variance.total(nodes, *(side.variance_with_overlap for side in sides))
    return Gap(mean, _t_test(mean, total), over_runs, nodes.reach)


def holm(p_values: Float[np.ndarray, " tests"]) -> Float[np.ndarray, " tests"]:
    """Holm's step-down correction for making several tests at once.

    >>> holm(np.array([0.01, 0.04, 0.03])).round(2).tolist()
    [0.03, 0.06, 0.06]
    """
    order = np.argsort(p_values)
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def _variance_from_nodes(one: Scores, other: Scores) -> Variance | None:
    if one.sample is not None and other.sample is not None:
        if len(one.sample.pull) != len(other.sample.pull):
            raise InputError("Scores on different graphs cannot be compared.")
        return one.sample.less(other.sample).variance
    known = one.sample or other.sample
    variance = None if known is None else known.variance
    # Scores from elsewhere are taken to vary as much, and independently.
    return None if variance is None else variance._replace(value=2 * variance.value)


def _t_test(mean: float, variance: Variance) -> TTest:
    stderr = variance.value**0.5
    if stderr < 1e-12:  # Scores come in steps, so a few runs can agree exactly by chance. That is no proof.
        return NO_TEST if mean else TTest((0.0, 0.0), 1.0)
    interval = max(mean - variance.reach, -1), min(mean + variance.reach, 1)
    return TTest(interval, float(2 * stdtr(variance.freedom, -abs(mean) / stderr)))
