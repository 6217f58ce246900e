"""A few numbers for each node, which are alike for nodes whose features and surroundings are."""

from typing import Any

import numpy as np
from jaxtyping import Float, Int

from jaxcite.data.features.scaler import Matrix, UnitRows, dense
from jaxcite.graph.graph import Graph

COMPONENTS = 50


def described(graph: Graph, features: Matrix, nodes: Int[np.ndarray, " some"]) -> Float[np.ndarray, "some components"]:
    """The main components of the nodes' features, propagated twice and centred, in rows of length 1."""
    from sklearn.utils.extmath import randomized_svd

    x: Any = features
    if min(len(nodes), x.shape[1]) > COMPONENTS:
        x = x @ randomized_svd(x[nodes], COMPONENTS, random_state=0)[2].T
    elif len(nodes) < x.shape[1]:
        x = x @ x[nodes].T
    around = graph.propagation[nodes] @ (graph.propagation @ dense(x))
    unit = UnitRows(np.arange(around.shape[1]), np.array(2))
    around = dense(unit(around))
    return dense(unit(around - around.mean(axis=0)))
