"""Time and peak memory on large synthetic graphs, beside smaller ones. Run it on an idle machine.

The graphs have hubs, 128 dense features and 40 classes. Half of the nodes train, so that cropping
saves nothing.
"""

import json
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from experiments.harness import Experiment
from experiments.speed.timing import keep_to_the_cpu, timed_command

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


def abstracts(rng: np.random.Generator, nodes: int) -> Iterator[np.ndarray]:
    """150 words each, by Zipf's law."""
    vocabulary = np.array([f"word{index}" for index in range(50_000)], object)
    return (vocabulary[rng.zipf(1.1, 150) % len(vocabulary)] for _ in range(nodes))


def write_tables(folder: Path, nodes: int) -> None:
    """Ten citations for each node."""
    rng = np.random.default_rng(0)
    texts = list(map(" ".join, abstracts(rng, nodes)))
    ids = pl.Series([f"10.1000/{index}" for index in range(nodes)])
    pl.DataFrame({"id": ids, "label": rng.integers(40, size=nodes), "abstract": texts}).write_csv(folder / "nodes.csv")
    ends = {end: ids[rng.integers(nodes, size=10 * nodes)] for end in ("source", "target")}
    pl.DataFrame(ends).write_csv(folder / "edges.csv")


def write_openalex(folder: Path, nodes: int) -> None:
    """JSON Lines with 30 references for each work, of which nine in ten leave the export."""
    rng, address = np.random.default_rng(0), "https://openalex.org/W{}".format
    with (folder / "works.jsonl").open("w", encoding="utf-8") as file:
        for node, words in enumerate(abstracts(rng, nodes)):
            places: dict[str, list[int]] = {}
            for place, word in enumerate(words):
                places.setdefault(word, []).append(place)
            work = {
                "id": address(node),
                "doi": f"https://doi.org/10.1000/{node}",
                "title": " ".join(words[:8]),
                "publication_year": 2000 + node % 25,
                "abstract_inverted_index": places,
                "referenced_works": list(map(address, rng.integers(10 * nodes, size=30).tolist())),
            }
            print(json.dumps(work), file=file)


WRITERS = {"load": write_tables, "openalex": write_openalex}


def loading(kind: str, nodes: int) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        WRITERS[kind](Path(folder), nodes)
        return timed_command(f"info {folder}")


def main() -> None:
    keep_to_the_cpu()
    experiment = Experiment("scale", __doc__)
    for model, nodes, edges in [("gcn", 2000, 14_000)] if experiment.quick else SIZES:
        data = f"synthetic:nodes={nodes},edges={edges},train={nodes // 2},hubs=true,dense=true,features=128,classes=40"
        line = f"run {model} {data} --seeds 2 --epochs {EPOCHS} --json"
        experiment.cell(f"{model} {nodes} {edges}", timed_command, line)
    for nodes in (500,) if experiment.quick else PAPERS:
        for kind in WRITERS:
            experiment.cell(f"{kind} {nodes}", loading, kind, nodes)


if __name__ == "__main__":
    main()
