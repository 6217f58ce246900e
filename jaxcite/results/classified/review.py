"""The labels that are most likely wrong, and the papers that are most worth labelling next."""

import csv
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcite.data.dataset import Dataset
from jaxcite.data.split import UNLABELLED
from jaxcite.table import as_text

SUSPECT, NEXT = "suspect label", "label next"
SUGGESTED = 100
COVERED = 0.5  # What is left of a paper's worth once a neighbour is on the list.
SAME_DOUBT = 0.97  # And for each paper on the list that is torn between the same two classes.


class ToReview(NamedTuple):
    id: str
    reason: str
    label: str
    predicted: str
    confidence: float
    title: str


def suspect_labels(data: Dataset, held_out: Float[np.ndarray, "labelled classes"]) -> list[ToReview]:
    """Those that the out-of-fold prediction contradicts, the most flatly first."""
    nodes = data.labelled
    odds = held_out[np.arange(len(nodes)), data.labels[nodes]] / held_out.max(axis=1)
    order = np.argsort(odds, kind="stable")[: (odds < 1).sum()]
    return _rows(data, SUSPECT, nodes[order], held_out[order])


def worth_labelling(data: Dataset, probabilities: Float[np.ndarray, "nodes classes"]) -> list[ToReview]:
    """Papers that are torn between two classes and have neighbours that are unsure too, spread over the graph."""
    top_two = np.argsort(-probabilities, axis=1, kind="stable")[:, :2]
    first, second = np.take_along_axis(probabilities, top_two, 1).T
    unsure = np.where(data.labels == UNLABELLED, 1 - (first - second), 0)
    graph, torn = data.graph, top_two.min(axis=1) * data.num_classes + top_two.max(axis=1)
    worth = unsure * np.sqrt(unsure + np.bincount(graph.receivers, unsure[graph.senders], data.num_nodes))
    chosen: list[int] = []
    while len(chosen) < SUGGESTED and worth.max() > 0:
        chosen.append(node := int(worth.argmax()))
        worth[graph.propagation[[node]].indices] *= COVERED
        worth[torn == torn[node]] *= SAME_DOUBT
        worth[node] = 0
    return _rows(data, NEXT, np.array(chosen, int), probabilities[chosen])


def to_csv(rows: Sequence[ToReview]) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(ToReview._fields)
    writer.writerows([as_text(cell) if isinstance(cell, str) else f"{cell:.3f}" for cell in row] for row in rows)
    return text.getvalue()


def _rows(data: Dataset, reason: str, nodes: np.ndarray, probabilities: np.ndarray) -> list[ToReview]:
    names, ids = (*data.class_names, ""), data.node_ids  # The last name is that of −1.
    return [
        ToReview(
            ids[node], reason, names[data.labels[node]], names[row.argmax()], float(row.max()), data.title_of(node)
        )
        for node, row in zip(nodes.tolist(), probabilities, strict=True)
    ]
