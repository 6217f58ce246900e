"""`resgnn`, and the readers of the benchmarks' .npz files, beside PyTorch Geometric with a CSR adjacency."""

import json
import os
import subprocess
import tempfile
import timeit
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse as sp

import jaxcite
from experiments.harness import Experiment, accuracy
from experiments.peer.call import TOP, TORCH_PYTHON, pyg_seconds_an_epoch
from experiments.speed import floor
from experiments.speed.timing import cores, keep_to_the_cpu
from experiments.speed.width import export

LAYERS, NARROW, WIDE = 5, 64, 256
# For each graph, the epochs that jaxcite runs, and those that PyG runs.
GRAPHS = {"sparse": (25, 4), "tolokers": (25, 2)}
WIDE_EPOCHS = 10
CONVOLUTIONS = ("gcn", "sage", "gat")
PRECISIONS = ("float32", "bfloat16")
SCORED = ("chameleon-filtered", "wisconsin")
READ = ("actor", "tolokers", "amazon-computers", "coauthor-physics")


def load(name: str) -> jaxcite.Dataset:
    """The sparse graph has the sizes of Platonov et al.'s Roman-empire."""
    if name == "sparse":
        return jaxcite.synthetic(nodes=22_662, edges=32_927, features=300, dense=True, classes=18, train=11_331)
    return jaxcite.load_dataset(name)


def train(experiment: Experiment, data: jaxcite.Dataset, **options: Any) -> dict[str, float]:
    """Milliseconds for an epoch of one seed, with a seed on each core."""
    result = experiment.fit("resgnn", data, recipe="pyg", splits=1, seeds=cores(), metric="accuracy", **options)
    an_epoch = result.seconds["train"] / result.runs.epochs.sum()
    return {"compile": result.seconds["compile"], "jaxcite": 1000 * an_epoch * cores()}


def wide(experiment: Experiment, name: str) -> dict[str, Any]:
    """In each precision, beside the time of its dense products alone, at this machine's best rate."""
    data, rate = load(name), floor.rates_of_this_cpu()["operations"] / cores()
    options = {"layers": LAYERS, "hidden": WIDE, "epochs": WIDE_EPOCHS}
    cell: dict[str, Any] = {each: train(experiment, data, precision=each, **options) for each in PRECISIONS}
    return cell | {"floor": 1000 * floor.products_of_resgnn(data, LAYERS, WIDE) / rate}


def accuracy_in(experiment: Experiment, precision: str, name: str) -> dict[str, Any]:
    options = {"hidden": WIDE, "layers": 2, "epochs": 100, "seeds": 1, "precision": precision}
    return accuracy(experiment.fit("resgnn", name, **options))


def side_by_side(experiment: Experiment, conv: str, name: str) -> dict[str, float]:
    data, shape, (epochs, pyg_epochs) = load(name), {"layers": LAYERS, "hidden": NARROW, "conv": conv}, GRAPHS[name]
    ours = train(experiment, data, epochs=epochs, **shape)
    with tempfile.TemporaryDirectory() as folder:
        file, python = export(data, Path(folder) / "graph.npz"), experiment.args.torch_python
        theirs = pyg_seconds_an_epoch(python, "resgnn", file, cores(), pyg_epochs, shape=json.dumps(shape))
    return ours | {"pyg": 1000 * theirs * cores()}


def reading(experiment: Experiment, name: str) -> dict[str, float]:
    """Seconds. PyG cannot read the mirror's files, so it gets the same arrays in the authors' layout, packed alike."""
    ours = min(timeit.repeat(lambda: jaxcite.load_dataset(name).graph.propagation, number=1, repeat=3))
    data = jaxcite.load_dataset(name)
    with tempfile.TemporaryDirectory() as folder:
        file, layout = Path(os.environ["JAXCITE_DATA"]) / f"{name}.npz", "edges"
        if data.split is None:
            file, layout = Path(folder) / "graph.npz", "adjacency"
            cites = data.graph.citations.cites
            edges = sp.csr_array(
                (np.ones(cites.sum()), (data.graph.senders[cites], data.graph.receivers[cites])), (data.num_nodes,) * 2
            )
            matrices = {"adj": edges, "attr": sp.csr_array(data.features)}
            parts = "data", "indices", "indptr", "shape"
            arrays = {f"{key}_{part}": getattr(matrix, part) for key, matrix in matrices.items() for part in parts}
            np.savez_compressed(file, labels=data.labels, **arrays)
        command = [experiment.args.torch_python, "-m", "experiments.peer.read", str(file), layout]
        return {"jaxcite": ours, "pyg": float(subprocess.check_output(command, cwd=TOP, stderr=subprocess.DEVNULL))}


def main() -> None:
    keep_to_the_cpu()
    experiment = Experiment("residual", __doc__, torch_python=TORCH_PYTHON)
    some = slice(1 if experiment.quick else None)
    for name in list(GRAPHS)[some]:
        for conv in CONVOLUTIONS[some]:
            experiment.cell(f"{conv} {name}", side_by_side, experiment, conv, name)
    for name in list(GRAPHS)[some]:
        experiment.cell(f"wide {name}", wide, experiment, name)
    for name in SCORED[some]:
        for precision in PRECISIONS:
            experiment.cell(f"{precision} {name}", accuracy_in, experiment, precision, name)
    for name in READ[some]:
        experiment.cell(f"read {name}", reading, experiment, name)


if __name__ == "__main__":
    main()
