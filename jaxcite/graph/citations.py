"""What a list of citations says beyond who is linked to whom: direction, weights and features."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import scipy.sparse as sp
from jaxtyping import Bool, Float, Int
from numpy.typing import ArrayLike

from jaxcite.errors import InputError


@dataclass(frozen=True, eq=False)
class Citations:
    """A row for each of a `Graph`'s edges in each direction.

    Attributes:
        cites: Whether the sender cites the receiver.
        weight: That citation's weight, or the sum of its repeats' weights; 0 where there is none.
        features: Its features, or the mean of its repeats'; 0 where there is none.
    """

    cites: Bool[np.ndarray, " directed_edges"]
    weight: Float[np.ndarray, " directed_edges"] | None = None
    features: Float[np.ndarray, "directed_edges edge_features"] | None = None

    @classmethod
    def gather(
        cls, places: Int[np.ndarray, " listed"], size: int, weights: ArrayLike | None, features: ArrayLike | None
    ) -> Self:
        """From values for each listed citation, and its place among the `size` rows; −1 for a loop."""
        listed = np.flatnonzero(places >= 0)
        merge = sp.csr_array((np.ones(len(listed), np.float32), (places[listed], listed)), (size, len(places)))
        repeats = np.diff(merge.indptr)
        weight, mean = None, None
        if weights is not None:
            values = _for_each_edge("weights", weights, len(places))
            if values.shape[1] != 1:
                raise InputError(f"There must be one weight for each edge, not {values.shape[1]}.")
            weight = merge @ values[:, 0]
        if features is not None:
            mean = merge @ _for_each_edge("edge features", features, len(places))
            mean /= np.maximum(repeats, 1)[:, None]
        return cls(repeats > 0, weight, mean)

    def at(self, rows: Int[np.ndarray, " rows"]) -> Self:
        return type(self)(**{name: array[rows] for name, array in self.arrays().items()})

    def both_ways(self, reverse: Int[np.ndarray, " directed_edges"]) -> Self:
        """Without direction. Two papers that cite each other keep the larger weight, and each its own features."""
        weight, features = self.weight, self.features
        if weight is not None:
            own = np.where(self.cites, weight, -np.inf)
            weight = np.maximum(own, own[reverse])
        if features is not None:
            features = np.where(self.cites[:, None], features, features[reverse])
        return type(self)(np.ones_like(self.cites), weight, features)

    def arrays(self) -> dict[str, np.ndarray]:
        return {name: array for name, array in vars(self).items() if array is not None}


def _for_each_edge(what: str, values: ArrayLike, edges: int) -> Float[np.ndarray, "edges columns"]:
    array = np.asarray(values)
    if array.ndim not in (1, 2) or len(array) != edges or array.dtype.kind not in "biuf":
        raise InputError(
            f"The {what} must be numbers, for each of the {edges:,} edges, not {array.dtype} of shape {array.shape}."
        )
    return (array[:, None] if array.ndim == 1 else array).astype(np.float32)
