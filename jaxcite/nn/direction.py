"""Separate maps for the papers that a node cites and for those that cite it (Rossi et al. 2023)."""

from collections.abc import Callable

from jaxtyping import Array, Float

from jaxcite import ops
from jaxcite.graph.view import Edges


def mean_of_directions(
    edges: Edges, convolve: Callable[[Edges, str], Float[Array, "receivers ..."]]
) -> Float[Array, "receivers ..."]:
    """The mean of `convolve(edges, name)` along each direction of a directed run, with a name for its weights."""
    cited, citing = ops.directions(edges)
    return (convolve(cited, "cited") + convolve(citing, "citing")) / 2
