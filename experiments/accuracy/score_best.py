"""Score recipe `best` on the test nodes, once: on the public split, and beside `paper` on balanced random splits."""

from typing import Any

import numpy as np

import jaxcite
from experiments.accuracy.search_best import CELLS
from experiments.harness import Experiment, accuracy

# The consistency loss takes the whole graph, so a run with attention costs seconds, and any on PubMed ten or more.
SPLITS = {"cora": 10, "citeseer": 10, "pubmed": 5}


def seeds(model: str, data: str) -> int:
    return 20 if data == "pubmed" else 50 if model in ("gat", "agnn") else 100


def on_public_split(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    result = experiment.fit(model, data, recipe="best", seeds=seeds(model, data))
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
    experiment = Experiment("score_best", __doc__, only={"nargs": "+", "choices": CELLS, "default": CELLS})
    for name in CELLS[:1] if experiment.quick else experiment.args.only:
        experiment.cell(f"public {name}", on_public_split, experiment, *name.split())
        experiment.cell(f"balanced {name}", on_balanced_splits, experiment, *name.split())


if __name__ == "__main__":
    main()
