"""A linear model on a node's own features X and on its propagated ones, the rows of Â X at length 1."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int
from scipy.special import log_softmax

from jaxcite.data.features.scaler import Matrix
from jaxcite.graph.graph import Graph

OWN, PROPAGATED = "own", "propagated"
SHARPNESS = 3  # An SVM's margin of ±1 stands for about these log odds.
ROWS_AT_ONCE = 5000


class Forms:
    """Â X is far denser than X, so no more of it is held than is asked for."""

    def __init__(self, graph: Graph, features: Matrix) -> None:
        self._propagation, self._features = graph.propagation, features

    def rows(self, form: str, nodes: Int[np.ndarray, " some"]) -> Any:
        if form == OWN:
            return self._features[nodes]
        return sp.diags_array(self._inverse_lengths[nodes]) @ (self._propagation[nodes] @ self._features)

    def log_probabilities(self, weights: Mapping[str, np.ndarray]) -> Float[np.ndarray, "nodes classes"]:
        """`weights` are a `bias`, and a matrix for each form that is read."""
        margins = weights["bias"]
        if OWN in weights:
            margins = margins + self._features @ weights[OWN]
        if PROPAGATED in weights:
            propagated = self._propagation @ (self._features @ weights[PROPAGATED])
            margins = margins + self._inverse_lengths[:, None] * propagated
        return log_softmax(SHARPNESS * margins, axis=1).astype(np.float32)

    @cached_property
    def _inverse_lengths(self) -> Float[np.ndarray, " nodes"]:
        starts = range(0, self._features.shape[0], ROWS_AT_ONCE)
        blocks = (self._propagation[start : start + ROWS_AT_ONCE] @ self._features for start in starts)
        lengths = np.sqrt(np.concatenate([(block**2).sum(axis=1) for block in blocks]))
        return 1 / np.where(lengths > 0, lengths, 1)
