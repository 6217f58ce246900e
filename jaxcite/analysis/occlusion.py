"""Copies of a node's surroundings, each with one word or one neighbour taken away, as a single graph."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Matrix, Scaler, dense
from jaxcite.data.pretrained.embedding import encoder_of
from jaxcite.data.pretrained.network import Network
from jaxcite.data.split import UNLABELLED
from jaxcite.graph.graph import Graph

NEAREST_NODES = 300
MOST_NEIGHBOURS, MOST_WORDS = 40, 150
STEPS, ONWARD = 6, 0.5
ROWS_FOR_MEDIANS = 2000


@dataclass(frozen=True)
class Surroundings:
    """The nodes that a random walk from one is likeliest to visit.

    Attributes:
        centre: That node's place among `nodes`.
        labelled: The nearest labelled nodes, and how many steps away each is.
    """

    whole: Graph
    nodes: Int[np.ndarray, " near"]
    centre: int
    labelled: dict[int, int]

    @classmethod
    def of(cls, data: Dataset, node: int) -> Self:
        graph, start = data.graph, (np.arange(data.num_nodes) == node).astype(float)
        visits = start
        for _ in range(STEPS):
            visits = start + ONWARD * (graph.propagation @ visits)
        nearest = np.argsort(-visits, kind="stable")[: min(NEAREST_NODES, np.count_nonzero(visits))]
        order, (_, one_step, two_steps) = graph.receptive_field(np.array([node]), 2)
        labelled = nearest[np.isin(nearest, order[1:two_steps]) & (data.labels[nearest] != UNLABELLED)]
        steps = {other: 1 if other in order[:one_step] else 2 for other in labelled[:MOST_NEIGHBOURS].tolist()}
        return cls(graph, np.sort(nearest), int((nearest < node).sum()), steps)

    def copies(self, cut_off: Sequence[int | None]) -> Graph:
        """One beside another. In each, one node of the whole graph may have lost its edges."""
        near, size = self.whole.among(np.isin(np.arange(self.whole.num_nodes), self.nodes)), len(self.nodes)
        ends = self.nodes[near.senders], self.nodes[near.receivers]
        kept = [np.flatnonzero((ends[0] != node) & (ends[1] != node)) for node in cut_off]
        edges, shift = (
            np.concatenate(kept),
            np.repeat(size * np.arange(len(kept), dtype=np.int32), list(map(len, kept))),
        )
        citations = near.citations and near.citations.at(edges)
        return Graph(near.senders[edges] + shift, near.receivers[edges] + shift, size * len(kept), citations)

    def rows_in_copies(self, copies: int) -> Int[np.ndarray, "nodes copies"]:
        """Where each node of the whole graph is in each copy, or −1."""
        rows = np.full((self.whole.num_nodes, copies), -1, np.int32)
        rows[self.nodes] = np.arange(len(self.nodes))[:, None] + len(self.nodes) * np.arange(copies)
        return rows


def rows_without(
    views: Mapping[str, Dataset], scalers: Mapping[str, Scaler], node: int, encoder: str | None
) -> tuple[list[str], dict[str, Matrix]]:
    """The node's words and other features; and for each view, the node's scaled row without each of them."""
    changes = {name: _without_columns(data, node) for name, data in views.items()}
    for name, data in views.items():
        if data.origin.encoder is not None:
            changes[name] |= _without_words(data, node, encoder)
    words = list(dict.fromkeys(word for own in changes.values() for word in own))[:MOST_WORDS]
    scaled = {}
    for name, data in views.items():
        whole = dense(data.features[[node]])[0]
        rows: Any = np.array([changes[name].get(word, whole) for word in words] or [whole])
        blanks = {column: list(range(len(rows))) for column, blank in data.blanks.items() if node in blank}
        scaled[name] = scalers[name](sp.csr_array(rows) if sp.issparse(data.features) else rows, blanks)[: len(words)]
    return words, scaled


def _without_columns(data: Dataset, node: int) -> dict[str, Float[np.ndarray, " features"]]:
    """A word or a category is taken away by zeroing it, and a number by giving it its column's median."""
    row, encoding = dense(data.features[[node]])[0], data.encoding
    numbers = len(encoding.numeric) if encoding else 0 if sp.issparse(data.features) else data.num_features
    sample = dense(data.features[:: 1 + data.num_nodes // ROWS_FOR_MEDIANS][:, :numbers])
    usual, spread = np.zeros_like(row), np.ones_like(row)
    usual[:numbers], spread[:numbers] = np.median(sample, axis=0), np.maximum(sample.std(axis=0), 1e-12)
    unusual = np.abs(row - usual) / spread
    unusual[_embedding_columns(data)] = 0
    names = encoding.feature_names if encoding else [f"feature {index}" for index in range(len(row))]
    columns = np.argsort(-unusual, kind="stable")[: min(MOST_WORDS, np.count_nonzero(unusual))]
    for column in columns[columns < numbers]:  # A column may have the name of a word.
        names[column] = f"{names[column]} = {row[column]:g}"
    return {names[column]: np.where(np.arange(len(row)) == column, usual, row) for column in columns}


def _without_words(data: Dataset, node: int, encoder: str | None) -> dict[str, Float[np.ndarray, " features"]]:
    """The text is encoded again without each of its words."""
    from jaxcite.data.tables.words import words_of  # It imports polars.

    assert data.texts is not None and data.origin.read_as is not None
    text, tokeniser = unicodedata.normalize("NFKC", data.texts[node]), data.origin.read_as.tokeniser
    if not (words := words_of(text, tokeniser)[:MOST_WORDS]):
        return {}
    # A word of a script without spaces has no boundary to look for.
    patterns = (rf"\b{re.escape(word)}\b" for word in words)
    shorter = [re.subn(pattern, "", text, flags=re.IGNORECASE) for pattern in patterns]
    texts = [cut if count else text.replace(word, "") for word, (cut, count) in zip(words, shorter, strict=True)]
    rows = np.repeat(dense(data.features[[node]]), len(words), axis=0)
    rows[:, _embedding_columns(data)] = Network(encoder_of(data, encoder)[0])(texts)
    return dict(zip(words, rows, strict=True))


def _embedding_columns(data: Dataset) -> slice:
    read_as, encoding = data.origin.read_as, data.encoding
    return slice(len(read_as.numeric), len(encoding.numeric)) if read_as and encoding else slice(0)
