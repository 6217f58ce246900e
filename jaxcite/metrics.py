"""The metrics, each written once for NumPy and JAX, so that training, results and searches measure alike.

Beside its score a metric gives each node's pull on it: the first-order change from counting that node once more.
The pulls sum to 0, and the sum of their squares estimates the variance that comes from the nodes being a sample.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
from jaxtyping import Float, Int, Shaped

MetricName = Literal["accuracy", "macro-f1", "balanced-accuracy", "roc-auc"]


class Answers(NamedTuple):
    """What a model says of some nodes, and the truth.

    Attributes:
        counted: 1 for a node, and 0 for padding.
        log_probabilities: Only a metric that ranks nodes needs them.
    """

    labels: Int[Any, " nodes"]
    predicted: Int[Any, " nodes"]
    counted: Float[Any, " nodes"]
    classes: int
    log_probabilities: Float[Any, "nodes classes"] | None = None

    @property
    def correct(self) -> Float[Any, " nodes"]:
        return self.counted * (self.predicted == self.labels)

    def by_class(self, classes: Int[Any, " nodes"], amounts: Float[Any, " nodes"]) -> Float[Any, " classes"]:
        if isinstance(amounts, np.ndarray):
            return np.bincount(classes, amounts, self.classes)
        return amounts.__array_namespace__().bincount(classes, amounts, length=self.classes)


class Measured(NamedTuple):
    score: Float[Any, ""]
    pull: Float[Any, " nodes"]


@dataclass(frozen=True)
class Metric:
    """A score from 0 to 1, of which more is better.

    Attributes:
        title: What output calls it.
        weighs_classes_alike: Whether a rare class's few nodes count as much as a common one's many.
        ranks: Whether it needs probabilities, and not just the predicted class.
    """

    title: str
    measure: Callable[[Answers], Measured]
    weighs_classes_alike: bool = True
    ranks: bool = False


def _accuracy(answers: Answers) -> Measured:
    total = answers.counted.sum()
    score = answers.correct.sum() / total
    return Measured(score, (answers.correct - score * answers.counted) / total)


def _balanced_accuracy(answers: Answers) -> Measured:
    """The mean recall of the classes that have nodes."""
    labels = answers.labels
    sizes = answers.by_class(labels, answers.counted)
    recall, present = _share(answers.by_class(labels, answers.correct), sizes), (sizes > 0).sum()
    pull = _share(answers.correct - recall[labels] * answers.counted, sizes[labels])
    return Measured(recall.sum() / present, pull / present)


def _macro_f1(answers: Answers) -> Measured:
    """The mean of 2 · hits / (true + predicted), over the classes that have nodes or predictions."""
    labels, predicted = answers.labels, answers.predicted
    mentions = answers.by_class(labels, answers.counted) + answers.by_class(predicted, answers.counted)
    f1, present = _share(2 * answers.by_class(labels, answers.correct), mentions), (mentions > 0).sum()
    cost = _share(f1, mentions)
    pull = _share(2 * answers.correct, mentions[labels]) - (cost[labels] + cost[predicted]) * answers.counted
    return Measured(f1.sum() / present, pull / present)


def _roc_auc(answers: Answers) -> Measured:
    """The chance that a class's member outranks a non-member, ties counting half. The pulls are DeLong's.

    It is the mean over the classes that have both, and a half if none has. Two classes give the same chance.
    """
    assert answers.log_probabilities is not None
    xp, logs = answers.counted.__array_namespace__(), answers.log_probabilities
    if answers.classes == 2:  # The log odds still rank nodes whose probability has rounded to 1.
        ranked, member = logs[:, 1:] - logs[:, :1], answers.labels[:, None] == 1
    else:
        ranked, member = logs, answers.labels[:, None] == xp.arange(answers.classes)
    members, others = answers.counted[:, None] * member, answers.counted[:, None] * ~member
    members, others = _share(members, members.sum(0)), _share(others, others.sum(0))
    beats, is_beaten_by = _amount_below(ranked, others), 1 - _amount_below(ranked, members)
    defined = (members.sum(0) > 0) & (others.sum(0) > 0)
    auc = (members * beats).sum(0)
    pull = (members * (beats - auc) + others * (is_beaten_by - auc)) * defined
    score = xp.where(defined.any(), _share((auc * defined).sum(), defined.sum()), 0.5)
    return Measured(score, _share(pull.sum(1), defined.sum()))


def _amount_below(
    values: Float[Any, "nodes columns"], amounts: Float[Any, "nodes columns"]
) -> Float[Any, "nodes columns"]:
    """For each value, the sum of the amounts at lower values of its column, and half of those at equal ones."""
    xp = amounts.__array_namespace__()
    order = xp.argsort(values, axis=0)
    rising, in_order = xp.take_along_axis(values, order, 0), xp.take_along_axis(amounts, order, 0)
    through = xp.cumsum(in_order, axis=0)
    changes, edge = rising[1:] != rising[:-1], xp.ones((1, values.shape[1]), bool)
    before_tie = xp.maximum.accumulate(xp.where(xp.concat([edge, changes]), through - in_order, 0), axis=0)
    through_tie = xp.minimum.accumulate(xp.where(xp.concat([changes, edge]), through, xp.inf)[::-1], axis=0)[::-1]
    return xp.take_along_axis((before_tie + through_tie) / 2, xp.argsort(order, axis=0), 0)


def _share(part: Shaped[Any, "..."], whole: Shaped[Any, "..."]) -> Float[Any, "..."]:
    """part / whole, for counts; 0 where there is nothing to count."""
    return part / (whole + (whole == 0))


METRICS: dict[str, Metric] = {
    "accuracy": Metric("accuracy", _accuracy, weighs_classes_alike=False),
    "macro-f1": Metric("macro-F1", _macro_f1),
    "balanced-accuracy": Metric("balanced accuracy", _balanced_accuracy),
    "roc-auc": Metric("ROC AUC", _roc_auc, ranks=True),
}
