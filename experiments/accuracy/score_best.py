"""Score recipe `best` on the test nodes, once, on seeds that nothing else has had.

Where it keeps the published settings, stronger_models.py and public_split.py have scored those on more seeds.
"""

from typing import Any

import jaxcite
from experiments.accuracy.search_best import CELLS
from experiments.harness import Experiment, accuracy, read_cells

FIRST_SEED, SEEDS, SPLITS = 10_000, 10, 6


def on_balanced_splits(experiment: Experiment, model: str, data: str) -> dict[str, Any]:
    options = {"split": "balanced", "splits": SPLITS, "seeds": 1, "first_seed": FIRST_SEED}
    results = {recipe: experiment.fit(model, data, recipe=recipe, **options) for recipe in ("best", "paper")}
    gains = results["best"].test_accuracy.per_seed - results["paper"].test_accuracy.per_seed
    gain = jaxcite.Scores(gains, results["best"].runs.split)
    return {name: accuracy(result) for name, result in results.items()} | {
        "gain": {"mean": gain.mean, "stderr": gain.stderr}
    }


def main() -> None:
    experiment, searches = Experiment("score_best", __doc__), read_cells("search_best")
    tuned = [name for name in CELLS if not searches[name]["published"]][: 1 if experiment.quick else None]
    for name in tuned:
        experiment.score(f"public {name}", *name.split(), recipe="best", seeds=SEEDS, first_seed=FIRST_SEED)
    for name in tuned:
        experiment.cell(f"balanced {name}", on_balanced_splits, experiment, *name.split())


if __name__ == "__main__":
    main()
