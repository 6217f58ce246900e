"""Search recipe `best` on validation nodes alone, and write jaxcite/recipes/best.toml. Searches resume from runs/best/.

Each search starts from recipe `paper`, so the published settings win unless they are beaten beyond noise.
Commit the recipe before score_best.py scores it.
"""

import tomllib
from pathlib import Path
from typing import Any

import tomli_w

import jaxcite
from experiments.harness import DATASETS, QUICK, Cells, Experiment
from jaxcite import Range

RECIPE = Path(__file__).parents[2] / "jaxcite" / "recipes" / "best.toml"
MODELS = ("gcn", "gat", "agnn", "grand", "grand-plus")
CELLS = [f"{model} {data}" for data in DATASETS for model in MODELS]

# Trials, and seeds of each, for some minutes on two cores. Most go to the two strongest models.
BUDGETS = {
    "cora": {"gcn": (20, 2), "gat": (6, 2), "agnn": (8, 2), "grand": (20, 2), "grand-plus": (20, 2)},
    "citeseer": {"gcn": (12, 2), "gat": (6, 2), "agnn": (8, 2), "grand": (20, 2), "grand-plus": (12, 2)},
    "pubmed": {"gcn": (8, 2), "gat": (4, 1), "agnn": (4, 2), "grand": (8, 1), "grand-plus": (30, 4)},
}
# Any model with the consistency loss. Without a warm-up some seeds collapse into a few classes.
CONSISTENT = {
    "scaling": ["l2"],
    "decay_on": ["all"],
    "selection": ["accuracy"],
    "window": [10],
    "epochs": [600],
    "patience": [200],
    "consistency_warmup": [100],
    "consistency_views": [2],
    "lr": Range(0.007, 0.05, log=True),
    "dropout": Range(0.45, 0.8),
    "consistency": Range(1.0, 2.0),
    "consistency_temperature": Range(0.2, 0.6),
}
BY_DATA = {
    "cora": {"decay": Range(4e-4, 1.5e-3, log=True)},
    "citeseer": {"decay": Range(1e-3, 4e-3, log=True)},
    "pubmed": {
        "decay": Range(2e-3, 7e-3, log=True),
        "epochs": [400],
        "patience": [100],
        "consistency": Range(0.5, 1.5),
    },
}
BY_MODEL = {
    "gcn": {"hidden": [32], "bias": [True]},
    "gat": {"mask_per_head": [False], "output_heads": [1], "dropout": Range(0.25, 0.6)},
    "agnn": {"hidden": [32], "layers": [4], "fixed_betas": [[]]},
}
# The two models that have that loss already keep their published shape.
RANDOM_PROPAGATION = {
    "cora": {"consistency": Range(0.8, 1.8), "consistency_temperature": Range(0.3, 0.6), "patience": [100]},
    "citeseer": {"consistency": Range(0.5, 1.5), "decay": Range(4e-4, 1e-3), "consistency_warmup": [100]},
    "pubmed": {"lr": Range(0.01, 0.1, log=True), "decay": Range(5e-4, 5e-3), "batch_norm": [False], "epochs": [400]},
}
SAMPLED = {
    "cora": {"lr": Range(0.003, 0.01), "decay": Range(5e-4, 2e-3), "consistency": Range(1.0, 2.5), "patience": [100]},
    "citeseer": {"lr": Range(0.002, 0.01), "decay": Range(5e-4, 2e-3), "hidden": [64], "patience": [100]},
    "pubmed": {"lr": Range(0.005, 0.03), "decay": Range(5e-3, 2e-2), "consistency": Range(0.7, 2.0), "patience": [150]},
}
ON_OTHER_SPLITS = "Recipe best was searched on the public split's validation nodes, some of which are test nodes here."
UNSEARCHED = "so it takes recipe default. `tune` makes such a search."


def space_of(model: str, data: str) -> dict[str, Any]:
    if model in BY_MODEL:
        return CONSISTENT | BY_DATA[data] | BY_MODEL[model]
    return {"grand": RANDOM_PROPAGATION, "grand-plus": SAMPLED}[model][data]


def search(model: str, data: str, quick: bool) -> dict[str, Any]:
    space = space_of(model, data)
    trials, seeds = BUDGETS[data][model]
    options: Any = {"trials": trials, "seeds": seeds, "out": f"runs/best/{model}-{data}"}
    if quick:
        space, options = {"lr": space["lr"]}, QUICK | {"trials": 1}
    found = jaxcite.find_recipe(model, data, recipe="paper", space=space, leaders=2, round_size=10, **options)
    settings = tomllib.loads(found.recipe)["case"][-1]
    return {
        "published": found.winner.from_recipe,
        "validation": found.winner.score,
        "published_validation": found.untuned.score,
        "trials": trials,
        "seconds": sum(found.seconds.values()),
        "finalists": [[each.score, each.noise] for each in found.finalists],
        "settings": {key: value for key, value in settings.items() if key not in ("model", "note")},
    }


def recipe_text(cells: Cells) -> str:
    models, others = list(MODELS), [name for name in (*jaxcite.nn.MODELS, "custom") if name not in MODELS]
    cases = [
        {"model": others, "note": f"Recipe best was not searched for this model, {UNSEARCHED}"},
        {"model": models, "data": ["other"], "note": f"Recipe best was not searched on this graph, {UNSEARCHED}"},
        {
            "model": models,
            "data": list(DATASETS),
            "split": ["random", "balanced", "kfold"],
            "note": ON_OTHER_SPLITS,
        },
        *(dict(zip(("model", "data"), name.split(), strict=True)) | cells[name]["settings"] for name in CELLS),
    ]
    heading = "# Written by experiments/accuracy/search_best.py, which reads no test label.\n\n"
    return heading + "\n[[case]]\n".join(map(tomli_w.dumps, [{"base": "default"}, *cases]))


def main() -> None:
    experiment = Experiment("search_best", __doc__, only={"nargs": "+", "choices": CELLS, "default": CELLS})
    for name in CELLS[:1] if experiment.quick else experiment.args.only:
        experiment.cell(name, search, *name.split(), experiment.quick)
    if experiment.cells.keys() >= set(CELLS):
        RECIPE.write_text(recipe_text(experiment.cells), encoding="utf-8")


if __name__ == "__main__":
    main()
