"""Applying trained weights to a whole graph, one run at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import flax.errors
import jax
import numpy as np
from flax import linen
from flax.traverse_util import flatten_dict
from jaxtyping import Float, Int

from jaxcite.data.dataset import Dataset
from jaxcite.data.scaling import Scaling, scale
from jaxcite.errors import InputError
from jaxcite.graph.graph import Graph
from jaxcite.graph.layout import HostFeatures, Inputs, Layout
from jaxcite.nn.depth import in_stack
from jaxcite.ops import backend
from jaxcite.training.programs import numerics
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


def model_inputs(data: Dataset, scaling: Scaling = "auto") -> Inputs:
    """The whole of a data set as the `features, graph` that a model takes, for calling one by hand."""
    return jax.device_put(Layout(data.graph, scale(data.features, scaling)).inputs())


def logits_of_runs(
    model: linen.Module, runs: Runs, graph: Graph, features: HostFeatures
) -> Iterator[Float[np.ndarray, "nodes classes"]]:
    inputs = Layout(graph, features, differentiable=False).inputs()
    return _for_each_run(lambda weights, inputs: model.apply(weights, *inputs, train=False), runs, inputs)


def attention_of_runs(
    model: linen.Module, runs: Runs, graph: Graph, features: HostFeatures
) -> Iterator[list[Attention]]:
    """For each run, what the model's layers sow as `attention` among the `intermediates`, in their order."""
    inputs = Layout(graph, features, differentiable=False).inputs()
    edges, pairs = inputs.graph.hop(0), graph.propagation.tocoo()
    slot_of_edge = np.empty(pairs.nnz, int)
    slot_of_edge[edges.tiles.entry[edges.is_edge]] = np.flatnonzero(edges.is_edge)

    def read(weights: Any, inputs: Inputs) -> list[Any]:
        return [layer.reshape(edges.is_edge.size, -1) for layer in _sown(model, "attention", weights, inputs)]

    for layers in _for_each_run(read, runs, inputs):
        yield [Attention(index, pairs.col, pairs.row, layer[slot_of_edge]) for index, layer in enumerate(layers)]


def embeddings_of_run(
    model: linen.Module, run: Runs, graph: Graph, features: HostFeatures
) -> Float[np.ndarray, "nodes width"]:
    """What the model last sows as `embedding`."""
    inputs = Layout(graph, features, differentiable=False).inputs()
    return next(_for_each_run(lambda weights, inputs: _sown(model, "embedding", weights, inputs)[-1], run, inputs))


def _sown(model: linen.Module, wanted: str, weights: Any, inputs: Inputs) -> list[Any]:
    collections: Any = model.apply(weights, *inputs, train=False, mutable="intermediates")[1]
    sown = [(path, each) for path, values in flatten_dict(collections).items() if path[-1] == wanted for each in values]
    found = [layer for path, each in sown for layer in (each if in_stack(path) else [each])]
    if not found:
        raise InputError(f"{type(model).__name__} has no {wanted} to read.")
    return found


def _for_each_run(function: Any, runs: Runs, inputs: Inputs) -> Iterator[Any]:
    compiled = jax.jit(function, compiler_options=backend.compiler_options(one_core=False))
    inputs = jax.device_put(inputs)
    for index in range(len(runs)):
        try:
            with numerics():
                output = compiled(runs[index].weights, inputs)
        except flax.errors.FlaxError as error:
            raise InputError(
                f"The saved weights do not fit this module. Is it the one that was trained? {error}"
            ) from error
        yield jax.device_get(output)
