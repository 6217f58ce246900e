"""The folds of the labelled nodes, and what a candidate leaves behind on them."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float, Int

from jaxcite.data.dataset import Dataset
from jaxcite.data.matching import first_copies
from jaxcite.errors import InputError

FEW_LABELS = 400
FOLDS_FOR_FEW, FOLDS_FOR_MANY = 10, 5


class Folds(NamedTuple):
    """The labelled nodes, and the fold in which each is held out."""

    nodes: Int[np.ndarray, " labelled"]
    fold: Int[np.ndarray, " labelled"]

    @classmethod
    def of(cls, data: Dataset) -> Folds:
        """Each class is dealt out to the folds in turn, so that a rare one is in as many as it can be.

        Copies of one paper share a fold, or each would give the other's label away.
        """
        nodes = data.labelled
        labels = data.labels[nodes]
        if len(np.unique(labels)) < 2 or np.bincount(labels).max() < 2:
            raise InputError(
                f"{len(nodes)} labels are too few to check any model by. Label papers of at least two classes, two "
                "or more of one, and better ten of each."
            )
        shuffled = np.random.default_rng(0).permutation(len(nodes))
        turn = np.argsort(shuffled[np.argsort(labels[shuffled], kind="stable")])
        dealt = turn[first_copies(data, nodes)] % (FOLDS_FOR_FEW if len(nodes) < FEW_LABELS else FOLDS_FOR_MANY)
        if len(np.unique(dealt)) < 2:
            raise InputError("The labelled papers are too few to check any model by, once copies count as one.")
        return cls(nodes, np.unique(dealt, return_inverse=True)[1])

    @property
    def number(self) -> int:
        return int(self.fold.max()) + 1

    def known(self, fold: int) -> Int[np.ndarray, " known"]:
        """The nodes that a fold's models learn from. The fold after the last holds none out."""
        return self.nodes[self.fold != fold]


class Tried(NamedTuple):
    """What a candidate says of every node in each fold, and last with all labels; and the weights of that last run."""

    log_probabilities: Float[np.ndarray, "runs nodes classes"]
    weights: dict[str, Any]
