"""The labels that are most likely wrong, and the papers that are most worth labelling next."""

import csv
import io
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from jaxtyping import Float

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Matrix
from jaxcite.data.split import UNLABELLED
from jaxcite.results.classified.likeness import described
from jaxcite.table import as_text

SUSPECT, NEXT = "suspect label", "label next"
SUGGESTED = 100
WEIGHED = 4000  # A sample of the papers, since each is compared with every other.
SHARPNESS = 4  # The power of the cosine that says how far one paper stands for another.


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


def worth_labelling(
    data: Dataset, features: Matrix, probabilities: Float[np.ndarray, "nodes classes"]
) -> list[ToReview]:
    """In turn, the paper that best stands for unsure papers for which no labelled or chosen one stands as well.

    The most unsure papers themselves are oddities, and labelling those teaches less than labelling at random.
    """
    rng = np.random.default_rng(0)
    open_nodes = rng.permutation(np.flatnonzero(data.labels == UNLABELLED))[:WEIGHED]
    known = rng.permutation(data.labelled)[:WEIGHED]
    if not open_nodes.size:
        return []
    rows = described(data.graph, features, np.r_[open_nodes, known]).astype(np.float32)
    alike = np.maximum(rows @ rows[: len(open_nodes)].T, 0) ** SHARPNESS
    covered, alike = alike[len(open_nodes) :].max(axis=0), alike[: len(open_nodes)]
    unsure = (1 - probabilities[open_nodes].max(axis=1)).astype(np.float32)
    gains, chosen = np.maximum(alike - covered, 0) @ unsure, list[int]()
    while len(chosen) < min(SUGGESTED, len(open_nodes)):
        chosen.append(best := int(gains.argmax()))
        nearer = np.flatnonzero(alike[best] > covered)
        lost = np.clip(alike[:, nearer], covered[nearer], alike[best, nearer]) - covered[nearer]
        gains, covered = gains - lost @ unsure[nearer], np.maximum(covered, alike[best])
        gains[best] = -np.inf
    return _rows(data, NEXT, open_nodes[chosen], probabilities[open_nodes[chosen]])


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
