"""The 16 benchmarks: `resgnn` beside Luo et al., GCN beside Shchur et al., recipe `default`, and direction."""

import functools
from typing import Any

import numpy as np

import jaxcite
from experiments.accuracy import published
from experiments.harness import OTHER_DATA, Experiment, accuracy

NAMES = tuple(row[0] for row in jaxcite.benchmarks().rows)
# Their other rows take from a quarter of an hour to several hours each on two cores.
LUO_ROWS = (
    ("chameleon-filtered", "gcn"),
    ("squirrel-filtered", "gcn"),
    ("amazon-photo", "sage"),
    ("amazon-computers", "gat"),
    ("coauthor-physics", "gcn"),
    ("minesweeper", "gcn"),
)
SHCHUR = {
    "recipe": "pyg",
    "train_per_class": 20,
    "val_per_class": 30,
    "splits": 20,
    "scaling": "binary",
    "hidden": 64,
    "dropout": 0.8,
    "decay": 1e-3,
    "selection": "loss",
    "patience": 50,
    "epochs": 100_000,
}
DEFAULT_MODELS = ("mlp", "gcn", "gat", "agnn", "resgnn")
DIRECTED = ("arxiv-titles", "chameleon-filtered", "squirrel-filtered")
SMALL_NODES, MANY_EDGES = 5000, 100_000


@functools.lru_cache(1)
def load(name: str) -> jaxcite.Dataset:
    return jaxcite.load_dataset(name if name in NAMES else OTHER_DATA / name)


def under_luo(experiment: Experiment, name: str, conv: str) -> dict[str, Any]:
    """Three runs on one random 60/20/20 split, Minesweeper's first three splits, or all ten of a filtered graph."""
    data, runs = load(name), dict[str, Any]()
    if data.split is None:
        cuts = [data.num_nodes * 6 // 10, data.num_nodes * 8 // 10]
        runs = {
            "split": jaxcite.Split(*np.split(np.random.default_rng(0).permutation(data.num_nodes), cuts)),
            "seeds": 3,
        }
    elif name == "minesweeper":
        runs = {"splits": 3}
    return accuracy(experiment.fit("resgnn", data, recipe="paper", conv=conv, **runs))


def under_shchur(experiment: Experiment, name: str) -> dict[str, Any]:
    return accuracy(experiment.fit("gcn", load(name).largest_component(), **SHCHUR))


def few_runs(data: jaxcite.Dataset) -> dict[str, int]:
    """Ten runs on a small graph, two on a large one and one on the densest: over its own splits if it has several."""
    count = 10 if data.num_nodes < SMALL_NODES else 2 if data.graph.num_edges < MANY_EDGES else 1
    return {"splits": count, "seeds": 1} if len(data.splits) > 1 else {"seeds": count}


def under_default(experiment: Experiment, model: str, name: str, **options: Any) -> dict[str, Any]:
    return accuracy(experiment.fit(model, load(name), **few_runs(load(name)), **options))


def main() -> None:
    parts = "luo", "shchur", "default", "directed"
    experiment = Experiment("benchmarks", __doc__, parts={"nargs": "+", "choices": parts, "default": parts})
    some = slice(1 if experiment.quick else None)
    for part in experiment.args.parts:
        if part == "luo":
            for name, conv in LUO_ROWS[some]:
                experiment.cell(f"luo {conv} {name}", under_luo, experiment, name, conv)
        if part == "shchur":
            for name in list(published.SHCHUR)[some]:
                experiment.cell(f"shchur {name}", under_shchur, experiment, name)
        if part == "default":
            for name in NAMES[some]:
                for model in DEFAULT_MODELS[some]:
                    experiment.cell(f"default {model} {name}", under_default, experiment, model, name)
        if part == "directed":
            for name in DIRECTED[::-1][some]:
                experiment.cell(f"default gcn {name}", under_default, experiment, "gcn", name)
                experiment.cell(f"directed gcn {name}", under_default, experiment, "gcn", name, directed=True)


if __name__ == "__main__":
    main()
