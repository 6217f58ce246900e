"""Do the intervals and p-values keep their promises? A simulation, in which the truth is known.

Each world draws labelled nodes with two sets of Gaussian features that are equally telling. Two nearest-mean
classifiers each learn from one set, with some noise from their seed, so neither is the better. A model's true
accuracy is that of its very runs on many more nodes of the same world.
"""

from typing import Any

import numpy as np

import jaxcite
from experiments.harness import Experiment

CLASSES, WIDTH, SEPARATION, SEED_NOISE = 3, 6, 1.5, 0.15
UNSEEN_NODES = 2000
# For each, the labelled nodes, the runs on each split, and how the splits are drawn.
PROTOCOLS: dict[str, tuple[int, int, dict[str, Any]]] = {
    "public": (600, 10, {}),
    "random": (600, 1, {"split": "random"}),
    "balanced": (600, 1, {"split": "balanced"}),
    "k-fold": (300, 1, {"split": "kfold"}),
    "repeated k-fold": (300, 1, {"split": "kfold", "folds": 5, "splits": 6}),
    "five labels a class": (5 * CLASSES, 10, {}),
    "five labels a class, random": (5 * CLASSES, 1, {"split": "random"}),
    "five labels a class, repeated k-fold": (5 * CLASSES, 1, {"split": "kfold", "folds": 5, "splits": 4}),
}


def one_model(
    rng: np.random.Generator, data: jaxcite.Dataset, splits: list[jaxcite.Split], seeds: int, separation: float
) -> tuple[jaxcite.Scores, float]:
    """Its test scores, and its true accuracy."""
    labels = np.r_[data.labels, np.arange(UNSEEN_NODES) % CLASSES]
    x = separation * np.eye(CLASSES, WIDTH)[labels] + rng.standard_normal((len(labels), WIDTH))
    predictions = []
    for split in splits:
        members = np.eye(CLASSES)[labels[split.train]]
        means = members.T @ x[split.train] / np.maximum(members.sum(0), 1)[:, None]
        shaken = means + SEED_NOISE * rng.standard_normal((seeds, CLASSES, WIDTH))
        predictions.append((shaken @ x.T - (shaken**2).sum(2, keepdims=True) / 2).argmax(1))
    seen, unseen = np.split(np.concatenate(predictions), [data.num_nodes], axis=1)
    return jaxcite.score_predictions(seen, data, splits), float((unseen == labels[data.num_nodes :]).mean())


def simulate(protocol: str, worlds: int, handicap: float = 1.0) -> dict[str, float]:
    """How often each thing happens. Below 1, `handicap` makes the second model truly worse."""
    nodes, seeds, options = PROTOCOLS[protocol]
    data = jaxcite.from_arrays([], None, np.arange(nodes) % CLASSES)
    splits, outcomes = jaxcite.draw_splits(data, **options), []
    for rng in np.random.default_rng(0).spawn(worlds):
        one, truth = one_model(rng, data, splits, seeds, SEPARATION)
        other, _ = one_model(rng, data, splits, seeds, handicap * SEPARATION)
        (difference,) = jaxcite.compare({"one": one, "other": other}).differences
        alarms = [p is not None and p < 0.05 for p in (difference.p_value, difference.runs_p_value)]
        outcomes.append([*alarms, *(low <= truth <= high for low, high in (one.interval, one.runs_interval))])
    names = "false alarms", "false alarms over runs", "covered", "covered over runs"
    return dict(zip(names, np.mean(outcomes, axis=0).tolist(), strict=True))


def main() -> None:
    experiment = Experiment("coverage", __doc__)
    for protocol in PROTOCOLS:
        experiment.cell(protocol, simulate, protocol, 3 if experiment.quick else 1000)


if __name__ == "__main__":
    main()
