"""Score recipe `best` on the test nodes, once: on the public split, and beside `paper` on balanced random splits."""

from typing import Any

import numpy as np

import jaxcite
from experiments.harness import Experiment, accuracy
from experiments.search_best import MODELS

SEEDS = {"cora": 100, "citeseer": 100, "pubmed": 20}
SPLITS = {"cora": 20, "citeseer": 20, "pubmed": 10}


def on_public_split(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    result = experiment.fit(model, data, recipe="best", seeds=SEEDS[data])
    test = result.splits[0].test
    return accuracy(result) | {"ensemble": np.mean(result.predict().classes[test] == result.data.labels[test])}


def on_balanced_splits(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    options = {"split": "balanced", "splits": SPLITS[data], "seeds": 1}
    results = {recipe: experiment.fit(model, data, recipe=recipe, **options) for recipe in ("best", "paper")}
    gains = results["best"].test_accuracy.per_seed - results["paper"].test_accuracy.per_seed
    gain = jaxcite.Scores(gains, results["best"].runs.split)
    return {name: accuracy(result) for name, result in results.items()} | {
        "gain": {"mean": gain.mean, "stderr": gain.stderr}
    }


def main() -> None:
    experiment = Experiment("score_best", __doc__, data={"nargs": "+", "choices": list(SEEDS)})
    for data in experiment.args.data or experiment.datasets:
        for model in MODELS[:1] if experiment.quick else MODELS:
            experiment.cell(f"public {model} {data}", on_public_split, experiment, model, data)
            experiment.cell(f"balanced {model} {data}", on_balanced_splits, experiment, model, data)


if __name__ == "__main__":
    main()
