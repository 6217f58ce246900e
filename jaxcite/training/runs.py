"""What finished runs leave behind, on the host."""

import dataclasses
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import jax
import numpy as np
from flax.traverse_util import flatten_dict, unflatten_dict
from jaxtyping import Bool, Float, Int


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Runs:
    """Arrays whose first axis counts runs.

    Attributes:
        split: Which of the splits each run had.
        seed: Its seed.
        best_epoch: The epoch whose weights it kept, counted from 1.
        epochs: The epochs that it ran for.
        diverged: Whether it stopped because its loss was no longer finite.
        predictions: The class that the kept weights give each node.
        curves: `train_loss`, `val_loss`, `val_accuracy` and perhaps `test_accuracy`; NaN after the stop. Under
            another metric, `val_score` and perhaps `test_score` too.
        weights: The kept weights, as Linen collections.
        probe: The predicted class's log probability at a few nodes, by which a module is known again.
        log_probabilities: Kept only where the metric needs them.
    """

    split: Int[np.ndarray, " runs"]
    seed: Int[np.ndarray, " runs"]
    best_epoch: Int[np.ndarray, " runs"]
    epochs: Int[np.ndarray, " runs"]
    diverged: Bool[np.ndarray, " runs"]
    predictions: Int[np.ndarray, "runs nodes"]
    curves: dict[str, Float[np.ndarray, "runs epochs"]]
    weights: dict[str, Any]
    probe: Float[np.ndarray, "runs probed"] | None = None
    log_probabilities: Float[np.ndarray, "runs nodes classes"] | None = None

    def __len__(self) -> int:
        return len(self.seed)

    def __getitem__(self, index: Any) -> Self:
        return jax.tree.map(lambda array: array[index], self)

    def score_curve(self, part: str) -> Float[np.ndarray, "runs epochs"]:
        """The metric on `val` or `test`, epoch by epoch."""
        return self.curves.get(f"{part}_score", self.curves[f"{part}_accuracy"])

    def with_epochs(self, length: int) -> Self:
        """The same, with curves cut or padded to `length`."""
        curves = {
            name: np.pad(curve[:, :length], ((0, 0), (0, max(0, length - curve.shape[1]))), constant_values=np.nan)
            for name, curve in self.curves.items()
        }
        return dataclasses.replace(self, curves=curves)

    @classmethod
    def join(cls, batches: Sequence[Self]) -> Self:
        """All batches' runs, each once, in order of split and then seed."""
        length = max(int(batch.epochs.max()) for batch in batches)
        ids = np.concatenate([np.c_[batch.split, batch.seed] for batch in batches])
        order = np.unique(ids, axis=0, return_index=True)[1]
        padded = [batch.with_epochs(length) for batch in batches]
        return jax.tree.map(lambda *arrays: np.concatenate(arrays)[order], *padded)

    def to_arrays(self) -> dict[str, np.ndarray]:
        return flatten_dict({name: value for name, value in vars(self).items() if value is not None}, sep="/")

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray]) -> Self:
        fields = unflatten_dict(arrays, sep="/")
        return cls(**fields | {"weights": {"params": {}} | fields.get("weights", {})})
