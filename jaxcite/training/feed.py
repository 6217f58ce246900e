"""The nodes that a run learns from and is judged on, as arrays of one shape for every split."""

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import jax
import numpy as np
import scipy.sparse as sp
from jaxtyping import Float, Int

from jaxcite.data.dataset import Dataset
from jaxcite.data.features.scaler import Matrix, Scaler
from jaxcite.data.scaling import takes_statistics
from jaxcite.data.split import Split
from jaxcite.errors import InputError
from jaxcite.graph.channels import EdgeUse
from jaxcite.graph.layout import Inputs, Layout
from jaxcite.graph.neighbourhoods import NeighbourhoodLayout, Sampling
from jaxcite.training.settings import Settings
from jaxcite.training.task import Targets

WHOLE = "whole"


class Part(NamedTuple):
    inputs: Inputs
    targets: Targets


Parts = dict[str, Part]
"""`train` and `val`. Test labels reach the device, as `test`, only if a test curve is asked for."""


class Batch(NamedTuple):
    parts: Parts
    whole: Inputs


class Scaled:
    """Features under their scalers: one for all splits or, in an inductive run, one for each."""

    def __init__(self, features: Matrix, blanks: Mapping[int, Sequence[int]], scalers: Sequence[Scaler]) -> None:
        self.scalers = tuple(scalers)
        self._scaled = functools.lru_cache(1)(lambda index: scalers[index](features, blanks))

    def of(self, split: int) -> Matrix:
        return self._scaled(split % len(self.scalers))


@dataclass(frozen=True)
class WholeGraph:
    """A data set as its first split's model sees it, laid out once, for whichever step needs that first."""

    data: Dataset
    scaled: Scaled
    use: EdgeUse
    differentiable: bool

    @functools.cached_property
    def inputs(self) -> Inputs:
        return Layout(self.data.graph, self.scaled.of(0), use=self.use, differentiable=self.differentiable).inputs()


