"""Settle recipe `default` on the validation nodes of real graphs.

The best score of a run's validation curve flatters noisy settings. So half of the validation nodes choose the
epoch and the other half score it, both ways round. The test nodes are never looked at.
Each round tries its candidates on top of what the rounds before it chose, and takes the best mean over its graphs.
"""

import functools
import itertools
import json
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tomli_w

import jaxcite
from experiments.harness import OTHER_DATA, Cells, Experiment

Settings = dict[str, Any]

SMALL_GRAPH = 5000
# A number after a colon keeps so many of the training labels.
SMALL = ("cora", "citeseer", "pubmed", "cora-ml", "chameleon-filtered")
ALL = (*SMALL, "arxiv-titles", "amazon-photo", "coauthor-cs:300", "minesweeper")
FEW_LABELS = ("cora:35", "amazon-photo:160", "arxiv-titles:200")
FOR_RESIDUAL = ("cora", "chameleon-filtered", "squirrel-filtered", "minesweeper")


def by_labels(times: float, power: float = -0.5) -> Settings:
    return {"times": times, "labels": power}


def by_classes(times: float) -> Settings:
    return {"times": times, "classes": 0.5}


def grid(**choices: list[Any]) -> list[Settings]:
    return [dict(zip(choices, values, strict=True)) for values in itertools.product(*choices.values())]


class Round(NamedTuple):
    """`shared` says whether its choice holds for every model, or for this one alone."""

    model: str
    graphs: tuple[str, ...]
    candidates: list[Settings]
    shared: bool = False


START: Settings = {
    "base": "pyg",
    "decay_kind": "decoupled",
    "decay_on": "all-but-norms",
    "eps": by_labels(0.012),
    "epochs": 500,
    "patience": 100,
    "selection": "score-then-loss",
    "scaling": "auto",
}
START_OF_MODEL: dict[str, Settings] = {
    "gcn": {"hidden": by_classes(14.0)},
    "agnn": {"hidden": by_classes(14.0), "fixed_betas": [], "layers": 4},
    # Without jumping knowledge, eight layers do not learn Minesweeper.
    "resgnn": {"layers": by_labels(0.75, 0.25), "jumping": True, "lr": 0.01},
}
BY_CLASSES = ((20.0, -1.0), (40.0, -1.0), (65.0, -1.5))
DECAYS = [*map(by_labels, (3.0, 6.0, 12.0)), *(by_labels(times) | {"classes": power} for times, power in BY_CLASSES)]
ROUNDS = [
    Round(
        "gcn",
        ALL + FEW_LABELS,
        grid(lr=[0.02, 0.05], decay=DECAYS),
        shared=True,
    ),
    Round("agnn", SMALL[:3], grid(dropout=[0.5, 0.7], window=[1, 4])),
    Round("agnn", (*SMALL[:4], "amazon-photo"), grid(dropout=[0.7, by_labels(3.0, -0.3)])),
    Round("resgnn", FOR_RESIDUAL, grid(dropout=[0.2, by_labels(2.7, -0.3)])),
]


@functools.cache
def load(graph: str) -> jaxcite.Dataset:
    name = graph.partition(":")[0]
    return jaxcite.load_dataset(OTHER_DATA / name if name == "arxiv-titles" else name)


def held_out_score(experiment: Experiment, model: str, graph: str, settings: Settings) -> float:
    data, labels = load(graph), graph.partition(":")[2]
    train, val = data.splits[0].train, data.splits[0].val
    train = np.random.default_rng(0).permutation(train)[: int(labels)] if labels else train
    splits = [jaxcite.Split(train, *halves) for halves in itertools.permutations([val[::2], val[1::2]])]
    is_quick = data.num_nodes < SMALL_GRAPH or len(train) < 100
    with tempfile.TemporaryDirectory() as folder:
        (recipe := Path(folder) / "recipe.toml").write_text(tomli_w.dumps(settings), encoding="utf-8")
        seeds = 6 if is_quick and model != "resgnn" else 1
        return experiment.fit(model, data, split=splits, seeds=seeds, first_seed=1000, recipe=recipe).test_score.mean


def key(model: str, graph: str, settings: Settings) -> str:
    varied = {name: value for name, value in sorted(settings.items()) if START.get(name) != value}
    return f"{model} {graph} " + json.dumps(varied, separators=(",", ":")).replace('"', "")


def settle(score: Any) -> dict[str, Settings]:
    """Each model's settings, by `score(model, graph, settings)`."""
    shared, own = dict(START), {each.model: dict(START_OF_MODEL.get(each.model, {})) for each in ROUNDS}
    for model, graphs, candidates, is_shared in ROUNDS:
        so_far = shared | own[model]
        means = np.mean([[score(model, graph, so_far | each) for each in candidates] for graph in graphs], axis=0)
        (shared if is_shared else own[model]).update(candidates[means.argmax()])
    return {model: shared | settings for model, settings in own.items()}


def choices(cells: Cells) -> dict[str, Settings]:
    return settle(lambda *trial: cells[key(*trial)])


def main() -> None:
    experiment = Experiment("settle_default", __doc__)
    if experiment.quick:
        held_out_score(experiment, "gcn", "cora", START | ROUNDS[0].candidates[0])
        return
    for model, settings in settle(
        lambda *trial: experiment.cell(key(*trial), held_out_score, experiment, *trial)
    ).items():
        print(model, settings)


if __name__ == "__main__":
    main()
