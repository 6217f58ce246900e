"""The work that the speed benchmark leaves out, beside tuned PyG. Run it on an idle machine.

PyG's time is that of its epoch on the same graph and model, times the epochs that jaxcite ran. It
computes the whole graph whatever the split, and recipes `paper` and `default` only add to its work.
"""

import dataclasses
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import jaxcite
from experiments.harness import Experiment
from experiments.peer.call import TORCH_PYTHON, pyg_seconds_an_epoch
from experiments.speed.timing import cores, keep_to_the_cpu, timed_command

CASES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "one seed": ("gcn", "cora", {"seeds": 1}),
    "1,000 seeds": ("gcn", "cora", {"seeds": 1000}),
    "recipe paper": ("gat", "cora", {"seeds": 10, "recipe": "paper"}),
    "recipe default": ("gat", "cora", {"seeds": 20, "recipe": "default"}),
    "4 steps": ("agnn", "pubmed", {"seeds": 10, "layers": 4}),
    "hidden 256": ("gcn", "cora", {"seeds": 10, "hidden": 256}),
    "20 random splits": ("gcn", "pubmed", {"split": "random", "splits": 20}),
    "10-fold": ("gat", "cora", {"split": "kfold", "folds": 10}),
    "dense features": ("gcn", "dense", {"seeds": 10}),
    "star graph": ("gat", "star", {"seeds": 4}),
}


def load(name: str) -> jaxcite.Dataset:
    if name == "dense":
        return jaxcite.synthetic(nodes=5000, features=768, dense=True)
    if name == "star":
        star = jaxcite.Graph.from_edges(np.zeros(9999, int), np.arange(1, 10_000), 10_000)
        return dataclasses.replace(jaxcite.synthetic(nodes=10_000), graph=star)
    return jaxcite.load_dataset(name)


def export(data: jaxcite.Dataset, path: Path) -> str:
    masks = {f"{part}_mask": np.isin(np.arange(data.num_nodes), nodes) for part, nodes in data.splits[0].parts.items()}
    edges = np.array([data.graph.senders, data.graph.receivers], np.int64)
    np.savez(path, x=sp.csr_array(data.features).toarray(), y=np.int64(data.labels), edge_index=edges, **masks)
    return str(path)


def side_by_side(experiment: Experiment, model: str, name: str, options: dict[str, Any]) -> dict[str, float]:
    data = load(name)
    result = experiment.fit(model, data, **{"recipe": "pyg"} | options)
    shape = json.dumps({key: options[key] for key in ("hidden", "layers") if key in options})
    with tempfile.TemporaryDirectory() as folder:
        seeds, file = min(len(result.runs), 2 * cores()), export(data, Path(folder) / "graph.npz")
        an_epoch = pyg_seconds_an_epoch(experiment.args.torch_python, model, file, seeds, 20, shape=shape)
    return result.seconds | {"runs": len(result.runs), "tuned": an_epoch * result.runs.epochs.sum()}


def around_training(quick: bool) -> dict[str, float]:
    """Seconds for the steps that PyG has no counterpart to, on four models × 100 seeds of Cora."""
    with tempfile.TemporaryDirectory() as folder:
        size = "--seeds 2 --epochs 3 --models mlp" if quick else "--seeds 100"
        seconds = {"jaxcite compare": timed_command(f"compare cora --recipe pyg {size} --out {folder}/runs")["wall"]}
        seconds["jaxcite report"] = timed_command(f"report {folder}/runs --out {folder}/report.html")["wall"]
        clock = [time.perf_counter()]
        results = jaxcite.load_results(f"{folder}/runs")
        clock.append(time.perf_counter())
        str(jaxcite.compare(results))
        clock.append(time.perf_counter())
        for result in results:
            result.save(f"{folder}/{result.name}")
        clock.append(time.perf_counter())
    return seconds | dict(zip(("load_results", "compare", "save"), np.diff(clock).tolist(), strict=True))


def main() -> None:
    keep_to_the_cpu()
    experiment = Experiment("width", __doc__, torch_python=TORCH_PYTHON)
    for name in ["one seed"] if experiment.quick else CASES:
        experiment.cell(name, side_by_side, experiment, *CASES[name])
    experiment.cell("around training", around_training, experiment.quick)


if __name__ == "__main__":
    main()
