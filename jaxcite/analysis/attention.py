"""What attention attends to, after the AGNN paper's analysis. Heads are averaged, and so are runs.

`layer` counts from 0, and −1 is the last.
"""

import weakref
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp
from jaxtyping import Bool, Float, Int

from jaxcite.analysis.accuracy import DEGREE_STARTS, degree_buckets
from jaxcite.data.split import UNLABELLED
from jaxcite.errors import InputError, check_count
from jaxcite.nn.traits import traits_of
from jaxcite.results.result import Result
from jaxcite.results.statistics import Scores
from jaxcite.training.inference import Attention

EXTREME_EDGES = 100
UNIFORM = 1e-5  # Relevance that is all this close to 0 has no top or bottom, only rounding.


class Relevance(NamedTuple):
    """For each directed edge and loop, its weight P and its relevance R = P · (deg(target) + 1) − 1.

    Uniform attention has R = 0.
    """

    source: Int[np.ndarray, " edges"]
    target: Int[np.ndarray, " edges"]
    weight: Float[np.ndarray, " edges"]
    relevance: Float[np.ndarray, " edges"]


class SameClassShares(NamedTuple):
    """The share of edges within a class: among the 100 most relevant, the 100 least, and all of them."""

    top: Scores
    bottom: Scores
    base_rate: float | None


class Received(NamedTuple):
    """The attention that edges from some nodes get: its mean, and the mean and spread of its relevance."""

    edges: int
    weight: float
    relevance: float
    relevance_std: float


class Neighbourhood(NamedTuple):
    """The nodes that reach `nodes[0]`, and each one's entry in the product of the layers' attention."""

    nodes: Int[np.ndarray, " nodes"]
    hops: Int[np.ndarray, " nodes"]
    influence: Float[np.ndarray, " nodes"]


def has_attention(result: Result) -> bool:
    """Whether the model says that it has any, in a run without direction. Any layer that sows it can be analysed."""
    return (
        result.model is not None and traits_of(result.model).has_attention and not result.job.method.training.directed
    )


def edge_relevance(result: Result, layer: int = -1) -> Relevance:
    """Each edge's attention × (degree + 1) − 1, so that 0 is uniform."""
    return _layer(result, layer)[0]


def same_class_shares(result: Result, layer: int = -1) -> SameClassShares:
    """How many of the 100 most and least relevant edges join like with like. Each run ranks its own, loops left out."""
    return _layer(result, layer)[1]


def class_relevance(result: Result, layer: int = -1) -> Float[np.ndarray, "centre neighbour"]:
    """Mean relevance from each class of neighbour to each class of centre, loops included; NaN for no edge."""
    edges, labels, classes = edge_relevance(result, layer), result.data.labels, result.data.num_classes
    known = (labels[edges.source] != UNLABELLED) & (labels[edges.target] != UNLABELLED)
    cell = (labels[edges.target] * classes + labels[edges.source])[known]
    counts = np.bincount(cell, minlength=classes**2)
    means = np.bincount(cell, edges.relevance[known], classes**2) / np.where(counts, counts, np.nan)
    return means.reshape(classes, classes)


def attention_by_degree(result: Result, layer: int = -1, starts: Sequence[int] = DEGREE_STARTS) -> dict[str, Received]:
    """The attention that nodes get from their neighbours, by their own degree. Empty buckets are left out."""
    edges = edge_relevance(result, layer)
    names, bucket = degree_buckets(result.data.graph.degrees, starts)
    received = {}
    for index, name in enumerate(names):
        if (chosen := (bucket[edges.source] == index) & (edges.source != edges.target)).any():
            weight, relevance = edges.weight[chosen], edges.relevance[chosen]
            received[name] = Received(
                len(weight), float(weight.mean()), float(relevance.mean()), float(relevance.std())
            )
    return received


def learned_betas(result: Result) -> Float[np.ndarray, "runs steps"]:
    """The β of each attention step, the fixed ones included."""
    if not hasattr(result.module, "betas"):
        raise InputError(f"{result.name} has no β.")
    return result.module.betas(result.sound_runs.weights["params"])


def neighbourhood(result: Result, node: int) -> Neighbourhood:
    """How much each node feeds `node` through the mean attention of all layers. The shares sum to 1."""
    graph, layers = result.data.graph, [edges for edges, _ in _layers(result)]
    check_count("node", node, 0, graph.num_nodes - 1)
    influence = np.zeros(graph.num_nodes)
    influence[node] = 1
    for edges in reversed(layers):
        influence = sp.coo_array((edges.weight, (edges.source, edges.target))) @ influence
    order, within = graph.receptive_field(np.array([node]), len(layers))
    nodes = order[: within[-1]]
    return Neighbourhood(nodes, np.searchsorted(within, np.arange(len(nodes)), side="right"), influence[nodes])


Layer = tuple[Relevance, SameClassShares]

_read_before: weakref.WeakKeyDictionary[Result, list[Layer]] = weakref.WeakKeyDictionary()


def _layer(result: Result, layer: int) -> Layer:
    layers = _layers(result)
    check_count("layer", layer, -len(layers), len(layers) - 1)
    return layers[layer]


def _layers(result: Result) -> list[Layer]:
    """All that needs the weights, from one pass over the runs that holds one run at a time."""
    if result in _read_before:
        return _read_before[result]
    if result.job.method.training.directed:
        raise InputError("A directed run has attention for each direction. Read it with result.attention().")
    runs, total, shares = result.sound_runs, np.zeros(()), []
    for layers in result.all_attention():
        weights = np.array([layer.weight.mean(axis=1) for layer in layers])
        total = total + weights
        shares.append([_extreme_shares(result, _relevance(result, layers[0], weight)) for weight in weights])
    _read_before[result] = [
        (
            _relevance(result, layers[0], weight / len(runs)),
            SameClassShares(Scores(top, runs.split), Scores(bottom, runs.split), result.data.homophily),
        )
        for weight, (top, bottom) in zip(total, np.transpose(shares, (1, 2, 0)), strict=True)
    ]
    return _read_before[result]


def _relevance(result: Result, edges: Attention, weight: Float[np.ndarray, " edges"]) -> Relevance:
    return Relevance(edges.source, edges.target, weight, weight * (result.data.graph.degrees[edges.target] + 1) - 1)


def between_labelled(result: Result, edges: Relevance) -> tuple[Bool[np.ndarray, " edges"], Bool[np.ndarray, " edges"]]:
    """Which edges join two different labelled nodes, and which stay within a class."""
    source, target = result.data.labels[edges.source], result.data.labels[edges.target]
    return (edges.source != edges.target) & (source != UNLABELLED) & (target != UNLABELLED), source == target


def _extreme_shares(result: Result, edges: Relevance) -> tuple[float, float]:
    ranked, same = between_labelled(result, edges)
    if not ranked.any() or np.abs(edges.relevance).max() < UNIFORM:
        return np.nan, np.nan
    same = same[ranked][np.argsort(edges.relevance[ranked], kind="stable")]
    return same[-EXTREME_EDGES:].mean(), same[:EXTREME_EDGES].mean()