class Feed:
    """Each split's arrays, built when a batch needs them. Those that all splits share are on the devices once.

    Args:
        hops: The hops that each part is cropped to, or None for the whole graph.
        put_shared: Copies arrays to every device.
        sampling: If the model's steps take samples of nodes.
    """

    def __init__(
        self,
        whole: WholeGraph,
        splits: Sequence[Split],
        settings: Settings,
        hops: dict[str, int | None],
        put_shared: Callable[[Any], Any],
        sampling: Sampling | None = None,
    ) -> None:
        data, scaled, use = whole.data, whole.scaled, whole.use
        self._data, self._splits, self._settings, self._parts = data, splits, settings, list(hops)
        self._sampling = sampling
        hidden = [split.test for split in splits] if settings.inductive else []
        shown: Any = scaled.of if len(scaled.scalers) > 1 else scaled.of(0)
        unseen = shown
        if hidden and takes_statistics(data, settings.scaling):
            # Empty, so that not even the number of their words moves another node's dropout mask.
            unseen = functools.lru_cache(1)(lambda split: _with_empty_rows(scaled.of(split), hidden[split]))

        def layout(part: str) -> Layout | NeighbourhoodLayout:
            targets = [getattr(split, part) for split in splits]
            if sampling:
                pool = sampling.pool if part == "train" and settings.consistency > 0 else 0
                return NeighbourhoodLayout(data.graph, shown, targets, sampling._replace(pool=pool), use)
            features, left_out = (shown, []) if part == "test" else (unseen, hidden)
            return Layout(
                data.graph, features, targets, hops[part], hidden=left_out, use=use, differentiable=part == "train"
            )

        self._layouts = {part: layout(part) for part in hops}
        # Training inputs that are not cropped serve evaluation too, so the whole graph is held once.
        train, tests = self._layouts["train"], [split.test for split in splits]
        self._layouts[WHOLE] = (
            train if train.is_whole_graph else Layout(data.graph, shown, tests, use=use, differentiable=False)
        )
        # A split's seeds come one after another, so the few latest layouts are all that is worth keeping.
        self._inputs = functools.lru_cache(2 * len(self._layouts))(
            lambda name, split: self._layouts[name].inputs(split)
        )
        serves = self._layouts[WHOLE].is_whole_graph and whole.differentiable == train.is_whole_graph
        on_devices = put_shared(whole.inputs if serves else self._layouts[WHOLE].inputs())
        self.shared: dict[str, Inputs] = {
            name: on_devices if layout.is_whole_graph or name == WHOLE else put_shared(layout.inputs())
            for name, layout in self._layouts.items()
            if len(splits) == 1 or layout.is_shared
        }
        self.one_whole_graph: Inputs = on_devices
        self._latest: tuple[tuple[int, ...], Batch] | None = None

    @property
    def axes(self) -> Any:
        """For `vmap`: a `Batch` of 0 where each run has arrays of its own, and None where all runs share them."""
        axis: Any = {name: None if name in self.shared else 0 for name in self._layouts}
        every_run: Any = 0
        return Batch({part: Part(axis[part], every_run) for part in self._parts}, axis[WHOLE])

    def batch(self, splits: Sequence[int], put_runs: Callable[[Any], Any]) -> Batch:
        """The arrays of a batch of runs, stacked along `axes` and dealt out to the devices."""

        def stacked(build: Callable[[str, int], Any], name: str) -> Any:
            built = {split: build(name, split) for split in set(splits)}
            return put_runs(jax.tree.map(lambda *arrays: np.stack(arrays), *(built[split] for split in splits)))

        if (latest := self._latest) is not None and latest[0] == tuple(splits):
            return latest[1]
        latest = self._latest = None  # Or the device would hold two batches.
        inputs = {
            name: self.shared[name] if name in self.shared else stacked(self._inputs, name) for name in self._layouts
        }
        batch = Batch({part: Part(inputs[part], stacked(self._targets, part)) for part in self._parts}, inputs[WHOLE])
        self._latest = tuple(splits), batch
        return batch

    def _targets(self, part: str, index: int) -> Targets:
        split, sizes = self._splits[index], {len(getattr(each, part)) for each in self._splits}
        labels = self._data.labels[getattr(split, part)]

        def padded(values: np.ndarray, dtype: type) -> Any:
            return np.pad(values, (0, max(sizes) - len(values))).astype(dtype)

        weight: Any = None
        seen: Any = None
        if len(sizes) > 1 or self._settings.class_weights != "none":
            weight = padded(self._class_weights(split.train)[labels], np.float32)
        if part == "train" and self._settings.consistency > 0:
            hidden = split.test if self._settings.inductive else split.test[:0]
            seen = np.isin(np.arange(self._data.num_nodes), hidden, invert=True).astype(np.float32)
            seen = seen[: self._sampling.pool] if self._sampling else seen
        rows, counted = (
            padded(self._layouts[part].target_rows(index), np.uint32),
            padded(np.ones(len(labels)), np.float32),
        )
        return Targets(rows, padded(labels, np.int32), counted, weight, seen)

    def _class_weights(self, train: Int[np.ndarray, " train"]) -> Float[np.ndarray, " classes"]:
        chosen, classes = self._settings.class_weights, self._data.num_classes
        if chosen == "none":
            return np.ones(classes)
        if chosen == "balanced":
            return 1 / np.maximum(np.bincount(self._data.labels[train], minlength=classes), 1)
        if len(chosen) != classes or not any(chosen):
            raise InputError(f"class_weights needs a weight for each of the {classes} classes, not all of them 0.")
        return np.array(chosen)


def _with_empty_rows(x: Matrix, rows: Int[np.ndarray, " rows"]) -> Matrix:
    kept = np.isin(np.arange(x.shape[0]), rows, invert=True)
    if isinstance(x, np.ndarray):
        return x * kept[:, None]
    stored, starts = np.repeat(kept, np.diff(x.indptr)), np.r_[0, np.cumsum(kept * np.diff(x.indptr))]
    return sp.csr_array((x.data[stored], x.indices[stored], starts), x.shape)
