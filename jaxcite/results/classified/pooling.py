"""Combining what several sources say of each node, as a weighted sum of their log probabilities."""

from collections.abc import Iterable

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from scipy.special import log_softmax

from jaxcite.data.dataset import Dataset
from jaxcite.data.split import UNLABELLED
from jaxcite.graph.graph import Graph

DOUBT = 0.01  # Mixed into every source, so that no single one can rule a class out.
DOUBT_OF_SURROUNDINGS = 0.1
ONWARD, STEPS = 0.8, 6
SURROUNDINGS = ("The models together", "The neighbours' classes", "Classes further away", "Label propagation")


def evidence(logs: Float[np.ndarray, "nodes classes"], doubt: float = DOUBT) -> Float[np.ndarray, "nodes classes"]:
    return np.log((1 - doubt) * np.exp(logs) + doubt / logs.shape[1])


def class_prior(data: Dataset) -> Float[np.ndarray, " classes"]:
    """Every model has learned it, so their sum would count it several times unless it had a weight of its own."""
    return log_softmax(np.log1p(np.bincount(data.labels[data.labelled], minlength=data.num_classes)))


def pooled(
    sources: Iterable[Float[np.ndarray, "nodes classes"]],
    weights: Float[np.ndarray, " sources"],
    prior: Float[np.ndarray, " classes"],
) -> Float[np.ndarray, "nodes classes"]:
    """Log probabilities. The last weight is the prior's."""
    terms = (weight * source for weight, source in zip(weights[:-1].tolist(), sources, strict=True))
    return log_softmax(sum(terms, start=(weights[-1] * prior[None]).astype(np.float32)), axis=1)


def from_surroundings(
    graph: Graph,
    of_members: Iterable[Float[np.ndarray, "nodes classes"]],
    weights: Float[np.ndarray, " members_and_prior"],
    prior: Float[np.ndarray, " classes"],
    known: Int[np.ndarray, " nodes"],
) -> list[Float[np.ndarray, "nodes classes"]]:
    """The sources that `SURROUNDINGS` names. A node's class is its `known` label, or else what the members say."""
    nodes, classes = graph.num_nodes, len(prior)
    # If no member has any weight, the prior's one row stands for all nodes.
    logs = np.broadcast_to(pooled(map(evidence, of_members), weights, prior), (nodes, classes))
    labels = (known[:, None] == np.arange(classes)).astype(np.float32)
    beliefs = np.where(known[:, None] == UNLABELLED, np.exp(logs), labels).astype(np.float32)
    linked = sp.csr_array((np.ones(len(graph.senders), np.float32), (graph.receivers, graph.senders)), (nodes, nodes))
    start = reached = np.hstack([beliefs, labels])
    for _ in range(STEPS):
        reached = graph.propagation @ (ONWARD * reached + (1 - ONWARD) * start)

    def as_evidence(amounts: np.ndarray, unsure: float) -> np.ndarray:
        """`unsure` is added to the amounts, so that a little says little."""
        amounts = amounts + unsure / classes
        return evidence(np.log(amounts / amounts.sum(axis=1, keepdims=True)), DOUBT_OF_SURROUNDINGS)

    further, propagated = np.hsplit(reached, 2)
    return [logs, as_evidence(linked @ beliefs, 1), as_evidence(further, 1e-3), as_evidence(propagated, 1e-2)]
