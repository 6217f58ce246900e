"""How far linked nodes share their class, and so whether a graph is likely to help."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Int

from jaxcite.data.split import UNLABELLED
from jaxcite.graph.graph import Graph

EDGES_TO_JUDGE = 20
WEAK = 0.25  # Of the way from chance to every edge within a class. Cora is at 0.77.


class Homophily(NamedTuple):
    """Of the edges between labelled nodes: how many, the share within a class, and the share that chance gives."""

    edges: int
    share: float
    chance: float

    @property
    def above_chance(self) -> float | None:
        """From 0 at chance to 1 with every edge within a class; None if there are too few edges to tell."""
        if self.edges < EDGES_TO_JUDGE or self.chance == 1:
            return None
        return (self.share - self.chance) / (1 - self.chance)

    def __str__(self) -> str:
        return f"{self.share:.0%} of edges stay within a class, where chance would give {self.chance:.0%}"


def homophily(graph: Graph, labels: Int[np.ndarray, " nodes"]) -> Homophily | None:
    one, other = labels[graph.senders], labels[graph.receivers]
    known = (one != UNLABELLED) & (other != UNLABELLED)
    if not (ends := int(known.sum())):
        return None
    chance = ((np.bincount(one[known]) / ends) ** 2).sum()
    return Homophily(ends // 2, float((one == other)[known].mean()), float(chance))


def doubts_about(graph: Graph, labels: Int[np.ndarray, " nodes"]) -> list[str]:
    advice = "The graph looks unlikely to help: compare with a model that ignores it."
    if (isolated := (graph.degrees == 0).mean()) > 0.5:
        return [f"{isolated:.0%} of the nodes have no edge. {advice}"]
    found = homophily(graph, labels)
    if found is None or found.above_chance is None:
        return ["Too few edges join two labelled nodes to tell whether the graph will help."]
    return [f"{found}. {advice}"] if found.above_chance < WEAK else []
