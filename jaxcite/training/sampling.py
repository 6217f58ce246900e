"""The rows that one step, or one validation, takes from the neighbourhoods of a model that samples nodes."""

import dataclasses

import jax
import jax.numpy as jnp
from jaxtyping import Array, Int, PRNGKeyArray, UInt32

from jaxcite.graph.layout import Inputs
from jaxcite.graph.neighbourhoods import Sampling
from jaxcite.graph.view import Neighbourhoods
from jaxcite.training.feed import Part


def draw(train: Part, count: Int[Array, ""], sampling: Sampling, key: PRNGKeyArray) -> Part:
    """Some of the `count` training nodes and, for a consistency loss, some of the pool, both with replacement."""
    labelled_key, pool_key = jax.random.split(key)
    chosen = jax.random.randint(labelled_key, (sampling.labelled,), 0, count)
    targets = jax.tree.map(lambda array: array[chosen], train.targets._replace(seen=None))
    rows, seen = targets.rows, None
    if (pool := train.targets.seen) is not None:
        rows = jnp.concatenate([rows, jax.random.randint(pool_key, (sampling.unlabelled,), 0, len(pool), jnp.uint32)])
        seen = (jnp.arange(len(rows)) >= sampling.labelled).astype(jnp.float32)
    places = jnp.arange(len(rows), dtype=jnp.uint32)
    # Dropout goes by a row's place, so that a node that is drawn twice is not dropped twice alike.
    return Part(_at(train.inputs, rows, places), targets._replace(rows=places[: sampling.labelled], seen=seen))


def targets_alone(part: Part) -> Part:
    """A part without the rows that its targets do not need. Any other model's part is like that already."""
    if not isinstance(part.inputs.features, Neighbourhoods):
        return part
    rows = part.targets.rows
    inputs = _at(part.inputs, rows, part.inputs.graph.nodes[rows])
    return Part(inputs, part.targets._replace(rows=jnp.arange(len(rows), dtype=jnp.uint32)))


def _at(inputs: Inputs, rows: UInt32[Array, " rows"], ids: UInt32[Array, " rows"]) -> Inputs:
    around, graph = inputs
    assert isinstance(around, Neighbourhoods)
    around = dataclasses.replace(around, members=around.members[rows], weights=around.weights[rows])
    return Inputs(around, dataclasses.replace(graph, nodes=ids))
