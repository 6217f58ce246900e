"""Applying trained weights to a whole graph, one run at a time."""

import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import flax.errors
import jax
import numpy as np
from flax import linen
from flax.traverse_util import flatten_dict
from jaxtyping import Float, Int

from jaxcite.data.dataset import Dataset
from jaxcite.data.scaling import Scaling, scaled_features
from jaxcite.errors import InputError
from jaxcite.graph.channels import EdgeUse
from jaxcite.graph.graph import Graph
from jaxcite.graph.layout import HostFeatures, Inputs, Layout
from jaxcite.nn.depth import in_stack
from jaxcite.ops import backend
from jaxcite.ops.readback import in_graph_order
from jaxcite.training.runs import Runs


@dataclass(frozen=True, eq=False)
class Attention:
    """One layer's attention: a row for each directed edge and each loop, by target and then source.

    Each head's weights sum to 1 over the edges into a target.
    """

    layer: int
    source: Int[np.ndarray, " edges"]
    target: Int[np.ndarray, " edges"]
    weight: Float[np.ndarray, "edges heads"]


def model_inputs(data: Dataset, scaling: Scaling = "auto", *, weighted: bool = False, directed: bool = False) -> Inputs:
    """The whole of a data set as the `features, graph` that a model takes, for calling one by hand."""
    (use := EdgeUse(weighted, directed)).check(data.graph)
    return jax.device_put(Layout(data.graph, scaled_features(data, scaling), use=use).inputs())


@dataclass(frozen=True, eq=False)
class Inference:
    """A model on one graph.

    Attributes:
        features: A function of a run's split, which gives the very same array for splits that share a scaler.
    """

    model: linen.Module
    graph: Graph
    use: EdgeUse
    features: Callable[[int], HostFeatures]

    def logits(self, runs: Runs) -> Iterator[Float[np.ndarray, "nodes classes"]]:
        outputs = self._for_each(runs, lambda weights, inputs: self.model.apply(weights, *inputs, train=False))
        return (logits for logits, _ in outputs)

    def attention(self, runs: Runs) -> Iterator[list[Attention]]:
        """For each run, what the model's layers sow as `attention` among the `intermediates`, in their order."""
        pairs = self.graph.propagation.tocoo()
        for layers, inputs in self._for_each(runs, functools.partial(sown, self.model, "attention")):
            weights = (in_graph_order(inputs.graph.hop(0), layer) for layer in layers)
            yield [Attention(index, pairs.col, pairs.row, weight) for index, weight in enumerate(weights)]

    def embeddings(self, run: Runs) -> Float[np.ndarray, "nodes width"]:
        """What the model last sows as `embedding`."""
        return next(self._for_each(run, lambda weights, inputs: sown(self.model, "embedding", weights, inputs)[-1]))[0]

    def _for_each(self, runs: Runs, function: Callable[[Any, Inputs], Any]) -> Iterator[tuple[Any, Inputs]]:
        """Each run's `function(weights, inputs)`, and those inputs, on the host."""
        compiled = jax.jit(function, compiler_options=backend.compiler_options(one_core=False))
        laid_out = None
        for index, split in enumerate(runs.split.tolist()):
            if (features := self.features(split)) is not laid_out:
                laid_out, inputs = features, Layout(self.graph, features, use=self.use, differentiable=False).inputs()
                on_device = jax.device_put(inputs)
            try:
                with backend.numerics():
                    output = compiled(runs[index].weights, on_device)
            except flax.errors.FlaxError as error:
                raise InputError(
                    f"The saved weights do not fit this module. Is it the one that was trained? {error}"
                ) from error
            yield jax.device_get(output), inputs


def logits_of_each(
    models: Sequence[tuple[linen.Module, Any]], graph: Graph, features: HostFeatures
) -> list[Float[np.ndarray, "nodes classes"]]:
    """Those of several modules, each with its weights, from one layout and one compilation."""
    if not models:
        return []

    def logits(weights: list[Any], inputs: Inputs) -> list[Any]:
        return [module.apply(own, *inputs, train=False) for (module, _), own in zip(models, weights, strict=True)]

    compiled = jax.jit(logits, compiler_options=backend.compiler_options(one_core=False))
    with backend.numerics():
        return jax.device_get(
            compiled([own for _, own in models], Layout(graph, features, differentiable=False).inputs())
        )


def sown(model: linen.Module, wanted: str, weights: Any, inputs: Inputs) -> list[Any]:
    collections: Any = model.apply(weights, *inputs, train=False, mutable="intermediates")[1]
    named = [
        (path, each) for path, values in flatten_dict(collections).items() if path[-1] == wanted for each in values
    ]
    found = [layer for path, each in named for layer in (each if in_stack(path) else [each])]
    if not found:
        raise InputError(f"{type(model).__name__} has no {wanted} to read.")
    return found
