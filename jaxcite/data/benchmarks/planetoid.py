"""Cora, CiteSeer and PubMed with the public split (Yang, Cohen & Salakhutdinov 2016)."""

import io
from typing import Any

import numpy as np
import scipy.sparse as sp

from jaxcite.data.benchmarks.registry import Benchmark
from jaxcite.data.dataset import Dataset
from jaxcite.data.pickles import read_pickle
from jaxcite.data.split import UNLABELLED, Split
from jaxcite.graph.graph import Graph

VALIDATION_NODES = 500


def read_planetoid(benchmark: Benchmark, files: dict[str, bytes]) -> Dataset:
    name = benchmark.name

    def part(suffix: str) -> Any:
        return read_pickle(f"ind.{name}.{suffix}", io.BytesIO(files[f"ind.{name}.{suffix}"]))

    neighbours, early_labels = part("graph"), part("ally")
    num_nodes, num_train = len(neighbours), len(part("y"))
    # Test rows are stored in the order of `test.index`. CiteSeer's skips 15 nodes, which stay unlabelled.
    test = np.array(files[f"ind.{name}.test.index"].split(), dtype=int)
    known = np.r_[np.arange(len(early_labels)), test]

    labels = np.full(num_nodes, UNLABELLED)
    labels[known] = np.vstack([early_labels, part("ty")]).argmax(axis=1)
    rows = sp.vstack([part("allx"), part("tx")]).tocoo()
    features = sp.csr_array((rows.data, (known[rows.row], rows.col)), (num_nodes, rows.shape[1]))

    senders = np.repeat(list(neighbours), [len(cited) for cited in neighbours.values()])
    receivers = [node for cited in neighbours.values() for node in cited]
    split = Split(np.arange(num_train), num_train + np.arange(VALIDATION_NODES), test)
    graph = Graph.from_edges(senders, receivers, num_nodes)
    return Dataset(name, graph, features, labels, tuple(benchmark.classes), split)
