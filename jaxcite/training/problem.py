"""The nodes that a run learns from and is judged on, as arrays of one shape for every split."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float, UInt32

from jaxcite.data.dataset import Dataset, Split
from jaxcite.graph.layout import HostFeatures, Inputs, Layout
from jaxcite.training.settings import Settings


class Targets(NamedTuple):
    """Rows of a model's output, and their labels. Padding has an all-zero label, and counts for nothing."""

    rows: UInt32[Array, " targets"]
    one_hot: Float[Array, "targets classes"]
    seen: Float[Array, " nodes"] | None = None
    """For the consistency loss: 1 for each node that training may look at, labelled or not."""

    def loss(self, logits: Float[Array, "nodes classes"]) -> Float[Array, ""]:
        """Mean cross-entropy."""
        return -(jax.nn.log_softmax(logits[self.rows]) * self.one_hot).sum() / self.total

    def correct(self, logits: Float[Array, "nodes classes"]) -> Float[Array, ""]:
        return jnp.take_along_axis(self.one_hot, logits[self.rows].argmax(1, keepdims=True), 1).sum()

    @property
    def total(self) -> Float[Array, ""]:
        return self.one_hot.sum()


class Part(NamedTuple):
    inputs: Inputs
    targets: Targets


Problem = dict[str, Part]
"""`train` and `val`. Test labels reach the device, as `test`, only if a test curve is asked for."""


class Problems:
    """A `Problem` for each split, built when a batch needs it."""

    def __init__(
        self,
        data: Dataset,
        features: HostFeatures,
        splits: Sequence[Split],
        hops: int | None,
        settings: Settings,
        test_curve: bool,
    ) -> None:
        self._data, self._on_all_nodes = data, settings.consistency > 0
        parts = ("train", "val", "test") if test_curve else ("train", "val")
        self._nodes = {part: [getattr(split, part) for split in splits] for part in parts}
        self._hidden = [split.test for split in splits] if settings.inductive else []
        self._layouts = {
            part: Layout(
                data.graph,
                features,
                nodes,
                None if part == "train" and self._on_all_nodes else hops,
                hidden=self._hidden if part != "test" else (),
                differentiable=part == "train",
            )
            for part, nodes in self._nodes.items()
        }
        # A split's seeds come one after another, so the few latest layouts are all that is worth keeping.
        self._inputs = functools.lru_cache(2 * len(parts))(lambda part, split: self._layouts[part].inputs(split))
        # Training inputs that are not cropped serve evaluation too, so the whole graph is held once.
        train = self._layouts["train"]
        self.whole_graph: Inputs = (
            train if train.is_whole_graph else Layout(data.graph, features, differentiable=False)
        ).inputs()
        self._shared = {
            part: self.whole_graph if layout.is_whole_graph else layout.inputs()
            for part, layout in self._layouts.items()
            if len(splits) == 1 or layout.is_whole_graph
        }

    @property
    def axes(self) -> Any:
        """For `vmap`: 0 where each run has arrays of its own, and None where all runs share them."""
        return {part: Part(None if part in self._shared else 0, 0) for part in self._layouts}  # type: ignore[arg-type]

    def place(self, put: Any) -> None:
        """Move the shared arrays to the device, once, with `put`."""
        on_host, self.whole_graph = self.whole_graph, put(self.whole_graph)
        self._shared = {
            part: self.whole_graph if inputs is on_host else put(inputs) for part, inputs in self._shared.items()
        }

    def batch(self, splits: Sequence[int], put: Any) -> Problem:
        """The problems of a batch of runs, stacked along `axes` and moved to the device with `put`."""

        def stacked(build: Any, part: str) -> Any:
            built = {split: build(part, split) for split in set(splits)}
            return put(jax.tree.map(lambda *arrays: np.stack(arrays), *(built[split] for split in splits)))

        return {
            part: Part(self._shared.get(part) or stacked(self._inputs, part), stacked(self._targets, part))
            for part in self._layouts
        }

    def _targets(self, part: str, split: int) -> Targets:
        nodes, room = self._nodes[part][split], max(map(len, self._nodes[part]))
        rows: Any = np.zeros(room, np.uint32)
        one_hot: Any = np.zeros((room, self._data.num_classes), np.float32)
        rows[: len(nodes)] = self._layouts[part].target_rows(split)
        one_hot[np.arange(len(nodes)), self._data.labels[nodes]] = 1
        if part != "train" or not self._on_all_nodes:
            return Targets(rows, one_hot)
        seen: Any = np.ones(self._data.num_nodes, np.float32)
        seen[self._hidden[split] if self._hidden else []] = 0
        return Targets(rows, one_hot, seen)
