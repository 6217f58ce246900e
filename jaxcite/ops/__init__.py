"""The operations that models are written in. Only this part knows the layout and the backend."""

from jaxcite.ops.diffusion import diffuse
from jaxcite.ops.dropout import dropout
from jaxcite.ops.edges import (
    aggregate,
    at_receivers,
    at_senders,
    directions,
    edge_dot,
    edge_features,
    edge_max,
    edge_softmax,
    edge_sum,
    edge_weights,
    neighbour_mean,
    neighbourhood_mean,
    own_rows,
    propagate,
)
from jaxcite.ops.projection import convolve, project

__all__ = [
    "aggregate",
    "at_receivers",
    "at_senders",
    "convolve",
    "diffuse",
    "directions",
    "dropout",
    "edge_dot",
    "edge_features",
    "edge_max",
    "edge_softmax",
    "edge_sum",
    "edge_weights",
    "neighbour_mean",
    "neighbourhood_mean",
    "own_rows",
    "project",
    "propagate",
]
