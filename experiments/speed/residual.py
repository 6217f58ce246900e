"""`resgnn`, and the readers of the benchmarks' .npz files, beside PyTorch Geometric with a CSR adjacency."""

import json
import os
import subprocess
import tempfile
import timeit
from pathlib import Path

import numpy as np
import scipy.sparse as sp

import jaxcite
from experiments.harness import Experiment
from experiments.peer.call import TOP, TORCH_PYTHON, pyg_seconds_an_epoch
from experiments.speed.timing import cores
from experiments.speed.width import export

SHAPE = {"layers": 4, "hidden": 64}
# For each graph, the epochs that jaxcite runs, and those that PyG runs.
GRAPHS = {"actor": (50, 10), "tolokers": (25, 3)}
CONVOLUTIONS = ("gcn", "sage", "gat")
READ = ("actor", "tolokers", "amazon-computers", "coauthor-physics")


def side_by_side(experiment: Experiment, conv: str, name: str) -> dict[str, float]:
    """Milliseconds for an epoch of one seed, with a seed on each core."""
    data, shape, (epochs, pyg_epochs) = jaxcite.load_dataset(name), SHAPE | {"conv": conv}, GRAPHS[name]
    result = experiment.fit(
        "resgnn", data, recipe="pyg", splits=1, seeds=cores(), epochs=epochs, metric="accuracy", **shape
    )
    with tempfile.TemporaryDirectory() as folder:
        file, python = export(data, Path(folder) / "graph.npz"), experiment.args.torch_python
        theirs = pyg_seconds_an_epoch(python, "resgnn", file, cores(), pyg_epochs, shape=json.dumps(shape))
    ours = result.seconds["train"] / result.runs.epochs.sum()
    return {"compile": result.seconds["compile"], "jaxcite": 1000 * ours * cores(), "pyg": 1000 * theirs * cores()}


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
    experiment = Experiment("residual", __doc__, torch_python=TORCH_PYTHON)
    some = slice(1 if experiment.quick else None)
    for name in list(GRAPHS)[some]:
        for conv in CONVOLUTIONS[some]:
            experiment.cell(f"{conv} {name}", side_by_side, experiment, conv, name)
    for name in READ[some]:
        experiment.cell(f"read {name}", reading, experiment, name)


if __name__ == "__main__":
    main()
