"""Time and peak memory on large synthetic graphs, beside smaller ones. Run it on an idle machine.

The graphs have hubs, 128 dense features and 40 classes. Half of the nodes train, so that cropping
saves nothing.
"""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from experiments.harness import Experiment
from experiments.speed.timing import timed_command

SIZES = (
    ("gat", 17_000, 120_000),
    ("gat", 170_000, 120_000),
    ("gat", 170_000, 1_200_000),
    ("gcn", 100_000, 700_000),
    ("gcn", 1_000_000, 700_000),
    ("gcn", 1_000_000, 7_000_000),
)
PAPERS = (20_000, 200_000)
EPOCHS = 10


def write_papers(folder: Path, nodes: int) -> None:
    """Tables with ten citations and an abstract of 150 words for each node, the words by Zipf's law."""
    rng = np.random.default_rng(0)
    vocabulary = np.array([f"word{index}" for index in range(50_000)], object)
    abstracts = [" ".join(vocabulary[rng.zipf(1.1, 150) % len(vocabulary)]) for _ in range(nodes)]
    ids = pl.Series([f"10.1000/{index}" for index in range(nodes)])
    pl.DataFrame({"id": ids, "label": rng.integers(40, size=nodes), "abstract": abstracts}).write_csv(
        folder / "nodes.csv"
    )
    ends = {end: ids[rng.integers(nodes, size=10 * nodes)] for end in ("source", "target")}
    pl.DataFrame(ends).write_csv(folder / "edges.csv")


def loading(nodes: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        write_papers(Path(folder), nodes)
        return timed_command(f"info {folder}")


def main() -> None:
    experiment = Experiment("scale", __doc__)
    for model, nodes, edges in [("gcn", 2000, 14_000)] if experiment.quick else SIZES:
        data = f"synthetic:nodes={nodes},edges={edges},train={nodes // 2},hubs=true,dense=true,features=128,classes=40"
        line = f"run {model} {data} --seeds 2 --epochs {EPOCHS} --json"
        experiment.cell(f"{model} {nodes} {edges}", timed_command, line)
    for nodes in (500,) if experiment.quick else PAPERS:
        experiment.cell(f"load {nodes}", loading, nodes)


if __name__ == "__main__":
    main()
