"""Search recipe `best` on validation nodes alone. Each search resumes from runs/best/.

jaxcite/recipes/best.toml holds the winners, which a test checks. Commit it before score_best.py scores it.
"""

from pathlib import Path
from typing import Any

import jaxcite
from experiments.harness import DATASETS, QUICK, Experiment
from jaxcite import Range

MODELS = ("gcn", "gat", "agnn", "grand")
CELLS = [f"{model} {data}" for data in DATASETS for model in MODELS]
START = Path(__file__).with_suffix(".toml")

# As many as GAT gets through in about a quarter of an hour on one core.
TRIALS = {"cora": 120, "citeseer": 100, "pubmed": 40}
SEEDS = {"cora": 4, "citeseer": 4, "pubmed": 3}

SHARED = {
    "lr": Range(0.005, 0.1),
    "decay": Range(2e-4, 1e-2),
    "dropout": Range(0.2, 0.85),
    "consistency": [0.0, 0.5, 1.0, 2.0],
    "consistency_temperature": Range(0.1, 0.7),
}
SPACES: dict[str, dict[str, Any]] = {
    "gcn": SHARED | {"hidden": [16, 64], "layers": [2, 3]},
    "gat": SHARED | {"heads": [4, 8], "layers": [2, 3]},
    "agnn": SHARED | {"hidden": [16, 32], "layers": [2, 4], "decay_on": ["all", "all-but-beta"]},
    "grand": SHARED
    | {"consistency": Range(0.5, 3.0), "input_dropout": Range(0.0, 0.8), "node_dropout": Range(0.2, 0.7)}
    | {"layers": [2, 4, 8], "hidden": [32, 64]},
}
ON_PUBMED = {"grand": {"layers": [5, 8], "hidden": [32], "batch_norm": [False, True]}}


def search(model: str, data: str, quick: bool) -> dict[str, Any]:
    space = SPACES[model] | (ON_PUBMED.get(model, {}) if data == "pubmed" else {})
    full = {"trials": TRIALS[data], "seeds": SEEDS[data], "out": f"runs/best/{model}-{data}"}
    options: Any = QUICK | {"trials": 1} if quick else full
    found = jaxcite.find_recipe(model, data, recipe=START, space=space, prune=True, round_size=10, **options)
    return {
        "winner": found.winner.settings,
        "validation": found.winner.score,
        "columns": [*space, "scores"],
        "trials": [[*trial.settings.values(), trial.scores] for trial in found.trials],
    }


def main() -> None:
    experiment = Experiment("search_best", __doc__, only={"nargs": "+", "choices": CELLS, "default": CELLS})
    for name in CELLS[:1] if experiment.quick else experiment.args.only:
        experiment.cell(name, search, *name.split(), experiment.quick)


if __name__ == "__main__":
    main()
