"""A generated citation network of any size, which needs no download."""

from typing import Any

import numpy as np
import scipy.sparse as sp
from jaxtyping import Int

from jaxcite.data.dataset import Dataset
from jaxcite.data.protocol import random_split
from jaxcite.errors import InputError, check_count, check_number
from jaxcite.graph.graph import Graph

CORA_NODES, CORA_CITATIONS = 2708, 5429
MAX_NODES, MAX_EDGES, MAX_ENTRIES = 10_000_000, 100_000_000, 500_000_000


def synthetic(
    *,
    nodes: int = CORA_NODES,
    edges: int | None = None,
    features: int = 1433,
    classes: int = 7,
    words: int | None = None,
    signal: float = 0.8,
    off_topic: float = 0.45,
    dense: bool = False,
    homophily: float = 0.8,
    hubs: bool = False,
    train: int | None = None,
    seed: int = 0,
) -> Dataset:
    """A random graph with uniform labels and a bag of words for each node. The defaults are Cora's sizes.

    The split is random: `train` nodes to train on, 500 to validate and 1,000 to test, or the
    same proportions where there are too few nodes.

    Args:
        nodes: Papers.
        edges: Citations to draw, of which a few are repeats or loops. By default as many a node as Cora's.
        features: Words in the vocabulary, each of which belongs to one class.
        classes: Topics.
        words: Words drawn for each node: by default 30.
        signal: The chance that a word is drawn from its node's topic and not from the whole vocabulary.
            At 0 the words say nothing, as in the PyTorch tutorial that this generator follows.
        off_topic: The chance that a node's topic is any class, and not its own.
        dense: In place of words, signed embeddings: standard normal noise around a point for each topic,
            which lies 5 × `signal` from the origin.
        homophily: The chance that a citation is drawn from its node's class and not from all nodes.
        hubs: Cite a few nodes very often, by a power law, and not all nodes alike.
        train: Training nodes. By default 20 times the classes.
        seed: Which such graph.

    >>> synthetic(nodes=500, classes=3).num_classes
    3
    """
    check_count("nodes", nodes, 10, MAX_NODES)
    edges = round(nodes * CORA_CITATIONS / CORA_NODES) if edges is None else edges
    check_count("edges", edges, 0, MAX_EDGES)
    check_count("classes", classes, 2, nodes)
    check_count("features", features, classes, 10_000_000)
    if not isinstance(dense, bool) or not isinstance(hubs, bool):
        raise InputError("dense and hubs must be true or false.")
    words = features if dense else min(30, features) if words is None else words
    check_count("words", words, 1, features)
    train = min(20 * classes, nodes) if train is None else train
    check_count("train", train, 1, nodes)
    check_number("signal", signal, 0, 1)
    check_number("off_topic", off_topic, 0, 1)
    check_number("homophily", homophily, 0, 1)
    check_count("seed", seed, 0, 2**32 - 1)
    if nodes * words > MAX_ENTRIES:
        raise InputError(f"That is {nodes * words:,} feature values, above the limit of {MAX_ENTRIES:,}.")

    # Separate streams, so that changing the words leaves the edges and the split alone, and vice versa.
    for_labels, for_words, for_edges, for_split, for_topics = np.random.default_rng(seed).spawn(5)
    labels = for_labels.integers(classes, size=nodes)
    topics = _draw(for_topics, np.arange(classes), labels, 1 - off_topic)

    x: Any
    if dense:
        centres = for_words.standard_normal((classes, features), np.float32)
        centres *= 5 * signal / np.linalg.norm(centres, axis=1, keepdims=True)
        x = centres[topics] + for_words.standard_normal((nodes, features), np.float32)
    else:
        writers = np.repeat(np.arange(nodes), words)
        written = _draw(for_words, np.arange(features) % classes, topics[writers], signal)
        x = sp.csr_array((np.ones(len(written), bool), (writers, written)), (nodes, features))

    citing = for_edges.integers(nodes, size=edges)
    graph = Graph.from_edges(citing, _draw(for_edges, labels, labels[citing], homophily, 3 if hubs else 1), nodes)

    sizes = np.array([train, 500, 1000])
    sizes = np.maximum(sizes * min(1, (nodes - 2) / sizes.sum()), 1).astype(int)
    names = tuple(f"Topic_{index}" for index in range(classes))
    split = random_split(for_split, np.arange(nodes), *sizes)
    return Dataset("synthetic", graph, x, labels, names, split, synthetic=True)


def _draw(
    rng: np.random.Generator,
    class_of_item: Int[np.ndarray, " items"],
    wanted: Int[np.ndarray, " draws"],
    bias: float,
    skew: float = 1,
) -> Int[np.ndarray, " draws"]:
    """For each draw, an item of the `wanted` class with probability `bias`, and otherwise any item.

    A `skew` above 1 favours the first items.
    """
    sizes = np.bincount(class_of_item)
    by_class = np.argsort(class_of_item, kind="stable")
    place = rng.random(len(wanted)) ** skew
    within_class = by_class[(np.cumsum(sizes) - sizes)[wanted] + (place * sizes[wanted]).astype(int)]
    anywhere = (place * len(class_of_item)).astype(int)
    return np.where(rng.random(len(wanted)) < bias, within_class, anywhere)
