"""What a reader must know of some runs before trusting their score."""

import warnings
from collections.abc import Iterator

import numpy as np
from jaxtyping import Bool

from jaxcite.data.homophily import homophily
from jaxcite.data.split import UNLABELLED
from jaxcite.errors import some_of
from jaxcite.metrics import METRICS
from jaxcite.nn.traits import traits_of
from jaxcite.results.trained import Trained

FAR_BELOW = 0.1  # A validation score this far under the median marks a run that never got going.
NAMED_RUNS = 8
NEXT_TO_NEVER = 0.1  # Of as often as a class is among the labels.
# A baseline takes a second, so none is fitted where averaging is known to help: over many noisy features, such as
# words, and with homophily this far from chance towards every edge within a class.
MANY_FEATURES, TRUSTED_HOMOPHILY = 100, 0.6
BASELINE_NODES, BASELINE_CLASSES = 5000, 200
STANDARD_ERRORS = 2


def doubts(trained: Trained) -> Iterator[str]:
    if trained.validating_part == "test":
        yield "The epoch was chosen on the reported fold, so the score is optimistic."
    if trained.runs.diverged.any():
        yield (
            f"{_name_runs(trained, trained.runs.diverged)} diverged: the loss stopped being finite. They are left "
            "out of every statistic. Try a lower learning rate."
        )
    if not trained.runs.diverged.all():
        for find in (_runs_astray, _no_better_than_majority, _classes_never_predicted, _graph_works_against):
            if note := find(trained):
                yield note


def majority_score(trained: Trained, metric: str) -> float:
    """The test score of giving every node the class that most test nodes have."""
    scores = []
    for split in trained.splits:
        commonest = np.full(len(split.test), np.bincount(trained.data.labels[split.test]).argmax())
        alike = np.zeros((len(split.test), trained.data.num_classes)) if METRICS[metric].ranks else None
        scores.append(METRICS[metric].measure(trained.answers(split.test, commonest, alike)).score)
    return float(np.mean(scores))


def _runs_astray(trained: Trained) -> str | None:
    runs, validation = trained.runs, trained.val_score
    cut_short = runs.epochs < np.median(runs.epochs) / 4
    # Other splits validate on other nodes, so there the mark is widened by what so few nodes may give.
    margin = FAR_BELOW if len(trained.splits) == 1 else FAR_BELOW + len(trained.splits[0].val) ** -0.5
    astray = ~runs.diverged & (cut_short | (validation.per_seed < np.median(validation.finite) - margin))
    if not astray.any():
        return None
    return (
        f"{_name_runs(trained, astray)} stopped far earlier, or validated far lower, than the rest. They are kept "
        f"in the mean; the median test {METRICS[trained.metric].title} is {trained.test_score.median:.2%}."
    )


def _no_better_than_majority(trained: Trained) -> str | None:
    majority, score = majority_score(trained, trained.metric), trained.test_score
    if score.mean is None or score.interval is None or score.interval[0] > majority:
        return None
    verdict = "is no better than" if score.mean <= majority else "cannot be shown to be better than"
    return f"The score {verdict} giving every node the majority class, which scores {majority:.2%}."


def _classes_never_predicted(trained: Trained) -> str | None:
    data, runs = trained.data, trained.runs
    predicted = np.zeros(data.num_classes)
    for split, row in zip(runs.split[~runs.diverged], runs.predictions[~runs.diverged], strict=True):
        predicted += np.bincount(np.delete(row, trained.splits[split].train), minlength=data.num_classes)
    labelled = np.bincount(data.labels[data.labelled], minlength=data.num_classes)
    rare = np.flatnonzero(predicted / predicted.sum() < NEXT_TO_NEVER * labelled / labelled.sum())
    if not rare.size:
        return None
    names = some_of([data.class_names[index] for index in rare])
    advice = (
        " --class-weights balanced favours small classes."
        if trained.job.method.training.class_weights == "none"
        else ""
    )
    return f"{'Class' if len(rare) == 1 else 'Classes'} {names}: next to never predicted.{advice}"


def _graph_works_against(trained: Trained) -> str | None:
    """Whether a linear model without the graph validates clearly higher."""
    data, index = trained.data, int(trained.runs.split[~trained.runs.diverged][0])
    split, ignores_graph = trained.splits[index], trained.model is not None and traits_of(trained.model).hops == 0
    if ignores_graph or not data.graph.num_edges or data.num_classes > BASELINE_CLASSES:
        return None
    linked = homophily(data.graph, np.where(np.isin(np.arange(data.num_nodes), split.test), UNLABELLED, data.labels))
    above_chance = linked and linked.above_chance
    train = split.train[:: 1 + len(split.train) // BASELINE_NODES]
    averaging_helps = data.num_features >= MANY_FEATURES and (above_chance or 0) >= TRUSTED_HOMOPHILY
    if averaging_helps or len(np.unique(data.labels[train])) < 2:
        return None
    nodes = getattr(split, trained.validating_part)
    features = trained.scalers[index % len(trained.scalers)](data.features, data.blanks)
    theirs = _linear_predictions(features[train], data.labels[train], features[nodes]) == data.labels[nodes]
    own_runs = (trained.runs.split == index) & ~trained.runs.diverged
    ours = (trained.runs.predictions[own_runs][:, nodes] == data.labels[nodes]).mean(axis=0)
    lead = theirs - ours
    if lead.mean() <= STANDARD_ERRORS * max(lead.std() / len(lead) ** 0.5, 1 / len(lead)):
        return None
    cause = f" Only {linked}." if above_chance is not None and above_chance < TRUSTED_HOMOPHILY else ""
    return (
        f"The graph works against this model: logistic regression on the features alone has a validation accuracy of "
        f"{theirs.mean():.1%}, and this {ours.mean():.1%}.{cause} Try one that keeps a node's own features apart."
    )


def _linear_predictions(known: np.ndarray, labels: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    from sklearn.linear_model import LogisticRegression

    used = np.flatnonzero(abs(known).sum(axis=0))  # Most words of a large vocabulary are in none of these nodes.
    if used.size:
        known, wanted = known[:, used], wanted[:, used]
    with warnings.catch_warnings(action="ignore"):  # A rough fit is enough.
        return LogisticRegression(C=10, max_iter=50).fit(known, labels).predict(wanted)


def _name_runs(trained: Trained, chosen: Bool[np.ndarray, " runs"]) -> str:
    names = [
        f"seed {seed}" + (f" of split {split}" if len(trained.splits) > 1 else "")
        for split, seed in zip(trained.runs.split[chosen], trained.runs.seed[chosen], strict=True)
    ]
    listed = ", ".join(names[:NAMED_RUNS]) + (", …" if len(names) > NAMED_RUNS else "")
    return f"{len(names)} of {len(trained.runs)} runs ({listed})"
