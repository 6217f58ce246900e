"""The evaluation protocols: which nodes train, validate and test."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from jaxtyping import Int

from jaxcite.data.dataset import Dataset, fingerprint
from jaxcite.data.split import Split
from jaxcite.declarations import setting
from jaxcite.errors import InputError, check_count

SplitKind = Literal["public", "random", "balanced", "kfold"]

DEFAULT_DRAWS = {"random": 20, "balanced": 20, "kfold": 1}
DEFAULT_FOLDS = 10
PER_CLASS = 20
HELD_OUT = 0.1  # The share of the training folds that chooses the epoch.
MAX_SPLITS = 10_000


@dataclass(frozen=True)
class Protocol:
    """How splits are drawn. They depend on `split_seed` alone, so every model sees the same ones.

    `public` is the data set's own splits. `random` draws some of the same sizes. `balanced` draws as many
    training nodes from each class. `kfold` tests each labelled node once, and holds out a tenth of the
    training folds for validation.
    """

    split: SplitKind = setting("public", "Which splits.")
    splits: int | None = setting(
        None, "Random or balanced draws (20), repeats of k-fold (1), or the first so many public ones.", (1, MAX_SPLITS)
    )
    folds: int | None = setting(None, "Folds in k-fold (10).", (2, MAX_SPLITS))
    split_seed: int = setting(0, "Which splits are drawn.", (0, 2**32 - 1))
    only_split: int | None = setting(None, "Take this one of the splits alone, counting from 0.", (0, MAX_SPLITS - 1))
    train_per_class: int | None = setting(None, "Training nodes a class, in balanced splits (20).", (1, 10**8))
    val_per_class: int | None = setting(
        None, "Validation nodes a class, in balanced splits. All other labelled nodes are then tested.", (1, 10**8)
    )

    def settled(self, data: Dataset) -> Self:
        """With the counts that were left open filled in, once the choices are known to fit together."""
        data.check_has_labels()
        kind = self.split
        if self.train_per_class or self.val_per_class:
            if kind not in ("public", "balanced"):
                raise InputError(f"train_per_class and val_per_class apply to split 'balanced', not {kind!r}.")
            kind = "balanced"
        if self.folds is not None and kind != "kfold":
            raise InputError(f"folds applies to split 'kfold', not {kind!r}.")
        if kind == "public":
            own = len(data.splits)
            if self.split_seed or (self.splits or 1) > own:
                there = "is one public split" if own == 1 else f"are {own} public splits"
                raise InputError(f"There {there}. To draw others, choose split random, balanced or kfold.")
            return replace(self, splits=self.splits or own)
        folds = (self.folds or DEFAULT_FOLDS) if kind == "kfold" else None
        splits = self.splits or DEFAULT_DRAWS[kind]
        check_count("splits", splits, 1, MAX_SPLITS // (folds or 1))
        return replace(self, split=kind, splits=splits, folds=folds)

    def draw(self, data: Dataset) -> tuple[Split, ...]:
        """The splits. Asking for more of them leaves the first ones as they were."""
        splits = self._draw_all(data)
        if self.only_split is None:
            return splits
        check_count("only_split", self.only_split, 0, len(splits) - 1)
        return (splits[self.only_split],)

    def _draw_all(self, data: Dataset) -> tuple[Split, ...]:
        chosen = self.settled(data)
        if chosen.split == "public":
            return data.splits[: chosen.splits]
        streams = np.random.default_rng(self.split_seed).spawn(chosen.splits or 1)
        if chosen.folds is not None:
            drawn = [split for rng in streams for split in _folds(rng, data.labelled, chosen.folds)]
        elif chosen.split == "random":
            drawn = [random_split(rng, data.labelled, *map(len, data.splits[0].parts.values())) for rng in streams]
        else:
            drawn = [_balanced(rng, data, self.train_per_class or PER_CLASS, self.val_per_class) for rng in streams]
        return tuple(split.checked(data.labels) for split in drawn)


def splits_fingerprint(splits: Sequence[Split]) -> str:
    return fingerprint(nodes for split in splits for nodes in split.parts.values())


def random_split(rng: np.random.Generator, nodes: Int[np.ndarray, " nodes"], *sizes: int) -> Split:
    return Split(*np.split(rng.permutation(nodes), np.cumsum(sizes))[:3])


def _balanced(rng: np.random.Generator, data: Dataset, train_each: int, val_each: int | None) -> Split:
    shuffled, needed = rng.permutation(data.labelled), train_each + (val_each or 0)
    rank = np.zeros(len(shuffled), int)  # Among the nodes of its class.
    for label, name in enumerate(data.class_names):
        members = np.flatnonzero(data.labels[shuffled] == label)
        if len(members) < needed:
            raise InputError(
                f"Split 'balanced' needs {needed} labelled nodes in each class, but {name!r} has {len(members)}. "
                "Lower --train-per-class or --val-per-class."
            )
        rank[members] = np.arange(len(members))
    train, rest = shuffled[rank < train_each], shuffled[rank >= needed]
    if len(rest) < 2:
        raise InputError(f"Split 'balanced' leaves {len(rest)} labelled nodes to validate and test on.")
    if val_each is not None:
        return Split(train, shuffled[(rank >= train_each) & (rank < needed)], rest)
    val, test = len(data.splits[0].val), len(data.splits[0].test)
    # Where the training nodes eat into the other two parts, both shrink in proportion.
    val = max(1, min(val, len(rest) * val // (val + test)))
    return Split(train, rest[:val], rest[val : val + test])


def _folds(rng: np.random.Generator, nodes: Int[np.ndarray, " nodes"], folds: int) -> list[Split]:
    if len(nodes) < max(folds, 4):
        raise InputError(f"{folds} folds need at least {max(folds, 4)} labelled nodes, not {len(nodes)}.")
    splits = []
    for test in np.array_split(rng.permutation(nodes), folds):
        rest = rng.permutation(np.setdiff1d(nodes, test, assume_unique=True))
        held_out = max(1, round(HELD_OUT * len(rest)))
        splits.append(Split(rest[held_out:], rest[:held_out], test))
    return splits
