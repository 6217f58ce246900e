"""The models that `classify` kept, and how they are combined on any graph."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from flax import linen
from jaxtyping import Float, Int
from scipy.special import log_softmax

from jaxcite.data.features.scaler import Matrix, Scaler
from jaxcite.graph.graph import Graph
from jaxcite.results.classified.linear import Forms
from jaxcite.results.classified.pooling import from_surroundings, pooled
from jaxcite.training.inference import logits_of_each

WORDS, EMBEDDINGS = "features", "embeddings"


class Member(NamedTuple):
    """A model trained on all labels, and the name of the features that it reads. A linear one has no module."""

    view: str
    module: linen.Module | None
    weights: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Ensemble:
    """
    Attributes:
        scalers: For each view.
        of_members: Each member's weight, and the prior's.
        of_surroundings: Those of the second round: see `pooling.SURROUNDINGS`.
    """

    members: Sequence[Member]
    scalers: Mapping[str, Scaler]
    prior: Float[np.ndarray, " classes"]
    of_members: Float[np.ndarray, " members_and_prior"]
    of_surroundings: Float[np.ndarray, " sources"]

    def each_member(self, graph: Graph, scaled: Mapping[str, Matrix]) -> list[Float[np.ndarray, "nodes classes"]]:
        """Log probabilities, from each view's scaled features."""
        found: dict[int, np.ndarray] = {}
        for view, features in scaled.items():
            own = {place: member for place, member in enumerate(self.members) if member.view == view}
            networks = {place: (each.module, each.weights) for place, each in own.items() if each.module is not None}
            logits, forms = logits_of_each(list(networks.values()), graph, features), Forms(graph, features)
            found |= {place: log_softmax(each, axis=1) for place, each in zip(networks, logits, strict=True)}
            found |= {place: forms.log_probabilities(own[place].weights) for place in own.keys() - networks.keys()}
        return [found[place] for place in range(len(self.members))]

    def combine(
        self, graph: Graph, of_members: Sequence[Float[np.ndarray, "nodes classes"]], known: Int[np.ndarray, " nodes"]
    ) -> Float[np.ndarray, "nodes classes"]:
        """Calibrated log probabilities."""
        sources = from_surroundings(graph, of_members, self.of_members, self.prior, known)
        return pooled(sources, self.of_surroundings, self.prior)
