"""Which nodes train, validate and test."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from jaxtyping import Int

from jaxcite.errors import InputError
from jaxcite.graph.graph import node_indices

UNLABELLED = -1
PARTS = ("train", "val", "test")


@dataclass(frozen=True, eq=False)
class Split:
    """The nodes that give the loss, those that choose the epoch, and those that are reported.

    Wherever a split is given, its parts may also be masks, and masks of shape nodes × splits stand for several.
    """

    train: Int[np.ndarray, " train"]
    val: Int[np.ndarray, " val"]
    test: Int[np.ndarray, " test"]

    @property
    def parts(self) -> dict[str, np.ndarray]:
        return {part: getattr(self, part) for part in PARTS}

    def checked(self, labels: Int[np.ndarray, " nodes"]) -> Split:
        """In sorted form, once it is known to hold labelled nodes, each in one part only."""
        parts = {}
        for part, given in self.parts.items():
            nodes = np.sort(node_indices(f"split.{part}", given, len(labels)))
            if not nodes.size:
                raise InputError(f"split.{part} is empty.")
            if (unknown := nodes[labels[nodes] == UNLABELLED]).size:
                raise InputError(f"Node {unknown[0]} is in split.{part} but has no label.")
            parts[part] = nodes
        if (repeated := np.flatnonzero(np.bincount(np.concatenate(list(parts.values()))) > 1)).size:
            raise InputError(f"Node {repeated[0]} is in the split twice, which would leak its label.")
        return Split(**parts)


@dataclass(frozen=True, eq=False)
class OwnSplits(Split):
    """All the splits that come with a data set, which read as the first of them.

    Attributes:
        published: Whether they are a benchmark's, and so those of the papers.
    """

    # Not arguments, so that `dataclasses.replace` of a part gives a single split that is not the published one.
    further: tuple[Split, ...] = field(default=(), init=False)
    published: bool = field(default=False, init=False)

    @classmethod
    def of(cls, splits: Sequence[Split], *, published: bool = False) -> Self:
        own = cls(**splits[0].parts)
        object.__setattr__(own, "further", tuple(splits[1:]))
        object.__setattr__(own, "published", published)
        return own


SplitLike = Split | Sequence[Split]


def each_split(given: SplitLike, num_nodes: int) -> list[Split]:
    """The splits that `given` stands for, as node indices."""
    if isinstance(given, OwnSplits):
        return [Split(**given.parts), *given.further]
    if not isinstance(given, Split):
        if not isinstance(given, Sequence) or not given or not all(isinstance(each, Split) for each in given):
            raise InputError(f"A split must be a jaxcite.Split or a list of them, not {type(given).__name__}.")
        return [split for each in given for split in each_split(each, num_nodes)]
    columns = {part: _as_indices(part, nodes, num_nodes) for part, nodes in given.parts.items()}
    counts = {len(each) for each in columns.values()}
    if len(counts - {1}) > 1:
        raise InputError(f"The masks hold different numbers of splits: {sorted(counts)}.")
    # One mask beside several serves them all, as WikiCS's test mask does.
    return [Split(*(each[index % len(each)] for each in columns.values())) for index in range(max(counts))]


def _as_indices(part: str, given: Any, num_nodes: int) -> list[np.ndarray]:
    array = np.asarray(given)
    is_mask = array.dtype == bool or (
        array.shape[:1] == (num_nodes,) and num_nodes > 2 and np.isin(array, (0, 1)).all()
    )
    if not is_mask:
        return [array]
    if array.ndim not in (1, 2) or len(array) != num_nodes or not array.size:
        raise InputError(f"The mask of split.{part} needs a row for each of {num_nodes:,} nodes, not {array.shape}.")
    return [np.flatnonzero(column) for column in array.reshape(num_nodes, -1).T]


def complete_split(split: Split, labels: Int[np.ndarray, " nodes"]) -> Split:
    """Fill an empty validation or test part with training nodes, class by class.

    Each part takes a fifth of the nodes, but no more than 1,000 or a tenth, whichever is larger. Every
    class keeps a node to train on; a class of two gives the other to validation.
    """
    rng, parts = np.random.default_rng(0), split.parts
    lacking = [part for part in ("val", "test") if not len(parts[part])]
    if not lacking or not len(split.train):
        return split
    train = node_indices("split.train", split.train, len(labels))
    share = float(np.clip(1000 / len(train), 0.1, 0.2))
    shuffled = rng.permutation(train)
    by_class = shuffled[np.argsort(labels[shuffled], kind="stable")]
    _, starts, sizes = np.unique(labels[by_class], return_index=True, return_counts=True)
    rank, size = np.arange(len(train)) - np.repeat(starts, sizes), np.repeat(sizes, sizes)
    turn = np.where(rank < size - 1, rank // np.maximum(np.round(share * size), 1), len(lacking))
    parts |= {part: by_class[turn == index] for index, part in enumerate(lacking)}
    if not len(parts[lacking[-1]]):
        raise InputError(
            f"{len(train)} labelled nodes are too few to hold any out. Label at least {len(lacking) + 1} nodes "
            "of one class, and better ten of each."
        )
    return Split(**parts | {"train": by_class[turn >= len(lacking)]})
